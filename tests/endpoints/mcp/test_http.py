import asyncio
import json
import os
import subprocess
import tomllib

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from jumpseat.daemon.wiring import serving
from support.fixtures import Cli
from support.parts import need, peer
from support.waiting import PATIENCE, eventually

HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "x", "version": "1"},
    },
}
TYPESCRIPT = """
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
(async () => {
  for (const server of JSON.parse(process.argv[1])) {
    const client = new Client({ name: "typescript", version: "1" });
    const options = { requestInit: { headers: server.headers } };
    await client.connect(server.url
      ? new StreamableHTTPClientTransport(new URL(server.url), options) : new StdioClientTransport(server));
    const { tools } = await client.listTools();
    const result = await client.callTool({ name: "box_compute_exec", arguments: { command: "echo hi" } });
    console.log(tools.some((tool) => tool.name == "compute_exec"), result.structuredContent.stdout.trim());
    await client.close();
  }
})();
"""


async def config(home, *words):
    return (await asyncio.to_thread(Cli(home).run, "mcp-config", *words)).stdout


async def node(home, *argv):
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "NODE_PATH": str(peer("node/node_modules"))}
    done = await asyncio.to_thread(subprocess.run, argv, env=env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return done.stdout


async def status(endpoint, url=None, **headers):
    usual = {"authorization": f"Bearer {endpoint.token}", "accept": "application/json, text/event-stream"}
    async with httpx.AsyncClient(trust_env=False, timeout=PATIENCE, verify=False) as client:
        return (await client.post(url or endpoint.url, json=HELLO, headers=usual | headers)).status_code


async def test_only_the_token_from_a_loopback_host_and_its_own_origin_is_let_in(hub):
    endpoint = await hub.http.open()
    assert endpoint.url.startswith("http://127.0.0.1:")
    assert await status(endpoint, authorization="") == 401
    assert await status(endpoint, authorization="Bearer wrong") == 401
    for origin in ("http://example.test", "null", "http://127.0.0.1:1"):
        assert await status(endpoint, origin=origin) == 403
    for host in ("example.test", "127.0.0.1.example.test", "[", "10.0.0.1"):
        assert await status(endpoint, host=host) == 421
    assert await status(endpoint, f"{endpoint.url}?computr=x") == 400
    assert await status(endpoint, **{"mcp-session-id": "made-up"}) == 404
    assert not hub.state.agents
    assert await status(endpoint, origin=endpoint.url.removesuffix("/mcp")) == 200


async def test_the_address_and_token_outlive_the_daemon_until_replaced(paths):
    async with serving(paths) as hub:
        first = await hub.http.open()
    stored = paths.state / "http.json"
    assert stored.stat().st_mode & 0o077 == 0
    assert json.loads(stored.read_text()) == {
        "version": 1,
        "token": first.token,
        "port": httpx.URL(first.url).port,
    }
    async with serving(paths) as hub:
        assert await status(first) == 200
        second = await hub.http.open(new_token=True)
        assert (await status(first), await status(second)) == (401, 200)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_python_client_works_with_flags_in_the_url(local, hub, mode):
    endpoint = await hub.http.open()
    http = httpx2.AsyncClient(
        headers={"authorization": f"Bearer {endpoint.token}"}, trust_env=False, timeout=PATIENCE
    )
    transport = streamable_http_client(f"{endpoint.url}?computer=box&name=py", http_client=http)
    async with http, Client(transport, mode=mode) as client:
        assert (client.protocol_version == "2026-07-28") == (mode == "auto")
        assert "box" in client.instructions and "sandbox" not in client.instructions
        result = await client.call_tool("compute_exec", {"command": "echo hi"})
        assert result.structured_content["stdout"] == "hi\n"
    assert [entry.actor for entry in hub.state.log.values()] == ["py"]


async def test_the_typescript_client_works_from_the_printed_settings(local, hub, home):
    printed = [await config(home, "json", "--prefixed", *flags) for flags in ([], ["--http"])]
    servers = [json.loads(text)["mcpServers"]["jumpseat"] for text in printed]
    assert await node(home, need("node"), "-e", TYPESCRIPT, json.dumps(servers)) == "false hi\n" * 2
    await eventually(lambda: not hub.state.agents)


async def test_mcp_inspector_works_from_the_settings_for_codex(local, home):
    server = tomllib.loads(await config(home, "codex"))["mcp_servers"]["jumpseat"]
    inspector = [
        peer("node/node_modules/.bin/mcp-inspector"),
        "-e",
        f"JUMPSEAT_HOME={server['env']['JUMPSEAT_HOME']}",
    ]
    call = ["--method", "tools/call", "--tool-name", "compute_exec", "--tool-arg", "command=echo hi"]
    said = await node(home, *inspector, "--cli", server["command"], *server["args"], *call)
    assert json.loads(said)["structuredContent"]["stdout"] == "hi\n"
