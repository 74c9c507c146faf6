"""What an export holds, and what it must not."""

import asyncio
import io
import itertools
import json
import subprocess
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageSequence

from jumpseat.errors import JumpseatError
from jumpseat.journal import dump, imports
from jumpseat.journal.exports import Options, export, gif, redact
from jumpseat.journal.recording import Recording
from jumpseat.protocol import events as ev
from jumpseat.terminal.emulator import Emulator
from jumpseat.text import one_line
from support.parts import peer
from support.recordings import recording, version_1

SECRET = 'hünter"2-x'


@pytest.fixture
def folder(tmp_path):
    return version_1(tmp_path)


def exported(folder, **options):
    out = io.BytesIO()
    export(folder, out, Options(**options))
    return out.getvalue()


def reopened(folder, **options):
    place = Path(tempfile.mkdtemp(dir=folder.parent))
    (place / "file").write_bytes(exported(folder, **options))
    assert imports.convert(place / "file", place / "session") == []
    return Recording(place / "session")


def screens(recording, at):
    return {screen.shell: screen.lines for screen in dump.screens(recording, at)}


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        return {name: file.read(name) for name in file.namelist()}


def test_a_zip_replays_the_same_elsewhere(folder):
    original, copy = Recording(folder), reopened(folder)
    assert copy.log == original.log
    assert [copy.call(id) for id in copy.log] == [original.call(id) for id in original.log]
    assert all(screens(copy, at) == screens(original, at) for at in range(28))
    assert copy.notices == []
    assert not [name for name in unzipped(exported(folder)) if "cache" in name]


def test_one_computer_leaves_no_trace_of_the_others(folder):
    files = unzipped(exported(folder, computer="desk"))
    assert not [
        name for name, data in files.items() if b"build" in data or b"sh-1" in data or b"notes" in data
    ]
    copy = reopened(folder, computer="desk")
    assert screens(copy, None) == {"sh-2": screens(Recording(folder), None)["sh-2"]}
    assert [id for id in copy.log if id[0] == "c"] == ["c-4", "c-5", "c-6"]


@pytest.mark.parametrize(("start", "end"), [(2.2, 7), (7, 16), (16, 20), (20, 26)])
def test_a_range_shows_the_same_screens_and_outcomes(folder, start, end):
    original, copy = Recording(folder), reopened(folder, start=start, end=end)
    assert copy.end - copy.start == pytest.approx(end - start)
    for at in (0, 0.5, 1.7, 3, end - start):
        shown = screens(copy, at)
        assert shown and shown.items() <= screens(original, start + at).items()
    calls = [entry for entry in copy.log.values() if entry.kind == "call"]
    assert all(entry.outcome == original.log[entry.id].outcome for entry in calls)
    assert "c-1" not in copy.log and copy.notices == []


def test_a_range_holds_nothing_that_was_gone_before_it_or_came_after(folder):
    everything = b"".join(unzipped(exported(folder, start=15, end=17)).values())
    assert b"by hand" in everything
    assert not [word for word in (b"no rule", b"make fails", b"line 0", b"notes") if word in everything]


@pytest.mark.parametrize("format", ["cast", "cast-v2"])
@pytest.mark.parametrize(("shell", "opened"), [("sh-1", 1), ("sh-2", 18.61)])
def test_a_cast_has_the_shells_screens_at_their_times(folder, format, shell, opened):
    original, copy = Recording(folder), reopened(folder, format=format, shell=shell)
    for at in (0, 1.2, 2, 3.75, 15, 25.9):
        assert screens(copy, at)["sh-1"] == screens(original, opened + at)[shell]
    assert any(entry.summary.startswith("gap: ") for entry in copy.log.values())


def test_asciinema_plays_a_v2_cast(folder, tmp_path):
    (tmp_path / "out.cast").write_bytes(exported(folder, format="cast-v2", shell="sh-1", end=9))
    command = [peer("asciinema/bin/asciinema"), "play", "-s", "1000", tmp_path / "out.cast"]
    env = {"HOME": str(tmp_path), "LC_ALL": "C.UTF-8"}
    played = subprocess.run(command, env=env, capture_output=True, start_new_session=True, check=True)
    terminal = Emulator(40, 6)
    terminal.feed(played.stdout.decode())
    assert terminal.text() == screens(Recording(folder), 9)["sh-1"]


def test_json_lines_hold_each_call_whole(folder):
    calls = [json.loads(line) for line in exported(folder, format="jsonl").splitlines()]
    assert [call["id"] for call in calls] == [f"c-{n}" for n in range(1, 9)]
    assert calls[2]["result"]["structuredContent"]["exit_code"] == 1
    assert calls[3]["result"]["content"][1]["data"].startswith("iVBOR")
    assert (len(calls[6]["arguments"]["content"]), calls[7]["outcome"]) == (64000, "interrupted")


