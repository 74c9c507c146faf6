"""The packets that the daemon and a guest exchange.

The daemon numbers the channels, and opens each with a REQUEST. The guest answers once, with REPLY or FAILED.
A request that makes a stream keeps its channel until the daemon sends CLOSE and the guest confirms it. Either
side may send only as much DATA as the other has given it CREDIT for. So a guest says nothing unasked.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator

REQUEST = 1  # a JSON object, a newline, then any bytes
REPLY = 2  # JSON, or the bytes of a file
FAILED = 3  # JSON: errno, text, path
DATA = 4
EOF = 5
CREDIT = 6  # COUNT
CLOSE = 7
EXIT = 8  # STATUS: the exit code, or minus the signal
BROKEN = 9  # nothing reads this channel's input any more
RESIZE = 10  # SIZE

HEADER = struct.Struct("!BQI")  # kind, channel, length of the payload
COUNT = struct.Struct("!I")
STATUS = struct.Struct("!h")
SIZE = struct.Struct("!HH")

MAX_PAYLOAD = 4 * 1024 * 1024  # from a guest


class Violation(Exception):
    """The other side broke the protocol."""


def packet(kind: int, channel: int, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, channel, len(payload)) + payload


class Parser:
    """Cuts a stream of bytes into packets. A bad header is refused before its payload is waited for."""

    def __init__(self, max_payload: int) -> None:
        self._max_payload = max_payload
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= HEADER.size:
            kind, channel, length = HEADER.unpack_from(buffer)
            if not REQUEST <= kind <= RESIZE:
                raise Violation("something that is not a packet")
            if length > self._max_payload:
                raise Violation(f"a packet of {length} bytes")
            end = HEADER.size + length
            if len(buffer) < end:
                return
            payload = bytes(memoryview(buffer)[HEADER.size : end])
            del buffer[:end]
            yield kind, channel, payload
