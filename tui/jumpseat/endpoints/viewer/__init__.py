"""The full-resolution view of a desktop in a person's browser."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from jumpseat.core.computer import Computer, Part
from jumpseat.core.computers import Computers
from jumpseat.desktop.watching import surface_of, watch
from jumpseat.errors import JumpseatError
from jumpseat.links.server import Links
from jumpseat.protocol.desktop import AnyInput, Frame
from jumpseat.protocol.records import Json
from jumpseat.webserver import refuse, respond

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send

LINK_SECONDS = 3600
MAX_VIEWERS = 16  # of one link
MAX_MESSAGE = 256 * 1024
_REUSE_SECONDS = 300
_FILES = {
    "/": ("index.html", b"text/html"),
    "/view.js": ("view.js", b"text/javascript"),
    "/view.css": ("view.css", b"text/css"),
}
_POLICY = b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:"


@dataclass(eq=False)
class _Made:
    url: str = ""
    wall: float = field(default_factory=lambda: time.time())
    steady: float = field(default_factory=lambda: time.monotonic())

    @property
    def age(self) -> float:
        """A link ends by whichever clock gets there first, and only the wall clock runs during a suspend."""
        return max(time.time() - self.wall, time.monotonic() - self.steady)


class Viewer:
    """Gives out links to desktops."""

    def __init__(self, links: Links, computers: Computers) -> None:
        self._links, self._computers = links, computers

    async def link(self, computer: Computer, *, for_person: bool = False) -> tuple[str, int]:
        """A URL and the seconds that it has left. An agent's only watches, and not a private takeover."""
        view = _View(computer, self._computers, for_person)
        return await computer.part(_Given, self._links).link(view, for_person)


class _Given(Part):
    """A computer's links. One that was made a moment ago is given again, so asking often costs nothing."""

    def __init__(self, computer: Computer, links: Links) -> None:
        super().__init__(computer)
        self._links = links
        self._made: dict[bool, _Made] = {}

    async def link(self, view: _View, for_person: bool) -> tuple[str, int]:
        made = self._made.get(for_person)
        if made is None or made.age > _REUSE_SECONDS:
            made = _Made()
            made.url = await self._links.publish(
                view,
                computer=self.computer,
                expires_in=LINK_SECONDS,
                role="person" if for_person else "agent",
                while_private=for_person,
                release=lambda: self._forget(for_person, made),
            )
            self._made[for_person] = made
        return made.url, LINK_SECONDS - round(made.age)

    def _forget(self, for_person: bool, made: _Made) -> None:
        if self._made.get(for_person) is made:
            del self._made[for_person]


class _View:
    def __init__(self, computer: Computer, computers: Computers, for_person: bool) -> None:
        self._computer, self._computers, self._for_person = computer, computers, for_person
        self._viewers = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] in _FILES:
            name, kind = _FILES[scope["path"]]
            body = await asyncio.to_thread(Path(__file__).with_name(name).read_bytes)
            await respond(send, 200, kind + b"; charset=utf-8", body, (b"content-security-policy", _POLICY))
        elif scope["type"] != "websocket" or scope["path"] != "/ws":
            await refuse(scope, send, 404, "A desktop's link has nothing at this path.")
        elif self._viewers >= MAX_VIEWERS:
            await refuse(scope, send, 403, "This link takes no more viewers.")
        else:
            self._viewers += 1
            try:
                frames = watch(self._computers, self._computer.name)
                await _Page(self._computer, self._for_person, send).serve(receive, frames)
            finally:
                self._viewers -= 1


class _Page:
    """Each picture waits until the page has drawn the one before it, so a slow page skips frames."""

    def __init__(self, computer: Computer, for_person: bool, send: Send) -> None:
        self._computer, self._for_person, self._send = computer, for_person, send
        self._drawn = asyncio.Event()
        self._has_acted = False

    async def serve(self, receive: Receive, frames: AsyncIterator[Frame]) -> None:
        await receive()
        await self._send({"type": "websocket.accept"})
        tasks = [self._computer.spawn(work) for work in (self._push_frames(frames), self._push_control())]
        try:
            with contextlib.suppress(OSError):
                while (message := await receive())["type"] == "websocket.receive":
                    await self._hear(message.get("text") or "")
        finally:
            for task in tasks:
                task.cancel()
            if self._has_acted and self._drives():
                surface_of(self._computer).let_go()

    def _drives(self) -> bool:
        return self._for_person and self._computer.control.hold is not None

    async def _hear(self, text: str) -> None:
        if text == "drawn":
            self._drawn.set()
        elif self._drives():
            try:
                if len(text) > MAX_MESSAGE:
                    raise JumpseatError("limit_exceeded", "That is too much to paste.")
                surface_of(self._computer).give(msgspec.json.decode(text, type=AnyInput))
                self._has_acted = True
            except (JumpseatError, ValueError, RecursionError) as error:
                await self._say({"problem": str(error)})

    async def _push_frames(self, frames: AsyncIterator[Frame]) -> None:
        image = None
        with contextlib.suppress(OSError):
            async for frame in frames:
                self._drawn.clear()
                if frame.image and frame.image != image:
                    await self._send({"type": "websocket.send", "bytes": frame.image})
                image = frame.image
                await self._say({"frame": msgspec.structs.replace(frame, image=b"")})
                await self._drawn.wait()

    async def _push_control(self) -> None:
        control, name = self._computer.control, self._computer.name
        with contextlib.suppress(OSError):
            while True:
                takeover = control.takeover
                held = takeover and ("private" if takeover.private else "held")
                await self._say({"computer": name, "takeover": held, "mayDrive": self._for_person})
                await self._computer.bus.until(lambda: control.takeover != takeover)  # noqa: B023

    async def _say(self, message: Json) -> None:
        await self._send({"type": "websocket.send", "text": msgspec.json.encode(message).decode()})
