"""Moves bytes between one descriptor and one channel, as fast as credit allows."""

from __future__ import annotations

import contextlib
import os
import socket
import time
from collections.abc import Callable

from . import wire
from .loop import Loop

Send = Callable[[int, int, bytes], None]

CHUNK = 256 * 1024
# A PTY yields 4 KiB a read at most. During a flood those are gathered, so that the daemon wakes less often.
_FLOOD_BYTES = 1024
_GATHER_SECONDS = 0.004
# The most that a pipe can hold, and so the most that a process can leave behind.
_LEFT_BEHIND = 1024 * 1024
_TERMINAL_HOLDS = 128 * 1024  # more than any PTY does
_LINGER_SECONDS = 30


class Pump:
    """Owns `fd`. A `credit` of None means that it is only written to."""

    def __init__(
        self, loop: Loop, send: Send, channel: int, fd: int, credit: int | None, kind: str = "pipe"
    ) -> None:
        os.set_blocking(fd, False)
        self.fd = fd
        self.kind = kind  # "pipe", "pty" or "socket"
        self._loop, self._send, self._channel = loop, send, channel
        self._credit = credit or 0
        self._reading = credit is not None
        self._owes_eof = self._reading
        self._writing = kind != "pipe" or credit is None
        self._discarding = False
        self.input_ends = False
        self._released = False
        self._sent = 0
        self._output = bytearray()
        self._input = bytearray()
        self._unpaid = 0  # bytes at its start that another daemon sent, and this one gets no credit for
        self._gather_until = 0.0
        self._gathering = False
        self._update()

    def add_credit(self, count: int) -> None:
        self._credit += count
        self._flush()

    def write(self, data: bytes) -> None:
        if self._writing:
            self._input += data
            self._writable()

    @property
    def holds_input(self) -> bool:
        return bool(self._input)

    def drop_input(self) -> None:
        self._pay(len(self._input))
        self._input.clear()
        self._update()

    def read_ahead(self) -> int:
        """Takes what a PTY holds, credit or not. Returns how many bytes it has taken since it began."""
        if not self._discarding:
            self._read(len(self._output) + _TERMINAL_HOLDS)
            self._flush()
        return self._sent + len(self._output)

    def end_input(self) -> None:
        self.input_ends = True
        if self._writing:
            self._writable()

    def finish(self) -> None:
        """Ends the output with what is there now. Later bytes are read and dropped, so no writer dies."""
        if self._reading and not self._discarding:
            self._read(len(self._output) + _LEFT_BEHIND)
            self._discarding = True
            self._flush()
        self._break_input()
        self._update()

    def release(self, keep_draining: bool) -> None:
        """The daemon has closed the channel, so nothing more may be sent on it."""
        self._released = self._discarding = True
        self._owes_eof = False
        self._output.clear()
        self._reading = self._reading and keep_draining
        if self.kind == "socket" and self._input:
            self._loop.later(_LINGER_SECONDS, self._abandon)
            self.end_input()
        else:
            self._abandon()

    def _pay(self, count: int) -> None:
        if count > self._unpaid and not self._released:
            self._send(wire.CREDIT, self._channel, wire.COUNT.pack(count - self._unpaid))
        self._unpaid = max(self._unpaid - count, 0)

    def _room(self) -> int:
        """How much output to hold."""
        return min(self._credit, CHUNK)

    def _emit(self, data: bytes) -> None:
        self._send(wire.DATA, self._channel, data)

    def _abandon(self) -> None:
        self._break_input()
        self._update()

    def _break_input(self) -> None:
        if self._writing and not self._released:
            self._send(wire.BROKEN, self._channel, b"")
        self._writing = False
        self._input.clear()

    def _read(self, until: int) -> None:
        while self._reading and len(self._output) < until:
            try:
                data = os.read(self.fd, min(CHUNK, until - len(self._output)))
            except BlockingIOError:
                return
            except OSError:  # a PTY ends with EIO, a socket may with ECONNRESET
                data = b""
            self._output += data
            self._reading = bool(data)

    def _readable(self) -> None:
        if self._discarding:
            kept = len(self._output)
            self._read(kept + CHUNK)
            del self._output[kept:]
            self._update()
            return
        room = self._room()
        self._read(room)
        wait = self._gather_until - time.monotonic()
        if wait <= 0 or not self._reading or len(self._output) >= room:
            self._flush()
        elif not self._gathering:
            self._gathering = True
            self._loop.later(wait, self._gathered)

    def _gathered(self) -> None:
        self._gathering = False
        self._flush()

    def _flush(self) -> None:
        if count := min(len(self._output), self._credit):
            self._emit(bytes(memoryview(self._output)[:count]))
            del self._output[:count]
            self._credit -= count
            self._sent += count
            if self.kind == "pty" and count >= _FLOOD_BYTES:
                self._gather_until = time.monotonic() + _GATHER_SECONDS
        if self._owes_eof and not self._output and (self._discarding or not self._reading):
            self._owes_eof = False
            self._send(wire.EOF, self._channel, b"")
        self._update()

    def _writable(self) -> None:
        try:
            if self._input:
                count = os.write(self.fd, self._input)
                del self._input[:count]
                self._pay(count)
            if self.input_ends and not self._input:
                self._shut_input()
        except BlockingIOError:
            # A PTY whose far end is closed and full stays "ready" for ever.
            if self.kind == "pty" and not self._reading:
                self._break_input()
        except OSError:
            self._break_input()
        self._update()

    def _shut_input(self) -> None:
        self._writing = False
        if self.kind == "socket":
            connection = socket.socket(fileno=self.fd)
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_WR)
            connection.detach()

    def _update(self) -> None:
        if self.fd < 0:
            return
        wants = self._reading and (self._discarding or self._room() > len(self._output))
        self._loop.watch(self.fd, self._readable if wants else None, self._writable if self._input else None)
        if not self._reading and not self._writing:
            os.close(self.fd)
            self.fd = -1
