"""An MCP client that shows exactly what is on the wire, over the real `jumpseat mcp`.

`Mcp` is for tests that block, with the `cli` fixture; `AsyncMcp` is for those that share a loop with `hub`.
"""

import asyncio
import itertools
import json
import os
import subprocess

from support.fixtures import JUMPSEAT

HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.error = error


class Mcp:
    """`with Mcp(home, "--prefixed") as agent: agent.ok("compute_exec", command="true")`"""

    def __init__(self, home, *flags, name="agent", version=HANDSHAKE, capabilities=None, cwd=None):
        self.process = subprocess.Popen(
            [JUMPSEAT, "mcp", *flags],
            env={**os.environ, "JUMPSEAT_HOME": str(home)},
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.notifications = []
        self._ids, self._answers, self._meta = itertools.count(1), {}, {}
        given = {"protocolVersion": version, "clientInfo": {"name": name, "version": "1"}}
        if version == STATELESS:
            given["clientCapabilities"] = capabilities or {}
            self._meta = {f"io.modelcontextprotocol/{key}": value for key, value in given.items()}
            self.welcome = self.request("server/discover")
        else:
            self.welcome = self.request("initialize", **given, capabilities=capabilities or {})
            self.notify("notifications/initialized")
        self.instructions = self.welcome.get("instructions")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.process.terminate()
        self.process.communicate()

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def notify(self, method, /, **params):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params}).encode())

    def send(self, method, /, _meta=None, **params):
        """Sends a request, and returns its id for `answer`."""
        id, meta = next(self._ids), {**self._meta, **(_meta or {})}
        params = {**params, "_meta": meta} if meta else params
        self.write(json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).encode())
        return id

    def answer(self, id):
        while id not in self._answers:
            line = self.process.stdout.readline()
            assert line, "jumpseat mcp ended"
            message = json.loads(line)
            if "method" in message:
                self.notifications.append(message)
            else:
                self._answers[message["id"]] = message
        message = self._answers.pop(id)
        if "error" in message:
            raise RpcError(message["error"])
        return message["result"]

    def request(self, method, /, **params):
        return self.answer(self.send(method, **params))

    def tools(self):
        """The definitions, by name."""
        return {tool["name"]: tool for tool in self.request("tools/list")["tools"]}

    def start(self, tool, /, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def call(self, tool, /, **arguments):
        """The whole result."""
        return self.answer(self.start(tool, **arguments))

    def ok(self, tool, /, **arguments):
        """The JSON object of a call that must succeed."""
        result = self.call(tool, **arguments)
        assert not result.get("isError"), result["content"]
        return result.get("structuredContent")

    def error(self, tool, /, **arguments):
        """The code, message and hint of a call that must fail."""
        result = self.call(tool, **arguments)
        assert result.get("isError"), result["content"]
        return result.get("structuredContent")

    def notices(self):
        """The notices that come with its next result."""
        return [block.get("text") for block in self.call("compute_target", op="list")["content"][1:]]


class AsyncMcp:
    """`async with AsyncMcp(home) as agent: await agent.ok(...)`, with every method of `Mcp`."""

    def __init__(self, *args, **options):
        self._open = lambda: Mcp(*args, **options)

    async def __aenter__(self):
        self._client = await asyncio.to_thread(self._open)
        return self

    async def __aexit__(self, *_):
        await self.close()

    def __getattr__(self, name):
        value = getattr(self._client, name)
        return (lambda *a, **k: asyncio.to_thread(lambda: value(*a, **k))) if callable(value) else value
