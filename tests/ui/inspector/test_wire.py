"""An attached server in the TUI: its calls' details, and its wire."""

import re

import pytest

from jumpseat.providers.mcp import McpSpec
from jumpseat.ui.replay.screen import ReplayScreen
from support import talkative
from support.seated import seated

SIZE = (120, 56)


@pytest.fixture
async def talk(hub):
    return await hub.computers.add(McpSpec(name="talk", prefix="t_", mcp_command=talkative.COMMAND))


def rows(screen):
    return [row.strip("│┃ ") for row in re.sub("[│┃]{2}", "\n", screen).split("\n")]


async def test_a_failure_shows_its_traceback_and_cause_live_and_in_replay(talk, hub, agent):
    failure = {"content": [{"type": "text", "text": talkative.TRACEBACK}], "isError": True}
    async with seated(hub.paths, size=SIZE, computer="talk") as seat:
        await agent.call("t_say", result=failure, stderr="[b]disk[/b] full\n")
        screen = await seat.see("From the server", "stderr [b]disk[/b] full", "Arguments")
        assert screen.index("ledger[name]") < screen.index("From the server") < screen.index("Arguments")
        assert "ledger[name]" in rows(screen) and "desktop" not in screen
    await hub.bus.journal.flush()
    async with seated(hub.paths, size=SIZE, screen=lambda: ReplayScreen(hub.bus.journal.folder)) as seat:
        await seat.see("talk ", " say ")
        await seat.press("e")
        await seat.see("From the server", "stderr [b]disk[/b] full")


async def test_links_resources_and_texts_that_look_like_numbers_are_shown(talk, hub, agent):
    blocks = [
        {"type": "resource_link", "uri": "file:///report.pdf", "name": "report"},
        {"type": "resource", "resource": {"uri": "note://1", "text": "Remember the milk"}},
    ]
    async with seated(hub.paths, size=SIZE, computer="talk") as seat:
        await agent.call("t_say", one="12", two=12, result={"content": blocks})
        await seat.see(
            "[link file:///report.pdf report]", "[resource note://1]", 'one     "12"', "two     12"
        )


async def test_the_wire_view_follows_messages_and_output(talk, hub, agent):
    async with seated(hub.paths, size=SIZE, computer="talk") as seat:
        await seat.press("i")
        await seat.see("INSPECT", "t_say")
        await seat.press("5")
        await seat.see("WIRE", "initialize", "starting up")
        await agent.call("t_say", error={"code": 5, "message": "not today"})
        screen = await seat.see("✗ t_say = say", '"message": "not today"', "FAILED")
        assert any(row.split()[:4] == ["t_say", "say", "1", "1"] for row in rows(screen))
        await seat.press("o")
        await seat.gone("initialize")
        await seat.see("starting up")
