"""Finds the key for a keysym, and lends unused keycodes to the characters that the layout lacks."""

from __future__ import annotations

import asyncio
import contextlib
import struct
from typing import NamedTuple

from jumpseat.desktop import x11
from jumpseat.errors import JumpseatError

PING_SECONDS = 10.0
UNPINGED_SECONDS = 0.25  # what a program that takes no pings gets, to read its keys
_CHANGE_KEYBOARD_MAPPING, _GET_KEYBOARD_MAPPING = 100, 101
_MAPPING_NOTIFY = 34


class Key(NamedTuple):
    code: int
    shifted: bool = False


class Keymap:
    """A program looks a keycode up when it reads the event, which may be long after the press.

    So a keycode that was lent is given another meaning only once the focused program has caught up.
    """

    def __init__(self, x: x11.XClient) -> None:
        self._x = x
        self._keys: dict[int, Key] = {}  # by keysym
        self._lent: dict[int, int] = {}  # keysyms by keycode, 0 when free; the longest unused comes first
        self._rows: dict[int, list[int]] = {}  # keysyms by keycode, one for each level
        self._unsent: set[int] = set()
        self._unread: set[int] = set()
        self._is_stale = True
        self._pings = 0
        self._answered = asyncio.Event()
        x.listeners[_MAPPING_NOTIFY] = self._remapped
        x.listeners[x11.CLIENT_MESSAGE] = self._message

    async def refresh(self) -> None:
        """Takes up a layout that changed."""
        if not self._is_stale:
            return
        codes = self._x.keycodes
        reply = await self._x.ask(_GET_KEYBOARD_MAPPING, 0, bytes([codes.start, len(codes)]))
        self._is_stale = False
        width = min(max(reply[1], 2), 64)
        symbols = [symbol for (symbol,) in struct.iter_unpack("<I", reply[32 : 32 + 4 * width * len(codes)])]
        rows = {code: symbols[index * width : (index + 1) * width] for index, code in enumerate(codes)}
        kept = {code: symbol for code, symbol in self._lent.items() if rows[code][:1] == [symbol]}
        # Chromium takes the lowest keycode for no key at all.
        self._lent = {code: 0 for code in codes[1:] if not any(rows[code])} | kept
        self._keys, self._rows = {}, rows
        # The main block goes first: shift and comma is "<" everywhere, and the extra ISO key is not.
        for block in (codes[:60], codes[60:]):
            for level in (0, 1):
                for code in block:
                    if symbol := sum(rows[code][level : level + 1]):
                        self._keys.setdefault(symbol, Key(code, level == 1))

    def find(self, symbol: int) -> Key | None:
        key = self._keys.get(symbol)
        if key is not None and key.code in self._lent:
            self._lent[key.code] = self._lent.pop(key.code)
            self._unread.add(key.code)
        return key

    def lend(self, symbol: int, held: set[int]) -> Key | None:
        """None when every spare keycode may still be unread. The key works after `publish`."""
        code = next((code for code in self._lent if code not in self._unread and code not in held), None)
        if code is None:
            return None
        self._keys.pop(self._lent[code], None)
        self._lent[code], self._keys[symbol] = symbol, Key(code)
        # With one level the server would invent a lower and an upper case, and "É" would arrive as "é".
        self._rows[code] = [symbol, symbol]
        self._unsent.add(code)
        return self.find(symbol)

    async def publish(self) -> None:
        """Sends what was lent in one request, because every program loads the whole layout after each."""
        if self._unsent:
            codes, self._unsent = range(min(self._unsent), max(self._unsent) + 1), set()
            width = max(len(self._rows[code]) for code in codes)
            symbols = [symbol for code in codes for symbol in (self._rows[code] + [0] * width)[:width]]
            body = struct.pack(f"<BBxx{len(symbols)}I", codes.start, width, *symbols)
            self._x.send(_CHANGE_KEYBOARD_MAPPING, len(codes), body)
            # Chromium's toolkit hears of it on a second connection, which it may read one turn later.
            if await self._ping():
                await self._ping()

    async def claim_lent(self) -> None:
        """Those of an earlier client. Only a key that was lent has one character on both of its levels."""
        await self.refresh()
        for code, row in self._rows.items():
            if row[0] == row[1] and (0x20 < row[0] < 0xFD00 or 0x1000000 <= row[0] <= 0x110FFFF):
                self._lent[code] = row[0]

    async def take_back(self) -> None:
        """Frees every keycode that was lent. Programs must have caught up."""
        await self.refresh()
        for code, symbol in self._lent.items():
            if symbol:
                self._keys.pop(symbol, None)
                self._lent[code], self._rows[code] = 0, [0, 0]
                self._unsent.add(code)
        await self.publish()

    async def make_room(self, symbol: int, held: set[int]) -> Key:
        if (key := self.find(symbol) or self.lend(symbol, held)) is None:
            await self.catch_up()
            key = self.lend(symbol, held)
        if key is None:
            raise JumpseatError("unsupported", "The keyboard layout has no key to spare for this character.")
        return key

    async def catch_up(self) -> None:
        """Waits until the focused program has read every key so far."""
        if not await self._ping() and self._unread:
            await asyncio.sleep(UNPINGED_SECONDS)
        self._unread.clear()

    async def _ping(self) -> bool:
        """False for a program that takes no pings."""
        x = self._x
        window = sum((await x.numbers(x.root, "_NET_ACTIVE_WINDOW"))[:1])
        ping = await x.atom("_NET_WM_PING")
        if not window or ping not in await x.numbers(window, "WM_PROTOCOLS"):
            return False
        self._pings += 1
        self._answered.clear()
        await x.message(window, window, "WM_PROTOCOLS", ping, self._pings, window)
        await self._await_answer(window)
        return True

    async def _await_answer(self, window: int) -> None:
        for _ in range(int(PING_SECONDS / UNPINGED_SECONDS)):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(UNPINGED_SECONDS):
                    await self._answered.wait()
            if self._answered.is_set() or not await self._x.numbers(window, "WM_PROTOCOLS"):
                return
        message = f"The focused program read no keys for {PING_SECONDS:.0f} s, so only a part was typed."
        raise JumpseatError("timeout", message, hint="Take a screenshot to see how much.", retryable=False)

    def _remapped(self, event: bytes) -> None:
        self._is_stale = True

    def _message(self, event: bytes) -> None:
        if int.from_bytes(event[16:20], "little") == self._pings:
            self._answered.set()
