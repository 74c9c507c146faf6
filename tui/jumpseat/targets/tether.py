"""The daemon's end of a link that may break. To a multiplexer it is one unbroken stream."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import cast

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.targets.guest import wire
from jumpseat.targets.multiplexer import Multiplexer
from jumpseat.targets.waiting import MAX_ANSWER, Answer, greeting

# Connects a protocol to the guest's socket. It raises `NoGuest`, or `JumpseatError` if it cannot tell.
Dial = Callable[[asyncio.Protocol], Awaitable[object]]
GREETING_SECONDS = 60
_MAX_UNCONFIRMED = 8 * 1024 * 1024


class NoGuest(Exception):
    """Nothing waits at the socket. If it is known, its argument says what became of the guest."""


class OtherVersion(Exception):
    """Its argument is the version of the guest's protocol."""


class _Connection(asyncio.Protocol):
    """Reads the guest's answer, and gives what follows to the tether that has accepted it."""

    transport: asyncio.Transport

    def __init__(self, first_line: bytes, answered: Callable[[_Connection, Answer], None]) -> None:
        self._first_line, self._answered = first_line, answered
        self._line = b""
        self.tether: Tether | None = None
        self.settled, self.closed = asyncio.Event(), asyncio.Event()
        self.answer: Answer | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.transport.write(self._first_line)

    def data_received(self, data: bytes) -> None:
        if not self.settled.is_set():
            line, found, data = (self._line + data).partition(b"\n")
            self._line = line
            if not found and len(line) <= MAX_ANSWER:
                return None
            self.settled.set()
            try:
                self.answer = msgspec.json.decode(line, type=Answer)
            except (ValueError, RecursionError):
                return self.transport.abort()
            self._answered(self, self.answer)
        return self.tether.received(data) if self.tether else None

    def pause_writing(self) -> None:
        if self.tether:
            self.tether.set_clogged(True)

    def resume_writing(self) -> None:
        if self.tether:
            self.tether.set_clogged(False)

    def connection_lost(self, exc: Exception | None) -> None:
        self.settled.set()
        self.closed.set()
        if self.tether:
            self.tether.broke()


class Tether(asyncio.Transport):
    """One that `resumes` loses nothing between connections. `on_broken` is called as each ends."""

    def __init__(
        self, multiplexer: Multiplexer, dial: Dial, on_broken: Callable[[], None], *, resumes: bool
    ) -> None:
        super().__init__()
        self._multiplexer, self._dial, self._on_broken, self._resumes = multiplexer, dial, on_broken, resumes
        self._id = secrets.token_hex(8)
        self._counts = wire.Counts()  # Without `resumes`, it holds only what waits for the first connection.
        self._connection: _Connection | None = None
        self._parser = wire.Parser(wire.MAX_PAYLOAD)
        self._is_clogged = self._is_paused = False
        self._silent_beats = 0
        self._next_beat: asyncio.TimerHandle | None = None
        multiplexer.connection_made(self)
        multiplexer.set_linked(False, is_watched=False)

    @property
    def is_linked(self) -> bool:
        return self._connection is not None

    async def link(self) -> None:
        """One attempt. It raises what `dial` does, or `OtherVersion`."""
        line = greeting("link", daemon=self._id, received=self._counts.received, resumes=self._resumes)
        connection = _Connection(line, self._accept)
        try:
            await self._dial(connection)
            async with asyncio.timeout(GREETING_SECONDS):
                await connection.settled.wait()
        except TimeoutError:
            raise JumpseatError("timeout", f"It did not answer within {GREETING_SECONDS} s.") from None
        finally:
            if self._connection is not connection and hasattr(connection, "transport"):
                connection.settled.set()
                connection.transport.abort()
        if connection.answer is None:
            raise JumpseatError("target_unavailable", "The connection closed at once.")
        if connection.answer.version != wire.VERSION:
            raise OtherVersion(connection.answer.version)

    async def end_guest(self) -> None:
        """Returns when it has ended all its processes. It raises what `dial` does."""
        connection = self._connection
        if connection is not None:
            self.write(wire.packet(wire.END, 0))
        else:
            await self._dial(connection := _Connection(greeting("end"), lambda *_: None))
        try:
            await connection.closed.wait()
        finally:
            connection.transport.abort()

    def write(self, data: bytes | bytearray | memoryview) -> None:
        """Takes one whole packet."""
        if self._connection is not None and not self._connection.transport.is_closing():
            self._connection.transport.write(data)
        if self._resumes or self._connection is None:
            self._counts.sent(bytes(data))
            self._pace()

    def is_closing(self) -> bool:
        return False

    def abort(self) -> None:
        """The connection stays, for `end_guest`."""

    def received(self, data: bytes) -> None:
        self._silent_beats = 0
        if not self._resumes:
            return self._multiplexer.data_received(data)
        try:
            for kind, number, payload in () if self._multiplexer.over else self._parser.feed(data):
                if kind == wire.ACK:
                    self._counts.after(number)
                    self._pace()
                    continue
                if (receipt := self._counts.got(payload)) and self._connection:
                    self._connection.transport.write(receipt)
                self._multiplexer.receive(kind, number, payload)
        except wire.Violation as violation:
            self._multiplexer.end(f"sent {violation}")
        return None

    def set_clogged(self, is_clogged: bool) -> None:
        self._is_clogged = is_clogged
        self._pace()

    def broke(self) -> None:
        self._connection = None
        if self._next_beat is not None:
            self._next_beat.cancel()
        self._multiplexer.set_linked(False, is_watched=False)
        self._on_broken()

    def _accept(self, connection: _Connection, answer: Answer) -> None:
        if answer.version != wire.VERSION:
            return None
        try:
            lacking = b"".join(self._counts.after(answer.received))
        except wire.Violation as violation:
            return self._multiplexer.end(f"sent {violation}")
        self._connection, connection.tether, self._is_clogged = connection, self, False
        self._parser, self._silent_beats = wire.Parser(wire.MAX_PAYLOAD), 0
        connection.transport.write(lacking)
        if self._resumes:
            self._beat(connection)
        else:
            self._counts = wire.Counts()
        self._multiplexer.set_linked(True, is_watched=not self._resumes)
        return self._pace()

    def _beat(self, connection: _Connection) -> None:
        self._silent_beats += 1
        if self._silent_beats > wire.SILENT_BEATS:
            connection.transport.abort()
        else:
            connection.transport.write(self._counts.receipt())
            self._next_beat = asyncio.get_running_loop().call_later(wire.BEAT_SECONDS, self._beat, connection)

    def _pace(self) -> None:
        must_pause = self._is_clogged or self._counts.unconfirmed_bytes > _MAX_UNCONFIRMED
        if must_pause != self._is_paused and not self._multiplexer.over:
            self._is_paused = must_pause
            self._multiplexer.pause_writing() if must_pause else self._multiplexer.resume_writing()
