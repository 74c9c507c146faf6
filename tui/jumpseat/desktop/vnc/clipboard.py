"""A VNC desktop's clipboard: in UTF-8 and on request where the server has that extension, else in Latin-1."""

from __future__ import annotations

import asyncio
import contextlib
import struct
import zlib

from jumpseat.desktop.clipboard import ANSWER_SECONDS, MAX_COPIED_BYTES, too_much_copied
from jumpseat.desktop.pulse import Pulse
from jumpseat.desktop.vnc.wire import Wire

ENCODING = 0xC0A1E5CE - 2**32
_CUT_TEXT = 6
_TEXT = 1  # the one format
_CAPABILITIES, _REQUEST, _PEEK, _NOTIFY, _PROVIDE = (1 << bit for bit in range(24, 29))


class VncClipboard:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self.copies = Pulse()  # it beats when a program puts something on the clipboard
        self.can_offer = False
        self._offered: str | None = None
        self._fetched = asyncio.Event()
        self._theirs: str | None = ""  # None if it is too long
        self._provided = asyncio.Event()  # clear while the server has a text that it has not sent
        self._provided.set()

    def offer(self, text: str) -> asyncio.Event:
        """Makes `text` what programs paste, until `withdraw`. The event is set when one fetches it."""
        self._offered, self._fetched = text, asyncio.Event()
        self._send(_NOTIFY | _TEXT)
        return self._fetched

    def withdraw(self) -> None:
        if self._offered is not None:
            self._offered = None
            self._send(_NOTIFY)

    def clear(self) -> None:
        """Whatever any program has copied."""
        self._theirs = ""
        self._provided.set()
        if self.can_offer:
            self.offer("")
        else:
            self._wire.send("B3xI", _CUT_TEXT, 1, then=b" ")  # x11vnc ignores an empty text.

    async def copied(self) -> str:
        if not self._provided.is_set():
            self._send(_REQUEST | _TEXT)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(ANSWER_SECONDS):
                    await self._provided.wait()
        if self._theirs is None:
            raise too_much_copied()
        return self._theirs

    latest = copied

    async def read_message(self) -> None:
        length = await self._wire.number("3xi")
        data = await self._wire.take(min(abs(length), MAX_COPIED_BYTES + 1))
        await self._wire.skip(abs(length) - len(data))
        action = int.from_bytes(data[:4])
        if length >= 0:
            self._has(data, "latin-1")
            self.copies.beat()
        elif action & _CAPABILITIES:
            self.can_offer = bool(action & _TEXT and action & _NOTIFY and action & _PROVIDE)
            self._send(_CAPABILITIES | _REQUEST | _NOTIFY | _PROVIDE | _TEXT, bytes(4))  # Nothing unasked.
        elif action & _REQUEST and self._offered is not None:
            text = self._offered.replace("\n", "\r\n").encode() + b"\0"
            self._send(_PROVIDE | _TEXT, zlib.compress(struct.pack(">I", len(text)) + text))
            self._fetched.set()
        elif action & _NOTIFY and action & _TEXT:
            self._theirs, self._offered = "", None
            self._provided.clear()
            self.copies.beat()
        elif action & _PROVIDE and action & _TEXT:
            with contextlib.suppress(zlib.error):
                unpacked = zlib.decompressobj().decompress(data[4:], MAX_COPIED_BYTES + 6)
                self._has(unpacked[4 : 4 + int.from_bytes(unpacked[:4])].removesuffix(b"\0"), "utf-8")

    def _has(self, text: bytes, encoding: str) -> None:
        self._theirs = text.decode(encoding, errors="replace") if len(text) <= MAX_COPIED_BYTES else None
        self._provided.set()

    def _send(self, action: int, data: bytes = b"") -> None:
        self._wire.send("B3xiI", _CUT_TEXT, -4 - len(data), action, then=data)
