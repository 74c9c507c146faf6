"""What the journal writes, and what becomes of it when the disk fails."""

import asyncio
import base64
import contextlib
import json
import os
import resource
import shutil
import stat
import threading
import time
from types import SimpleNamespace

import pytest

from jumpseat.core.results import image_result, json_result
from jumpseat.errors import JumpseatError
from jumpseat.journal import dump, layout, recorder, spool, writer
from jumpseat.journal.recording import Recording
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import ToolResult
from support.recordings import png, read_events, recording
from support.waiting import eventually


@contextlib.contextmanager
def files_limited_to(size):
    """The kernel then cuts a write short and fails the next, as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


async def test_only_the_owner_can_read_a_session(tmp_path):
    async with recording(tmp_path / "sessions") as script:
        script.shell("sh-1", "box")
        await script.frame("box", "red")
    dump.screens(Recording(script.folder))
    found = [script.folder.parent, *script.folder.parent.rglob("*")]
    assert len(found) > 8
    assert [path for path in found if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


async def test_a_session_is_live_until_it_is_closed(tmp_path):
    async with recording(tmp_path) as script:
        assert layout.is_live(script.folder)
    assert not layout.is_live(script.folder)


async def test_flush_writes_events_with_the_output_they_point_to(tmp_path):
    async with recording(tmp_path) as script:
        script.shell("sh-1", "box")
        script.output("sh-1", "one")
        script.wait(0.25)
        script.output("sh-1", "two")
        script.start("box")
        script.start("box")
        await script.journal.flush()
        assert [event.offsets for event in read_events(script.folder)][-2:] == [{"sh-1": 2}, {}]
        header, *lines = map(json.loads, layout.cast_path(script.folder, "sh-1", 0).read_text().splitlines())
        assert (header["version"], header["term"]["cols"]) == (3, 40)
        assert lines == [[0, "o", "one"], [0.25, "o", "two"]]


BODIES = {
    "small": {"text": "one of a kind"},
    "large": {"text": "one of a kind" + "x" * 100_000},
    "like a reference": {"$blob": "one of a kind"},
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
async def test_a_call_is_read_back_whole_from_a_short_line(tmp_path, body):
    results = [json_result(body), ToolResult([{"type": "text", "text": "hi"}], meta=body)]
    async with recording(tmp_path) as script:
        for result in results:
            id = script.start("box", **body)
            script.finish(id, result=result)
            started, finished, *_ = await script.journal.call(id)
            assert (started.arguments, finished.result) == (body, result)
    lines = (script.folder / layout.EVENTS).read_text().splitlines()
    assert max(map(len, lines)) < 1000
    assert all(line.count("one of a kind") <= 1 for line in lines)


async def test_a_picture_is_stored_once_as_a_blob(tmp_path):
    async with recording(tmp_path) as script:
        blob = await script.frame("box", "red", after=("c-1",))
        id = script.start("box")
        script.finish(id, result=image_result("shot", png("red"), "image/png"))
        finished = (await script.journal.call(id)).finished
        assert finished.result.content[1] == {"type": "image", "mimeType": "image/png", "blob": blob}
        assert finished.pictures == {"after": blob}
        assert await script.journal.blob(blob) == png("red")
    assert len(list((script.folder / layout.BLOBS).iterdir())) == 1
    assert base64.b64encode(png("red")) not in (script.folder / layout.EVENTS).read_bytes()


async def test_a_call_older_than_the_index_is_found_with_its_edited_arguments(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "INDEXED_CALLS", 2)
    async with recording(tmp_path) as script:
        first = script.start("box", command="rm -r /")
        script.event(ev.CallDecided(first, True, arguments={"command": "ls"}))
        for _ in range(12):
            script.start("box")
        script.finish(first, done=True)
        started, finished, *_ = await script.journal.call(first)
        assert (started.arguments, finished.result.structured) == ({"command": "ls"}, {"done": True})
        with pytest.raises(JumpseatError, match="no call 'c-99'"):
            await script.journal.call("c-99")


async def test_what_json_cannot_hold_costs_only_itself(tmp_path):
    deep = {}
    for _ in range(100_000):
        deep = {"a": deep}
    async with recording(tmp_path) as script:
        script.start("box", text="half \ud83d a pair")
        script.start("box", deep=deep)
    _, first, second = read_events(script.folder)
    assert first.arguments == {"text": "half ? a pair"}
    assert list(second.arguments) == ["lost"]


async def test_a_flood_keeps_its_start_and_its_end_within_the_cap(tmp_path):
    async with recording(tmp_path, cap=40_000) as script:
        script.shell("sh-1", "box")
        script.output("sh-1", "\x1b[32mthe start\r\n")
        for number in range(2000):
            script.wait(0.01)
            script.output("sh-1", f"{number} {'y' * 20}\r\n" * 10)
    files = layout.shell_folder(script.folder, "sh-1")
    await eventually(lambda: len(list(files.iterdir())) == recorder.CASTS_PER_CAP)
    assert sum(path.stat().st_size for path in files.iterdir()) < 44_000
    start, middle, end = (dump.screens(Recording(script.folder), at)[0] for at in (0, 10, None))
    assert (start.lines[0], start.gap) == ("the start", None)
    assert "cap" in middle.gap
    assert (end.lines, end.gap) == (script.emulators["sh-1"].text(), None)


async def test_a_full_disk_is_reported_and_recovered_from_without_a_torn_line(tmp_path):
    async with recording(tmp_path) as script:
        await script.journal.flush()
        with files_limited_to((script.folder / layout.EVENTS).stat().st_size + 20):
            id = script.start("box", command="ls")
            with pytest.raises(JumpseatError, match="journal cannot be written: File too large"):
                await script.journal.flush()
            with pytest.raises(JumpseatError, match="journal cannot be written"):
                await script.journal.put_blob(b"x" * 10_000)
            assert (await script.journal.call(id))[0].arguments == {"command": "ls"}
            await eventually(lambda: script.problems)
        await eventually(lambda: len(script.problems) == 2)  # by itself, with no flush
        assert "File too large" in script.problems[0] and script.problems[1] is None
    notices = []
    assert [event.seq for event in read_events(script.folder, notices.append)] == [1, 2]
    assert notices == []


async def test_memory_is_bounded_while_the_disk_is_full_and_the_loss_is_marked(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_UNWRITTEN_OUTPUT", 5000)
    monkeypatch.setattr(writer, "MAX_UNWRITTEN_EVENTS", 10_000)
    spools = []
    monkeypatch.setattr(writer, "Spool", lambda told: spools.append(spool.Spool(told)) or spools[0])
    async with recording(tmp_path) as script:
        script.shell("sh-1", "box")
        await script.journal.flush()
        with files_limited_to(1):
            script.output("sh-1", "a")
            with pytest.raises(JumpseatError):
                await script.journal.flush()
            for number in range(2000):
                script.wait(0.01)
                script.output("sh-1", f"line {number}\r\n")
                script.start("box")
                await script.recorders["sh-1"].drained()
            script.computer("late")
            assert spools[0].waiting_bytes < 20_000
        await eventually(lambda: None in script.problems)
    found = Recording(script.folder)
    assert dump.screens(found)[0].lines == script.emulators["sh-1"].text()
    assert [gap.reason for _, _, gap in found.gaps()] == [recorder.UNWRITABLE]
    assert "late" in found.computers
    assert any("events were lost" in entry.summary for entry in found.log.values())


async def test_a_removed_folder_says_how_to_start_again(tmp_path):
    async with recording(tmp_path) as script:
        shutil.rmtree(script.folder)
        with pytest.raises(JumpseatError, match=r"folder is gone.*sessions new"):
            await script.journal.flush()


async def test_after_one_slow_write_a_stalled_disk_holds_up_only_those_who_wait_for_it(tmp_path, monkeypatch):
    stalled, moving = threading.Event(), threading.Event()

    def slow_write(descriptor, data):
        time.sleep(2 * spool.SLOW_WRITE)
        return os.write(descriptor, data)

    def stalling_write(descriptor, data):
        stalled.set()
        moving.wait(60)
        return os.write(descriptor, data)

    system = SimpleNamespace(**vars(os))
    monkeypatch.setattr(spool, "os", system)
    monkeypatch.setattr(spool, "CAUTIOUS_SECONDS", 1000)
    async with recording(tmp_path) as script:
        script.shell("sh-1", "box")
        system.write = slow_write
        await script.journal.flush()
        system.write = stalling_write
        script.recorders["sh-1"].output("small")
        flush = asyncio.create_task(script.journal.flush())
        await eventually(stalled.is_set)
        script.recorders["sh-1"].output("x" * (recorder.BACKPRESSURE_BYTES + 1))
        drained = asyncio.create_task(script.recorders["sh-1"].drained())
        assert await script.journal.blob(await script.journal.put_blob(b"later")) == b"later"
        assert not flush.done() and not drained.done()
        flush.cancel()
        moving.set()
        await drained
    assert layout.cast_path(script.folder, "sh-1", 0).read_text().count("\n") == 3
