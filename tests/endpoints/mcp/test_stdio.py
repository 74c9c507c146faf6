import json

import pytest
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS

from support.mcp import STATELESS, AsyncMcp, RpcError
from support.waiting import eventually

TASKS = {"extensions": {"io.modelcontextprotocol/tasks": {}}}


@pytest.mark.parametrize("version", KNOWN_PROTOCOL_VERSIONS)
async def test_each_revision_gets_twelve_small_tools_and_can_call(local, home, version):
    async with AsyncMcp(home, version=version) as agent:
        tools = await agent.tools()
        assert len(tools) == 12 and "toolbox" in tools and len(json.dumps(tools)) < 12_000
        assert "- box: this machine" in agent.instructions
        result = await agent.call("compute_exec", command="echo hi", target="box")
        assert json.loads(result["content"][0]["text"])["stdout"] == "hi\n"


async def test_agents_at_once_are_named_apart_in_the_log(hub, home):
    async with AsyncMcp(home, name="codex") as a, AsyncMcp(home, name="codex") as b:
        async with AsyncMcp(home, "--name", "reviewer", name="codex") as c:
            for agent in (a, b, c):
                await agent.ok("compute_target")
        assert [entry.actor for entry in hub.state.log.values()] == ["codex", "codex-2", "reviewer"]
    await eventually(lambda: not hub.state.agents)


async def test_bad_lines_get_errors_and_the_connection_goes_on(hub, home):
    async with AsyncMcp(home) as agent:
        huge = b'{"jsonrpc":"2.0","method":"ping","params":{"a":"%s"},"id":77}' % (b"x" * 17_000_000)
        lines = [(b"\xff{", None, -32700), (b"[" * 100_000, None, -32700), (b'{"id":9}', 9, -32600)]
        for line, id, code in [*lines, (huge, 77, -32600)]:
            await agent.write(line)
            with pytest.raises(RpcError) as refusal:
                await agent.answer(id)
            assert refusal.value.error["code"] == code
        assert "surrogate" in (await agent.error("compute_exec", command="\ud800"))["message"]
        assert (await agent.error("compute_exce"))["hint"] == "Did you mean 'compute_exec'?"


async def test_cancelling_or_leaving_ends_the_call(local, hub, home):
    async with AsyncMcp(home) as agent:
        first = await agent.start("compute_exec", command="sleep 600")
        await agent.start("compute_exec", command="sleep 601")
        await eventually(lambda: len(hub.pipeline.calls) == 2)
        await agent.notify("notifications/cancelled", requestId=first)
        await eventually(lambda: len(hub.pipeline.calls) == 1)
    await eventually(lambda: [entry.outcome for entry in hub.state.log.values()] == ["cancelled"] * 2)


async def test_an_agent_that_stops_reading_holds_up_only_itself(hub, home):
    async with AsyncMcp(home) as deaf, AsyncMcp(home) as other:
        ids, params = range(100, 200), {"name": "toolbox", "arguments": {"open": "using-sandbox"}}
        calls = [{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params} for id in ids]
        await deaf.write("\n".join(map(json.dumps, calls)).encode())
        await eventually(lambda: len(hub.state.log) > 30 and not hub.pipeline.calls)
        assert (await other.ok("compute_target"))["count"] == 1
        assert {(await deaf.answer(id))["structuredContent"]["name"] for id in ids} == {"using-sandbox"}


async def test_a_late_result_is_a_task_for_a_client_that_declares_them(local, hub, home):
    gate = home / "gate"
    slow = {"command": f"until [ -e {gate} ]; do sleep 0.02; done; echo late", "wait_seconds": 0}
    async with AsyncMcp(home, version=STATELESS, capabilities=TASKS) as agent:
        task, doomed = await agent.call("compute_exec", **slow), await agent.call("compute_exec", **slow)
        assert task["resultType"] == "task"
        assert (await agent.request("tasks/get", taskId=task["taskId"]))["status"] == "working"
        async with AsyncMcp(home, name="other", version=STATELESS, capabilities=TASKS) as other:
            with pytest.raises(RpcError, match="no operation"):
                await other.request("tasks/get", taskId=task["taskId"])
        await agent.request("tasks/cancel", taskId=doomed["taskId"])
        await eventually(lambda: len(hub.pipeline.calls) == 1)
        gate.touch()
        await eventually(lambda: not hub.pipeline.calls)
        assert await agent.notices() == []
        done = await agent.request("tasks/get", taskId=task["taskId"])
        assert (done["status"], done["result"]["structuredContent"]["stdout"]) == ("completed", "late\n")
        assert (await agent.request("tasks/get", taskId=doomed["taskId"]))["status"] == "cancelled"
        assert await agent.notices() == []


@pytest.mark.parametrize("options", [{}, {"version": STATELESS, "capabilities": TASKS}])
async def test_a_result_that_was_not_collected_is_a_notice_after_reconnecting(local, hub, home, options):
    gate = home / "gate"
    slow = {"command": f"until [ -e {gate} ]; do sleep 0.02; done; echo late", "wait_seconds": 0}
    async with AsyncMcp(home, **options) as agent:
        await agent.call("compute_exec", **slow)
    await eventually(lambda: not hub.state.agents)
    gate.touch()
    await eventually(lambda: not hub.pipeline.calls)
    async with AsyncMcp(home) as agent:
        [notice] = await agent.notices()
        assert "late" in notice and await agent.notices() == []
