"""A desktop's keyboard and pointer, and what is held down on them, however their events travel."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from typing import Literal

Point = tuple[int, int]
Button = Literal["left", "middle", "right", "back", "forward"]
Direction = Literal["up", "down", "left", "right"]

# X's numbers, which VNC keeps.
BUTTONS = {"left": 1, "middle": 2, "right": 3, "back": 8, "forward": 9}
WHEEL = {"up": 4, "down": 5, "left": 6, "right": 7}
KEYS_AHEAD = 32  # of what has been read, which is all that a takeover cannot stop
_STEP_SECONDS = 1 / 60
_CLICK_SECONDS = 0.01  # Chromium takes two presses with one timestamp for the same press


class Devices(ABC):
    """One task at a time gives input. `release_all` is safe at any moment."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.pointer: Point = (size[0] // 2, size[1] // 2)
        self._buttons: set[int] = set()
        self._keys: dict[int, None] = {}  # that are down, in order, by the server's numbers
        self._held: dict[str, list[int]] = {}  # those that each key of `press` put down

    @abstractmethod
    async def locate(self) -> Point:
        """Where the pointer is, once the server has had the input so far."""

    @abstractmethod
    async def deliver(self) -> None:
        """Waits until later input cannot overtake the input so far."""

    @abstractmethod
    async def press(self, names: Sequence[str]) -> None:
        """Puts keys down, until `release`."""

    @abstractmethod
    async def type(self, text: str, delay: float = 0) -> str | None:
        """It may return a doubt about what has arrived."""

    @abstractmethod
    async def _keys_are_read(self) -> None: ...

    @abstractmethod
    def _send_move(self) -> None: ...

    @abstractmethod
    def _send_button(self, button: int, down: bool) -> None: ...

    @abstractmethod
    def _send_key(self, key: int, down: bool) -> None: ...

    def release_all(self) -> None:
        for button in list(self._buttons):
            self._button(button, False)
        self.release_keys()

    def release_keys(self) -> None:
        self._let_up(list(self._keys))
        self._held.clear()

    def move(self, point: Point | None) -> None:
        if point is not None:
            self.pointer = point
            self._send_move()

    async def set_button(self, point: Point | None, button: Button, down: bool) -> None:
        self.move(point)
        self._button(BUTTONS[button], down)
        await self.deliver()

    async def click(self, point: Point | None, button: Button, count: int = 1) -> None:
        self.move(point)
        for done in range(count):
            if done:
                await self._between_clicks()
            self._tap_button(BUTTONS[button])
        # Only at the end, so that a late window manager cannot stretch a double click into two clicks.
        await self.deliver()

    async def scroll(self, point: Point | None, direction: Direction, amount: int = 1) -> None:
        self.move(point)
        for _ in range(amount):
            self._tap_button(WHEEL[direction])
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
            self._button(BUTTONS[button], False)
        await self.deliver()

    def release(self, names: Sequence[str]) -> None:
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
            if done and done % KEYS_AHEAD == 0:
                await self._keys_are_read()
            async with self.holding(names):
                if hold:
                    await asyncio.sleep(hold)
        await self.deliver()

    async def _between_clicks(self) -> None:
        await asyncio.sleep(_CLICK_SECONDS)

    def _tap_button(self, button: int) -> None:
        for down in (False, True, False):
            self._button(button, down)

    def _button(self, button: int, down: bool) -> None:
        if down != (button in self._buttons):
            self._buttons ^= {button}
            self._send_button(button, down)

    def _tap(self, keys: Sequence[int]) -> None:
        """The last of them, with the others as its modifiers."""
        self._key(keys[-1], False)
        self._let_up(self._put_down(keys))

    def _put_down(self, keys: Sequence[int]) -> list[int]:
        """Returns those that were up."""
        fresh = [key for key in keys if key not in self._keys]
        for key in fresh:
            self._key(key, True)
        return fresh

    def _let_up(self, keys: list[int]) -> None:
        for key in reversed(keys):
            self._key(key, False)

    def _key(self, key: int, down: bool) -> None:
        if down != (key in self._keys):
            self._keys.setdefault(key) if down else self._keys.pop(key)
            self._send_key(key, down)
