"""Whatever agents send, the person can look and decide, and the daemon's memory has a bound."""

import asyncio
import json

import msgspec
import psutil

from jumpseat.core import actors, operations, pipeline
from jumpseat.protocol import requests as rq
from jumpseat.protocol.events import RunChanged, Said
from jumpseat.protocol.records import Message, RunInfo
from support.fixtures import Agent
from support.mcp import Mcp
from support.seated import seated
from support.waiting import eventually, until

LARGE = "line of text\n" * 540_000  # 7 MB


def test_ten_large_held_calls_can_be_read_and_denied_and_their_memory_returns(local_spec, daemon, home):
    daemon.run("computer", "add", "box", "--local")
    daemon.run("config", "set", "approval.compute_write_file", "ask")
    daemon.run("config", "set", "approval_wait_seconds", "0")
    process = psutil.Process(daemon.json("daemon", "status")["pid"])
    with Mcp(home) as agent, daemon.connect() as person:

        def hold_ten():
            for number in range(10):
                agent.ok("compute_write_file", target="box", path=f"{number}.txt", content=LARGE)
            until(lambda: len(person.request(rq.GetState()).approvals) == 10)
            return list(person.request(rq.GetState()).approvals)

        before, held = process.memory_info().rss, hold_ten()
        assert len(daemon.log()) == 10 and daemon.run("approvals").stdout.count("which start:") == 10
        assert [call["arguments"]["content"] == LARGE for call in daemon.json("approvals")] == [True] * 10
        for more in (hold_ten, hold_ten, list):
            for id in held:
                person.request(rq.Decide(id, approve=False))
            held = more()
        until(lambda: process.memory_info().rss - before < 15 * len(LARGE), process.memory_info)


async def test_the_dialog_shows_a_call_that_is_too_long_for_the_state(hub, local, agent, configure):
    await configure("approval.compute_exec", "ask")
    command = "echo first\necho second\n" + "true\n" * 10_000
    call = asyncio.create_task(agent.ok("compute_exec", command=command))
    (held,) = (await eventually(lambda: hub.state.approvals)).values()
    assert len(msgspec.json.encode(held)) < 2000
    async with seated(hub.paths, computer="box") as seat:
        await seat.see("1 call waits for you")
        await seat.press("a")
        await seat.see("10,002 lines to read", "echo second")
        await seat.press("y")
        assert (await call)["stdout"] == "first\nsecond\n"


async def test_runs_that_say_much_leave_a_new_viewer_their_latest_messages(hub, agent, live):
    for run in (f"run-{number}" for number in range(40)):
        hub.bus.publish(RunChanged(RunInfo(run, "sandbox", "claude", "agent")))
        for number in range(500):
            hub.state.apply(Said(Message("text", f"{number} " + "x" * 3990, run=run)))
    state = await live.request(rq.GetState())
    assert [messages[-1].text[:4] for messages in state.run_messages.values()] == ["499 "] * 40
    assert len(msgspec.json.encode(state)) < 3_000_000


async def test_many_agents_cannot_fill_the_daemon_with_calls_or_shut_the_person_out(hub, local, monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_IN_FLIGHT_IN_ALL", 3)
    for number in range(3):
        await Agent(hub, f"agent-{number}").ok("compute_exec", command="sleep 600", wait_seconds=0)
    assert "of all agents" in (await Agent(hub).error("compute_exec", command="true"))["message"]
    assert not (await hub.pipeline.call(hub.actors.person, "compute_exec", {"command": "true"})).is_error


async def test_uncollected_results_have_a_bound_in_bytes(hub, local, agent, monkeypatch):
    monkeypatch.setattr(actors, "MAX_NOTICE_BYTES", 50_000)
    monkeypatch.setattr(operations, "MAX_FINISHED_BYTES", 100_000)
    gated = "until [ -e go ]; do sleep 0.02; done; printf %20000s"
    ids = [(await agent.ok("compute_exec", command=gated, wait_seconds=0))["operation_id"] for _ in range(5)]
    await (await local.target()).write("go", b"")
    await eventually(lambda: not hub.pipeline.calls and len(agent.actor.notices) == 3)
    dropped, *kept = await agent.notices()
    assert "were dropped" in dropped
    assert [len(json.loads(text.partition("finished: ")[2])["stdout"]) for text in kept] == [20_000] * 2
    known = [not (await agent.call("compute_exec", operation_id=id)).is_error for id in ids]
    assert sum(known) == 2