def test_a_gif_shows_the_shell_in_colour_and_the_desktop_as_it_changes(folder, monkeypatch):
    def frames(**options):
        image = Image.open(io.BytesIO(exported(folder, format="gif", **options)))
        return [frame.convert("RGB") for frame in ImageSequence.Iterator(image)]

    def has_red(frame):
        return any(r > 180 and g < 120 for _, (r, g, _) in frame.crop((0, 0, 376, 116)).getcolors(1 << 16))

    shell = frames(shell="sh-1")
    assert (has_red(shell[0]), any(map(has_red, shell)), has_red(shell[-1])) == (False, True, False)
    colours = {frame.getpixel((20 * 9 + 16 + 60, 8 + 36)) for frame in frames(computer="desk")}
    assert any(r > 240 and b < 20 for r, _, b in colours) and any(b > 240 and r < 20 for r, _, b in colours)
    monkeypatch.setattr(gif, "MAX_FRAMES", 5)
    assert 1 < len(frames(shell="sh-1")) <= 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "cast"}, "there are 2.*--shell"),
        ({"computer": "biuld"}, "Did you mean 'build'"),
        ({"shell": "sh-7"}, "no shell named"),
        ({"format": "gif", "computer": "spare"}, "no shell to make"),
        ({"format": "cast", "shell": "sh-2", "end": 3}, "Nothing of sh-2"),
        ({"start": 99}, r"lasts 26\.6 s"),
        ({"start": 9, "end": 2}, "before it starts"),
        ({"redact": (" ",)}, "variable unset"),
    ],
)
def test_options_that_do_not_fit_are_refused(folder, options, cause):
    with pytest.raises(JumpseatError, match=cause):
        exported(folder, **options)


async def test_a_redacted_text_is_in_no_file_of_any_format(tmp_path):
    async with recording(tmp_path) as script:
        script.computer("box")
        script.shell("sh-1", "box")
        script.change("sh-1", title=SECRET)
        id = script.start("box", summary=one_line(f"echo {SECRET}", 13), env={SECRET: [SECRET]}, pin=91234)
        script.output("sh-1", f"\x1b]2;{SECRET}\x07token {SECRET[:3]}")
        script.wait(1)
        script.output("sh-1", f"{SECRET[3:]}.\r\n{json.dumps(SECRET)}")
        script.finish(id, "error", f"bad {SECRET}", output="x" * 70_000 + SECRET + " and " + SECRET[:5])
        script.finish(script.start("box"), output=SECRET[5:] + " is the rest")
        script.event(ev.Bookmarked(SECRET))
    Recording(script.folder).add_bookmark(script.now, SECRET, None)
    hide = (SECRET, "1234")
    files = [*unzipped(exported(script.folder, redact=hide)).values()]
    files += [exported(script.folder, redact=hide, format=format) for format in ("cast", "jsonl")]
    files += unzipped(exported(script.folder, redact=hide, start=0.5)).values()
    everything = b"".join(files).decode()
    assert not [part for part in ("hün", 'ter\\"', "2-x", "91234") if part in everything]
    copy = reopened(script.folder, redact=hide)
    assert screens(copy, None)["sh-1"][0] == "token **********."
    assert copy.call(id).result.structured["output"].endswith("x********** and *****")


def test_redacting_a_word_of_the_format_or_a_name_leaves_the_session_readable(folder):
    copy = reopened(folder, redact=("error", "build", "shell", "agent", "目"))
    assert [entry.outcome for entry in copy.log.values()] == [
        e.outcome for e in Recording(folder).log.values()
    ]
    assert screens(copy, 3)["sh-1"][1] == "*****: no rule for ＊标"
    assert "*****" in copy.computers and copy.notices == []


def test_pictures_are_counted_or_left_out(folder):
    assert export(folder, io.BytesIO(), Options(redact=("make", "absent"))).pictures == 2
    assert not [data for data in unzipped(exported(folder, pictures=False)).values() if b"PNG" in data]
    copy = reopened(folder, pictures=False)
    assert "left out" in copy.call("c-4").result.content[1]["text"] and not copy.desktops


BETWEEN = st.sampled_from(["", "", "", "\x1b[1;31m", "\x1b[K", "x\b \b"])


@settings(max_examples=25)
@given(st.lists(BETWEEN, min_size=len(SECRET), max_size=len(SECRET)), st.lists(st.integers(0, 400)))
def test_a_text_is_masked_however_it_is_cut_and_coloured(between, cuts):
    text = ("before " * 9 + "".join(a + b for a, b in zip(between, SECRET, strict=True)) + " after\r\n") * 3
    edges = sorted({0, *cuts, len(text)})

    async def record(root):
        async with recording(root) as script:
            script.shell("sh-1", "box", cols=100)
            for at, to in itertools.pairwise(edges):
                script.output("sh-1", text[at:to])
        return script

    with tempfile.TemporaryDirectory() as root, mock.patch.multiple(redact, _BATCH=120, _OVERLAP=100):
        script = asyncio.run(record(Path(root)))
        expected = [line.replace(SECRET, "*" * len(SECRET)) for line in script.emulators["sh-1"].text()]
        assert screens(reopened(script.folder, redact=(SECRET,)), None)["sh-1"] == expected
        assert export(script.folder, io.BytesIO(), Options(redact=(SECRET,))).redactions == [3]
