"""The order in which `e` and `E` visit what went wrong."""

from jumpseat.ui.replay.screen import ReplayScreen
from support.seated import seated
from support.waiting import eventually

COMMANDS = ["grep -q x /dev/null", "python3 -c 1/0", "true", "test -e missing", "ls missing"]


async def test_real_failures_come_before_searches_that_found_nothing(hub, local, agent):
    await agent.ok("compute_shell", op="open", wait_for="[$#] $", wait_ms=60_000)
    for command in COMMANDS:
        await agent.ok("compute_shell", op="write", session_id="sh-1", chars=f"{command}\n", wait_ms=60_000)
    await eventually(
        lambda: sum(e.kind == "command" and e.outcome == "ok" for e in hub.state.log.values()) == 5
    )
    await hub.bus.journal.flush()
    async with seated(hub.paths, screen=lambda: ReplayScreen(hub.bus.journal.folder)) as seat:
        await seat.see("4 failed commands")
        await seat.press("e")
        await seat.see("after python3 -c 1/0 exit 1: ZeroDivisionError")
        for key, position in (("e", 4), ("e", 0), ("e", 3), ("e", 1), ("E", 3)):
            await seat.press(key)
            await seat.see(f"after {COMMANDS[position]} exit")
