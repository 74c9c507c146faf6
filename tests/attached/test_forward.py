import asyncio
import json
import os
import signal

import httpx
import psutil
import pytest
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import StreamingResponse

from jumpseat.attached import part
from jumpseat.daemon.wiring import serving
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Mount
from jumpseat.protocol.requests import Decide, Take
from jumpseat.providers.mcp import McpSpec
from jumpseat.webserver import WebServer, header, refuse
from support import upstream
from support.fixtures import Agent
from support.mcp import AsyncMcp, RpcError
from support.waiting import eventually

UP = McpSpec(name="up", prefix="up_", mcp_command=upstream.COMMAND)


@pytest.fixture
async def up(hub):
    return await hub.computers.add(UP)


async def test_paged_tools_results_and_errors_arrive_unchanged(up, home):
    async with AsyncMcp(home, "--prefixed", "--computer", "up") as agent:
        served = [tool for name, tool in (await agent.tools()).items() if name.startswith("up_")]
        assert served == [{**tool, "name": f"up_{tool['name']}"} for tool in upstream.TOOLS]
        assert agent.instructions.startswith("The tools of up are served under the prefix `up_`")
        assert "`look` is `up_look`" in agent.instructions and "Start with look." in agent.instructions
        arguments = {"target": "look", "value": None}
        assert (await agent.ok("up_echo", **arguments))["arguments"] == arguments
        with pytest.raises(RpcError) as refusal:
            await agent.call("up_refuse")
        assert refusal.value.error == {"code": -32602, "message": "not today", "data": {"why": 1}}


async def test_progress_and_cancellation_pass_through(up, hub, home):
    async with AsyncMcp(home, "--prefixed") as agent:
        id = await agent.send("tools/call", name="up_stall", _meta={"progressToken": "p"})

        async def progressed():
            await agent.ok("up_look")
            return agent.notifications

        assert (await eventually(progressed))[0]["params"] == {"progressToken": "p", "progress": 1}
        await agent.notify("notifications/cancelled", requestId=id)
        await eventually(lambda: not hub.pipeline.calls)
        assert (await agent.ok("up_look"))["cancelled"] == 1


async def test_a_takeover_stops_all_but_tools_declared_read_only(up, hub, live, home):
    async with AsyncMcp(home, "--prefixed") as agent:
        running = await agent.start("up_stall")
        await eventually(lambda: any(call.is_giving_input for call in hub.pipeline.calls.values()))
        await live.request(Take("up"))
        assert (await agent.answer(running))["structuredContent"]["code"] == "input_busy"
        assert (await agent.error("up_echo"))["code"] == "input_busy"
        assert await agent.ok("up_look")
        typed = await agent.call("up_typed")
        assert typed["content"][0]["text"].startswith("input_busy") and "structuredContent" not in typed


async def test_a_crashed_or_killed_server_marks_its_computer_and_recovers(up, agent):
    error = await agent.error("up_crash")
    assert "status 1: out of cheese" in error["message"] and "unknown" in error["message"]
    assert up.info.status == "error" and "out of cheese" in up.info.cause
    await up.refresh()
    assert (up.info.status, up.info.cause) == ("ready", None)
    os.kill(first := (await agent.ok("up_echo"))["pid"], signal.SIGKILL)
    await eventually(lambda: up.info.status == "error")
    assert (await agent.ok("up_echo"))["pid"] != first


async def test_a_hung_server_marks_its_computer_and_refresh_replaces_it(up, agent, monkeypatch):
    monkeypatch.setattr(part, "SLOW_SECONDS", 0.01)
    server = psutil.Process((await agent.ok("up_echo"))["pid"])
    monkeypatch.setattr(part, "SILENT_SECONDS", 0.05)
    server.suspend()
    call = asyncio.create_task(agent.error("up_echo"))
    await eventually(lambda: up.info.status == "error" and "does not answer" in up.info.cause)
    monkeypatch.undo()
    await up.refresh()
    assert (await call)["code"] == "target_unavailable" and not server.is_running()
    assert up.info.status == "ready" and await agent.ok("up_echo")


async def test_a_crashed_driver_leaves_the_shells_of_its_sandbox_alive(hub, agent, sandbox_spec):
    mount = Mount(os.path.dirname(upstream.__file__), "/driver", True)
    box = await hub.computers.add(
        replace(sandbox_spec, driver="python3 /driver/upstream.py", mounts=(mount,))
    )
    shell = await agent.ok("box_compute_shell", op="open", wait_ms=0)
    await agent.error("box_crash")
    assert box.info.status == "ready" and "out of cheese" in box.info.cause
    await box.refresh()
    assert box.info.cause is None and await agent.ok("box_echo")
    assert hub.state.shells[shell["session_id"]].status == "alive"


