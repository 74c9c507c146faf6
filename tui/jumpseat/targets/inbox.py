"""Bytes that have arrived from a target and wait to be read."""

from __future__ import annotations

import asyncio
from collections.abc import Callable


class Inbox:
    """A `Reader`. Its owner bounds it, by letting more in only as `consumed` reports reads."""

    def __init__(self, consumed: Callable[[int], None] = lambda count: None) -> None:
        self._consumed = consumed
        self._buffer = bytearray()
        self._ready = asyncio.Event()
        self.ended = False

    def __len__(self) -> int:
        return len(self._buffer)

    def feed(self, data: bytes) -> None:
        if not self.ended:
            self._buffer += data
            self._ready.set()

    def end(self) -> None:
        self.ended = True
        self._ready.set()

    def clear(self) -> None:
        self._buffer.clear()

    async def ready(self) -> None:
        """Returns when `read` would at once."""
        while not self._buffer and not self.ended:
            self._ready.clear()
            await self._ready.wait()

    async def read(self, n: int, /) -> bytes:
        await self.ready()
        data = bytes(memoryview(self._buffer)[:n])
        del self._buffer[:n]
        self._consumed(len(data))
        return data
