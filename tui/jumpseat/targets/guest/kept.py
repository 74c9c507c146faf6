"""The output of a process that outlives its daemon: its latest bytes are kept for the next one."""

from __future__ import annotations

from collections import deque

from . import wire
from .loop import Loop
from .pumps import CHUNK, Pump, Send


def _to_no_one(kind: int, channel: int, payload: bytes) -> None:
    pass


class KeptPump(Pump):
    """While no daemon listens it reads on, so that its program does, and drops the oldest past the bound."""

    def __init__(
        self, loop: Loop, send: Send, channel: int, fd: int, credit: int | None, kind: str = "pipe"
    ) -> None:
        self._tail: deque[bytes] = deque()  # what was sent last, up to `_sent`
        self._tail_size = 0
        self._furthest = 0  # that `_sent` has been
        self._lost = 0  # just before `_sent`, and not yet told of
        self._has_output = credit is not None
        self._is_away = False
        self.is_claimed = True
        super().__init__(loop, send, channel, fd, credit, kind)

    def set_away(self, is_away: bool) -> None:
        self._is_away = is_away
        self._update()

    def detach(self) -> None:
        self._send, self._credit, self.is_claimed = _to_no_one, 0, False
        self._update()

    def attach(self, send: Send, channel: int, credit: int, offset: int | None, repeat: bool) -> list[int]:
        """Goes on from `offset`, or with what comes next. Returns where that is, and how far was sent.

        If it cannot go back that far, or may not `repeat`, it leaves out all that a daemon may have had.
        """
        seen, oldest = max(self._furthest, self._sent - self._lost), self._sent - self._tail_size
        self._output[:0] = b"".join(self._tail)
        if offset is None:
            offset = start = oldest + len(self._output)
        else:
            start = offset if repeat and offset >= oldest else max(offset, seen, oldest)
        del self._output[: start - oldest]
        self._drop_tail(0)
        self._sent, self._lost, self._furthest = start, start - offset, seen
        self._send, self._channel, self._credit, self.is_claimed = send, channel, credit, True
        self._unpaid, self._owes_eof = len(self._input), self._has_output
        return [start, seen]

    def resume(self) -> None:
        """Follows `attach`, once the daemon knows the channel."""
        if not self._writing and (self.kind == "pty" or not self._has_output):
            self._send(wire.BROKEN, self._channel, b"")
        self._flush()

    def forget(self, offset: int) -> None:
        """No daemon will be given anything from before `offset` again."""
        self._drop_tail(max(self._sent - offset, 0))

    def release(self, keep_draining: bool) -> None:
        self._drop_tail(0)
        super().release(keep_draining)

    def _drop_tail(self, kept: int) -> None:
        while self._tail_size > kept:
            oldest = self._tail.popleft()
            self._tail_size -= len(oldest)
            if self._tail_size < kept:
                self._tail.appendleft(oldest[self._tail_size - kept :])
                self._tail_size = kept

    def _room(self) -> int:
        return len(self._output) + CHUNK if self._is_away or not self.is_claimed else super()._room()

    def _emit(self, data: bytes) -> None:
        if self._lost:
            self._send(wire.GAP, self._channel, wire.OFFSET.pack(self._lost))
            self._lost = 0
        super()._emit(data)
        if self._tail and len(self._tail[-1]) < 4096:
            self._tail[-1] += data
        else:
            self._tail.append(data)
        self._tail_size += len(data)
        while self._tail_size - len(self._tail[0]) >= wire.KEPT_BYTES:
            self._tail_size -= len(self._tail.popleft())

    def _flush(self) -> None:
        if (surplus := len(self._output) - wire.KEPT_BYTES) > 0 and (self._is_away or not self.is_claimed):
            self._furthest = max(self._furthest, self._sent - self._lost)
            self._drop_tail(0)
            del self._output[:surplus]
            self._sent += surplus
            self._lost += surplus
        super()._flush()
