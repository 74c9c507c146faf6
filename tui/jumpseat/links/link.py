"""One link: what it serves, until when, and the connections that are open through it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from jumpseat.core.computer import Computer
from jumpseat.links.refusals import PRIVATE, Cause, refuse_for
from jumpseat.webserver import refuse

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_CONNECTIONS = 256

Kind = Literal["page", "download", "preview"]
_ALWAYS = {b"referrer-policy": b"same-origin", b"cross-origin-opener-policy": b"same-origin"}
_OWN = {
    **_ALWAYS,
    b"referrer-policy": b"no-referrer",
    b"cache-control": b"no-store",
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
}
_HEADERS: Mapping[Kind, Mapping[bytes, bytes]] = {
    "page": _OWN,
    "download": {**_OWN, b"content-security-policy": b"default-src 'none'; sandbox allow-downloads"},
    # Each use of a cached copy must be asked for again, or it would outlive the link.
    "preview": {**_ALWAYS, b"cache-control": b"private, no-cache"},
}


@dataclass(eq=False)
class Link:
    id: str
    kind: Kind
    app: ASGIApp
    computer: Computer
    expires: int  # seconds since the epoch
    while_private: bool = False
    has_own_port: bool = False
    release: Callable[[], None] | None = None
    timer: asyncio.TimerHandle | None = None
    _ended: Cause | None = None
    _open: set[asyncio.Future[None]] = field(default_factory=set)

    @property
    def is_withheld(self) -> bool:
        return self.computer.control.is_private and not self.while_private

    def cut(self) -> None:
        for connection in self._open:
            connection.cancel()

    def end(self, cause: Cause) -> None:
        self._ended = cause
        self.cut()
        if self.timer is not None:
            self.timer.cancel()
        if self.release is not None:
            self.release()

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Every request of every kind of link comes through here, and so does all that is sent in answer."""
        if self.is_withheld:
            return await refuse_for("private", scope, send, retry=self.kind == "page")
        if len(self._open) >= MAX_CONNECTIONS:
            return await refuse(scope, send, 429, f"A link has at most {MAX_CONNECTIONS} open requests.")
        started, observation = False, self.computer.observe()

        async def guarded(message: Message) -> None:
            nonlocal started
            # `cut` ends the app, but not work that it has shielded or left to another task.
            if not (self.while_private or observation.is_public):
                raise ConnectionAbortedError(PRIVATE)
            if message["type"] == "http.response.start":
                started, ours = True, _HEADERS[self.kind]
                theirs = [pair for pair in message.get("headers", ()) if pair[0].lower() not in ours]
                message = {**message, "headers": [*theirs, *ours.items()]}
            await send(message)

        connection = asyncio.ensure_future(self.app(scope, receive, guarded))
        self._open.add(connection)
        try:
            await asyncio.wait([connection])
        finally:
            self._open.discard(connection)
            connection.cancel()
        if not connection.cancelled():
            return connection.result()
        if not started:
            with contextlib.suppress(OSError, RuntimeError):  # A WebSocket may be closed already.
                await refuse_for(self._ended or "private", scope, send)
        return None
