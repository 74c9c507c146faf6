"""A takeover stops an agent's input to a shell wherever it waits, and leaves the person room."""

import asyncio
import tracemalloc

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.shells import manager
from support.shells import open_shell, run, screen, write
from support.targets import ALSO_WITHOUT_PYTHON
from support.waiting import eventually, is_waiting

WAITS = "echo waits-$((1+1)); sh -c 'until [ -e ~/go ]; do sleep 0.02; done'\n"


async def go_on(hub, box, live, id):
    """Ends `WAITS`, and returns the screen once the shell has read all that it was left."""
    await (await box.target()).write("~/go", b"")
    await live.request(rq.ShellInput(id, b"echo ran $(cat ~/ran | wc -l) end-$((1+1))\r"))
    await eventually(lambda: "end-2" in screen(hub, id), lambda: screen(hub, id))
    return screen(hub, id)


@pytest.mark.parametrize(
    "chars",
    ["echo >>~/ran\n", "echo >>~/ran; ", "echo a-line-of-some-length >>~/ran\n" * 4000],
    ids=["a line", "half a line", "4000 lines"],
)
@ALSO_WITHOUT_PYTHON
async def test_what_the_program_has_not_read_is_dropped_and_the_agent_is_told(hub, box, agent, live, chars):
    id = await open_shell(agent)
    await write(agent, id, WAITS, "waits-2")
    writing = asyncio.create_task(
        agent.call("compute_shell", op="write", session_id=id, chars=chars, wait_ms=0)
    )
    await eventually(lambda: ">>~/ran" in screen(hub, id))
    await live.request(rq.Take("box"))
    shown = await go_on(hub, box, live, id)
    assert "ran 0 end-2" in shown
    assert "Stopped" not in shown
    assert f"{id} had read all" in str([(await writing).content, await agent.notices()])


@ALSO_WITHOUT_PYTHON
async def test_lines_that_are_being_run_stop_with_none_garbled(hub, box, agent, live):
    id = await open_shell(agent)
    lines = "".join(f"echo {number} >>~/ran; sleep 0.01\n" for number in range(4000))
    writing = asyncio.create_task(
        agent.call("compute_shell", op="write", session_id=id, chars=lines, wait_ms=0)
    )
    target = await box.target()

    async def has_begun():
        return "ran" in await target.listdir("~")

    await eventually(has_begun)
    await live.request(rq.Take("box"))
    at_takeover = len((await target.read("~/ran", 0, 100_000)).split())
    await live.request(rq.ShellInput(id, b"\x15"))
    await go_on(hub, box, live, id)
    ran = (await target.read("~/ran", 0, 100_000)).split()
    assert ran == [b"%d" % number for number in range(len(ran))]
    assert len(ran) <= min(at_takeover + 1, 3999)
    await writing


async def test_input_that_a_stalled_link_holds_is_dropped_too(hub, far_box, link, agent, live):
    id = await open_shell(agent)
    await write(agent, id, WAITS, "waits-2")
    link.stall()
    await agent.ok("compute_shell", op="write", session_id=id, chars="echo >>~/ran\n", exact=True, wait_ms=0)
    taking = asyncio.create_task(live.request(rq.Take("box")))
    await eventually(lambda: hub.state.takeovers)
    await live.request(rq.ShellInput(id, b"echo mine-$((1+1))\r"))
    link.resume()
    await taking
    shown = await go_on(hub, far_box, live, id)
    assert "ran 0 end-2" in shown
    assert "mine-2" in shown


@ALSO_WITHOUT_PYTHON
async def test_an_agent_whose_input_was_read_is_told_of_no_drop(box, agent, live):
    id = await open_shell(agent)
    await run(agent, id, f": {'x' * 2000}")
    await live.request(rq.Take("box"))
    assert await agent.notices() == []


async def test_taking_again_keeps_what_the_person_typed_ahead(hub, box, agent, live):
    id = await open_shell(agent)
    await write(agent, id, WAITS, "waits-2")
    await live.request(rq.Take("box"))
    await live.request(rq.ShellInput(id, b"echo >>~/ran\r"))
    await eventually(lambda: ">>~/ran" in screen(hub, id))
    for request in (rq.Take("box", drive=True), rq.Release("box"), rq.Take("box", private=True)):
        await live.request(request)
    assert "ran 1 end-2" in await go_on(hub, box, live, id)


@pytest.mark.parametrize("op", ["open", "kill"])
async def test_a_takeover_waits_for_a_shell_that_an_agent_is_opening_or_killing(
    hub, far_box, link, agent, live, op
):
    if op == "kill":
        arguments = {
            "session_id": (await agent.ok("compute_shell", op="open", command="cat", wait_ms=0))["session_id"]
        }
    else:
        arguments = {"command": "cat"}
        await far_box.ready()
    link.stall()
    calling = asyncio.create_task(agent.call("compute_shell", op=op, wait_ms=0, **arguments))
    await eventually(lambda: link.holding)
    taking = asyncio.create_task(live.request(rq.Take("box")))
    await eventually(lambda: hub.state.takeovers)
    assert await is_waiting(live, taking)
    link.resume()
    await asyncio.gather(taking, calling)
    assert [shell.is_alive for shell in hub.shells.of(hub.computers.get("box"))] == [op == "open"]


async def test_the_person_has_shells_that_agents_cannot_use_up(hub, box, agent, live, monkeypatch):
    monkeypatch.setattr(manager, "MAX_ALIVE", 2)
    monkeypatch.setattr(manager, "PERSONS_RESERVE", 1)
    for _ in range(2):
        await agent.ok("compute_shell", op="open", wait_ms=0)
    assert (await agent.error("compute_shell", op="open"))["code"] == "limit_exceeded"
    await live.request(rq.OpenShell("box"))
    with pytest.raises(JumpseatError, match="3 live shells"):
        await live.request(rq.OpenShell("box"))


async def test_going_private_shares_the_scrollback_instead_of_copying_it(hub, local, agent):
    lines, width = 9000, 100
    id = await open_shell(agent)
    await run(agent, id, f"seq -f %0{width}g {lines}")
    shell = hub.shells.get(hub.actors.person, id)
    before = shell.emulator
    tracemalloc.start()
    try:
        hub.takeovers.take(local, private=True)
        _, allocated = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert shell.emulator is not before and shell.emulator.search("1".zfill(width))
    assert allocated < lines * width / 2
