"""Reading and writing files, on every kind of computer."""

import asyncio
import json
import subprocess
from unicodedata import normalize

from hypothesis import given, settings
from hypothesis import strategies as st

from jumpseat.tools.files import diff
from support.parts import need
from support.targets import sh
from support.waiting import eventually


async def test_ranges_come_in_whole_lines_and_page_through_a_file(agent, box):
    target = await box.target()
    lines = [f"line {n} é\r\n" for n in range(1, 40_001)]
    await target.write("big.txt", b"\xef\xbb\xbf" + "".join(lines).encode())
    result = await agent.ok("compute_read_file", path="big.txt", start_line=30_000, num_lines=2)
    content = "".join(lines[29_999:30_001])
    assert result == {"content": content, "start_line": 30_000, "truncated": True, "next_line": 30_002}
    first = await agent.ok("compute_read_file", path="~/big.txt", max_kb=1)
    assert first["content"] == "".join(lines[: first["next_line"] - 1])
    assert 1000 < len(first["content"].encode()) <= 1024
    last = await agent.ok("compute_read_file", path="big.txt", start_line=39_999, num_lines=2)
    assert last == {"content": "".join(lines[-2:]), "start_line": 39_999, "truncated": False}
    error = await agent.error("compute_read_file", path="big.txt", start_line=40_001)
    assert (error["code"], "has 40000 lines" in error["message"]) == ("out_of_bounds", True)

    await sh(target, "seq 100000 > sparse; truncate -s 50G sparse")
    assert (await agent.ok("compute_read_file", path="sparse", num_lines=1))["content"] == "1\n"


