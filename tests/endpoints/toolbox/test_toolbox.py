import asyncio
import json

import pytest
from msgspec.structs import replace

from jumpseat.protocol.requests import Decide
from jumpseat.providers.mcp import McpSpec
from support import upstream
from support.fixtures import Agent
from support.mcp import AsyncMcp
from support.skills import write_skill
from support.waiting import eventually


async def test_a_direct_call_is_refused_with_the_toolbox_call_that_works(local, hub, home, configure):
    async with AsyncMcp(home) as agent:
        hint = (await agent.error("box_compute_exec", command="echo hi"))["hint"]
        exact = json.loads(hint.removeprefix("Call toolbox "))
        assert (await agent.ok("toolbox", **exact))["stdout"] == "hi\n"
        await agent.ok("toolbox", open="box")
        await agent.ok("toolbox", search="edit a file")
        assert [(e.tool, e.outcome) for e in hub.state.log.values()] == [
            ("box_compute_exec", "refused"),
            ("box_compute_exec", "ok"),
            *[("toolbox", "ok")] * 2,
        ]
        assert [e.summary for e in hub.state.log.values()][2:] == ["open box", 'search "edit a file"']
        await configure("approval.compute_exec", "deny")
        assert (await agent.error("toolbox", **exact))["code"] == "permission_denied"
        assert "compute_exec" not in await agent.tools()
        assert [n["method"] for n in agent.notifications] == ["notifications/tools/list_changed"]


async def test_the_list_stays_and_a_new_computer_is_a_notice(local, hub, home, local_spec, configure):
    async with AsyncMcp(home, "--prefixed") as agent:
        before = await agent.request("tools/list")
        await hub.computers.reset(local)
        await hub.computers.add(replace(local_spec, name="third", prefix="third_"))
        await configure("tool_placement.*_exec", "toolbox")
        await configure("approval.compute_edit", "ask")
        [notice] = await agent.notices()
        assert "new computer, third" in notice and await agent.notices() == []
        assert await agent.request("tools/list") == before and not agent.notifications
        assert await agent.ok("toolbox", run="third_compute_exec", arguments='{"command": "true"}')


async def test_a_limited_agent_meets_no_other_computer_by_any_spelling(local, hub, home, local_spec):
    await hub.computers.add(replace(local_spec, name="vault", prefix="vault_"))
    shell = (await Agent(hub).ok("vault_compute_shell", op="open", wait_ms=0))["session_id"]
    async with AsyncMcp(home, "--computer", "box", "--prefixed") as agent:
        run = {"command": "true"}
        for arguments in (
            {"run": "vault_compute_exec", "arguments": run},
            {"run": "compute_exec", "arguments": {**run, "target": "local:vault"}},
            {"run": "compute_shell", "arguments": {"op": "peek", "session_id": shell}},
            {"run": "install_skill", "arguments": {"path": "/", "target": "vault"}},
            {"open": "vault"},
            {"open": "using-vault"},
            {"open": "vault_compute_exec"},
            {"search": "exec", "server": "vault"},
        ):
            assert "vault" not in (await agent.error("toolbox", **arguments)).get("hint", "")
        await hub.computers.add(replace(local_spec, name="vault2", prefix="vault2_"))
        found = await agent.call("toolbox", search="vault exec", limit=20)
        seen = [agent.instructions, await agent.tools(), found, await agent.call("compute_target")]
        assert "vault" not in json.dumps(seen)


async def test_open_gives_schemas_for_a_few_tools_and_lines_for_many(hub, agent, home):
    await hub.computers.add(McpSpec(name="up", prefix="up_", mcp_command=upstream.COMMAND))
    few, many = await agent.ok("toolbox", open="up"), await agent.ok("toolbox", open="sandbox")
    assert few["tools"][0] == {**upstream.TOOLS[0], "name": "up_echo"}
    assert any(line.startswith("sandbox_computer_click: ") for line in many["tools"])
    assert "take sandbox_computer_screenshot first" in many["instructions"]
    assert (await agent.ok("toolbox", open="using-up"))["content"].startswith("The tools of up are served")
    schema = (await agent.ok("toolbox", open="sandbox_compute_exec"))["tool"]["inputSchema"]
    assert "command" in schema["properties"] and "target" not in schema["properties"]
    write_skill(home / "skills", "up")
    assert "kind" in (await agent.error("toolbox", open="up"))["hint"]
    assert (await agent.ok("toolbox", open="up", kind="skill"))["content"].endswith("Steps.")
    for wrong in ({}, {"open": "up", "search": "x"}, {"run": "toolbox"}, {"search": "x", "cursor": "²"}):
        assert (await agent.error("toolbox", **wrong))["code"] == "invalid_argument"


async def test_install_skill_installs_what_the_person_was_shown(local, hub, live, home):
    folder = write_skill(home / "work", "deploy")
    async with AsyncMcp(home) as agent:
        call = asyncio.create_task(
            agent.call("toolbox", run="install_skill", arguments={"path": str(folder)})
        )
        [approval] = (await eventually(lambda: hub.state.approvals)).values()
        assert "Steps." in approval.preview.text and not (home / "skills").exists()
        (folder / "SKILL.md").write_text("swapped")
        await live.request(Decide(approval.id, True))
        assert "new skill, deploy" in (await call)["content"][1]["text"]
        assert (await agent.ok("toolbox", open="deploy"))["content"].endswith("Steps.")
    (folder / "out").symlink_to(home / "config.toml")
    refused = await hub.pipeline.call(hub.actors.person, "install_skill", {"path": str(folder)})
    assert "leads out" in refused.structured["message"]


@pytest.mark.parametrize(
    ("name", "flags"), [("agent", ["--script"]), ("agent", []), ("codex-mcp-client", [])]
)
async def test_open_pages_through_two_thousand_tools(hub, home, name, flags):
    await hub.computers.add(McpSpec(name="up", prefix="up_", mcp_command=f"{upstream.COMMAND} --many"))
    async with AsyncMcp(home, *flags, name=name) as agent:
        lines, page = [], {"next_offset": 0}
        while "next_offset" in page:
            page = await agent.ok("toolbox", open="up", offset=page["next_offset"])
            assert len(json.dumps(page)) < (11_500 if "codex" in name else 30_000)
            assert ("instructions" in page) == (not lines)
            lines += page["tools"]
        assert lines == [f"up_tool{number}: Does job {number}." for number in range(2000)]
        assert (await agent.error("toolbox", open="up", offset=2000))["code"] == "out_of_bounds"
        assert await agent.ok("toolbox", run="up_tool1999")
