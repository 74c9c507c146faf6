"""What a call's details say."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumpseat.protocol.records import CallDetail, LogEntry, Mark, ToolResult
from jumpseat.ui.calls.description import describe, describe_as_json
from jumpseat.ui.highlight import MAX_SHOWN_LINES
from support.scene import DIFF


def call(tool, arguments=None, result=None, outcome="ok", content=(), **more):
    entry = LogEntry("c", 0, "box", tool, "agent", "agent", "", outcome, own_name=tool)
    return CallDetail(entry, arguments or {}, ToolResult(list(content), result), **more)


def styled(content, style):
    return [content.plain[span.start : span.end].strip() for span in content.spans if span.style == style]


def test_an_edit_is_a_coloured_diff():
    body = describe(call("compute_edit", result={"diff": DIFF, "strategy": "exact"})).body
    assert "+    return sum(items)" in styled(body, "$success")
    assert "-    return sum(items) + 1" in styled(body, "$error")


@pytest.mark.parametrize("tool", ["compute_read_file", "computer_read_file"])
def test_a_read_is_highlighted_and_numbered_from_its_first_line(tool):
    description = describe(
        call(tool, {"path": "a.py"}, {"content": "def f():\n    pass\n", "start_line": 99})
    )
    assert description.body.plain.endswith(" 99  def f():\n100      pass")
    assert styled(description.body, "ansi_magenta") == ["def", "pass"]
    assert description.text == "def f():\n    pass\n"


def test_the_mark_goes_on_the_picture_before_a_click():
    mark = Mark("click", ((1, 2),))
    description = describe(call("computer_click", pictures={"after": "b", "before": "a"}, mark=mark))
    assert description.pictures == (("before", "a", mark), ("after", "b", None))


def test_an_image_result_is_shown():
    description = describe(call("compute_view", content=[{"type": "image", "blob": "b"}]))
    assert [picture.blob for picture in description.pictures] == ["b"]


@pytest.mark.parametrize(
    ("url", "offered"),
    [("http://127.0.0.1:1/a", True), ("file:///etc/passwd", False), ("http://a/\x1b[2J", False), (7, False)],
)
def test_only_a_web_link_is_offered(url, offered):
    assert describe(call("compute_download", result={"url": url})).link == (url if offered else None)


def test_a_long_result_says_how_much_is_left_out():
    body = describe(call("compute_exec", result={"stdout": "y\n" * 100_000, "exit_code": 0})).body.plain
    assert body.count("\n") < MAX_SHOWN_LINES + 10
    assert "more characters are not shown" in body


nasty = st.sampled_from(["\x1b]0;x\x07", "[/b]", "\x9b2J", "\ud800", "a\r\nb", "", "a.py"])
FIELDS = "command path content stdout stderr exit_code cause diff output url start_line"
keys = st.sampled_from(FIELDS.split())
values = st.recursive(
    nasty | st.integers() | st.none(), lambda inner: st.lists(inner, max_size=2), max_leaves=3
)
tables = st.dictionaries(keys | nasty, values)
tools = st.sampled_from(["exec", "edit", "read_file", "write_file", "shell", "view"])


@settings(max_examples=80)
@given(tools, tables, tables, st.sampled_from(["ok", "running"]), nasty)
def test_any_recorded_call_is_told_without_a_control_character(tool, arguments, result, outcome, text):
    detail = call(f"compute_{tool}", arguments, result, outcome, [{"text": text}] * 2, output=text)
    for description in (describe(detail), describe_as_json(detail)):
        assert (description.head.plain + description.body.plain).replace("\n", "").isprintable()
        description.text.encode()
