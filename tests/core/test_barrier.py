"""When `take` returns, no agent's effect is still on its way."""

import asyncio

import pytest

from jumpseat.core import takeovers
from jumpseat.core.computer import Part
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.tools import edit
from support.waiting import eventually, slow_once


class Gate:
    """Holds back a method of a target, as a slow link would."""

    def __init__(self, monkeypatch, target, name):
        self.reached, self.open, method = asyncio.Event(), asyncio.Event(), getattr(target, name)

        async def held_back(*arguments):
            self.reached.set()
            await self.open.wait()
            return await method(*arguments)

        monkeypatch.setattr(target, name, held_back)


class Slow(Part):
    is_draining = drained = False

    async def drain(self):
        self.is_draining = True
        await eventually(lambda: self.drained)


async def test_an_edit_that_is_being_worked_out_is_refused_and_changes_nothing(agent, box, live, monkeypatch):
    target = await box.target()
    await target.write("a.txt", b"one\n")
    slow, has_run, go_on = slow_once(edit.diff.unified)
    monkeypatch.setattr(edit.diff, "unified", slow)
    call = asyncio.create_task(agent.error("compute_edit", path="a.txt", old_string="one", new_string="two"))
    await eventually(has_run.is_set)
    await live.request(rq.Take("box"))
    go_on.set()
    assert (await call)["code"] == "input_busy" and await target.read("a.txt", 0, 10) == b"one\n"


@pytest.mark.parametrize("is_cancelled", [False, True])
@pytest.mark.parametrize("asked", [rq.Take("box"), rq.Take("box", private=True), rq.PauseAll(True)], ids=repr)
async def test_take_waits_for_a_write_that_was_sent(
    hub, agent, local, live, monkeypatch, asked, is_cancelled
):
    target = await local.target()
    gate = Gate(monkeypatch, target, "write")
    call = asyncio.create_task(agent.call("compute_write_file", path="a.txt", content="sent"))
    await gate.reached.wait()
    if is_cancelled:
        call.cancel()
    taking = asyncio.create_task(live.request(asked))
    await eventually(lambda: live.state.takeovers.get("box"))
    await live.request(rq.GetStatus())
    assert not taking.done()
    gate.open.set()
    await taking
    assert await target.read("a.txt", 0, 10) == b"sent"
    await asyncio.wait([call])


async def test_a_cancelled_command_that_was_starting_has_ended_by_then(
    hub, agent, box, live, monkeypatch, sleepers
):
    await agent.ok("compute_exec", command="true")
    gate = Gate(monkeypatch, await box.target(), "spawn")
    call = asyncio.create_task(agent.call("compute_exec", command=sleepers.command))
    await gate.reached.wait()
    call.cancel()
    taking = asyncio.create_task(live.request(rq.Take("box")))
    await eventually(lambda: hub.state.takeovers.get("box"))
    gate.open.set()
    await taking
    assert not sleepers.alive()


async def test_a_silent_computer_stays_held_and_the_person_is_told_why(hub, agent, local, live, monkeypatch):
    monkeypatch.setattr(takeovers, "PATIENCE_SECONDS", 0.05)
    gate, slow = Gate(monkeypatch, await local.target(), "write"), local.part(Slow)
    call = asyncio.create_task(agent.call("compute_write_file", path="a.txt", content="sent"))
    await gate.reached.wait()
    with pytest.raises(JumpseatError, match="may yet arrive"):
        await live.request(rq.Take("box", private=True))
    with pytest.raises(JumpseatError, match="stays private"):
        await live.request(rq.Release("box"))
    assert local.control.is_private and (await call).is_error
    gate.open.set()
    slow.drained = True
    monkeypatch.setattr(takeovers, "PATIENCE_SECONDS", 30)
    await live.request(rq.Release("box"))
    assert not local.control.is_private


async def test_taking_it_again_while_it_drains_keeps_it_private(hub, local, live):
    part = local.part(Slow)
    await live.request(rq.Take("box", private=True))
    handing = asyncio.create_task(live.request(rq.Release("box")))
    await eventually(lambda: part.is_draining)
    await live.request(rq.Take("box"))
    with pytest.raises(JumpseatError, match="taken over again"):
        await handing
    assert local.control.is_private


async def test_the_person_starts_nothing_new_while_it_drains(hub, local, live, tmp_path):
    part = local.part(Slow)
    await live.request(rq.Take("box", private=True))
    handing = asyncio.create_task(live.request(rq.Release("box")))
    await eventually(lambda: part.is_draining)
    arguments = {"target": "box", "command": f"touch {tmp_path}/late"}
    assert "being handed back" in str(await live.request(rq.CallTool("compute_exec", arguments)))
    part.drained = True
    await handing
    assert not (tmp_path / "late").exists()


@pytest.mark.parametrize("order", [1, -1], ids=["held first", "paused first"])
async def test_a_computer_that_is_handed_back_during_a_pause_stays_paused(agent, local, live, order):
    await agent.ok("compute_exec", command="true")
    for request in [rq.Take("box"), rq.PauseAll(True)][::order]:
        await live.request(request)
    await live.request(rq.Release("box"))
    refusal = await agent.error("compute_exec", command="true")
    assert "paused" in refusal["message"] and "still paused" in refusal["notices"][0]
    await live.request(rq.PauseAll(False))
    await agent.ok("compute_exec", command="true")


async def test_resuming_leaves_a_held_computer_held_until_it_is_handed_back(agent, local, live):
    for request in (rq.PauseAll(True), rq.Take("box"), rq.PauseAll(False)):
        await live.request(request)
    assert "has control" in (await agent.error("compute_exec", command="true"))["message"]
    await live.request(rq.Release("box"))
    await agent.ok("compute_exec", command="true")
