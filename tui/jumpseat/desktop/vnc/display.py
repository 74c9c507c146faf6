"""One connection to a VNC server, as a desktop."""

from __future__ import annotations

import asyncio
import struct
from collections.abc import Callable

from jumpseat.desktop.base import AnyDisplay
from jumpseat.desktop.surface import typed_instead
from jumpseat.desktop.vnc import clipboard, screen
from jumpseat.desktop.vnc.clipboard import VncClipboard
from jumpseat.desktop.vnc.devices import VncDevices
from jumpseat.desktop.vnc.screen import VncScreen
from jumpseat.desktop.vnc.wire import Wire, fault
from jumpseat.errors import JumpseatError

BEAT_SECONDS = 20.0  # between checks that an idle server is still there
_SET_ENCODINGS = 2
_UPDATE, _COLOUR_MAP, _BELL, _CUT_TEXT = range(4)
_SHARED = 1  # with whoever else is connected
_MAX_NAME = 64 * 1024


class VncDisplay(AnyDisplay):
    screen: VncScreen
    devices: VncDevices
    clipboard: VncClipboard

    def __init__(self, wire: Wire, lent: set[str]) -> None:
        """It has signed in."""
        self._wire, self._lent = wire, lent
        self._tasks: list[asyncio.Task[None]] = []
        self.ended = asyncio.Event()

    @property
    def size(self) -> tuple[int, int]:
        return self.screen.size

    async def open(self, changed: Callable[[], None]) -> None:
        wire, encodings = self._wire, (*screen.ENCODINGS, clipboard.ENCODING)
        wire.send("B", _SHARED)
        try:
            async with asyncio.timeout(screen.SILENCE_SECONDS):
                width, height, name_length = await wire.unpack("HH16xI")
                if name_length > _MAX_NAME:
                    raise fault("has a name that is too long")
                await wire.skip(name_length)
        except TimeoutError:
            raise fault("stopped answering") from None
        self.screen, self.clipboard = VncScreen(wire, (width, height), changed), VncClipboard(wire)
        self.devices = VncDevices(wire, self.screen, self.clipboard, self._lent)
        wire.send(f"BxH{len(encodings)}i", _SET_ENCODINGS, len(encodings), *encodings)
        self._tasks = [asyncio.create_task(self._read()), asyncio.create_task(self._beat())]
        await self.screen.capture()

    async def insert(self, text: str) -> None:
        if not self.clipboard.can_offer:
            await self.devices.type(typed_instead(text))
        else:
            await self.devices.paste(text)

    async def let_go(self) -> None:
        self.devices.release_all()
        self.clipboard.withdraw()

    async def settle(self, *, has_turn: bool) -> None:
        # The first answer may have been on its way already.
        await self.devices.deliver()
        await self.devices.deliver()

    async def forget_input(self) -> None:
        """No server says when its programs have read their input, so it waits for the picture to rest."""
        self.devices.release_all()
        await self.settle(has_turn=True)
        await self.rest(0.15, at_most=1)
        self.clipboard.clear()
        await self.settle(has_turn=True)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._wire.close()
        if hasattr(self, "screen"):
            self.screen.end(fault("was disconnected from"))

    async def _read(self) -> None:
        try:
            while True:
                await self._read_message(await self._wire.number())
                await asyncio.sleep(0)
        except JumpseatError as error:
            self.screen.end(error)
        except (ValueError, struct.error) as error:
            self.screen.end(fault(f"sent something that cannot be drawn ({error})"))
        finally:
            self.ended.set()

    async def _read_message(self, kind: int) -> None:
        if kind == _UPDATE:
            await self.screen.read_update()
        elif kind == _CUT_TEXT:
            await self.clipboard.read_message()
        elif kind == _COLOUR_MAP:
            await self._wire.skip(6 * await self._wire.number("3xH"))
        elif kind != _BELL:
            raise fault(f"sent a message of type {kind}, which was not asked for")

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            await self.screen.round_trip()
