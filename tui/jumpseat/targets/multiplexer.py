"""Carries requests and channels over the one stream to a guest, and trusts nothing that arrives."""

from __future__ import annotations

import asyncio
import errno
import json
from collections.abc import Callable
from typing import Any, TypeVar, cast

import msgspec

from jumpseat.targets.base import gone
from jumpseat.targets.channel import Channel
from jumpseat.targets.guest import wire
from jumpseat.targets.guest.wire import Violation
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


def decode(payload: bytes, shape: type[T]) -> T:
    # Through `json`, which keeps the lone surrogates that stand for undecodable bytes in file names.
    try:
        return msgspec.convert(json.loads(payload), shape)
    except (ValueError, RecursionError, OverflowError, msgspec.MsgspecError):
        raise Violation("an answer of the wrong shape") from None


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
        self._is_watched = True
        self.unlinked = asyncio.Event()  # set while packets only wait for a link
        self.over = False

    def set_linked(self, is_linked: bool, *, is_watched: bool) -> None:
        """Unless it `is_watched`, silence is the link's to notice."""
        self.unlinked.clear() if is_linked else self.unlinked.set()
        self._is_watched = is_watched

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
            for kind, number, payload in () if self.over else self._parser.feed(data):
                self.receive(kind, number, payload)
        except Violation as violation:
            self.end(f"sent {violation}")

    def receive(self, kind: int, number: int, payload: bytes) -> None:
        if self.over:
            return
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
        # One that was closed before its answer came has its confirmation still to come.
        self._channels.update(
            (each.number, each) for each in pending.channels if error is None or each.closed
        )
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
                    self.post("kill", process=channel.number).cancel()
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
        answer = self.post(op, channels, data, **arguments)
        try:
            return await answer
        except asyncio.CancelledError:
            self._abandon(channels or [])
            raise

    async def ask(self, shape: type[T], op: str, **arguments: Any) -> T:
        """A request whose answer is JSON. One of another shape ends the guest."""
        payload = await self.request(op, **arguments)
        try:
            return decode(payload, shape)
        except Violation as violation:
            self.end(f"sent {violation}")
            raise gone() from None

    def post(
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
        if self._watchdog is None and self._is_watched and not self.over:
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
            self.post("ping").cancel()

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
    failure = decode(payload, _Failure)
    number = getattr(errno, failure.errno) if failure.errno in errno.errorcode.values() else errno.EIO
    text = one_line(failure.text, 500)
    return OSError(number, text) if failure.path is None else OSError(number, text, failure.path)
