"""Servers whose definitions and answers cannot be passed on as they are."""

import functools
import json

import httpx
import pytest

from jumpseat.attached import card
from jumpseat.core.clients import CLAUDE_CODE
from jumpseat.errors import JumpseatError
from jumpseat.library.values import to_result
from jumpseat.protocol.inspect import Inspect
from jumpseat.protocol.records import ToolResult
from jumpseat.providers.mcp import McpSpec
from support import talkative
from support.mcp import AsyncMcp

ANY = {"type": "object"}
DEEP = functools.reduce(lambda inner, _: [inner], range(300), [])
BAD_PICTURE = {"type": "image", "data": "abcde", "mimeType": "image/png"}


async def attach(hub, home, tools):
    (home / "tools.json").write_text(json.dumps(tools))
    env = {"TOOLS": str(home / "tools.json")}
    await hub.computers.add(McpSpec(name="talk", prefix="t_", mcp_command=talkative.COMMAND, env=env))


async def test_a_faulty_definition_costs_no_other_tool_its_place_in_the_list(hub, home, live):
    faulty = {
        "title": 1,
        "description": [],
        "annotations": {"readOnlyHint": "perhaps"},
        "execution": {"taskSupport": "x"},
        "inputSchema": {"type": "array"},
    }
    tools = [{"name": key, "inputSchema": ANY, key: value} for key, value in faulty.items()]
    mended = {"name": "cut", "inputSchema": {**ANY, "default": DEEP}, "description": "Half \ud83d"}
    await attach(hub, home, [*tools, mended, {"name": "null", "inputSchema": {**ANY, "properties": None}}])
    async with AsyncMcp(home, "--prefixed") as agent:
        listed = await agent.tools()
    assert listed["t_cut"]["description"] == "Half \ufffd" and not listed.keys() & {
        f"t_{key}" for key in faulty
    }
    assert listed["t_null"]["inputSchema"] == ANY
    found = {each.tool: each.message for each in (await live.request(Inspect())).findings}
    assert all(f"stays in the toolbox, because its {key}" in found[f"t_{key}"] for key in faulty)


async def test_half_a_character_or_deep_nesting_in_an_answer_reaches_the_model_mended(hub, home, agent):
    await attach(hub, home, [])

    async def answered(**body):
        line = talkative.line(id="ID", **body).replace('"ID"', "$ID")
        return await agent.call("t_say", stdout=f"{line}\n", silent=True)

    large = {"rows": ["row"] * 100_000, "last": "a\ud83d"}
    result = await answered(result={"content": [], "structuredContent": large})
    assert result.structured["last"] == "a\ufffd"

    agent.actor.client = CLAUDE_CODE  # which is sent a large result cut short
    result = await answered(result={"content": [], "structuredContent": {"\ud83d": "a\ud83d", "deep": DEEP}})
    assert result.structured["\ufffd"] == "a\ufffd" and "nested too deeply" in str(result.structured["deep"])
    result = await answered(error={"code": 1, "message": "a\ud83d"})
    assert result.content[0]["text"] == "MCP error 1: a\ufffd"


def test_a_picture_that_is_not_base64_is_left_out(cli, tmp_path):
    assert to_result(ToolResult([BAD_PICTURE])).images == ()
    cli.run("computer", "add", "talk", "--mcp-command", talkative.COMMAND)
    arguments = json.dumps({"result": {"content": [BAD_PICTURE]}})
    assert "has no image" in cli.run("call", "talk_say", arguments, "-o", tmp_path / "a.png").stderr


async def test_a_card_that_could_not_be_stored_is_not_read(monkeypatch):
    transport = httpx.MockTransport(lambda _: httpx.Response(200, content=rb'{"name": "\ud800"}'))
    monkeypatch.setattr(card, "make_client", lambda kind, *_, **__: kind(transport=transport))
    with pytest.raises(JumpseatError, match="not JSON"):
        await card.locate(f"http://127.0.0.1{card.CARD_PATH}", {}, {})
