"""The packets that the daemon and a guest exchange.

The daemon numbers the channels, and opens each with a REQUEST. The guest answers once, with REPLY or FAILED.
A request that makes a stream keeps its channel until the daemon sends CLOSE and the guest confirms it. Either
side may send only as much DATA as the other has given it CREDIT for. So a guest says nothing unasked.

A guest may be older than its daemon. Raise `VERSION` with any change that it would not follow.
"""

from __future__ import annotations

import struct
from collections import deque
from collections.abc import Iterator

VERSION = 1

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
GAP = 11  # OFFSET: so many bytes are missing before the next DATA
# Between the daemon and a `Link`.
ACK = 12  # In the channel's place, how many other packets have come. It is not counted itself.
LINGER = 13  # in digits, the seconds to wait for a daemon
END = 14
# Between a `Link` and its guest.
AWAY = 15
BACK = 16
RESET = 17  # The daemon will not come back, and its channels are void. The guest answers with the same.

HEADER = struct.Struct("!BQI")  # kind, channel, length of the payload
COUNT = struct.Struct("!I")
STATUS = struct.Struct("!h")
SIZE = struct.Struct("!HH")
OFFSET = struct.Struct("!Q")

MAX_PAYLOAD = 4 * 1024 * 1024  # from a guest
KEPT_BYTES = 8 * 1024 * 1024  # of each stream of a kept process, while no daemon takes them
GUEST_FOUND, NO_GUEST = b"+", b"-"  # what `remote.py` says
# Each side of a link that resumes sends an ACK this often, and gives it up after so many silent beats.
BEAT_SECONDS = 10
SILENT_BEATS = 3
_RECEIPT_BYTES = 256 * 1024


class Violation(Exception):
    """The other side broke the protocol."""


def packet(kind: int, channel: int, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, channel, len(payload)) + payload


class Counts:
    """One side of a link that resumes: how many packets it has had, and those that the other may lack."""

    def __init__(self) -> None:
        self.received = 0
        self.unconfirmed_bytes = 0
        self._unconfirmed: deque[bytes] = deque()
        self._confirmed = 0
        self._unreported_bytes = 0

    def sent(self, whole: bytes) -> None:
        self._unconfirmed.append(whole)
        self.unconfirmed_bytes += len(whole)

    def after(self, count: int) -> deque[bytes]:
        """Forgets the first `count` that were ever sent, and returns the rest."""
        if not 0 <= count - self._confirmed <= len(self._unconfirmed):
            raise Violation("a receipt for packets that it never got")
        while self._confirmed < count:
            self.unconfirmed_bytes -= len(self._unconfirmed.popleft())
            self._confirmed += 1
        return self._unconfirmed

    def got(self, payload: bytes) -> bytes:
        """Counts a packet, and returns a receipt if one is due."""
        self.received += 1
        self._unreported_bytes += HEADER.size + len(payload)
        return self.receipt() if self._unreported_bytes >= _RECEIPT_BYTES else b""

    def receipt(self) -> bytes:
        self._unreported_bytes = 0
        return packet(ACK, self.received)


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
            if not REQUEST <= kind <= RESET:
                raise Violation("something that is not a packet")
            if length > self._max_payload:
                raise Violation(f"a packet of {length} bytes")
            end = HEADER.size + length
            if len(buffer) < end:
                return
            payload = bytes(memoryview(buffer)[HEADER.size : end])
            del buffer[:end]
            yield kind, channel, payload
