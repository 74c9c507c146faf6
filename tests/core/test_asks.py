"""Calls for a person queue, last until they are answered or dropped, and are answered to whoever asked."""

import asyncio
import json
import os
import shutil
import signal

import psutil
import pytest
from msgspec.structs import replace

from jumpseat.client.live import LiveSource
from jumpseat.core import asks
from jumpseat.daemon.wiring import serving
from jumpseat.errors import JumpseatError
from jumpseat.journal.recording import Recording
from jumpseat.protocol import events as ev
from jumpseat.protocol import requests as rq
from jumpseat.protocol.state import State
from jumpseat.providers.local import LocalSpec
from support.fixtures import Agent
from support.mcp import Mcp
from support.parts import ROOT
from support.waiting import eventually, until


async def ask(agent, reason, **more):
    return await agent.ok("compute_target", op="ask", reason=reason, **more)


async def wait(agent, **more):
    return await agent.ok("compute_target", op="wait", **{"wait_seconds": 0, **more})


def reasons(state):
    return [each.reason for each in state.asks.values()]


async def test_asks_queue_and_each_answer_quotes_its_question_to_whoever_asked(hub, box, agent, live):
    other = Agent(hub, "other")
    await ask(agent, "Drop the table?")
    await ask(other, "Restart it?")
    await ask(agent, "Drop the table?")
    first, second = (await live.request(rq.GetState())).asks.values()
    assert (first.reason, second.reason) == ("Drop the table?", "Restart it?")

    await live.request(rq.AnswerHelp("box", "yes", second.id))
    assert [notice.is_awaited for notice in other.actor.due_notices()] == [True]
    heard = await wait(other)
    assert heard["status"] == "ready"
    assert heard["notices"] == ["A person has answered your ask on 'box': \"Restart it?\" Their note: yes"]
    heard = await wait(agent)
    assert (heard["status"], heard["unanswered"]) == ("waiting", ["Drop the table?"])
    assert "notices" not in heard

    with pytest.raises(JumpseatError, match="not open"):
        await live.request(rq.AnswerHelp("box", "yes", second.id))
    with pytest.raises(JumpseatError, match="at most 4000"):
        await live.request(rq.AnswerHelp("box", "y" * 4001, first.id))
    await live.request(rq.LeaveNote("box", "Going to lunch"))
    assert reasons(hub.state) == ["Drop the table?"]


async def test_a_wait_ends_at_each_answer(hub, local, agent, live):
    await ask(agent, "One?")
    await ask(agent, "Two?")
    waiting = asyncio.create_task(wait(agent, wait_seconds=3600))
    await eventually(lambda: hub.state.in_flight)
    await wait(agent, wait_seconds=0)  # Calls reach their handlers in order, so the first is waiting by now.
    await live.request(rq.AnswerHelp("box", "yes"))
    heard = await waiting
    assert (heard["status"], heard["unanswered"]) == ("waiting", ["Two?"])
    assert '"One?" Their note: yes' in heard["notices"][0]


@pytest.mark.parametrize("private", [False, True])
async def test_a_hand_back_answers_only_the_ask_that_the_takeover_was_for(hub, local, agent, live, private):
    other = Agent(hub, "other")
    await ask(agent, "Sign in")
    await ask(other, "Drop the table?")
    await live.request(rq.Take("box", private))
    await live.request(rq.Release("box", note="yes, done"))
    assert '"Sign in" Their note: yes, done' in (await wait(agent))["notices"][0]
    heard = await wait(other)
    assert heard["status"] == "waiting" and "yes, done" not in str(heard)

    await ask(agent, "And now?")
    await live.request(rq.Take("box", private, ask=list(hub.state.asks)[1]))
    await live.request(rq.Release("box"))
    assert reasons(hub.state) == ["Drop the table?"]


async def test_what_no_one_read_is_not_answered(hub, local, agent, live, configure):
    await live.request(rq.Take("box"))
    await ask(agent, "Asked during a takeover")
    await live.request(rq.Release("box", note="yes"))
    await live.request(rq.PauseAll(True))
    await live.request(rq.PauseAll(False))

    await configure("takeover_grace_seconds", 0)
    window = LiveSource(hub.paths)
    await window.open()
    await window.request(rq.Take("box", drive=True))
    await window.close()
    await eventually(lambda: not hub.state.takeovers)
    assert (await wait(agent))["status"] == "waiting"


