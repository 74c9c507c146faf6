"""Which windows are on an X screen, and which lies over which."""

from __future__ import annotations

import asyncio
import contextlib
import struct

import msgspec

from jumpseat.desktop import x11
from jumpseat.protocol.page import Box

MAX_WINDOWS = 200
_GET_ATTRIBUTES, _GET_GEOMETRY, _QUERY_TREE = 3, 14, 15
_DESTROYED, _UNMAPPED, _MAPPED, _CONFIGURED = 17, 18, 19, 22
_VIEWABLE, _INPUT_ONLY, _WM_CLASS = 2, 2, 67


class Window(msgspec.Struct, frozen=True, rename="camel"):
    box: Box
    is_browser: bool  # a whole window of Chromium's, and not one of its menus


class Stacking:
    def __init__(self, x: x11.XClient) -> None:
        self._x = x
        self._known: list[Window] | None = None
        self._changes = 0
        x.listeners.update(dict.fromkeys((_DESTROYED, _UNMAPPED, _MAPPED, _CONFIGURED), self._changed))

    async def windows(self) -> list[Window]:
        """Those that show, the topmost first."""
        if self._known is not None:
            return self._known
        changes = self._changes
        found = await asyncio.gather(*map(self._window, (await self._children(self._x.root))[::-1]))
        windows = [window for window in found if window is not None]
        if changes == self._changes:
            self._known = windows
        return windows

    def _changed(self, event: bytes) -> None:
        # Each click moves the one pixel of `windows.Echo`.
        if event[0] & 0x7F != _CONFIGURED or struct.unpack_from("<HH", event, 20) != (1, 1):
            self._known = None
            self._changes += 1

    async def _window(self, id: int) -> Window | None:
        with contextlib.suppress(x11.Refused):  # It has closed.
            attributes = await self._x.ask(_GET_ATTRIBUTES, 0, struct.pack("<I", id))
            if attributes[26] == _VIEWABLE and attributes[12] != _INPUT_ONLY:
                geometry = await self._x.ask(_GET_GEOMETRY, 0, struct.pack("<I", id))
                is_managed = not attributes[27]
                is_browser = is_managed and await self._frames_browser(id)
                return Window(box=struct.unpack_from("<hhHH", geometry, 12), is_browser=is_browser)
        return None

    async def _frames_browser(self, frame: int) -> bool:
        """The window manager puts each program's window into one of its own."""
        managed = await self._x.numbers(self._x.root, "_NET_CLIENT_LIST")
        for window in set(await self._children(frame)).intersection(managed):
            reply = await self._x.read_property(window, _WM_CLASS)
            if b"jumpseat-browser" in reply[32:]:
                return True
        return False

    async def _children(self, window: int) -> list[int]:
        reply = await self._x.ask(_QUERY_TREE, 0, struct.pack("<I", window))
        return [id for (id,) in struct.iter_unpack("<I", reply[32:])][-MAX_WINDOWS:]
