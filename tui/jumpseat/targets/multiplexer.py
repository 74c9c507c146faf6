"""Carries requests and channels over the one stream to a guest, and trusts nothing that arrives."""

from __future__ import annotations

import asyncio
import errno
import json
from collections.abc import Callable
from typing import Any, TypeVar, cast

import msgspec

from jumpseat.targets.base import Exit, gone
from jumpseat.targets.guest import wire
from jumpseat.targets.guest.wire import Violation
from jumpseat.targets.inbox import Inbox
from jumpseat.text import one_line

T = TypeVar("T")

# A guest that leaves a request unanswered this long is pinged, and given as long again to say anything.
SILENCE_SECONDS = 30.0
# Packets queued for a guest that does not read, beyond the data and requests that wait for it to.
MAX_UNREAD_PACKETS = 100_000
MAX_FAILURE_BYTES = 64 * 1024


class _Failure(msgspec.Struct):
    errno: str
    text: str
    path: str | None


def _decode(payload: bytes, shape: type[T]) -> T:
    # Through `json`, which keeps the lone surrogates that stand for undecodable bytes in file names.
    try:
        return msgspec.convert(json.loads(payload), shape)
    except (ValueError, RecursionError, OverflowError, msgspec.MsgspecError):
        raise Violation("an answer of the wrong shape") from None


class Channel:
    """One stream to or from the guest. `window` bounds what is held here, and `credit` what is held there."""

    def __init__(self, multiplexer: Multiplexer, number: int, window: int, credit: int) -> None:
        self.number = number
        self.window = window
        self.closed = False
        self.received = 0  # bytes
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
        return await self._inbox.read(n)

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


class _Pending(msgspec.Struct):
    answer: asyncio.Future[bytes]
    channels: list[Channel]
    patient: bool


class Multiplexer(asyncio.Protocol):
    """The protocol of the guest's input, which connects first, and of its output.

    `ended` is called once, with the guest's fault, or with None when the stream just stopped.
    """

    def __init__(self, ended: Callable[[str | None], None]) -> None:
        self._ended = ended
        self._loop = asyncio.get_running_loop()
        self._transports: list[asyncio.Transport] = []
        self._parser = wire.Parser(wire.MAX_PAYLOAD)
        self._next = 1
        self._pending: dict[int, _Pending] = {}
        self._channels: dict[int, Channel] = {}
        self._drained = asyncio.Event()
        self._drained.set()
        self._unread = 0
        self._heard = self._pinged = False
        self._watchdog: asyncio.TimerHandle | None = None
        self.over = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transports.append(cast(asyncio.Transport, transport))
        if self.over:
            transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self.end(None)

    def pause_writing(self) -> None:
        self._drained.clear()
        self._watch()

    def resume_writing(self) -> None:
        self._unread = 0
        self._drained.set()

    def data_received(self, data: bytes) -> None:
        self._heard = True
        try:
            for kind, number, payload in self._parser.feed(data):
                if not self.over:
                    self._receive(kind, number, payload)
        except Violation as violation:
            self.end(f"sent {violation}")

    def _receive(self, kind: int, number: int, payload: bytes) -> None:
        if kind in (wire.REPLY, wire.FAILED) and number in self._pending:
            error = _os_error(payload) if kind == wire.FAILED else None
            self._answer(self._pending.pop(number), payload, error)
        elif (channel := self._channels.get(number)) is None:
            raise Violation("something that it was not asked for")
        elif kind == wire.CLOSE and channel.closed:
            del self._channels[number]
        else:
            channel.receive(kind, payload)

    def _answer(self, pending: _Pending, payload: bytes, error: OSError | None) -> None:
        if error is None:
            self._channels.update((channel.number, channel) for channel in pending.channels)
        if pending.answer.done():
            self._abandon(pending.channels)
        elif error is None:
            pending.answer.set_result(payload)
        else:
            pending.answer.set_exception(error)

    def _abandon(self, channels: list[Channel]) -> None:
        """Undoes a request that succeeded after its caller gave up."""
        for channel in channels:
            if channel.number in self._channels:
                if channel.exit is not None:
                    self._post("kill", process=channel.number).cancel()
                channel.close()

    def send(self, kind: int, number: int, payload: bytes = b"") -> None:
        if self.over or not self._transports or self._transports[0].is_closing():
            return
        self._transports[0].write(wire.packet(kind, number, payload))
        if not self._drained.is_set():
            self._unread += 1
            if self._unread > MAX_UNREAD_PACKETS:
                self.end("stopped reading")

    async def drained(self) -> None:
        while not self._drained.is_set():
            await self._drained.wait()

    def channel(self, window: int, credit: int) -> Channel:
        """A channel with the next number, for `request` to open."""
        self._next += 1
        return Channel(self, self._next - 1, window, credit)

    async def request(
        self, op: str, channels: list[Channel] | None = None, data: bytes = b"", **arguments: Any
    ) -> bytes:
        await self.drained()
        if self.over:
            raise gone()
        answer = self._post(op, channels, data, **arguments)
        try:
            return await answer
        except asyncio.CancelledError:
            self._abandon(channels or [])
            raise

    async def ask(self, shape: type[T], op: str, **arguments: Any) -> T:
        """A request whose answer is JSON. One of another shape ends the guest."""
        payload = await self.request(op, **arguments)
        try:
            return _decode(payload, shape)
        except Violation as violation:
            self.end(f"sent {violation}")
            raise gone() from None

    def _post(
        self, op: str, channels: list[Channel] | None = None, data: bytes = b"", **arguments: Any
    ) -> asyncio.Future[bytes]:
        number = channels[0].number if channels else self._next
        self._next += 1
        payload = json.dumps({"op": op, **arguments}).encode() + b"\n" + data
        answer: asyncio.Future[bytes] = self._loop.create_future()
        patient = op in ("accept", "hello")
        self._pending[number] = _Pending(answer=answer, channels=channels or [], patient=patient)
        self.send(wire.REQUEST, number, payload)
        self._watch()
        return answer

    def _watch(self) -> None:
        if self._watchdog is None and not self.over:
            self._heard = False
            self._watchdog = self._loop.call_later(SILENCE_SECONDS, self._check)

    def _check(self) -> None:
        """Runs only while an answer is due, so an idle guest costs no wake-ups."""
        self._watchdog = None
        was_pinged, self._pinged = self._pinged, False
        if self._drained.is_set() and all(pending.patient for pending in self._pending.values()):
            return
        if self._heard:
            self._watch()
        elif was_pinged:
            self.end("stopped answering")
        else:
            self._pinged = True
            self._post("ping").cancel()

    def end(self, fault: str | None) -> None:
        if self.over:
            return
        self.over = True
        self._drained.set()
        if self._watchdog is not None:
            self._watchdog.cancel()
        for transport in self._transports:
            transport.abort()
        for pending in self._pending.values():
            if not pending.answer.done():
                pending.answer.set_exception(gone())
        for channel in self._channels.values():
            channel.end()
        self._pending.clear()
        self._channels.clear()
        self._ended(fault)


def _os_error(payload: bytes) -> OSError:
    if len(payload) > MAX_FAILURE_BYTES:
        raise Violation("an overlong error")
    failure = _decode(payload, _Failure)
    number = getattr(errno, failure.errno) if failure.errno in errno.errorcode.values() else errno.EIO
    text = one_line(failure.text, 500)
    return OSError(number, text) if failure.path is None else OSError(number, text, failure.path)