async def test_the_queue_is_bounded_for_each_agent_and_for_all(hub, local, agent, live, monkeypatch):
    monkeypatch.setattr(asks, "MAX_OPEN", asks.MAX_OPEN_PER_AGENT + 1)
    for number in range(asks.MAX_OPEN_PER_AGENT):
        await ask(agent, f"{number} {'long' * 1000}")
    assert "You have 16 asks" in (await agent.error("compute_target", op="ask", reason="x"))["message"]
    other = Agent(hub, "other")
    await ask(other, "There is room for me")
    assert "all agents" in (await other.error("compute_target", op="ask", reason="x"))["message"]
    shown = reasons(await live.request(rq.GetState()))
    assert (len(shown), max(map(len, shown))) == (17, asks.MAX_REASON)


async def test_ask_and_wait_go_to_the_computer_last_used(hub, local, local_spec, agent, live):
    await hub.computers.add(replace(local_spec, name="far", prefix="far_"))
    await agent.ok("compute_exec", command="true")
    await agent.ok("far_compute_exec", command="true")
    await live.request(rq.Take("box"))
    heard = await wait(agent)
    assert (heard["status"], [each["target"] for each in heard["targets"]]) == ("ready", ["far"])
    await live.request(rq.Release("box"))

    await ask(agent, "Sign in")
    assert [each.computer for each in hub.state.asks.values()] == ["far"]
    await agent.ok("compute_exec", command="true")
    assert (await wait(agent))["status"] == "waiting"
    assert (await wait(agent, target="box"))["status"] == "ready"

    await agent.ok("far_compute_exec", command="true")
    await live.request(rq.ChangeComputer("far", "remove"))
    assert (await ask(agent, "Where now?"))["targets"][0]["target"] == "box"


@pytest.mark.parametrize(("action", "words"), [("reset", "was reset"), ("remove", "was removed")])
async def test_an_ask_is_dropped_with_its_computer_and_the_wait_says_so(hub, box, agent, live, action, words):
    await ask(agent, "Sign in")
    waiting = asyncio.create_task(wait(agent, wait_seconds=3600))
    await live.request(rq.ChangeComputer("box", action))
    heard = await waiting
    assert (heard["status"], heard["unanswered"]) == ("dropped", ["Sign in"])
    assert f"\"Sign in\" was dropped unanswered, since 'box' {words}" in heard["notices"][0]
    assert not hub.state.asks and (await wait(agent))["status"] == "ready"


async def test_an_agent_that_connects_again_gets_its_answer_whatever_its_number(hub, local, agent, live):
    await ask(agent, "Sign in")
    again = Agent(hub)  # before the first connection is seen to be dead
    hub.actors.disconnect(agent.actor)
    assert (await wait(again))["status"] == "waiting"
    hub.actors.disconnect(again.actor)
    await live.request(rq.AnswerHelp("box", "Done"))
    first, second = Agent(hub), Agent(hub)
    assert await first.notices() == []
    assert '"Sign in" Their note: Done' in (await second.notices())[0]


async def test_an_answer_is_kept_through_restarts_until_it_is_heard_once(paths):
    async with serving(paths) as hub:
        await ask(Agent(hub), "Red or blue?")
    async with serving(paths) as hub:
        Agent(hub)  # Its like connects first this time.
        assert (await wait(Agent(hub)))["status"] == "waiting"
        hub.asks.answer(next(iter(hub.state.asks)), "Blue")
    for count in (1, 0):
        async with serving(paths) as hub:
            Agent(hub)
            assert ["Their note: Blue" in text for text in await Agent(hub).notices()] == [True] * count


async def test_asks_of_format_1_open_whole(paths):
    paths.state.mkdir(exist_ok=True)
    shutil.copy(ROOT / "tests/fixtures/asks-1/asks.json", paths.state)
    async with serving(paths) as hub:
        (still,) = hub.state.asks.values()
        assert (still.id, still.actor, still.since, still.where) == ("kfm-8", "claude", 1750000002, "desktop")
        claude = Agent(hub, "claude", origin="/home/me/shop", computers=("sandbox",))
        assert (await wait(claude))["unanswered"] == ["Please sign in."]
        assert "Blue" in (await wait(Agent(hub, "codex", origin="http")))["notices"][0]
        assert (await wait(Agent(hub, "codex", origin="http")))["status"] == "dropped"
        assert "'gone' is gone" in (await wait(Agent(hub, "script")))["notices"][0]


