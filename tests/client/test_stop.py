"""Stopping the daemon while agents of every kind are calling."""

import asyncio
import contextlib
import itertools

import httpx

from jumpseat.protocol.inspect import OpenHttp
from support.mcp import HANDSHAKE, STATELESS, AsyncMcp
from support.waiting import eventually

SLOW = {"name": "compute_exec", "arguments": {"target": "box", "command": "sleep 60"}}
QUICK = {"name": "compute_exec", "arguments": {"target": "box", "command": "true"}}


async def over_stdio(home, version, answered):
    async with AsyncMcp(home, version=version) as agent:
        await agent.send("tools/call", **SLOW)
        # Another call after the stop would start a new daemon.
        while not (await agent.request("tools/call", **QUICK)).get("isError"):
            answered.set()


async def over_http(endpoint, version, answered):
    headers = {"authorization": f"Bearer {endpoint.token}", "accept": "application/json, text/event-stream"}
    hello = {"protocolVersion": version, "clientInfo": {"name": "web", "version": "1"}}
    ids, extra = itertools.count(), {}
    async with httpx.AsyncClient(headers=headers, trust_env=False, timeout=None) as client:

        async def post(method, params):
            message = {"jsonrpc": "2.0", "id": next(ids), "method": method, "params": params | extra}
            return (await client.post(endpoint.url, json=message)).raise_for_status()

        async def keep_calling():
            while True:
                assert "isError" in (await post("tools/call", QUICK)).text
                answered.set()

        if version == STATELESS:
            given = hello | {"clientCapabilities": {}}
            extra["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in given.items()}
            client.headers.update({"mcp-method": "tools/call", "mcp-name": "compute_exec"})
        else:
            opened = await post("initialize", hello | {"capabilities": {}})
            client.headers["mcp-session-id"] = opened.headers["mcp-session-id"]
        client.headers["mcp-protocol-version"] = version
        work = [post("tools/call", SLOW), keep_calling(), client.get(endpoint.url)]
        await asyncio.gather(*work, return_exceptions=True)


async def test_a_stop_amid_calls_leaves_nothing_in_the_log(daemon, home):
    daemon.run("computer", "add", "box", "--local")
    with daemon.connect() as person:
        endpoint = person.request(OpenHttp())
    answered = [asyncio.Event() for _ in range(5)]
    agents = asyncio.gather(
        over_stdio(home, HANDSHAKE, answered[0]),
        over_stdio(home, STATELESS, answered[1]),
        over_http(endpoint, HANDSHAKE, answered[2]),
        over_http(endpoint, HANDSHAKE, answered[3]),
        over_http(endpoint, STATELESS, answered[4]),
        return_exceptions=True,
    )
    await eventually(lambda: all(each.is_set() for each in answered))
    await asyncio.to_thread(daemon.run, "daemon", "stop", status=None)
    assert daemon.paths.daemon_log.read_text() == ""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(1):
            await agents
