"""MCP over streamable HTTP: a server for each client, found by its session or, without one, by its URL."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterator

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.types import Message, Receive, Scope, Send

from jumpseat.core.background import Background
from jumpseat.endpoints.mcp.server import Connect, McpServer
from jumpseat.endpoints.mcp.splicing import Splices
from jumpseat.protocol.relay import MAX_MESSAGE_BYTES
from jumpseat.webserver import header, refuse

MAX_CLIENTS = 256
QUIET_SECONDS = 600  # after which a client with no open stream no longer counts as connected
_SESSION = "mcp-session-id"


class _Client:
    def __init__(self, background: Background, connect: Connect) -> None:
        self.server = McpServer(background, connect)
        self.manager = StreamableHTTPSessionManager(
            self.server.sdk, session_idle_timeout=None, max_request_body_size=MAX_MESSAGE_BYTES
        )
        self.requests = 0
        self.started = asyncio.Event()
        self.task = background.spawn(self._run())
        self._quiet: asyncio.TimerHandle | None = None
        self._has_hung_up = False  # since its last request began, which may end later than the stream

    @contextlib.contextmanager
    def present(self, *, is_stream: bool) -> Iterator[None]:
        """Few clients end their session, but the stream that they listen on closes when they exit."""
        self.requests += 1
        self._has_hung_up = False
        if self._quiet is not None:
            self._quiet.cancel()
        try:
            yield
        finally:
            self.requests -= 1
            self._has_hung_up |= is_stream
            if not self.requests and not self.task.done():
                delay = 0 if self._has_hung_up else QUIET_SECONDS
                self._quiet = asyncio.get_running_loop().call_later(delay, self.server.leave)

    async def _run(self) -> None:
        try:
            async with self.manager.run():
                self.started.set()
                await asyncio.Future()
        finally:
            self.started.set()
            self.server.leave()


async def _send_spliced(send: Send, message: Message, splices: Splices) -> None:
    if splices and message["type"] == "http.response.start":
        # The body may turn out longer than the SDK thinks.
        headers = [pair for pair in message["headers"] if pair[0].lower() != b"content-length"]
        message = {**message, "headers": headers}
    elif splices and message["type"] == "http.response.body":
        *first, last = splices.expand(message.get("body", b""))
        for piece in first:
            await send({**message, "body": piece, "more_body": True})
        message = {**message, "body": last}
    await send(message)


class McpEndpoint:
    """A session outlasts any silence, since not every client opens a new one when told that it has ended."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self._clients: dict[tuple[str, str | None], _Client] = {}  # the least recently used first

    async def handle(self, scope: Scope, receive: Receive, send: Send, *, key: str, connect: Connect) -> None:
        """Answers a request that its caller has authorised. A session belongs to the `key` that opened it."""
        version, session = header(scope, "mcp-protocol-version"), header(scope, _SESSION)
        stateless = version is not None and version not in HANDSHAKE_PROTOCOL_VERSIONS
        which = key, None if stateless else session
        if (stateless or session) and which in self._clients:
            client = self._clients[which] = self._clients.pop(which)
        elif session and not stateless:
            return await refuse(scope, send, 404, "This session has ended. Initialize a new one.")
        elif not self._make_room():
            return await refuse(scope, send, 503, f"{MAX_CLIENTS} agents are connected, which is the limit.")
        else:
            client = _Client(self._background, connect)
            if stateless:
                self._clients[which] = client
        is_kept = stateless or bool(session)

        async def watch(message: Message) -> None:
            nonlocal is_kept
            if message["type"] == "http.response.start" and message["status"] < 400 and not stateless:
                if scope["method"] == "DELETE":
                    is_kept = False
                    self._clients.pop(which, None)
                    client.server.leave()
                elif not session and (opened := header(message, _SESSION)):
                    self._clients[key, opened], is_kept = client, True
            await _send_spliced(send, message, client.server.splices)

        try:
            with client.present(is_stream=scope["method"] == "GET"):
                await client.started.wait()
                await client.manager.handle_request(scope, receive, watch)
        finally:
            if not is_kept:
                client.task.cancel()
        return None

    async def close(self) -> None:
        tasks = [client.task for client in self._clients.values()]
        self._clients.clear()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _make_room(self) -> bool:
        if len(self._clients) >= MAX_CLIENTS:
            idle = next((which for which, client in self._clients.items() if not client.requests), None)
            if idle is None:
                return False
            self._clients.pop(idle).task.cancel()
        return True