async def test_a_damaged_file_is_named_and_kept_and_the_daemon_starts(paths):
    paths.state.mkdir(exist_ok=True)
    (stored := paths.state / "asks.json").write_text('{"version": 1, "asks": [{"ask"')
    async with serving(paths) as hub:
        assert "asks.json cannot be read" in hub.state.problems["asks"]
        await hub.computers.add(LocalSpec(name="box", prefix="box"))
        await ask(Agent(hub, "claude"), "Sign in", target="box")
        assert stored.read_text().endswith('{"ask"')
        stored.unlink()
        await ask(Agent(hub, "claude"), "And pay", target="box")
        assert "Sign in" in stored.read_text() and "asks" not in hub.state.problems


async def test_an_ask_that_cannot_be_stored_is_open_and_the_person_is_told(hub, local, agent):
    (hub.paths.state / "asks.json").mkdir()
    await ask(agent, "Sign in")
    assert reasons(hub.state) == ["Sign in"] and "cannot be stored" in hub.state.problems["asks"]


async def test_a_new_session_and_its_replay_have_the_queue(hub, local, agent, live):
    await ask(agent, "One?")
    await ask(agent, "Two?")
    await hub.sessions.begin_next()
    await live.request(rq.Take("box"))
    await live.request(rq.Release("box"))
    await hub.bus.journal.flush()
    recording = Recording(hub.bus.journal.folder)
    assert recording.state_at(recording.since_start(None)).asks == hub.state.asks
    assert reasons(hub.state) == ["Two?"]


@pytest.mark.parametrize("ending", [ev.HelpAnswered("box"), ev.TakeoverEnded("box", "")])
def test_recorded_asks_without_ids_are_one_to_a_computer(ending):
    state = State()
    for computer, reason in [("box", "One?"), ("far", "Far?"), ("box", "Two?")]:
        state.apply(ev.HelpAsked(computer, "agent", reason))
    assert reasons(state) == ["Two?", "Far?"]
    state.apply(ending)
    assert reasons(state) == ["Far?"]


def test_an_ask_outlives_a_killed_daemon_and_the_commands_show_and_answer_it(cli, home):
    with Mcp(home, name="claude") as agent:
        agent.ok("compute_target", op="ask", reason="Red or \x1b[31mblue?")
        agent.ok("compute_target", op="ask", reason="Sign in")
        daemon = psutil.Process(cli.json("daemon", "status")["pid"])
        os.kill(daemon.pid, signal.SIGKILL)
        until(lambda: not daemon.is_running() or daemon.status() == psutil.STATUS_ZOMBIE)
    with Mcp(home, name="claude") as agent:
        assert agent.ok("compute_target", op="wait", wait_seconds=0)["status"] == "waiting"
        for words in (["approvals"], ["computer", "list"], ["daemon", "status"]):
            printed = cli.run(*words).stdout
            assert "claude asks on sandbox" in printed and "Red or ␛[31mblue?" in printed
        listed = cli.json("approvals", "--asks")
        assert listed == cli.json("daemon", "status")["asks"] == cli.json("computer", "list")[0]["asks"]
        assert cli.json("approvals") == []

        assert "Did you mean" in cli.run("answer", "x-1", status=1).stderr
        assert 'answer claude\'s "Sign in"' in cli.run("take", "sandbox", "--for", listed[1]["id"]).stdout
        assert "Red or" in cli.run("release", "sandbox").stdout
        cli.run("answer", listed[0]["id"], "Blue")
        heard = agent.ok("compute_target", op="wait")
        assert heard["status"] == "ready" and 'blue?" Their note: Blue' in heard["notices"][-1]
    assert "No call is waiting" in cli.run("approvals").stdout
    until(lambda: json.loads((cli.paths.state / "asks.json").read_text())["asks"] == [])
