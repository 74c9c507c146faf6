"""What one link to a desktop serves: the page's files, and a socket for each open page."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from jumpseat.core.computer import Computer
from jumpseat.core.computers import Computers
from jumpseat.core.takeovers import Takeovers
from jumpseat.desktop.watching import watch
from jumpseat.endpoints.viewer.driver import Driver
from jumpseat.endpoints.viewer.page_socket import PageSocket
from jumpseat.links.refusals import refuse_for
from jumpseat.webserver import refuse, respond

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send

MAX_VIEWERS = 16  # of one link
_FILES = Path(__file__).with_name("static")
_FILE_PATH = re.compile(r"/([a-z]+\.(html|css|js))")
_TYPES = {"html": b"text/html", "css": b"text/css", "js": b"text/javascript"}
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    b"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
)


@dataclass(eq=False, kw_only=True)
class LinkApp:
    computer: Computer
    computers: Computers
    takeovers: Takeovers | None  # An agent's link has none, so its pages have no `Driver`.
    seconds_left: Callable[[], int]
    _viewers: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != "/ws":
            await _serve_file(scope, send)
        elif self._viewers >= MAX_VIEWERS:
            await refuse_for("crowded", scope, send)
        elif scope["type"] == "http":  # A script is not told why a socket was refused, so it asks first.
            await respond(send, 200, b"text/plain", b"")
        else:
            await self._serve_socket(receive, send)

    async def _serve_socket(self, receive: Receive, send: Send) -> None:
        driver = Driver(self.computer, self.takeovers) if self.takeovers else None
        socket = PageSocket(computer=self.computer, driver=driver, seconds_left=self.seconds_left, send=send)
        self._viewers += 1
        try:
            await socket.serve(receive, watch(self.computers, self.computer.name))
        finally:
            self._viewers -= 1


async def _serve_file(scope: Scope, send: Send) -> None:
    found = _FILE_PATH.fullmatch("/index.html" if scope["path"] == "/" else scope["path"])
    if found and scope["type"] == "http" and (body := await asyncio.to_thread(_read, found[1])):
        kind = _TYPES[found[2]] + b"; charset=utf-8"
        await respond(send, 200, kind, body, (b"content-security-policy", _POLICY))
    else:
        await refuse(scope, send, 404, "A desktop's link has nothing at this path.")


def _read(name: str) -> bytes | None:
    try:
        return (_FILES / name).read_bytes()
    except OSError:
        return None