async def test_a_driver_whose_sandbox_was_lost_during_a_hold_starts_in_the_sandbox_again(
    hub, agent, sandbox_spec, configure
):
    mount = Mount(os.path.dirname(upstream.__file__), "/driver", True)
    spec = replace(sandbox_spec, driver="python3 /driver/upstream.py", mounts=(mount,), network="none")
    box = await hub.computers.add(spec)
    await configure("approval.box_echo", "ask")
    call = asyncio.create_task(agent.ok("box_echo"))
    [held] = await eventually(lambda: list(hub.state.approvals))
    box.lose("It was killed.")
    await hub.approvals.decide(Decide(held, approve=True))
    # On the host there is no /driver.
    assert await call and box.info.status == "ready"


async def test_new_tools_of_a_server_reach_agents_as_a_notice(hub, up, home):
    async with AsyncMcp(home, "--prefixed") as agent:
        before, grown = await agent.tools(), await agent.call("up_grow")
        await eventually(lambda: "grown" in hub.catalog.toolset(up).tools)
        [notice] = [block["text"] for block in grown["content"][1:]] + await agent.notices()
        assert "tools of up have changed" in notice and await agent.tools() == before
        assert await agent.ok("toolbox", run="up_grown")


async def test_stored_declarations_are_served_before_the_server_starts(paths):
    async with serving(paths) as hub:
        folder = (await hub.computers.add(UP)).folder
    (folder / "forwarded.json").write_text(
        json.dumps({"version": 1, "tools": upstream.TOOLS[:2], "server": "s"})
    )
    async with serving(paths) as hub:
        computer = hub.computers.get("up")
        assert (computer.info.status, list(hub.catalog.toolset(computer).served())) == (
            "stopped",
            ["up_echo", "up_look"],
        )
        assert await Agent(hub).ok("up_echo")
        assert len(hub.catalog.toolset(computer).tools) == len(upstream.TOOLS)


@pytest.mark.parametrize(
    ("fields", "said"),
    [({"mcp_command": "no-such-server"}, "status 127"), ({"mcp_url": "localhost/mcp"}, "http or https")],
)
async def test_a_server_that_cannot_start_is_explained_and_not_kept(hub, fields, said):
    with pytest.raises(JumpseatError, match=said):
        await hub.computers.add(McpSpec(name="bad", prefix="bad_", **fields))
    assert "bad" not in hub.state.computers


async def pass_on(url, scope, receive, send):
    """Answers a request with what `url` answers to it."""
    body = await Request(scope, receive).body()
    async with (
        httpx.AsyncClient(trust_env=False, timeout=None) as client,
        client.stream(scope["method"], url, headers=scope["headers"], content=body) as answer,
    ):
        await StreamingResponse(answer.aiter_raw(), answer.status_code, answer.headers)(scope, receive, send)


async def test_a_card_leads_to_its_server_and_headers_go_with_both(hub, agent):
    endpoint = await hub.http.open()
    secret = f"Bearer {endpoint.token}"
    card = {"name": "env", "additionalInterfaces": [{"url": "/tools", "transport": "mcp"}]}

    async def app(scope, receive, send):
        if header(scope, "authorization") != secret:
            await refuse(scope, send, 401, "no")
        elif scope["path"] == "/env/tools":
            await pass_on(endpoint.url, scope, receive, send)
        else:
            await refuse(scope, send, 200, json.dumps(card))

    await (server := WebServer(app)).start()
    spec = McpSpec(name="far", prefix="far_", mcp_url=f"{server.url}/env/.well-known/agent-env.json")
    try:
        for refused in (spec, replace(spec, mcp_url=f"{server.url}/mcp")):
            with pytest.raises(JumpseatError, match="401"):
                await hub.computers.add(refused)
        far = await hub.computers.add(replace(spec, mcp_headers={"Authorization": secret}))
        assert json.loads((far.folder / "forwarded.json").read_text())["card"] == card
        assert (await agent.ok("far_compute_target"))["count"] == 2
    finally:
        await server.close()
    assert (await agent.error("far_compute_target"))["code"] == "target_unavailable"
    assert far.info.status == "error"


async def test_a_card_with_a_broken_address_is_explained(hub):
    card = {"name": "env", "additionalInterfaces": [{"url": "http://[", "transport": "mcp"}]}
    server = WebServer(lambda scope, receive, send: refuse(scope, send, 200, json.dumps(card)))
    await server.start()
    try:
        with pytest.raises(JumpseatError, match="card's MCP address"):
            await hub.computers.add(McpSpec(name="far", prefix="far_", mcp_url=server.url))
    finally:
        await server.close()
