"""Serves recorded frames to the person's browser from memory, so that none is left in a file."""

from __future__ import annotations

import asyncio
import secrets
from typing import TYPE_CHECKING, Any

from textual.app import App

from jumpseat.errors import JumpseatError
from jumpseat.pictures import image_type
from jumpseat.webserver import WebServer, refuse, respond

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send

MAX_STILLS = 8
# A browser would shrink a picture that it is given by itself.
_PAGE = b'<!doctype html><title>Jumpseat replay</title><img src="frame" alt="The recorded desktop">'
_HEADERS = (
    (b"content-security-policy", b"default-src 'none'; img-src 'self'; frame-ancestors 'none'"),
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
)


class Stills:
    """It listens on loopback from the first link until the app ends. A link's path is its secret."""

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._server = WebServer(self._serve)
        self._starting = asyncio.Lock()
        self._images: dict[str, tuple[str, bytes]] = {}  # by secret, with their MIME types

    async def link(self, image: bytes) -> str:
        if (kind := image_type(image)) is None:
            raise JumpseatError("invalid_argument", "The recording holds no picture for this frame.")
        async with self._starting:
            if not self._server.port:
                await self._server.start()
                self._app.run_worker(self._close_at_exit(), group="stills")
        secret = secrets.token_hex(16)
        self._images[secret] = (kind, image)
        if len(self._images) > MAX_STILLS:
            del self._images[next(iter(self._images))]
        return f"{self._server.url}/{secret}/"

    async def _close_at_exit(self) -> None:
        try:
            await asyncio.Event().wait()
        finally:
            await self._server.close()

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        secret, _, name = scope["path"][1:].partition("/")
        if scope["type"] != "http" or secret not in self._images or name not in ("", "frame"):
            await refuse(scope, send, 404, "This frame is no longer served. Open it from the replay again.")
            return
        kind, body = self._images[secret] if name else ("text/html", _PAGE)
        await respond(send, 200, kind.encode(), body, *_HEADERS)


def stills(app: App[Any]) -> Stills:
    """The app's one server of frames."""
    found: Stills | None = getattr(app, "stills", None)
    if found is None:
        found = app.stills = Stills(app)  # type: ignore[attr-defined]
    return found
