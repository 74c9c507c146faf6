"""`compute_edit`: what it matches, what it refuses, and what it leaves alone."""

import asyncio

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from jumpseat.errors import JumpseatError
from jumpseat.tools.edit import edit
from jumpseat.tools.files.access import changing
from support.targets import sh
from support.waiting import eventually

BLOCK = b"def f():\n    # Adds up the prices of all the items\n    total = 0\n    return total\n"
EDITS = [
    (b"a\r\nb\r\na\nb\n", "a\nb", "a\nc", b"a\r\nb\r\na\nc\n", "exact"),
    (b"a\r\nb\r\n", "a\nb", "a\nc", b"a\r\nc\r\n", "line_endings"),
    (b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n", "exact"),
    (b"a\r\nb\r\n", "\nb", "\nc", b"a\r\nc\r\n", "line_endings"),
    (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n", "exact"),
    (b"a\nb\n", "a\r\nb", "a\r\nc", b"a\nc\n", "line_endings"),
    (b"a\nb\r\nc\nd", "d", "e", b"a\nb\r\nc\ne", "exact"),
    (b"# caf\xe9\nx=1\n", "x=1", "x=2", b"# caf\xe9\nx=2\n", "exact"),
    (b"# caf\xe9\nx=1\n", "# caf\ufffd\nx=1", "# caf\ufffd\nx=2", b"# caf\xe9\nx=2\n", "trimmed_lines"),
    (b"\xef\xbb\xbfa \nb", "a\nb", "c\nb", b"\xef\xbb\xbfc\nb", "trimmed_lines"),
    ("ä\r\nb".encode("utf-16"), "ä\nb", "ö\nb", "ö\r\nb".encode("utf-16"), "line_endings"),
    (b"a  \r\nb\t\nc\n", "a\nb\n", "a\nB\n", b"a  \r\nB\nc\n", "trimmed_lines"),
    (b"a \nb\nc\n", "a\nb\n", "", b"c\n", "trimmed_lines"),
    (b"x\na \nb", "\na\nb\n", "\na\nc\n", b"x\na \nc", "trimmed_lines"),
    (
        b"  if a:\n    b\n",
        "if a:\n  b",
        "if a:\n  if c:\n    d",
        b"  if a:\n    if c:\n      d\n",
        "indentation",
    ),
    (
        b"\tif a:\n\t\tb\n",
        "if a:\n  b",
        "if a:\n  if c:\n    d",
        b"\tif a:\n\t\tif c:\n\t\t\td\n",
        "indentation",
    ),
    (b"    a \n    b\n", "a\n    b", "c\n    d", b"    c\n    d\n", "indentation"),
    (
        BLOCK,
        "def f():\n    # Adds up the prices of all items\n    total = 0\n    return total",
        "def f():\n    # Adds up the prices of all items\n    total = 1\n    return total",
        BLOCK.replace(b"= 0", b"= 1"),
        "block_anchor",
    ),
    ("{\n  say( “hi” )\n}\n".encode(), '{\n  say("hi")\n}', "{\n  x\n}", b"{\n  x\n}\n", "block_anchor"),
]


@pytest.mark.parametrize(("before", "old", "new", "after", "strategy"), EDITS)
def test_drift_is_forgiven_and_other_bytes_stay(before, old, new, after, strategy):
    edited = edit(before, "f", old, new)
    assert (edited.data, edited.match.strategy) == (after, strategy)


@pytest.mark.parametrize(
    ("before", "old", "words"),
    [
        (b"x\na\nx\n", "x", "2 places, at lines 1, 3"),
        (b"aaa", "aa", "2 places"),
        (b"a\r\nb\na\r\nb\r\n", "a\nb", "2 places, at lines 1, 3"),
        (b" a\n b\n  a\n  b\n", "a\nb", "2 places (indentation match), at lines 1, 3"),
        (b"x\n" * 500, "x", "500 places"),
        (
            BLOCK,
            "def f():\n    launch()\n    erase()\n    return total",
            "at line 1, and first differs at line 2",
        ),
        (BLOCK, "    # Adds up the prices of all the items\n    total = 1\n    return total", "line 3"),
        (b"{\n  permitted = user.is_admin\n}\n", "{\n  permitted = !user.is_admin\n}", "differs at line 2"),
        (b"if a:\n    b\nc\n", "if a:\n    b\n    c", "differs in white space"),
        (BLOCK, "return totals", "closest text is at line 4, and first differs at line 4:\n    return total"),
        (BLOCK, "\n\n\n", "not in the file"),
        (b"", "a", "not in the file"),
        (b"a\0", "a", "binary"),
    ],
)
def test_anything_but_one_clear_place_is_refused(before, old, words):
    with pytest.raises(JumpseatError) as refused:
        edit(before, "f", old, "new")
    assert words in refused.value.message


def test_replace_all_takes_each_place_with_its_own_indentation():
    assert edit(b"aaa a", "f", "aa", "b", everywhere=True).data == b"ba a"
    assert edit(b" a\n b\n\ta\n\tb\n", "f", "a\nb", "a\nc", everywhere=True).data == b" a\n c\n\ta\n\tc\n"
    with pytest.raises(JumpseatError, match="more than 16 MiB"):
        edit(b"a" * 50_000, "f", "a", "b" * 1000, everywhere=True)


JUNK = st.lists(st.sampled_from([b"\xe9", b"\r", b"\n", b"\r\n", b" ", b"\t", b"z", b"\xc3\xa4"])).map(
    b"".join
)
SPACE = st.sampled_from(["", " ", "\t", "    "])


@given(head=JUNK, tail=JUNK, indent=SPACE, trailing=SPACE, ending=st.sampled_from(["\n", "\r\n"]))
def test_only_the_changed_line_changes(head, tail, indent, trailing, ending):
    def file(word):
        return head + f"{ending}{indent}one{trailing}{ending}{indent}{word}{ending}".encode() + tail

    assert edit(file("two"), "f", "one\ntwo", "one\nthree").data == file("three")


@given(
    text=st.text("ab \t\r\n", max_size=30),
    old=st.text("ab \t\r\n", min_size=1, max_size=8),
    everywhere=st.booleans(),
)
def test_no_edit_removes_words_that_it_did_not_name(text, old, everywhere):
    try:
        edited = edit(text.encode(), "f", old, "", everywhere)
    except JumpseatError:
        assume(False)
    for start, end, _ in edited.match.replacements:
        assert "".join(text[start:end].split()) == "".join(old.split())


async def test_an_edit_keeps_bytes_and_mode_and_gives_a_diff(agent, box):
    target = await box.target()
    await sh(target, r"printf '\351\r\na\r\nb\r\nx=1' > f; chmod 700 f")
    result = await agent.ok("compute_edit", path="f", old_string="a\nb", new_string="a\nc")
    assert result == {
        "path": await target.realpath("f"),
        "replacements": 1,
        "strategy": "line_endings",
        "diff": "--- f\n+++ f\n@@ -1,4 +1,4 @@\n \ufffd\r\n a\r\n-b\r\n+c\r\n x=1\n"
        "\\ No newline at end of file\n",
    }
    await agent.ok("compute_edit", path="f", old_string="x=1", new_string="x=2")
    assert await target.read("f", 0, 99) == b"\xe9\r\na\r\nc\r\nx=2"
    assert (await target.stat("f")).mode == 0o700


async def test_edits_to_one_file_take_turns_however_it_is_spelt(agent, box):
    target = await box.target()
    await sh(target, "mkdir d; ln -s f link; seq -f '<%g>' 0 19 > f")
    paths = ["f", "./f", "~/f", "d/../f", "link", f"{target.home}//f"]
    await asyncio.gather(
        *(
            agent.ok("compute_edit", path=paths[n % 6], old_string=f"<{n}>", new_string=f"[{n}]")
            for n in range(20)
        )
    )
    assert await target.read("f", 0, 999) == "".join(f"[{n}]\n" for n in range(20)).encode()


async def test_an_edit_waits_only_for_its_own_file(hub, agent, local):
    await sh(await local.target(), "echo a > one; echo a > two")
    await agent.ok("compute_exec", command="sleep 60", wait_seconds=0)
    (call,) = hub.pipeline.calls.values()
    async with changing(call, "one"):
        waiting = asyncio.create_task(agent.ok("compute_edit", path="one", old_string="a", new_string="b"))
        await eventually(lambda: len(hub.pipeline.calls) == 2)
        await agent.ok("compute_edit", path="two", old_string="a", new_string="b")
        assert not waiting.done()
    assert (await waiting)["replacements"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_working_in_pieces_changes_no_result(monkeypatch, encoding, size):
    cases = [(data, old, new) for data, old, new, *_ in EDITS]
    cases.append(("é😀\r\n\r\n目标 \r\nend".encode(encoding), "目标\nend", "😀\nend"))
    whole = [edit(data, "f", old, new) for data, old, new in cases]
    monkeypatch.setattr("jumpseat.tools.files.content.PIECE", size)
    assert [edit(data, "f", old, new) for data, old, new in cases] == whole
