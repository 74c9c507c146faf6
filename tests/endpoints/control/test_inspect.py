import asyncio
import json

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.protocol.inspect import GuessTool, Inspect, Scope
from jumpseat.providers.mcp import McpSpec
from support import upstream
from support.fixtures import Cli
from support.mcp import AsyncMcp


async def test_the_inspection_is_what_an_agent_is_sent(hub, live, home):
    found = await live.request(Inspect(Scope(prefixed=True)))
    async with AsyncMcp(home, "--prefixed") as agent:
        assert await agent.tools() == {t.name: t.definition for t in found.tools if t.placement == "direct"}
        assert agent.instructions == found.instructions
    assert found.findings == () and hub.computers.get("sandbox").info.status == "stopped"
    marked = {t.description[start:end] for t in found.tools for start, end in t.rewritten}
    assert "sandbox_computer_pointer_up" in marked and all(
        name.startswith("sandbox_comput") for name in marked
    )


async def test_a_prefix_is_tried_without_being_applied(local, live):
    found = await live.request(Inspect(prefixes={"box": "b-"}))
    assert "b-compute_exec" in {tool.name for tool in found.tools} and local.prefix.text == "box_"
    clash = await live.request(Inspect(prefixes={"box": "sandbox_"}))
    assert clash.findings[0].check == "collision"
    with pytest.raises(JumpseatError, match="only letters"):
        await live.request(Inspect(prefixes={"box": "a b"}))


async def test_each_check_finds_its_fault_and_fails_the_command(hub, home, configure):
    await hub.computers.add(McpSpec(name="up", prefix="up_", mcp_command=f"{upstream.COMMAND} --faulty"))
    await configure("approval.compute_exec", "deny")
    done = await asyncio.to_thread(Cli(home).run, "tools", "--check", "--prefixed", "--json", status=1)
    assert {(f["check"], f["tool"]) for f in json.loads(done.stdout) if f["computer"] == "up"} == {
        ("collision", "up_dotted_name"),
        ("characters", "up_dotted.name"),
        ("length", "up_" + "n" * 50),
        ("doubled", "up_up_twice"),
        ("mention", "up_echo"),
        ("schema", "up_no_type"),
        ("schema", "up_bad_type"),
    }
    async with AsyncMcp(home, "--prefixed") as agent:
        assert "up_no_type" not in await agent.tools() and await agent.ok("toolbox", run="up_no_type")


async def test_the_command_lists_exact_schemas(hub, home):
    cli = Cli(home)
    listed = {
        tool["name"]: tool for tool in await asyncio.to_thread(cli.json, "tools", "--computer", "sandbox")
    }
    assert "target" in listed["compute_exec"]["inputSchema"]["properties"]
    assert listed["sandbox_compute_exec"]["placement"] == "toolbox"


async def test_an_unknown_name_is_explained(hub, live):
    for name, meant, reason in (
        ("computer_click", "sandbox_computer_click", "missing"),
        ("sandbox_sandbox_computer_click", "sandbox_computer_click", "doubled"),
        ("desk_computer_click", "sandbox_computer_click", "not desk_"),
        ("mcp__jumpseat__compute_exec", "compute_exec", "client"),
        ("compute_exce", "compute_exec", "spelt"),
    ):
        best = (await live.request(GuessTool(name)))[0]
        assert best.name == meant and reason in best.reason
