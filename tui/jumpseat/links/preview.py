"""Proxies HTTP and WebSockets to one port of a sandbox."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine
from typing import TYPE_CHECKING, Any

import httpx
from websockets.asyncio.client import ClientConnection, unix_connect
from websockets.exceptions import WebSocketException

from jumpseat.links.bridge import Bridge
from jumpseat.links.headers import Translator
from jumpseat.webserver import MAX_WEBSOCKET_MESSAGE, header, refuse

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send

_HANDSHAKE_SECONDS = 30
_NEVER_SENT = {1005: 1000, 1006: 1011, 1015: 1011}  # close codes that only a library may report

# httpx imports the rest of itself for its first transport. Here that happens off the event loop.
httpx.AsyncHTTPTransport(verify=False)


class Proxy:
    def __init__(self, bridge: Bridge, port: int) -> None:
        self._bridge, self._port = bridge, port
        self._headers = Translator(port)
        # With no TLS there is nothing to verify, and loading the certificates is slow. Connections are not
        # kept, since a dev server that restarts would fail the next request on one.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        self._transport = httpx.AsyncHTTPTransport(uds=str(bridge.path), verify=False, limits=limits)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        target = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
        if scope["type"] == "websocket":
            await self._websocket(scope, target, receive, send)
            return
        has_body = bool(header(scope, "content-length") or header(scope, "transfer-encoding"))
        sent = asyncio.Event()

        async def body() -> AsyncIterator[bytes]:
            while (message := await receive())["type"] == "http.request":
                yield message.get("body", b"")
                if not message.get("more_body"):
                    sent.set()
                    return
            raise httpx.WriteError("The browser went away.")

        async def browser_leaves() -> None:
            if has_body:
                await sent.wait()
            while (await receive())["type"] != "http.disconnect":
                pass

        request = httpx.Request(
            scope["method"],
            "http://localhost/",
            headers=self._headers.request(scope),
            content=body() if has_body else None,
            extensions={"target": target},
        )
        await _until_one_ends(self._exchange(request, scope, send), browser_leaves())

    async def _exchange(self, request: httpx.Request, scope: Scope, send: Send) -> None:
        try:
            response = await self._transport.handle_async_request(request)
        except httpx.TransportError:
            text = f"Nothing answers HTTP on port {self._port} of the sandbox. Start the server, then reload."
            await refuse(scope, send, 502, text)
            return
        try:
            headers = self._headers.response(response.headers.raw)
            status = response.status_code if 200 <= response.status_code < 600 else 502
            await send({"type": "http.response.start", "status": status, "headers": headers})
            # A body that breaks off is left unfinished, so that the browser knows.
            with contextlib.suppress(httpx.TransportError):
                async for piece in response.aiter_raw():
                    await send({"type": "http.response.body", "body": piece, "more_body": True})
                await send({"type": "http.response.body"})
        finally:
            await response.aclose()

    async def _websocket(self, scope: Scope, target: bytes, receive: Receive, send: Send) -> None:
        await receive()
        headers = [(name.decode(), value.decode("latin-1")) for name, value in self._headers.request(scope)]
        try:
            server = await unix_connect(
                str(self._bridge.path),
                f"ws://localhost:{self._port}/{target.decode('latin-1').removeprefix('/')}",
                additional_headers=[pair for pair in headers if pair[0] != "host"],
                user_agent_header=None,
                subprotocols=scope.get("subprotocols") or None,
                compression=None,
                max_size=MAX_WEBSOCKET_MESSAGE,
                max_queue=2,
                ping_interval=None,
                open_timeout=_HANDSHAKE_SECONDS,
            )
        except (OSError, ValueError, WebSocketException):
            await refuse(scope, send, 502, "")
            return
        try:
            await send({"type": "websocket.accept", "subprotocol": server.subprotocol})
            with contextlib.suppress(OSError, WebSocketException):
                await _until_one_ends(_to_server(receive, server), _to_browser(server, send))
        finally:
            server.transport.abort()


async def _to_server(receive: Receive, server: ClientConnection) -> None:
    while (message := await receive())["type"] == "websocket.receive":
        with contextlib.suppress(WebSocketException):  # The other direction reports the close.
            await server.send(message["bytes"] if message.get("text") is None else message["text"])
    code: int = message.get("code", 1000)
    await server.close(_NEVER_SENT.get(code, code), message.get("reason") or "")


async def _to_browser(server: ClientConnection, send: Send) -> None:
    with contextlib.suppress(WebSocketException):
        async for data in server:
            await send({"type": "websocket.send", "text" if isinstance(data, str) else "bytes": data})
    code = server.close_code or 1000
    with contextlib.suppress(RuntimeError):  # The browser closed first.
        await send(
            {"type": "websocket.close", "code": _NEVER_SENT.get(code, code), "reason": server.close_reason}
        )


async def _until_one_ends(*work: Coroutine[Any, Any, None]) -> None:
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    done.pop().result()
