"""Stopping the daemon while agents of every kind are calling."""

import asyncio
import contextlib
import itertools

import httpx

from jumpseat.protocol.inspect import OpenHttp
from support.mcp import HANDSHAKE, STATELESS, AsyncMcp
from support.waiting import PATIENCE, eventually

SLOW = {"name": "compute_exec", "arguments": {"target": "box", "command": "sleep 600"}}
QUICK = {"name": "compute_exec", "arguments": {"target": "box", "command": "true"}}


class Stop:
    """How far the stop has come. Until it begins, any failure of a client is the test's."""

    has_begun = has_ended = False

    @contextlib.contextmanager
    def may_cause(self, *failures):
        try:
            yield
        except failures:
            if not self.has_begun:
                raise


async def over_stdio(home, version, answered, stop):
    async with AsyncMcp(home, version=version) as agent:
        await agent.send("tools/call", **SLOW)
        # Another call after the stop would start a new daemon.
        while not stop.has_ended:
            result = await agent.request("tools/call", **QUICK)
            if result.get("isError"):
                assert stop.has_begun, result
                return
            answered.set()


async def over_http(endpoint, version, answered, stop):
    headers = {"authorization": f"Bearer {endpoint.token}", "accept": "application/json, text/event-stream"}
    hello = {"protocolVersion": version, "clientInfo": {"name": "web", "version": "1"}}
    ids, extra = itertools.count(), {}
    async with httpx.AsyncClient(headers=headers, trust_env=False, timeout=None) as client:

        async def post(method, params):
            message = {"jsonrpc": "2.0", "id": next(ids), "method": method, "params": params | extra}
            return (await client.post(endpoint.url, json=message)).raise_for_status()

        async def call_slowly():
            with stop.may_cause(httpx.HTTPError):
                answer = await post("tools/call", SLOW)
                assert stop.has_begun, answer.text

        async def keep_calling():
            with stop.may_cause(httpx.HTTPError):
                while not stop.has_ended:
                    answer = await post("tools/call", QUICK)
                    assert stop.has_begun or '"isError":false' in answer.text, answer.text
                    answered.set()

        async def listen():
            with stop.may_cause(httpx.HTTPError):
                answer = await client.get(endpoint.url)
                assert stop.has_begun or version == STATELESS, answer.text  # Only a session has a stream.

        if version == STATELESS:
            given = hello | {"clientCapabilities": {}}
            extra["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in given.items()}
            client.headers.update({"mcp-method": "tools/call", "mcp-name": "compute_exec"})
        else:
            opened = await post("initialize", hello | {"capabilities": {}})
            client.headers["mcp-session-id"] = opened.headers["mcp-session-id"]
        client.headers["mcp-protocol-version"] = version
        async with asyncio.TaskGroup() as requests:
            for work in (call_slowly, keep_calling, listen):
                requests.create_task(work())


async def test_a_stop_amid_calls_leaves_nothing_in_the_log(daemon, home):
    daemon.run("computer", "add", "box", "--local")
    with daemon.connect() as person:
        endpoint = person.request(OpenHttp())
    answered, stop = [asyncio.Event() for _ in range(5)], Stop()
    async with asyncio.timeout(3 * PATIENCE), asyncio.TaskGroup() as agents:
        agents.create_task(over_stdio(home, HANDSHAKE, answered[0], stop))
        agents.create_task(over_stdio(home, STATELESS, answered[1], stop))
        agents.create_task(over_http(endpoint, HANDSHAKE, answered[2], stop))
        agents.create_task(over_http(endpoint, HANDSHAKE, answered[3], stop))
        agents.create_task(over_http(endpoint, STATELESS, answered[4], stop))
        await eventually(lambda: all(each.is_set() for each in answered))
        stop.has_begun = True
        await asyncio.to_thread(daemon.run, "daemon", "stop", status=None)
        stop.has_ended = True
        assert daemon.paths.daemon_log.read_text() == ""
