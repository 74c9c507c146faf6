"""One HTTP origin, served on the daemon's event loop, that refuses foreign Host and Origin headers."""

from __future__ import annotations

import asyncio
import contextlib
import ipaddress
import logging
import socket
from collections.abc import Iterable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from jumpseat.errors import JumpseatError
from jumpseat.lazy import preload

if TYPE_CHECKING:
    import uvicorn
    from starlette.types import ASGIApp, Receive, Scope, Send

MAX_CONNECTIONS = 1024
MAX_WEBSOCKET_MESSAGE = 16 * 1024 * 1024
_KEEP_ALIVE_SECONDS = 120

# In ASGI the only way to cut a response is to leave it unfinished, which uvicorn logs as a fault.
logging.getLogger("uvicorn.error").addFilter(
    lambda record: "without completing response" not in str(record.msg)
)


class WebServer:
    """Serves an ASGI application, without lifespan events.

    A request's Host must be an address, `localhost`, a name under `.localhost` or one of `hosts`: no other
    site can then point a name of its own here. With `same_origin`, a browser's request must also come from
    a page of this very origin.
    """

    def __init__(self, app: ASGIApp, *, hosts: Iterable[str] = (), same_origin: bool = True) -> None:
        self.hosts = {host.lower() for host in hosts}
        self.host, self.port = "127.0.0.1", 0
        self._app, self._same_origin = app, same_origin
        self._server: uvicorn.Server | None = None

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    async def start(self, host: str = "127.0.0.1", port: int = 0, *, or_any_port: bool = False) -> None:
        """Listens. With `or_any_port`, a port that is taken gives way to a free one."""
        await preload("uvicorn")
        import uvicorn

        config = uvicorn.Config(
            self._checked,
            interface="asgi3",
            lifespan="off",
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            ws_max_size=MAX_WEBSOCKET_MESSAGE,
        )
        await asyncio.to_thread(config.load)
        listener = await asyncio.to_thread(_listen, host, port, or_any_port)
        self.host, self.port = host, listener.getsockname()[1]
        # `Server.serve` would take the process's signals and wake ten times a second.
        self._server = uvicorn.Server(config)
        self._server.lifespan = config.lifespan_class(config)
        await self._server.startup([listener])

    async def close(self, *, patience: float = 0) -> None:
        """Stops listening and cuts every connection, streams included, after at most `patience` seconds."""
        server, self._server = self._server, None
        if server is None:
            return
        for listener in server.servers:
            listener.close()
        if patience and server.server_state.tasks:
            await asyncio.wait(list(server.server_state.tasks), timeout=patience)
        for connection in list(server.server_state.connections):
            connection.transport.abort()
        await asyncio.sleep(0)  # uvicorn hears of the cuts first, or it would log each unanswered request.
        tasks = list(server.server_state.tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _checked(self, scope: Scope, receive: Receive, send: Send) -> None:
        host, origin = header(scope, "host") or "", header(scope, "origin")
        if not self._is_own(host):
            await refuse(scope, send, 421, "This server does not answer to that Host. Use 127.0.0.1.")
        elif self._same_origin and origin is not None and origin.partition("://")[2].lower() != host.lower():
            await refuse(scope, send, 403, "A page of another Origin may not use this server.")
        else:
            try:
                await self._app(scope, receive, send)
            except asyncio.CancelledError:
                # uvicorn would log the cancellation at `close` as the application's fault.
                if self._server is not None:
                    raise

    def _is_own(self, host: str) -> bool:
        with contextlib.suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            if name in self.hosts or name.rpartition(".")[2] == "localhost":
                return True
            address = ipaddress.ip_address(name)
            return address.is_loopback or self.host not in ("127.0.0.1", "::1", "localhost")
        return False


def header(scope: Scope, name: str) -> str | None:
    """A request's header, by its lower-case name."""
    wanted = name.encode()
    return next((value.decode("latin-1") for key, value in scope["headers"] if key == wanted), None)


async def refuse(scope: Scope, send: Send, status: int, text: str) -> None:
    """Answers a request, or the opening of a WebSocket, with a line of plain text."""
    if scope["type"] == "websocket":
        await send({"type": "websocket.close", "code": 1008})
        return
    await respond(send, status, b"text/plain; charset=utf-8", f"{text}\n".encode())


async def respond(send: Send, status: int, kind: bytes, body: bytes, *more: tuple[bytes, bytes]) -> None:
    """Sends a whole response, whose content is of the type `kind`. `more` are further headers."""
    headers = [
        (b"content-type", kind),
        (b"content-length", b"%d" % len(body)),
        (b"x-content-type-options", b"nosniff"),
        *more,
    ]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def _listen(host: str, port: int, or_any_port: bool) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=256)
    except OSError as error:
        if or_any_port and port:
            return _listen(host, 0, False)
        raise JumpseatError(
            "target_unavailable",
            f"Cannot listen on {host}:{port}: {str(error.strerror).partition(' (')[0]}.",
            hint="Stop the program that has the port, or set another with `jumpseat config set`.",
        ) from error
    # Connections inherit this. Without it a response's body waits 40 ms behind its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
