"""The bytes to and from a VNC server, whose protocol is RFB (RFC 6143)."""

from __future__ import annotations

import asyncio
import contextlib
import struct
from typing import Any

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Stream

MAX_UNSENT = 4 * 1024 * 1024
_PIECE = 256 * 1024


def fault(what: str) -> JumpseatError:
    return JumpseatError("target_unavailable", f"The VNC server {what}.")


class Wire:
    """One task reads. Any may `send`."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._unread, self._unsent = bytearray(), bytearray()
        self._sending: asyncio.Task[None] | None = None
        self.received = 0

    async def take(self, count: int) -> bytes:
        while len(self._unread) < count:
            if not (data := await self._stream.read(_PIECE)):
                raise fault("closed the connection")
            self._unread += data
            self.received += len(data)
            await asyncio.sleep(0)  # A server that never pauses must not keep the daemon to itself.
        data = bytes(memoryview(self._unread)[:count])
        del self._unread[:count]
        return data

    async def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f">{layout}", await self.take(struct.calcsize(f">{layout}")))

    async def number(self, layout: str = "B") -> int:
        return int((await self.unpack(layout))[0])

    async def skip(self, count: int) -> None:
        for start in range(0, count, _PIECE):
            await self.take(min(count - start, _PIECE))

    def send(self, layout: str, *values: object, then: bytes = b"") -> None:
        self._unsent += struct.pack(f">{layout}", *values) + then
        if len(self._unsent) > MAX_UNSENT:
            self.close()
        elif self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send_all())

    def close(self) -> None:
        self._unsent.clear()
        if self._sending is not None:
            self._sending.cancel()
        self._stream.close()

    async def _send_all(self) -> None:
        with contextlib.suppress(OSError, JumpseatError):  # Whoever reads finds that it has closed.
            while self._unsent:
                data, self._unsent = self._unsent, bytearray()
                await self._stream.write(bytes(data))


class Direct:
    """A `Stream` from this machine, for a desktop that is no other computer's."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def read(self, n: int, /) -> bytes:
        try:
            return await self._reader.read(n)
        except OSError:
            return b""

    async def write(self, data: bytes, /) -> None:
        self._writer.write(data)
        await self._writer.drain()

    def write_eof(self) -> None:
        self._writer.write_eof()

    def close(self) -> None:
        self._writer.transport.abort()
