"""Captures an X screen, fetching only the rows that the server reports as drawn on."""

from __future__ import annotations

import asyncio
import struct
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from jumpseat.desktop import x11
from jumpseat.desktop.shot import BAND_ROWS, Band, Shot

_MAX_UNFETCHED = 3  # copies of the screen that wait in the server
_FETCH_BYTES = 512 * 1024  # input shares the connection, and waits behind one piece at most
_LATER_SECONDS = 0.04  # a copy that no one waits for is fetched once the input after it has been answered
_COPY_AREA, _GET_IMAGE = 62, 73
_DAMAGE_VERSION, _DAMAGE_CREATE, _DAMAGE_SUBTRACT, _BOUNDING_BOX = 0, 1, 3, 2
_WITH_WINDOWS_AND_NO_EVENTS = (0x8000 | 0x10000, 1, 0)


@dataclass
class _Copy:
    pixmap: int
    request: int  # damage that was reported before this request is this copy's
    bands: set[int]
    due: asyncio.Event = field(default_factory=asyncio.Event)


class Screen:
    def __init__(self, x: x11.XClient, damage: x11.Extension, changed: Callable[[], None]) -> None:
        """`changed` is called when the screen starts to differ from the last capture."""
        self._x, self._opcode, self._changed = x, damage.opcode, changed
        self._count = -(-x.size[1] // BAND_ROWS)
        self._bands = [Band(x.size[0], b"")] * self._count
        self._drawn = set(range(self._count))
        self._copies: deque[_Copy] = deque()
        self._spare: list[int] = []
        self._latest: asyncio.Task[Shot] | None = None
        self._context = x.new_context(*_WITH_WINDOWS_AND_NO_EVENTS)
        self._damage = x.new_id()
        x.listeners[damage.first_event] = self._damaged
        x.send(damage.opcode, _DAMAGE_CREATE, struct.pack("<IIB", self._damage, x.root, _BOUNDING_BOX))

    @classmethod
    async def open(cls, x: x11.XClient, changed: Callable[[], None]) -> Screen:
        damage = await x.extension("DAMAGE")
        await x.ask(damage.opcode, _DAMAGE_VERSION, struct.pack("<II", 1, 1))
        return cls(x, damage, changed)

    async def capture(self) -> Shot:
        """The screen as it is now."""
        if not self._drawn:
            await self._x.focus()  # A report of damage may be on its way.
        while self._latest is not None and len(self._copies) >= _MAX_UNFETCHED:
            await asyncio.wait([self._latest])
        frozen = self.freeze()
        for copy in self._copies:
            copy.due.set()
        return await asyncio.shield(frozen)

    def freeze(self) -> asyncio.Task[Shot]:
        """The screen before any later input. The server copies it now, and it is fetched afterwards."""
        if self._latest is None or (self._drawn and len(self._copies) < _MAX_UNFETCHED):
            x = self._x
            pixmap = self._spare.pop() if self._spare else x.new_pixmap()
            x.send(self._opcode, _DAMAGE_SUBTRACT, struct.pack("<3I", self._damage, 0, 0))
            copy, self._drawn = _Copy(pixmap=pixmap, request=x.sent, bands=self._drawn), set()
            x.send(_COPY_AREA, 0, struct.pack("<3I4h2H", x.root, pixmap, self._context, 0, 0, 0, 0, *x.size))
            self._copies.append(copy)
            asyncio.get_running_loop().call_later(_LATER_SECONDS, copy.due.set)
            self._latest = asyncio.create_task(self._fetch(copy, self._latest))
            self._latest.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._latest

    def _damaged(self, event: bytes) -> None:
        top, height = struct.unpack_from("<hxxH", event, 18)
        bands = range(max(top, 0) // BAND_ROWS, min(-(-(top + height) // BAND_ROWS), self._count))
        for copy in self._copies:
            if 0 < (copy.request - x11.sequence_of(event)) & 0xFFFF < 0x8000:
                copy.bands.update(bands)
                return
        was_still = not self._drawn
        self._drawn.update(bands)
        if was_still:
            self._changed()

    async def _fetch(self, copy: _Copy, earlier: asyncio.Task[Shot] | None) -> Shot:
        try:
            await copy.due.wait()
            previous = await earlier if earlier is not None else None
            await self._x.focus()
            step = max(_FETCH_BYTES // (self._x.size[0] * 4 * BAND_ROWS), 1)
            end = max(copy.bands, default=-1) + 1
            for first in range(min(copy.bands, default=0), end, step):
                await self._fetch_bands(copy.pixmap, range(first, min(first + step, end)))
        except x11.Refused:
            self._x.close("refused to give its picture")
            raise
        finally:
            self._copies.remove(copy)
            self._spare.append(copy.pixmap)
        if previous is not None and previous.bands == tuple(self._bands):
            return previous
        return Shot(self._x.size, self._bands)

    async def _fetch_bands(self, pixmap: int, bands: range) -> None:
        width, height = self._x.size
        top = bands.start * BAND_ROWS
        rows = min(bands.stop * BAND_ROWS, height) - top
        reply = await self._x.ask(
            _GET_IMAGE, 2, struct.pack("<I2h2HI", pixmap, 0, top, width, rows, 0xFFFFFFFF)
        )
        if len(reply) != 32 + width * rows * 4:
            raise x11.Refused(0)
        size = width * 4 * BAND_ROWS
        for index, start in zip(bands, range(32, len(reply), size), strict=True):
            if (pixels := reply[start : start + size]) != self._bands[index].pixels:
                self._bands[index] = Band(width, pixels)
