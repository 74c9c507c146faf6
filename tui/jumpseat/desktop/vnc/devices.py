"""The keyboard and pointer of a VNC desktop."""

from __future__ import annotations

import asyncio
import contextlib
import re
from collections.abc import Sequence

from jumpseat.desktop.devices import KEYS_AHEAD, Devices, Point
from jumpseat.desktop.keys import PASTE, keysym
from jumpseat.desktop.vnc.clipboard import VncClipboard
from jumpseat.desktop.vnc.screen import VncScreen
from jumpseat.desktop.vnc.wire import Wire
from jumpseat.errors import JumpseatError

FETCH_SECONDS = 3.0  # for a program to ask for a paste
PASTING_SECONDS = 0.1  # and then to take it in, since it reads later keys meanwhile
# A server on X gives each character that its layout lacks a spare key. TigerVNC has 19, and frees none.
SPARE_KEYS = 12
_KEY_EVENT, _POINTER_EVENT = 4, 5
_SHIFTED = re.compile(r'[A-Z~!@#$%^&*()_+{}|:"<>?]')  # on a US keyboard; a server with another corrects it
_DOUBT = (
    "Look whether all characters outside ASCII have arrived. This VNC server does not say, "
    "and one on Linux has keys for fewer than 20 different ones."
)


class VncDevices(Devices):
    def __init__(self, wire: Wire, screen: VncScreen, clipboard: VncClipboard, lent: set[str]) -> None:
        """`lent` has the characters that may have taken a spare key."""
        super().__init__(screen.size)
        self._wire, self._screen, self._clipboard, self._lent = wire, screen, clipboard, lent
        screen.on_pointer = lambda point: setattr(self, "pointer", point)

    async def locate(self) -> Point:
        await self.deliver()
        return self.pointer

    async def deliver(self) -> None:
        await self._screen.round_trip()

    async def press(self, names: Sequence[str]) -> None:
        for name in names:
            if name not in self._held:
                is_shifted = "Shift" in self._held and len(name) == 1 and name.isascii()
                self._held[name] = self._put_down(_keys_of(name.upper() if is_shifted else name))

    async def type(self, text: str, delay: float = 0) -> str | None:
        foreign = {character.lower() for character in text if not character.isascii()}
        fits_keys = max(foreign, default="") <= "\xff" and len(self._lent | foreign) <= SPARE_KEYS
        if self._clipboard.can_offer and not fits_keys:
            await self._type_by_pasting(text, delay)
            return None
        if fits_keys:
            self._lent |= foreign
        await self._tap_all(text, delay)
        return _DOUBT if foreign else None

    async def paste(self, text: str) -> bool:
        """Whether a program has asked for it."""
        await self.deliver()
        fetched = self._clipboard.offer(text)
        await self.chord(PASTE)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FETCH_SECONDS):
                await fetched.wait()
        await asyncio.sleep(PASTING_SECONDS)
        return fetched.is_set()

    async def _type_by_pasting(self, text: str, delay: float) -> None:
        """Enter and Tab are still keys, and so is what comes before a line's first foreign character."""
        typed = 0
        for number, piece in enumerate(re.split(r"([^\0-\x7f][^\n\t]*)", text)):
            if number % 2 == 0:
                await self._tap_all(piece, delay)
            elif not await self.paste(piece):
                self._clipboard.withdraw()
                message = (
                    f"Only the first {typed} characters were typed. Over VNC, {piece[0]!r} and what follows "
                    "must be pasted, and the focused program took no paste."
                )
                hint = "Click into a text field first, or keep to ASCII."
                raise JumpseatError("unsupported", message, hint=hint, details={"typed": typed})
            typed += len(piece)

    async def _tap_all(self, text: str, delay: float) -> None:
        step = 1 if delay else KEYS_AHEAD
        for start in range(0, len(text), step):
            for character in text[start : start + step]:
                self._tap(_keys_of(character))
            await self.deliver()
            await asyncio.sleep(delay)

    async def _keys_are_read(self) -> None:
        await self.deliver()

    def _send_move(self) -> None:
        mask = sum(1 << button - 1 for button in self._buttons)
        self._wire.send("BBHH", _POINTER_EVENT, mask, *self.pointer)

    def _send_button(self, button: int, down: bool) -> None:
        if button > 8:
            self._buttons.discard(button)
            raise JumpseatError("unsupported", "VNC has no forward button.", hint="Press Alt and ArrowRight.")
        self._send_move()

    def _send_key(self, key: int, down: bool) -> None:
        self._wire.send("BB2xI", _KEY_EVENT, down, key)


def _keys_of(name: str) -> list[int]:
    return [keysym("Shift"), keysym(name)] if _SHIFTED.fullmatch(name) else [keysym(name)]
