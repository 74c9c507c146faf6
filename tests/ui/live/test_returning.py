"""What a person is told when they come back."""

from msgspec.structs import replace

from jumpseat import clock
from jumpseat.daemon.wiring import serving
from jumpseat.protocol import events as ev
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import Message
from jumpseat.ui.replay.screen import ReplayScreen
from support.fixtures import Agent
from support.seated import seated
from support.shells import open_shell, write
from support.waiting import eventually


def prompt(hub, text):
    hub.bus.publish(ev.Said(Message("prompt", text, id=f"m-{hub.state.seq}", actor="person")))


async def visit(hub):
    async with seated(hub.paths) as seat:
        await eventually(lambda: seat.main.returning._client)
        screen = seat.text()
    await eventually(lambda: not hub.presence.viewers)
    return screen


async def test_the_log_is_marked_and_what_happened_is_summed_up(hub, agent, sandbox_spec, configure):
    await hub.computers.add(replace(sandbox_spec, network="none"))
    await configure("default_computer", "box")
    await agent.ok("compute_exec", command="echo seen; false")
    await visit(hub)
    prompt(hub, "Ship it.")
    await agent.ok("compute_exec", command="echo 1 >new.txt; echo 2 >other.txt")
    await agent.ok("compute_exec", command="echo 3 >>new.txt; grep -q x new.txt")
    id = await open_shell(agent)
    await write(agent, id, "(exit 4)\n", "exit 4")
    await eventually(lambda: any(e.kind == "command" and e.exit_code for e in hub.state.log.values()))
    for allowed in (True, True, False):
        host = "pypi.test" if allowed else "elsewhere.test"
        hub.bus.publish(ev.NetworkRequest("box", host, 443, allowed, "10.0.0.1"))
    await agent.ok("compute_target", op="ask", reason="May I deploy?")

    summary = "1 prompt, 6 calls, 1 failure, 2 files, 2 hosts, 1 waiting"
    async with seated(hub.paths, size=(160, 70)) as seat:
        screen = await seat.see("↩ AWAY", summary, "you left here ───")
        assert screen.rindex("echo seen") < screen.index("you left here") < screen.index("Ship it.")
        await seat.press("L")
        await seat.see("Away for", "(exit 4): exit 4", "pypi.test:443  2 connections", "added    box /")
        await seat.see("Waiting for you", "elsewhere.test:443 (refused)")
        await seat.gone("↩ AWAY")

    await hub.bus.journal.flush()
    async with seated(hub.paths, screen=lambda: ReplayScreen(hub.bus.journal.folder), size=(160, 70)) as seat:
        await seat.see("you left here")
        await seat.press("m", "enter")
        await seat.see(summary.removesuffix(", 1 waiting"))


async def test_nothing_is_marked_if_nothing_was_missed(hub, local, agent):
    await agent.ok("compute_exec", command="true")
    await visit(hub)
    assert "↩" not in await visit(hub) and len(hub.state.log) == 1


async def test_a_tui_that_stayed_open_greets_the_first_key_after_a_long_while(hub, local, agent):
    async with seated(hub.paths) as seat:
        await agent.ok("compute_exec", command="exit 2")
        returning = seat.main.returning
        returning.person_acted()
        assert not returning.has_news
        returning._last_input = clock.now() - rq.AWAY_SECONDS - 1
        returning.person_acted()
        await seat.see("↩ AWAY", "1 call, 1 failure", "you left here")


async def test_after_a_restart_it_points_to_the_last_session(paths, local_spec):
    async with serving(paths) as hub:
        await hub.computers.add(local_spec)
        prompt(hub, "Fix the cart.")
        await Agent(hub).error("box_compute_read_file", path="missing")
    async with serving(paths):
        pass  # A session with nothing in it is passed over.
    async with serving(paths) as hub:
        async with seated(paths) as seat:
            await seat.see("↩ LAST SESSION: 1 call, 1 error “Fix the cart.”")
            await seat.press("L")
            await seat.see("REPLAY", "compute_read_file")
            await seat.press("escape", "R")
            await seat.see("SESSIONS", "“Fix the cart.”")
        await eventually(lambda: not hub.presence.viewers)
        assert "↩" not in await visit(hub)
