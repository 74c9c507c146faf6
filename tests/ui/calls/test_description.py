"""What a call's details say."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jumpseat.protocol.records import CallDetail, LogEntry, Mark, PageEffect, ToolResult
from jumpseat.ui.calls.description import MAX_EFFECTS, describe, describe_as_json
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
    detail = call("computer_click", pictures={"after": "b", "before": "a"}, mark=mark, texts={"after": "t"})
    assert describe(detail).pictures == (("before", "a", mark, None), ("after", "b", None, "t"))


def test_effects_are_plain_text_counted_when_repeated_and_bounded():
    errors = [PageEffect("console_error", "[b]bad[/b]\x1b[2J\n" + "x" * 9000, "a.js:1")] * 3
    requests = [PageEffect("failed_request", f"/{n}", "404") for n in range(MAX_EFFECTS + 5)]
    lines = describe(call("computer_click", effects=(*requests, *errors))).head.plain.split("\n")
    assert lines[2] == "Console errors"
    assert lines[3].startswith("✗ [b]bad[/b]␛[2J⏎x") and lines[3].endswith("x…  a.js:1  3 times")
    assert (lines[5:7], lines[-1]) == (["Failed requests", "✗ /0  404"], "… 5 more")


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
