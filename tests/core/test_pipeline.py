"""Every call is resolved, checked and recorded in the same way."""

import asyncio
import functools

import pytest

from jumpseat.protocol import events as ev
from jumpseat.protocol import requests as rq
from support.fixtures import Agent
from support.recordings import read_events
from support.shells import open_shell, run
from support.waiting import eventually


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("compute_shel", "compute_shell"),
        ("box_box_compute_shell", "box_compute_shell"),
        ("bx_computer_exec", "box_computer_exec"),
    ],
)
async def test_an_unknown_tool_names_the_nearest(local, agent, name, meant):
    assert (await agent.error(name))["hint"] == f"Did you mean {meant!r}?"


@pytest.mark.parametrize(
    ("tool", "arguments", "start"),
    [
        (
            "compute_exec",
            {"command": "true", "timeout": 1},
            "Did you mean 'timeout_seconds'? This tool takes",
        ),
        ("compute_exec", {"command": "true", "description": "x"}, "This tool takes command, workdir,"),
        ("compute_write_file", {"path": "a", "text": "b"}, "Did you mean 'content'? This tool takes path,"),
    ],
)
async def test_an_unknown_argument_is_taken_for_a_like_or_a_missing_one_or_else_for_none(
    agent, tool, arguments, start
):
    assert (await agent.error(tool, **arguments))["hint"].startswith(start)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("x" * 9_000_000, "larger than 8 MiB"),
        (functools.reduce(lambda inner, _: [inner], range(5000), []), "nested"),
        ("\ud800", "surrogate"),
    ],
    ids=["size", "depth", "surrogate"],
)
async def test_arguments_past_the_limits_are_refused_and_logged(hub, agent, value, words):
    assert words in (await agent.error("compute_exec", command=value))["message"]
    assert [entry.outcome for entry in hub.state.log.values()] == ["refused"]


async def test_a_call_is_in_the_journal_when_it_is_answered(hub, local, agent):
    await agent.ok("box_compute_shell", op="list")
    await agent.error("nothing", a=1)
    calls = [
        e for e in read_events(hub.bus.journal.folder) if isinstance(e, ev.CallStarted | ev.CallFinished)
    ]
    assert [(e.computer, e.tool, e.actor, e.arguments) for e in calls[::2]] == [
        ("box", "box_compute_shell", "agent", {"op": "list"}),
        (None, "nothing", "agent", {"a": 1}),
    ]
    assert [e.outcome for e in calls[1::2]] == ["ok", "refused"]
    assert calls[1].result.structured == {"sessions": []}


async def test_hints_use_served_names_when_the_call_did(local, agent):
    id = (await agent.ok("compute_shell", op="open", command="true", wait_for="never"))["session_id"]
    for tool in ("compute_shell", "box_compute_shell"):
        refusal = await agent.error(tool, op="write", session_id=id, chars="x")
        assert f" with {tool} " in refusal["hint"]


async def test_agents_of_one_name_are_told_apart_and_known_again(hub):
    first, second = Agent(hub, "codex"), Agent(hub, "codex")
    assert hub.state.agents == ("codex", "codex-2")
    assert Agent(hub, "person").actor.name == "person-2"
    second.actor.tell("for the second")
    hub.actors.disconnect(second.actor)
    assert await Agent(hub, "codex", origin="/elsewhere").notices() == []
    assert await first.notices() == []
    assert await Agent(hub, "codex").notices() == ["for the second"]


async def test_a_person_stops_a_call_in_flight(hub, local, agent, live):
    id = await open_shell(agent)
    waiting = asyncio.create_task(agent.error("compute_shell", op="read", session_id=id, wait_for="never"))
    (call,) = await eventually(lambda: list(hub.pipeline.calls))
    await live.request(rq.StopCall(call))
    assert (await waiting)["code"] == "cancelled"


async def test_a_new_session_starts_from_what_exists(hub, local, agent, live):
    id = await open_shell(agent)
    await run(agent, id, "echo before-$((1+1))")
    old = hub.bus.journal.folder
    await live.request(rq.NewSession())
    await run(agent, id, "echo after-$((1+2))")
    assert hub.bus.journal.folder != old
    casts = b"".join(path.read_bytes() for path in hub.bus.journal.folder.rglob("*.cast"))
    assert b"before-2" in casts
    assert b"after-3" in casts
    assert b"after-3" not in b"".join(path.read_bytes() for path in old.rglob("*.cast"))
    assert [entry.kind for entry in hub.state.log.values()].count("call") == 1


async def test_a_broken_settings_file_leaves_the_last_good_rules_in_force(hub, local, agent, configure):
    await configure("approval.compute_shell", "deny")
    hub.paths.settings.write_text("[aproval]\n")
    assert "Did you mean 'approval'?" in await eventually(lambda: hub.state.problems.get("settings"))
    assert (await agent.error("compute_shell", op="list"))["code"] == "permission_denied"


async def test_a_notice_outlives_a_call_that_is_cancelled_as_it_ends(hub, agent):
    agent.actor.tell("News")
    call = asyncio.create_task(agent.call("compute_target"))
    stop = hub.bus.subscribe(lambda event: isinstance(event, ev.CallFinished) and call.cancel())
    await asyncio.wait([call])
    stop()
    assert call.cancelled()
    assert await agent.notices() == ["News"]


async def test_no_call_starts_while_the_daemon_stops(hub, local, agent):
    await hub.pipeline.close()
    assert "stopping" in (await agent.error("compute_exec", command="true"))["message"]


async def test_the_log_has_a_failed_commands_status(hub, local, agent):
    for tool, command in [
        ("compute_exec", "true"),
        ("compute_exec", "exit 3"),
        ("box_computer_exec", "exit 4"),
    ]:
        await agent.ok(tool, command=command)
    assert [(e.outcome, e.exit_code) for e in hub.state.log.values()] == [("ok", None), ("ok", 3), ("ok", 4)]
