"""Bytes and packets over a pair of descriptors, without waiting for either."""

from __future__ import annotations

import os
from collections.abc import Callable

from . import wire
from .loop import Loop

Receive = Callable[[int, int, bytes], None]  # takes a packet's kind, channel and payload


class Stream:
    """Owns both descriptors. It calls `ended` once, unless it is closed first."""

    def __init__(
        self, loop: Loop, fds: list[int], received: Callable[[bytes], None], ended: Callable[[], None]
    ) -> None:
        self._loop, self._fds = loop, fds
        self.received, self.ended = received, ended
        self.outgoing = bytearray()
        for fd in fds:
            os.set_blocking(fd, False)
            os.set_inheritable(fd, False)
        self.listen(True)

    def listen(self, wanted: bool) -> None:
        if self._fds:
            self._loop.watch(self._fds[0], self._read if wanted else None, None)

    def flush(self) -> None:
        if not self._fds:
            return None
        try:
            if self.outgoing:
                del self.outgoing[: os.write(self._fds[1], self.outgoing)]
        except BlockingIOError:
            pass
        except OSError:
            return self._end()
        return self._loop.watch(self._fds[1], None, self.flush if self.outgoing else None)

    def close(self) -> None:
        while self._fds:
            self._loop.watch(self._fds[-1], None, None)
            os.close(self._fds.pop())

    def _read(self) -> None:
        try:
            data = os.read(self._fds[0], 256 * 1024)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self.received(data) if data else self._end()

    def _end(self) -> None:
        self.close()
        self.ended()


class Direct:
    """Packets over one stream, whose end is the end of the guest."""

    def __init__(self, loop: Loop, fds: list[int], receive: Receive, max_payload: int = 2**32) -> None:
        self.stream = Stream(loop, fds, self._feed, self._end)
        self._parser, self._receive = wire.Parser(max_payload), receive
        self.is_over = False

    def send(self, kind: int, channel: int, payload: bytes = b"") -> None:
        self.stream.outgoing += wire.HEADER.pack(kind, channel, len(payload))
        self.stream.outgoing += payload

    def flush(self) -> None:
        self.stream.flush()

    def _feed(self, data: bytes) -> None:
        for packet in self._parser.feed(data):
            self._receive(*packet)

    def _end(self) -> None:
        self.is_over = True


def take_standard_streams() -> list[int]:
    """Moves stdin and stdout aside, so that nothing printed by accident can land among the packets."""
    fds = [os.dup(0), os.dup(1)]
    to_nowhere(0, 1)
    return fds


def to_nowhere(*fds: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for fd in fds:
        os.dup2(null, fd)
    os.close(null)
