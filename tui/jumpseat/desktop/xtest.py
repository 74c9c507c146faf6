"""The keyboard and pointer of an X screen, worked through XTEST."""

from __future__ import annotations

import asyncio
import struct
from collections.abc import Awaitable, Callable, Sequence

from jumpseat.desktop import x11
from jumpseat.desktop.devices import BUTTONS, KEYS_AHEAD, WHEEL, Devices, Point
from jumpseat.desktop.keymap import Key, Keymap
from jumpseat.desktop.keys import keysym
from jumpseat.desktop.windows import MANAGER_MODIFIER, Echo
from jumpseat.errors import JumpseatError

_KEY_PRESS, _KEY_RELEASE, _BUTTON_PRESS, _BUTTON_RELEASE, _MOTION = range(2, 7)
_QUERY_POINTER, _QUERY_KEYMAP, _FAKE_INPUT, _GRAB_CONTROL = 38, 44, 2, 3
_CAPS_LOCKED = 2
_DOWN_BITS = {button: 0x80 << button for button in range(1, 6)}
MANAGER_SECONDS = 1.0
THAW_SECONDS = 10.0


class XDevices(Devices):
    def __init__(
        self, x: x11.XClient, xtest: x11.Extension, page_catches_up: Callable[[], Awaitable[bool]]
    ) -> None:
        super().__init__(x.size)
        self._x, self._opcode = x, xtest.opcode
        self._keymap = Keymap(x)
        self._page_catches_up = page_catches_up
        self._released: set[int] = set()  # buttons that may not have come up yet
        self._manager_has_input = False
        self._echo = Echo(x)
        self._locks = 0
        # A program that grabs the server must not hold up input, or the picture.
        x.send(xtest.opcode, _GRAB_CONTROL, b"\1")

    async def start_afresh(self) -> None:
        """Lets go of what an earlier daemon held down, and frees the keys that it lent."""
        down = int.from_bytes((await self._x.ask(_QUERY_KEYMAP, 0, b""))[8:40], "little")
        self._keys = dict.fromkeys(code for code in self._x.keycodes if down >> code & 1)
        self._buttons = {BUTTONS[name] for name in ("left", "middle", "right")}
        self.release_all()
        await self._keymap.claim_lent()

    async def locate(self) -> Point:
        await self._query()
        return self.pointer

    async def press(self, names: Sequence[str]) -> None:
        if names:
            await self.deliver()
            await self._keymap.refresh()
        for name in names:
            if name not in self._held:
                key = await self._keymap.make_room(keysym(name), set(self._keys))
                await self._keymap.publish()
                self._held[name] = self._put_down(self._codes(key))
        if names and MANAGER_MODIFIER in self._held:
            # In alt+tab it must have the keyboard before alt comes up, or it waits for that for ever.
            self._manager_has_input = True
            await self.deliver()

    def release(self, names: Sequence[str]) -> None:
        if MANAGER_MODIFIER in names:
            self._manager_has_input = True
        super().release(names)

    async def type(self, text: str, delay: float = 0) -> None:
        await self.deliver()
        await self._keymap.refresh()
        caps_lock = self._keymap.find(keysym("CapsLock")) if self._locks & _CAPS_LOCKED else None
        if caps_lock:
            self._tap(self._codes(caps_lock))
        try:
            typed, has_page = 0, True
            while True:
                typed += await self._type_some(text[typed : typed + (1 if delay else KEYS_AHEAD)])
                if typed == len(text):
                    break
                await asyncio.sleep(delay)
                await self._keymap.catch_up()
                has_page = has_page and await self._page_catches_up()
        finally:
            if caps_lock:
                self._tap(self._codes(caps_lock))
        await self._query()

    async def deliver(self) -> None:
        """Waits until the window manager has dealt with the input so far.

        It freezes the pointer at each press, while it moves the focus. Keys would overtake that click,
        and a move would take the rest of it to the new place.
        """
        if self._manager_has_input:
            # No error when it is late: a program that grabs the server stops it, and gets the input itself.
            self._echo.renew()
            await _poll(self._echo.is_back, MANAGER_SECONDS)
            self._manager_has_input = False
        has_thawed = await _poll(self._are_buttons_up, THAW_SECONDS)
        self._released.clear()
        if not has_thawed:
            message = f"The window manager did not pass the click on within {THAW_SECONDS:.0f} s."
            hint = "It may still land. Take a screenshot before you go on."
            raise JumpseatError("timeout", message, hint=hint, retryable=False)

    async def until_read(self) -> None:
        """Waits until the focused program has read the input so far."""
        await self.deliver()
        await self._keymap.catch_up()

    async def catch_up(self) -> None:
        """Waits until the focused program, and the page in it, have dealt with the input so far."""
        await self.until_read()
        if await self._page_catches_up():
            await self._keymap.catch_up()  # The browser may still have to take the clipboard for its page.

    async def forget_characters(self) -> None:
        """Any program can read the layout, and so the characters that borrowed a key."""
        await self._keymap.take_back()

    async def _are_buttons_up(self) -> bool:
        state = await self._query()
        return not any(state & _DOWN_BITS.get(button, 0) for button in self._released - self._buttons)

    async def _type_some(self, text: str) -> int:
        """Lends keys for as much of the text as it can first, so that programs load the layout once."""
        held = set(self._keys)
        keys = [await self._keymap.make_room(keysym(text[0]), held)]
        for symbol in map(keysym, text[1:]):
            if (key := self._keymap.find(symbol) or self._keymap.lend(symbol, held)) is None:
                break
            keys.append(key)
        await self._keymap.publish()
        for key in keys:
            self._tap(self._codes(key))
        return len(keys)

    async def _query(self) -> int:
        reply = await self._x.ask(_QUERY_POINTER, 0, struct.pack("<I", self._x.root))
        self.pointer = struct.unpack_from("<hh", reply, 16)
        self._locks = int.from_bytes(reply[24:26], "little")
        return self._locks

    async def _keys_are_read(self) -> None:
        await self._keymap.catch_up()

    async def _between_clicks(self) -> None:
        await self._query()
        await super()._between_clicks()

    def _codes(self, key: Key) -> list[int]:
        shift = self._keymap.find(keysym("Shift")) if key.shifted else None
        return [shift.code, key.code] if shift else [key.code]

    def _send_move(self) -> None:
        self._fake(_MOTION, 0, self.pointer)

    def _send_key(self, key: int, down: bool) -> None:
        self._fake(_KEY_PRESS if down else _KEY_RELEASE, key)

    def _send_button(self, button: int, down: bool) -> None:
        if not down:
            self._released.add(button)
        if button not in WHEEL.values():
            self._manager_has_input = True
        self._fake(_BUTTON_PRESS if down else _BUTTON_RELEASE, button)

    def _fake(self, kind: int, detail: int, point: Point = (0, 0)) -> None:
        self._x.send(self._opcode, _FAKE_INPUT, struct.pack("<BBxxII8xhh8x", kind, detail, 0, 0, *point))


async def _poll(holds: Callable[[], Awaitable[bool]], seconds: float) -> bool:
    """Whether it comes to hold in time."""
    loop = asyncio.get_running_loop()
    deadline, attempts = loop.time() + seconds, 0
    while not await holds():
        if loop.time() > deadline:
            return False
        if (attempts := attempts + 1) > 4:
            await asyncio.sleep(0.002)
    return True
