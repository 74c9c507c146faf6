"""Events say what a call acts on, so that no viewer has to read that out of its summary."""

import asyncio

from jumpseat.journal.reader import scan
from jumpseat.protocol.records import Subject
from jumpseat.protocol.requests import Decide
from jumpseat.protocol.state import State
from jumpseat.ui.workspace.selection import Selection, Tab
from support.recordings import VERSION_1
from support.waiting import eventually


def last_call(hub):
    return next(entry for entry in reversed(hub.state.log.values()) if entry.kind == "call")


async def open_two(agent):
    return [(await agent.ok("compute_shell", op="open", wait_ms=0))["session_id"] for _ in range(2)]


async def test_the_view_turns_to_the_shell_that_is_written_to_and_not_to_one_that_is_mentioned(
    hub, local, agent
):
    first, second = await open_two(agent)
    await agent.ok("compute_shell", op="write", session_id=second, chars=f"echo see {first} now\n")
    selection = Selection()
    selection.choose("box", Tab("shell", first))
    selection.follow(hub.state, last_call(hub), leave=True)
    assert selection.tab_on(hub.state, "box") == Tab("shell", second)


async def test_an_edit_changes_what_a_held_call_acts_on(hub, local, agent, configure):
    first, second = await open_two(agent)
    await configure("approval.compute_shell", "ask")
    call = asyncio.create_task(agent.ok("compute_shell", op="kill", session_id=first))
    [held] = await eventually(lambda: list(hub.state.approvals))
    await hub.approvals.decide(Decide(held, approve=True, arguments={"op": "kill", "session_id": second}))
    assert (await call)["session_id"] == second
    assert last_call(hub).acts_on == Subject(kind="shell", id=second)


async def test_a_persons_call_to_a_mistyped_shell_stays_out_of_a_private_recording(hub, local):
    hub.takeovers.take(local, private=True)
    arguments = {"op": "write", "session_id": "sh-99", "chars": "hunter2"}
    assert (await hub.pipeline.call(hub.actors.person, "compute_shell", arguments)).is_error
    await hub.bus.journal.flush()
    assert b"hunter2" not in (hub.bus.journal.folder / "events.jsonl").read_bytes()


def test_a_recording_that_does_not_say_is_read_as_it_was():
    state = State()
    for _, event in scan(VERSION_1):
        state.apply(event)
    assert state.log["c-1"].acts_on == Subject(kind="shell")
    assert state.log["c-2"].acts_on == Subject(kind="shell", id="sh-1")
    assert "shell" in state.computers["build"].capabilities
