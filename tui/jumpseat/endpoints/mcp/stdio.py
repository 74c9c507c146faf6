"""The daemon's end of `jumpseat mcp`: a line with the relay's flags, a line in answer, then MCP."""

from __future__ import annotations

import asyncio
import contextlib
import json
from typing import Any

import msgspec
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCNotification

from jumpseat.conversations.recorder import Conversation
from jumpseat.core.background import Background
from jumpseat.core.clients import SCRIPT, Client, recognise
from jumpseat.endpoints.mcp.agents import Agents
from jumpseat.endpoints.mcp.connection import AgentConnection
from jumpseat.endpoints.mcp.server import McpServer
from jumpseat.endpoints.mcp.waker import Waker
from jumpseat.errors import JumpseatError
from jumpseat.protocol import relay, wire
from jumpseat.protocol.heard import Heard
from jumpseat.protocol.inspect import Scope
from jumpseat.protocol.mcp_lines import Incoming, Outgoing
from jumpseat.protocol.records import Record
from jumpseat.version import VERSION

_BEHIND_BYTES = 64 * 1024
_MAX_HEARD_BYTES = 128 * 1024
_RESTARTED = (
    "Jumpseat's daemon was restarted. Computers and their files are as they were, but open shells and "
    "running commands have ended, and earlier operation ids are no longer known."
)
_TAKEN_UP = (
    "Jumpseat's daemon was restarted. Shells, commands, runs and desktops went on. Attached servers start "
    "afresh, a sandbox's network connections were cut, and earlier links, output ids, frames and refs "
    "are void."
)


class _Hello(Record, frozen=True):
    version: int
    scope: Scope = Scope()
    resumed: bool = False
    wakes: bool = False  # The relay takes `relay.WAKE` for itself.
    conversation: bool = False  # The relay sends `relay.HEARD`.
    pid: int | None = None
    timeout_ms: int | None = None
    tokens: int | None = None

    def client(self, name: str) -> Client:
        seconds = self.timeout_ms / 1000 if self.timeout_ms else None
        return SCRIPT if self.scope.script else recognise(name, timeout_seconds=seconds, tokens=self.tokens)


class _FromRelay(Incoming):
    """Takes the relay's own notifications out of its client's messages."""

    conversation: Conversation | None = None

    async def __anext__(self) -> SessionMessage | Exception:
        while True:
            item = await super().__anext__()
            message = item.message if isinstance(item, SessionMessage) else None
            if not (isinstance(message, JSONRPCNotification) and message.method == relay.HEARD):
                return item
            with contextlib.suppress(ValueError, RecursionError):
                if self.conversation and len(data := msgspec.json.encode(message.params)) <= _MAX_HEARD_BYTES:
                    self.conversation.hear(msgspec.json.decode(data, type=Heard))
            await asyncio.sleep(0)


async def serve_relay(
    agents: Agents, background: Background, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    turn = asyncio.Lock()  # Nothing may come between the pieces of a line.

    async def write(*pieces: bytes) -> None:
        async with turn:
            for piece in pieces:
                if writer.transport.is_closing():
                    raise ConnectionResetError
                writer.write(piece)
                await writer.drain()

    async def write_quietly(*pieces: bytes) -> None:
        with contextlib.suppress(OSError):
            await write(*pieces)

    async def send(line: bytes) -> None:
        pieces = server.splices.expand(line)
        if len(pieces) == 1:
            await write(line)
        else:
            # A request that is cancelled must not leave half a line.
            await asyncio.shield(background.spawn(write_quietly(*pieces)))

    async def read(size: int) -> bytes:
        # An agent that reads no answers gets no more requests in, so that answers cannot pile up.
        await writer.drain()
        return await reader.read(size)

    async def reject(code: int, reason: str, id: Any) -> None:
        await write_quietly(relay.error_line(id if isinstance(id, str | int) else None, code, reason))

    def wake() -> None:
        background.spawn(write_quietly(relay.WAKE + b"\n"))

    try:
        hello = await _read_hello(reader)
        # An agent that is at work is not turned away because a computer has gone in the meantime.
        workspace = await agents.prepare(hello.scope, strict=not hello.resumed)
    except JumpseatError as error:
        await write(json.dumps({"error": error.as_dict()}).encode() + b"\n")
        return
    await write(json.dumps({"warning": workspace.warning}).encode() + b"\n")

    async def connect(name: str) -> AgentConnection:
        client, origin = hello.client(name), hello.scope.folder or ""
        connection = await agents.connect(
            name, hello.scope, workspace, origin=origin, client=client, pid=hello.pid
        )
        if hello.wakes and client.is_known:
            connection.actor.on_change = Waker(agents.settings, connection.actor, wake).review
        if hello.resumed:
            connection.actor.tell(_TAKEN_UP if agents.bus.state.continues else _RESTARTED)
        if hello.conversation and incoming.conversation is None:
            incoming.conversation = connection.record_conversation()
        return connection

    server = McpServer(background, connect)
    incoming = _FromRelay(read, relay.MAX_MESSAGE_BYTES, reject)
    outgoing = Outgoing(send, lambda: writer.transport.get_write_buffer_size() > _BEHIND_BYTES)
    try:
        options = server.sdk.create_initialization_options()
        await server.sdk.run(incoming, outgoing, options)
    finally:
        server.leave()


async def _read_hello(reader: asyncio.StreamReader) -> _Hello:
    try:
        hello = msgspec.json.decode(await reader.readline(), type=_Hello)
    except (ValueError, RecursionError) as error:
        hint = "Connect to this socket through `jumpseat mcp`."
        raise JumpseatError("invalid_argument", f"The first line is wrong: {error}.", hint=hint) from None
    if hello.version > relay.VERSION:
        raise wire.mismatch("is older than this client", VERSION)
    return hello
