"""Calls tools as an agent. It uses the agents' endpoint, so it has an agent's rights and no more."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import socket
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from jumpseat.client import launch, relay
from jumpseat.errors import JumpseatError
from jumpseat.library.values import Result, Tool, to_result
from jumpseat.paths import Paths
from jumpseat.protocol import relay as relay_protocol
from jumpseat.protocol import wire
from jumpseat.protocol.blocks import rpc_error_text
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.version import VERSION

_MCP_REVISION = "2025-06-18"


class Client:
    """One agent's connection, making one call at a time. Get one from `connect`."""

    def __init__(self, connection: socket.socket, name: str, scope: Json) -> None:
        self._socket = connection
        self._file = connection.makefile("rb")
        self._ids = itertools.count(1)
        with self._closed_on_failure():
            self._send({"version": relay_protocol.VERSION, "scope": scope})
            if refusal := self._receive().get("error"):
                raise JumpseatError.from_dict(refusal)
            about = {"name": name, "version": VERSION}
            greeting = {"protocolVersion": _MCP_REVISION, "capabilities": {}, "clientInfo": about}
            self.instructions: str = self._request("initialize", greeting).get("instructions", "")
            self._send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnects. Shells and slow commands go on."""
        self._file.close()
        self._socket.close()

    def tools(self) -> list[Tool]:
        """The tools that can be called directly."""
        return [
            Tool(name=tool["name"], description=tool.get("description", ""), input_schema=tool["inputSchema"])
            for tool in self._request("tools/list", {})["tools"]
        ]

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None, /, **more: Any) -> Result:
        """Calls a tool. A call that fails or is refused is a result with `is_error`."""
        message = self._exchange("tools/call", {"name": tool, "arguments": {**(arguments or {}), **more}})
        if (error := message.get("error")) and message["id"] is not None:  # as an attached server gave it
            return Result(text=rpc_error_text(error), data=error, images=(), is_error=True)
        answer = _result_in(message)
        content, structured = answer.get("content", []), answer.get("structuredContent")
        return to_result(
            ToolResult(content=content, structured=structured, is_error=answer.get("isError", False))
        )

    def _request(self, method: str, params: Json) -> Json:
        return _result_in(self._exchange(method, params))

    def _exchange(self, method: str, params: Json) -> Json:
        id = next(self._ids)
        self._send({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        # Leaving with an answer still due, as on ctrl+c, closes the connection and so cancels the call.
        with self._closed_on_failure():
            while "method" in (message := self._receive()) or message.get("id") not in (id, None):
                pass
        return message

    def _send(self, message: Json) -> None:
        if self._file.closed:
            raise JumpseatError("target_unavailable", "This client is closed.", hint="Call connect() again.")
        try:
            self._socket.sendall(json.dumps(message, allow_nan=False).encode() + b"\n")
        except OSError:
            raise wire.cut_off() from None

    def _receive(self) -> Json:
        with contextlib.suppress(OSError):
            if (line := self._file.readline()).endswith(b"\n"):
                message: Json = json.loads(line)
                return message
        raise wire.cut_off()

    @contextlib.contextmanager
    def _closed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise


def _result_in(message: Json) -> Json:
    if "error" in message:
        raise JumpseatError("invalid_argument", message["error"]["message"])
    result: Json = message["result"]
    return result


def connect(
    name: str = "script",
    *,
    computers: Sequence[str] | None = None,
    prefixed: bool = False,
    home: str | os.PathLike[str] | None = None,
) -> Client:
    """Connects as the agent `name`, and starts the daemon if there is none."""
    if computers is not None and (isinstance(computers, str) or not computers):
        hint = "Pass a list such as ['dev'], or None for all of them."
        raise JumpseatError("invalid_argument", "computers must list at least one name.", hint=hint)
    paths = Paths.find(home)
    scope = {
        "computers": computers and list(computers),
        "prefixed": prefixed,
        "script": True,
        "folder": relay.working_folder(),
    }
    return Client(launch.dial(paths, paths.agent_socket), name, {k: v for k, v in scope.items() if v})
