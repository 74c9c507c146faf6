"""A command that was cut short is logged, replayed and exported as that."""

import asyncio
import json

import pytest

import jumpseat
from jumpseat.journal import sessions
from jumpseat.journal.recording import Recording
from jumpseat.protocol import events as ev
from jumpseat.protocol import requests as rq
from jumpseat.protocol.failures import went_wrong
from jumpseat.protocol.records import ComputerInfo
from support.recordings import recording
from support.seated import seated
from support.waiting import eventually

BOTH_TOOLS = pytest.mark.parametrize("tool", ["box_compute_exec", "box_computer_exec"])


def last_call(state):
    return next(entry for entry in reversed(state.log.values()) if entry.kind == "call")


def told(entry):
    return entry.outcome, entry.ending, entry.error


@BOTH_TOOLS
async def test_a_signal_and_a_stop_are_not_ok(hub, box, agent, live, sleepers, tool):
    assert (await agent.ok(tool, command="sh -c 'kill -KILL $$'"))["exit_code"] == 137
    assert told(last_call(hub.state)) == ("error", "signal", "signal: It was killed by SIGKILL.")

    running = asyncio.create_task(agent.ok(tool, command=f"echo on; {sleepers.command}"))
    await eventually(lambda: any(call.live_output for call in hub.pipeline.calls.values()))
    await live.request(rq.StopCall(last_call(hub.state).id))
    await running
    assert told(last_call(hub.state)) == ("cancelled", "stopped", "stopped: A person stopped this command.")

    await agent.ok(tool, command="exit 3")
    assert told(last_call(hub.state)) == ("ok", None, None)


async def test_a_timeout_is_not_ok_even_in_private(hub, local, agent, live, sleepers):
    arguments = {"command": sleepers.command, "timeout_seconds": 0.05}
    assert (await agent.ok("compute_exec", **arguments))["cause"] == "timeout"
    assert told(last_call(hub.state))[:2] == ("error", "timeout")
    await agent.ok("box_agentenv_exec", argv=sleepers.command.split(), timeout_s=0.05)
    assert told(last_call(hub.state))[:2] == ("error", "timeout")
    await live.request(rq.Take("box", private=True))
    await live.request(rq.CallTool("compute_exec", arguments))
    assert told(last_call(hub.state)) == ("error", "timeout", None)


@BOTH_TOOLS
async def test_a_cut_link_is_shown_in_the_call_and_as_a_row(hub, sshd, posix_spec, agent, sleepers, tool):
    await hub.computers.add(posix_spec)
    running = asyncio.create_task(agent.ok(tool, command=sleepers.command))
    await eventually(sleepers.alive)
    sshd.cut()
    assert (await running)["exit_code"] is None
    async with seated(hub.paths, computer="box") as seat:
        assert "✓" not in await seat.see("? agent", "✗ jumpseat box     disconnected")
        call, lost = hub.state.log.values()
        assert told(call)[:2] == ("interrupted", "disconnected")
        assert (lost.tool, lost.outcome, lost.summary) == (
            "disconnected",
            "error",
            hub.state.computers["box"].cause,
        )
        await seat.press("P")
        await seat.see("? disconnected in", "the outcome is unknown")


async def test_a_recording_that_says_it_only_in_the_result_shows_it_too(paths, cli, tmp_path):
    ran = {"stdout": "", "stderr": "", "duration_ms": 5}
    async with recording(paths.recordings) as script:
        script.computer("box")
        for tool, result in [
            ("compute_exec", {"cause": "ok", "exit_code": 0}),
            ("compute_exec", {"cause": "timeout", "exit_code": 0, "note": "It was killed after 1 s."}),
            ("computer_exec", {"status": "signal", "exit_code": 0, "note": "A person stopped this command."}),
            ("compute_exec", {"cause": "disconnected", "exit_code": None, "stdout": "long" * 20_000}),
        ]:
            script.wait(1)
            script.finish(script.start("box", tool, command="make"), **ran | result)
        script.event(
            ev.ComputerChanged(ComputerInfo("box", "ssh", "box_", "", "disconnected", "The link broke."))
        )
    endings = [("ok", None), ("error", "timeout"), ("cancelled", "stopped"), ("interrupted", "disconnected")]

    opened = Recording(script.folder)
    assert [went_wrong(entry) for entry in opened.log.values()] == [False] + [True] * 4
    assert sessions.summarize(script.folder).errors == 2
    printed = cli.run("log").stdout
    assert all(words in printed for words in ("timed out]", "stopped]", "disconnected]", "The link broke."))
    cli.run("export", "latest", "-o", tmp_path / "calls.jsonl")
    lines = map(json.loads, (tmp_path / "calls.jsonl").read_text().splitlines())
    assert [(line["outcome"], line["ending"]) for line in lines] == endings
    cli.run("export", "latest", "-o", tmp_path / "masked.zip", "--redact", "timeout")
    for path in (script.folder, tmp_path / "masked.zip"):
        with jumpseat.open_recording(path) as read:
            assert [(call.outcome, call.ending) for call in read.calls()] == endings
