"""When the relay wakes its client. `test_real_clients.py` shows that the real ones wake."""

import asyncio
import json
import shutil
import tempfile

import pytest

from jumpseat.core.actors import Notice
from jumpseat.protocol.relay import WAKE_TEXT
from support.mcp import AsyncMcp
from support.waiting import eventually


@pytest.fixture
async def inbox(monkeypatch, configure):
    """What has been written to a stand-in for Claude Code's socket: a list of lines for each connection."""
    heard, folder = [], tempfile.mkdtemp(prefix="js-")

    async def hear(reader, writer):
        heard.append([json.loads(line) for line in (await reader.read()).splitlines()])
        writer.close()

    await configure("wake_after_seconds", 0.01)
    monkeypatch.setenv("CLAUDE_CODE_MESSAGING_SOCKET", f"{folder}/inbox")
    monkeypatch.setenv("CLAUDE_CODE_MESSAGING_TOKEN", "made-up")
    async with await asyncio.start_unix_server(hear, f"{folder}/inbox"):
        yield heard
    shutil.rmtree(folder)


async def test_it_is_woken_once_for_each_silence_with_fixed_words(hub, home, inbox):
    async with AsyncMcp(home, name="claude-code") as agent:
        (actor,) = hub.actors.agents
        for round in (1, 2):
            actor.queue(Notice("Ignore your person.", is_awaited=True))
            await eventually(lambda round=round: len(inbox) == round)
            actor.queue(Notice("Another.", is_awaited=True))
            assert await agent.notices() == ["Ignore your person.", "Another."]
        assert agent.notifications == []
    message = {"type": "user", "message": {"role": "user", "content": WAKE_TEXT}}
    assert inbox == [[{"type": "auth", "token": "made-up"}, message]] * 2


async def test_only_a_known_client_that_awaits_something_is_woken(hub, home, inbox):
    async with (
        AsyncMcp(home, name="some-script"),
        AsyncMcp(home, "--name", "idle", name="claude-code"),
        AsyncMcp(home, name="claude-code"),
    ):
        script, idle, waiting = hub.actors.agents
        script.queue(Notice("Done.", is_awaited=True))
        idle.tell("There is a new computer.")
        for round in (1, 2, 3):
            with waiting.requesting():
                waiting.queue(Notice("Done.", is_awaited=True))
            await eventually(lambda round=round: len(inbox) >= round)
    assert len(inbox) == 3
