"""Version 1 stays readable, and damage costs only what is damaged."""

import os
import signal
import threading
import typing

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.journal import dump, layout, sessions
from jumpseat.journal.recording import Recording
from jumpseat.journal.source import ReplaySource
from jumpseat.protocol import requests as rq
from jumpseat.protocol.events import AnyEvent
from support.recordings import png, read_events, version_1
from support.waiting import until

OUTCOMES = ["ok", "ok", "ok", "ok", "error", "ok", "ok", "interrupted"]


@pytest.fixture
def folder(tmp_path):
    return version_1(tmp_path)


def outcomes(recording):
    return [entry.outcome for entry in recording.log.values() if entry.kind == "call"]


def text(recording, at=None, shell="sh-1"):
    return "\n".join(dump.screens(recording, at, shell)[0].lines).rstrip()


def edit(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


async def test_version_1_reads_as_it_was_written(folder):
    kinds = {type(event) for event in read_events(folder)}
    assert len(kinds) == 23 and kinds <= set(typing.get_args(AnyEvent))
    recording = Recording(folder)
    assert outcomes(recording) == OUTCOMES
    assert text(recording, 3) == "$ make\nerror: no rule for 目标\n$"
    assert text(recording) == "$ echo by hand\nby hand\n$ exit"
    assert text(recording, shell="sh-2") == "line 398\nline 399"
    assert dump.screens(recording, 16, "sh-1")[0].cols == 20
    assert {(computer, gap.reason[:7]) for computer, _, gap in recording.gaps()} == {
        ("build", "private"),
        ("desk", "output "),
    }
    assert recording.call("c-7").arguments["content"] == "a line of notes\n" * 4000
    click = recording.call("c-6")
    assert (click.arguments, click.result.content[0]["text"]) == ({"x": 20, "y": 10}, '{"ok": true}')
    assert [entry.summary for entry in recording.log.values() if entry.kind == "bookmark"] == [
        "make fails here",
        "the flood begins",
    ]
    assert (recording.nonzero, recording.notices) == ({"c-3": 1}, [])


def test_a_newer_format_is_refused_by_name_and_still_listed(folder):
    edit(folder / layout.EVENTS, b'"version":1', b'"version":7')
    with pytest.raises(JumpseatError, match=r"version 7 of the jumpseat-session format.*Upgrade"):
        Recording(folder)
    assert "version 7" in sessions.list_sessions(folder.parent)[0].problem


def test_unknown_fields_and_events_of_a_later_release_are_passed_over(folder):
    edit(folder / layout.EVENTS, b'"type":"agents"', b'"type":"weather"')
    edit(folder / layout.EVENTS, b'"type":"shell"', b'"type":"shell","mood":1')
    recording = Recording(folder)
    assert (outcomes(recording), len(recording.shells), len(recording.notices)) == (OUTCOMES, 2, 1)


def test_a_torn_last_line_costs_only_itself(folder):
    output, following = sorted(folder.glob("shells/sh-1/*"))
    following.unlink()
    for path in (folder / layout.EVENTS, output):
        os.truncate(path, path.stat().st_size - 5)
    recording = Recording(folder)
    assert text(recording) == "$ echo by hand\nby hand\n$"
    assert outcomes(recording) == OUTCOMES[:-1]
    assert [notice.count("torn") for notice in recording.notices] == [1, 1]


def test_a_damaged_line_in_the_middle_costs_only_itself(folder):
    edit(folder / layout.EVENTS, b'"summary":"cat Makefile"', b"\0\xff")
    edit(min(folder.glob("shells/sh-1/*")), b'"make\\r\\n"]', b'"ma')
    recording = Recording(folder)
    assert (text(recording, 2.4), text(recording, 2.6)) == ("$", "$ error: no rule for 目标\n$")
    assert len(outcomes(recording)) == len(OUTCOMES) - 1
    assert len(recording.notices) == 2


def test_damaged_headers_cost_no_event(folder):
    edit(folder / layout.EVENTS, b'{"format"', b"###")
    edit(min(folder.glob("shells/sh-1/*")), b'{"version"', b"###")
    recording = Recording(folder)
    assert (outcomes(recording), text(recording, 3)) == (OUTCOMES, "$ make\nerror: no rule for 目标\n$")


async def test_a_missing_or_altered_blob_costs_only_itself(folder):
    for path in (folder / layout.BLOBS).iterdir():
        if path.stat().st_size > 1000:
            path.write_bytes(b"{}")
        elif path.name == Recording(folder).call("c-6").pictures["before"]:
            path.unlink()
    source = await ReplaySource.open(folder)
    frames = []
    source.watch_desktop("desk", frames.append)
    for id in ("c-4", "c-6"):
        source.seek(source.recording.after(id))
        await source.settled()
    assert "missing" in frames[0].notice and "missing" in source.recording.notices[0]
    assert frames[1].image[:4] == png("blue")[:4]
    detail = await source.call("c-7")
    assert "damaged" in detail.arguments["lost"] and detail.result.structured["bytes"] == 64000
    with pytest.raises(JumpseatError, match="missing"):
        await source.blob("../events.jsonl")


@pytest.mark.parametrize("answers", [5, 60])
def test_after_kill_9_every_answered_call_is_there_and_the_rest_are_interrupted(daemon, answers):
    daemon.run("computer", "add", "box", "--local")
    answered = []

    def call(tool, arguments):
        with daemon.connect() as connection:
            try:
                while True:
                    answered.append(connection.request(rq.CallTool(tool, arguments(len(answered)))))
            except (JumpseatError, OSError):
                pass

    with daemon.connect() as connection:
        pid = connection.request(rq.GetStatus()).pid
        shell = connection.request(
            rq.CallTool("box_compute_shell", {"op": "open", "command": "cat"})
        ).structured
        write = {"op": "write", "session_id": shell["session_id"]}
        waiting = {"command": f"while kill -0 {pid}; do sleep 0.2; done", "wait_seconds": 50}
        threads = [
            threading.Thread(target=call, args=("box_compute_exec", lambda _: waiting)),
            threading.Thread(
                target=call,
                args=("box_compute_shell", lambda n: {**write, "chars": f"<{n}>\n", "wait_for": f"<{n}>"}),
            ),
        ]
        threads[0].start()
        until(lambda: connection.request(rq.GetState()).in_flight)
        threads[1].start()
        until(lambda: len(answered) >= answers)
    os.kill(pid, signal.SIGKILL)
    for thread in threads:
        thread.join()
    folder = sessions.find(daemon.paths.recordings, "latest")
    until(lambda: not layout.is_live(folder))
    recording = Recording(folder)
    _, waited, *writes = (entry for entry in recording.log.values() if entry.kind == "call")
    assert waited.outcome == "interrupted"
    assert [recording.call(entry.id).result.structured for entry in writes[: len(answered)]] == [
        result.structured for result in answered
    ]
    assert f"<{len(answered) - 1}>" in text(recording, shell=shell["session_id"])