async def test_odd_text_is_read_and_explained(agent, local):
    target = await local.target()
    for data, start, content, note in [
        (b"", 1, "", None),
        (b"a\nb", 2, "b", None),
        ("a\nä\n".encode("utf-16"), 2, "ä\n", None),
        (b"caf\xe9\n", 1, "caf\ufffd\n", "not UTF-8"),
        ("测".encode() * 20_000 + b"\nnext\n", 1, "测" * (32 * 1024 // 3), "Line 1 is cut"),
    ]:
        await target.write("f", data)
        result = await agent.ok("compute_read_file", path="f", start_line=start)
        assert result["content"] == content
        assert note in result["note"] if note else "note" not in result
    assert result["next_line"] == 2
    await target.write("f", b"a\nb")
    assert "has 2 lines" in (await agent.error("compute_read_file", path="f", start_line=3))["message"]


async def test_what_is_not_a_text_file_is_named_and_never_hangs(agent, box):
    setup = r"mkdir d; mkfifo pipe; printf 'a\0b' > bin; printf '\211PNG\r\n\032\n\0' > pic; touch notes.txt"
    await sh(await box.target(), setup)
    edit = {"old_string": "a", "new_string": "b"}
    others = {"write_file": {"content": "x"}, "edit": edit, "view": {}, "download": {}}
    for path, words in {"d": "is a folder", "pipe": "named pipe", "/dev/zero": "a device"}.items():
        for tool, arguments in {"read_file": {}, **others}.items():
            error = await agent.error(f"compute_{tool}", path=path, **arguments)
            assert words in error["message"] and "compute_exec" in error["hint"], (tool, path)
    error = await agent.error("compute_read_file", path="bin")
    assert "binary" in error["message"] and "compute_download" in error["hint"]
    assert "box_compute_view" in (await agent.error("box_computer_read_file", path="pic"))["hint"]
    assert (await agent.error("compute_read_file", path="note.txt"))["hint"] == "Did you mean 'notes.txt'?"
    assert (await agent.error("compute_write_file", path="bin/x", content=""))["code"] == "invalid_argument"


async def test_a_write_is_atomic_and_keeps_mode_and_symlinks(agent, box):
    target = await box.target()
    result = await agent.ok("compute_write_file", path="a/b/new.txt", content="é\r\n")
    assert result == {"path": await target.realpath("a/b/new.txt"), "bytes": 4}
    assert await target.read("a/b/new.txt", 0, 99) == "é\r\n".encode()

    await sh(target, "echo old > run; chmod 751 run; ln -s run link; ln run before")
    await agent.ok("compute_write_file", path="link", content="new\n")
    # The other name of the old file still has the old text, so no reader saw a half-written one.
    assert (await sh(target, "readlink link; cat run before")).out == b"run\nnew\nold\n"
    assert (await target.stat("run")).mode == 0o751


async def test_a_change_says_when_other_hard_links_keep_the_old_text(agent, box):
    target = await box.target()
    await sh(target, "echo one > f; ln f g")
    result = await agent.ok("compute_edit", path="f", old_string="one", new_string="two")
    assert "another hard link, which keeps the old content" in result["note"]
    await sh(target, "ln f h; ln f i")
    assert "2 other hard links" in (await agent.ok("compute_write_file", path="f", content="three\n"))["note"]
    assert (await sh(target, "cat f g h i")).out == b"three\none\ntwo\ntwo\n"
    assert "note" not in await agent.ok("compute_edit", path="f", old_string="three", new_string="four")


async def test_a_name_that_only_looks_the_same_is_suggested(agent, box):
    target = await box.target()
    edit = {"old_string": "a", "new_string": "b"}
    for asked, stored in [
        ("résumé.txt", normalize("NFD", "résumé.txt")),
        (normalize("NFD", "한글"), "한글"),
        ("~/Été/cv/año", normalize("NFD", "~/Été/cv/año")),
        ("Bob's shots/9.41 AM", "Bob’s shots/9.41\u202fAM"),
    ]:
        await target.write(stored, b"a")
        for tool, arguments in {"read_file": {}, "edit": edit, "view": {}, "grep": {"pattern": "a"}}.items():
            hint = (await agent.error(f"compute_{tool}", path=asked, **arguments))["hint"]
            assert json.dumps(stored) in hint, (tool, asked)
        assert (await agent.ok("compute_read_file", path=stored))["content"] == "a"
    await sh(target, "ln -s nowhere dangling")
    for absent in ("Été/other", "dangling"):
        assert "looks alike" not in (await agent.error("compute_read_file", path=absent))["hint"]


async def test_a_write_makes_no_twin_of_a_name(agent, box):
    target, folder = await box.target(), normalize("NFD", "d/Été")
    await target.write(f"{folder}/é", b"old")
    for asked, meant in {"d/Été/é": "é", f"{folder}/e\u0301": "é", "d/Été/new/ñ": "new/ñ"}.items():
        error = await agent.error("compute_write_file", path=asked, content="new")
        assert json.dumps(f"{folder}/{meant}") in error["hint"]
    for name in ("é", "è"):
        await agent.ok("compute_write_file", path=f"{folder}/{name}", content="new")
    assert (await target.listdir("d"), await target.listdir(folder)) == ([folder[2:]], ["è", "é"])


async def test_what_a_read_could_not_show_is_not_written_back(agent, box):
    target, data = await box.target(), "Grüße 1\n".encode("cp1252")
    await target.write("f", data)
    content = (await agent.ok("compute_read_file", path="f"))["content"].replace("1", "2")
    assert "not UTF-8" in (await agent.error("compute_write_file", path="f", content=content))["message"]
    assert await target.read("f", 0, 99) == data
    for path, text in [("new", content), ("new", content * 2), ("f", "Grüße 2\n")]:
        await agent.ok("compute_write_file", path=path, content=text)
        assert await target.read(path, 0, 99) == text.encode()


async def test_a_held_write_shows_its_diff_and_changes_nothing(hub, agent, local, configure):
    await (await local.target()).write("f", b"one\ntwo\n")
    await configure("approval.compute_write_file", "ask")
    call = asyncio.create_task(agent.call("box_computer_write_file", path="f", content="one\n2\n"))
    (held,) = (await eventually(lambda: hub.state.approvals)).values()
    assert held.preview.text.endswith("@@ -1,2 +1,2 @@\n one\n-two\n+2\n")
    assert await (await local.target()).read("f", 0, 99) == b"one\ntwo\n"
    call.cancel()


TEXT = st.text("ab\n\n", max_size=60)


@settings(max_examples=120)
@given(text=TEXT, cuts=st.sets(st.integers(0, 60), max_size=6), fills=st.lists(TEXT, min_size=3, max_size=3))
def test_git_applies_every_diff(tmp_path_factory, text, cuts, fills):
    edges = sorted(cut for cut in cuts if cut <= len(text))
    replacements = [diff.Replacement(*each) for each in zip(edges[::2], edges[1::2], fills, strict=False)]
    patch, expected = diff.unified("f", text, replacements), diff.apply(text, replacements)
    folder = tmp_path_factory.mktemp("patch")
    (folder / "f").write_text(text)
    if patch:
        subprocess.run([need("git"), "apply", "-p0"], cwd=folder, input=patch, text=True, check=True)
    assert (folder / "f").read_text() == expected


def test_a_long_diff_is_cut():
    text = "a\n" * 50_000
    patch = diff.unified("f", text, [diff.Replacement(0, len(text), "b\n" * 50_000)])
    assert len(patch) < diff.MAX_DIFF + 100 and patch.endswith("is left out.]\n")
