"""The keyboard and pointer of an X screen, worked through XTEST, and what is held down on them."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import math
import struct
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Literal

from jumpseat.desktop import x11
from jumpseat.desktop.keymap import Key, Keymap
from jumpseat.desktop.keys import keysym
from jumpseat.desktop.windows import MANAGER_MODIFIER, Echo
from jumpseat.errors import JumpseatError

Point = tuple[int, int]
Button = Literal["left", "middle", "right", "back", "forward"]
Direction = Literal["up", "down", "left", "right"]

_BUTTONS = {"left": 1, "middle": 2, "right": 3, "back": 8, "forward": 9}
_WHEEL = {"up": 4, "down": 5, "left": 6, "right": 7}
_KEY_PRESS, _KEY_RELEASE, _BUTTON_PRESS, _BUTTON_RELEASE, _MOTION = range(2, 7)
_QUERY_POINTER, _QUERY_KEYMAP, _FAKE_INPUT, _GRAB_CONTROL = 38, 44, 2, 3
_CAPS_LOCKED = 2
_DOWN_BITS = {button: 0x80 << button for button in range(1, 6)}
_KEYS_AHEAD = 32  # of what the program has read, which is all that a takeover cannot stop
_STEP_SECONDS = 1 / 60
_CLICK_SECONDS = 0.01  # Chromium takes two presses with one timestamp for the same press
MANAGER_SECONDS = 1.0
THAW_SECONDS = 10.0


class Devices:
    """One task at a time gives input. `release_all` is safe at any moment."""

    def __init__(
        self, x: x11.XClient, xtest: x11.Extension, page_catches_up: Callable[[], Awaitable[bool]]
    ) -> None:
        self.pointer: Point = (x.size[0] // 2, x.size[1] // 2)
        self._x, self._opcode = x, xtest.opcode
        self._keymap = Keymap(x)
        self._page_catches_up = page_catches_up
        self._keys: dict[int, None] = {}  # keycodes that are down, in order
        self._buttons: set[int] = set()
        self._released: set[int] = set()  # buttons that may not have come up yet
        self._manager_has_input = False
        self._echo = Echo(x)
        self._held: dict[str, list[int]] = {}  # the keycodes that each key of `press` put down
        self._locks = 0
        # A program that grabs the server must not hold up input, or the picture.
        x.send(xtest.opcode, _GRAB_CONTROL, b"\1")

    def release_all(self) -> None:
        for button in list(self._buttons):
            self._button(button, False)
        self.release_keys()

    async def start_afresh(self) -> None:
        """Lets go of what an earlier daemon held down, and frees the keys that it lent."""
        down = int.from_bytes((await self._x.ask(_QUERY_KEYMAP, 0, b""))[8:40], "little")
        self._keys = dict.fromkeys(code for code in self._x.keycodes if down >> code & 1)
        self._buttons = {_BUTTONS[name] for name in ("left", "middle", "right")}
        self.release_all()
        await self._keymap.claim_lent()

    def release_keys(self) -> None:
        for code in reversed(list(self._keys)):
            self._key(code, False)
        self._held.clear()

    async def locate(self) -> Point:
        await self._query()
        return self.pointer

    def move(self, point: Point | None) -> None:
        if point is not None:
            self.pointer = point
            self._fake(_MOTION, 0, point)

    async def set_button(self, point: Point | None, button: Button, down: bool) -> None:
        self.move(point)
        self._button(_BUTTONS[button], down)
        await self.deliver()

    async def click(self, point: Point | None, button: Button, count: int = 1) -> None:
        self.move(point)
        for done in range(count):
            if done:
                await self._query()
                await asyncio.sleep(_CLICK_SECONDS)
            self._tap_button(_BUTTONS[button])
        # Only at the end, so that a late window manager cannot stretch a double click into two clicks.
        await self.deliver()

    async def scroll(self, point: Point | None, direction: Direction, amount: int = 1) -> None:
        self.move(point)
        for _ in range(amount):
            self._tap_button(_WHEEL[direction])
        await self.deliver()

    async def drag(self, path: Sequence[Point], button: Button, seconds: float) -> None:
        legs = list(itertools.pairwise(path))
        length = sum(itertools.starmap(math.dist, legs)) or 1
        steps = [max(round(math.dist(*leg) / length * max(seconds / _STEP_SECONDS, 4)), 1) for leg in legs]
        try:
            await self.set_button(path[0], button, True)
            for ((x0, y0), (x1, y1)), count in zip(legs, steps, strict=True):
                for step in range(1, count + 1):
                    await asyncio.sleep(seconds / sum(steps))
                    self.move((x0 + round((x1 - x0) * step / count), y0 + round((y1 - y0) * step / count)))
            if seconds:
                # Drag and drop takes a drop only where it has had time to ask the window under the pointer.
                await asyncio.sleep(3 * _STEP_SECONDS)
        finally:
            self._button(_BUTTONS[button], False)
        await self.deliver()

    async def press(self, names: Sequence[str]) -> None:
        """Puts keys down, until `release`."""
        if names:
            await self.deliver()
            await self._keymap.refresh()
        for name in names:
            if name not in self._held:
                key = await self._keymap.make_room(keysym(name), set(self._keys))
                await self._keymap.publish()
                self._held[name] = self._put_down(key)
        if names and MANAGER_MODIFIER in self._held:
            # In alt+tab it must have the keyboard before alt comes up, or it waits for that for ever.
            self._manager_has_input = True
            await self.deliver()

    def release(self, names: Sequence[str]) -> None:
        if MANAGER_MODIFIER in names:
            self._manager_has_input = True
        for name in names:
            self._let_up(self._held.pop(name, []))

    @contextlib.asynccontextmanager
    async def holding(self, names: Sequence[str]) -> AsyncIterator[None]:
        """Keys that were down already stay down."""
        fresh = [name for name in names if name not in self._held]
        try:
            await self.press(fresh)
            yield
        finally:
            self.release(fresh[::-1])

    async def chord(self, names: Sequence[str], repeat: int = 1, hold: float = 0) -> None:
        for done in range(repeat):
            if done and done % _KEYS_AHEAD == 0:
                await self._keymap.catch_up()
            async with self.holding(names):
                if hold:
                    await asyncio.sleep(hold)
        await self.deliver()

    async def type(self, text: str, delay: float = 0) -> None:
        await self.deliver()
        await self._keymap.refresh()
        caps_lock = self._keymap.find(keysym("CapsLock")) if self._locks & _CAPS_LOCKED else None
        if caps_lock:
            self._tap(caps_lock)
        try:
            typed, has_page = 0, True
            while True:
                typed += await self._type_some(text[typed : typed + (1 if delay else _KEYS_AHEAD)])
                if typed == len(text):
                    break
                await asyncio.sleep(delay)
                await self._keymap.catch_up()
                has_page = has_page and await self._page_catches_up()
        finally:
            if caps_lock:
                self._tap(caps_lock)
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
            self._tap(key)
        return len(keys)

    def _tap_button(self, button: int) -> None:
        for down in (False, True, False):
            self._button(button, down)

    async def _query(self) -> int:
        reply = await self._x.ask(_QUERY_POINTER, 0, struct.pack("<I", self._x.root))
        self.pointer = struct.unpack_from("<hh", reply, 16)
        self._locks = int.from_bytes(reply[24:26], "little")
        return self._locks

    def _tap(self, key: Key) -> None:
        self._key(key.code, False)
        self._let_up(self._put_down(key))

    def _put_down(self, key: Key) -> list[int]:
        shift = self._keymap.find(keysym("Shift")) if key.shifted else None
        codes = [code for code in ([shift.code] if shift else []) + [key.code] if code not in self._keys]
        for code in codes:
            self._key(code, True)
        return codes

    def _let_up(self, codes: list[int]) -> None:
        for code in reversed(codes):
            self._key(code, False)

    def _key(self, code: int, down: bool) -> None:
        if down != (code in self._keys):
            self._keys.setdefault(code) if down else self._keys.pop(code)
            self._fake(_KEY_PRESS if down else _KEY_RELEASE, code)

    def _button(self, button: int, down: bool) -> None:
        if down != (button in self._buttons):
            self._buttons ^= {button}
            if not down:
                self._released.add(button)
            if button not in _WHEEL.values():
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
