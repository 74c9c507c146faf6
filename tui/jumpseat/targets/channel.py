"""One stream to or from a guest, with flow control each way."""

from __future__ import annotations

import asyncio
import errno
from collections import deque
from typing import Protocol

from jumpseat.targets.base import Exit
from jumpseat.targets.guest import wire
from jumpseat.targets.guest.wire import Violation
from jumpseat.targets.inbox import Inbox
from jumpseat.text import human_size


class Sender(Protocol):
    def send(self, kind: int, number: int, payload: bytes = b"") -> None: ...

    async def drained(self) -> None: ...


class Channel:
    """`window` bounds what is held here, and `credit` what is held there."""

    def __init__(self, multiplexer: Sender, number: int, window: int, credit: int) -> None:
        self.number = number
        self.window = window
        self.closed = False
        self.received = self.position = 0  # in the guest's count of bytes: what has come, and been read
        self._gaps: deque[tuple[int, int]] = deque()  # where each begins, and its size
        self.exit: asyncio.Future[Exit] | None = None  # set on the first channel of a process
        self._multiplexer = multiplexer
        self._inbox = Inbox(self._consumed)
        self._allowed = window
        self.paced = False  # a terminal's output runs only one read ahead, so that ctrl+c shows at once
        self._ahead = window
        self._credit = self._full_credit = credit
        self._broken = self._input_ended = False
        self._seen: set[int] = set()
        self._writable = asyncio.Event()
        self._write_lock = asyncio.Lock()

    async def read(self, n: int, /) -> bytes:
        if self.paced:
            self._ahead = min(n, self.window)
        await self._inbox.ready()
        if self._gaps and self._gaps[0][0] == self.position:
            size = self._gaps.popleft()[1]
            self.position += size
            note = f"[Jumpseat: up to {human_size(size)} of output was lost here, while Jumpseat was away.]"
            # The escape ends any sequence that the gap has cut short.
            return (f"\x1b[m\r\n{note}\r\n" if self.paced else f"\n{note}\n").encode()
        data = await self._inbox.read(min(n, self._gaps[0][0] - self.position) if self._gaps else n)
        self.position += len(data)
        return data

    async def write(self, data: bytes, /) -> None:
        async with self._write_lock:
            sent = 0
            while sent < len(data):
                await self._multiplexer.drained()
                if self._broken or self._input_ended:
                    raise BrokenPipeError(errno.EPIPE, "The other end is closed")
                if piece := data[sent : sent + self._credit]:
                    self._multiplexer.send(wire.DATA, self.number, piece)
                    self._credit -= len(piece)
                    sent += len(piece)
                else:
                    self._writable.clear()
                    await self._writable.wait()

    def write_eof(self) -> None:
        if not self._input_ended and not self.closed:
            self._input_ended = True
            self._multiplexer.send(wire.EOF, self.number)

    def close(self) -> None:
        if not self.closed:
            self._multiplexer.send(wire.CLOSE, self.number)
            self.end()
        self._inbox.clear()

    def end(self) -> None:
        """Nothing more will come. What has come can still be read."""
        self.closed = self._broken = True
        self._inbox.end()
        self._writable.set()
        if self.exit is not None and not self.exit.done():
            self.exit.set_result(Exit())

    def receive(self, kind: int, payload: bytes) -> None:
        if kind == wire.DATA:
            if not 0 < len(payload) <= self._allowed or wire.EOF in self._seen:
                raise Violation("more data than it was asked for")
            self._allowed -= len(payload)
            self.received += len(payload)
            self._inbox.feed(payload)
        elif kind == wire.GAP and len(payload) == wire.OFFSET.size:
            if self._gaps and sum(self._gaps[-1]) == self.received:
                raise Violation("a gap after a gap")
            self._gaps.append((self.received, wire.OFFSET.unpack(payload)[0]))
            self.received = sum(self._gaps[-1])
        elif kind == wire.CREDIT and len(payload) == wire.COUNT.size:
            (count,) = wire.COUNT.unpack(payload)
            if not 0 < count <= self._full_credit - self._credit:
                raise Violation("a receipt for data that it never got")
            self._credit += count
            self._writable.set()
        elif kind in self._seen:
            raise Violation("the same news twice")
        else:
            self._seen.add(kind)
            self._receive_once(kind, payload)

    def _receive_once(self, kind: int, payload: bytes) -> None:
        if kind == wire.EOF and not payload:
            self._inbox.end()
        elif kind == wire.BROKEN and not payload:
            self._broken = True
            self._writable.set()
        elif kind == wire.EXIT and self.exit is not None and len(payload) == wire.STATUS.size:
            (status,) = wire.STATUS.unpack(payload)
            if not self.exit.done():
                self.exit.set_result(Exit(code=status) if status >= 0 else Exit(signal=-status))
        else:
            raise Violation("a packet that makes no sense")

    def _consumed(self, count: int) -> None:
        room = self._ahead - self._allowed - len(self._inbox)
        if room > self._ahead // 4 and not self.closed:
            self._multiplexer.send(wire.CREDIT, self.number, wire.COUNT.pack(room))
            self._allowed += room
