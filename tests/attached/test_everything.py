"""The reference server, server-everything, over each transport."""

import json
import os
import socket
import subprocess

import psutil
import pytest
from msgspec.structs import replace

from jumpseat.daemon.wiring import serving
from jumpseat.protocol.inspect import Inspect
from jumpseat.protocol.requests import Answer, Take
from jumpseat.providers.mcp import McpSpec
from support.mcp import AsyncMcp, RpcError
from support.parts import peer
from support.waiting import eventually

PROGRAM = "node/node_modules/.bin/mcp-server-everything"
DOCUMENT = "demo://resource/static/document/architecture.md"


@pytest.fixture
def spec():
    return McpSpec(name="all", prefix="all_", mcp_command=str(peer(PROGRAM)))


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
async def test_it_is_reached_by_its_url_and_its_end_is_noticed(hub, agent, home, transport, path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # It has no flag for the address to listen on.
    (home / "loopback.cjs").write_text(
        'const { Server } = require("net"), listen = Server.prototype.listen;'
        'Server.prototype.listen = function (port, f) { return listen.call(this, port, "127.0.0.1", f); };'
    )
    env = {"PATH": os.environ["PATH"], "PORT": str(port), "NODE_OPTIONS": f"--require {home}/loopback.cjs"}
    with subprocess.Popen([peer(PROGRAM), transport], env=env, stdout=subprocess.DEVNULL) as server:
        try:
            await eventually(psutil.Process(server.pid).net_connections)
            await hub.computers.add(
                McpSpec(name="all", prefix="all_", mcp_url=f"http://127.0.0.1:{port}/{path}")
            )
            blocks = (await agent.call("all_get-tiny-image")).content
            assert [block["data"][:5] for block in blocks if block["type"] == "image"] == ["iVBOR"]
            assert "temperature" in await agent.ok("all_get-structured-content", location="Chicago")
        finally:
            server.kill()
    assert (await agent.error("all_echo", message="anyone?"))["code"] == "target_unavailable"


@pytest.mark.parametrize("version", ["2025-06-18", "2026-07-28"])
async def test_prompts_and_resources_reach_an_agent_and_the_log(hub, home, spec, version):
    await hub.computers.add(spec)
    async with AsyncMcp(home, version=version) as agent:
        assert "all_args-prompt" in [
            each["name"] for each in (await agent.request("prompts/list"))["prompts"]
        ]
        prompt = await agent.request("prompts/get", name="all_args-prompt", arguments={"city": "Oslo"})
        assert prompt["messages"] == [
            {"role": "user", "content": {"type": "text", "text": "What's weather in Oslo?"}}
        ]
        assert DOCUMENT in [each["uri"] for each in (await agent.request("resources/list"))["resources"]]
        assert "Architecture" in (await agent.request("resources/read", uri=DOCUMENT))["contents"][0]["text"]
        assert (await agent.request("resources/templates/list"))["resourceTemplates"]
        links = await agent.call("toolbox", run="all_get-resource-links", arguments={"count": 1})
        [content] = (await agent.request("resources/read", uri=links["content"][1]["uri"]))["contents"]
        assert content["uri"] == links["content"][1]["uri"]
        with pytest.raises(RpcError, match="not found"):
            await agent.request("resources/read", uri="demo://nothing")
        with pytest.raises(RpcError, match="Did you mean 'all_args-prompt'"):
            await agent.request("prompts/get", name="args-prompt")
    logged = [(entry.tool, entry.outcome) for entry in hub.state.log.values() if "/" in entry.tool]
    assert logged == [
        ("all_prompts/get", "ok"),
        *[("all_resources/read", "ok")] * 2,
        ("all_resources/read", "error"),
    ]


async def test_they_are_declared_only_where_there_are_any_and_outlive_the_daemon(paths, home, spec):
    async def capabilities(*flags):
        async with AsyncMcp(home, *flags, version="2026-07-28") as agent:
            return {"prompts", "resources"} & (await agent.request("server/discover"))["capabilities"].keys()

    async with serving(paths) as hub:
        assert not await capabilities()
        await hub.computers.add(spec)
        assert await capabilities() == {"prompts", "resources"}
        assert not await capabilities("--computer", "sandbox")
    async with serving(paths) as hub, AsyncMcp(home) as agent:
        assert (await agent.request("prompts/list"))["prompts"]
        assert hub.state.computers["all"].status == "stopped"


async def test_rules_and_a_private_takeover_hold_for_resources(hub, live, home, spec, configure):
    await hub.computers.add(spec)
    async with AsyncMcp(home) as agent:
        await live.request(Take("all", private=True))
        with pytest.raises(RpcError, match="input_busy"):
            await agent.request("resources/read", uri=DOCUMENT)
        await configure("approval.all_*", "deny")
        assert (await agent.request("resources/list"))["resources"] == []
        assert (await agent.request("prompts/list"))["prompts"] == []


async def test_a_uri_that_two_servers_list_is_told_apart(hub, home, spec):
    await hub.computers.add(spec)
    await hub.computers.add(replace(spec, name="twin", prefix="twin_"))
    async with AsyncMcp(home) as agent:
        listed = [each["uri"] for each in (await agent.request("resources/list"))["resources"]]
        assert {f"jumpseat://all/{DOCUMENT}", f"jumpseat://twin/{DOCUMENT}"} <= set(listed)
        with pytest.raises(RpcError, match="one of all, twin"):
            await agent.request("resources/read", uri=DOCUMENT)
        await agent.request("resources/read", uri=f"jumpseat://twin/{DOCUMENT}")
        await agent.request("resources/read", uri=DOCUMENT)
    assert [entry.computer for entry in hub.state.log.values() if entry.kind == "call"] == ["twin", "twin"]


async def test_its_form_is_answered_and_its_task_tool_is_warned_of(hub, agent, live, spec):
    computer = await hub.computers.add(spec)
    await eventually(lambda: "trigger-elicitation-request" in hub.catalog.toolset(computer).tools)
    call = hub.pipeline.start(agent.actor, "all_trigger-elicitation-request", {})
    [question] = await eventually(lambda: list(hub.state.questions.values()))
    assert "name" in question.form["required"]
    await live.request(Answer(question.id, json.dumps({"name": "North Mill"})))
    assert "North Mill" in str((await call.ended).sent.content)
    findings = (await live.request(Inspect())).findings
    assert [finding.tool for finding in findings if finding.check == "tasks"] == [
        "all_simulate-research-query"
    ]
