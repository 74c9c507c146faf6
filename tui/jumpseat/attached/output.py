"""What a server prints and logs: kept within bounds, and recorded beside the calls that it came in."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from jumpseat.core.call import Call
from jumpseat.core.computer import Computer
from jumpseat.protocol.events import ServerSpoke
from jumpseat.protocol.records import LineSource, ServerLine
from jumpseat.text import without_colours

MAX_LINE = 2000  # characters
BYTES_A_SECOND = 32 * 1024  # It is also the most that can wait. Of more, the newest are kept.
AFTERWARDS_SECONDS = 0.25  # in which a line still belongs to the call that has ended
_GATHERING_SECONDS = 0.02
_LINE_OVERHEAD = 40
_MAX_AT_ONCE = BYTES_A_SECOND // _LINE_OVERHEAD  # lines
_MAX_UNFINISHED = 8 * MAX_LINE  # longer than what is kept, so that a secret is masked before it is cut


class _Waiting(NamedTuple):
    line: ServerLine
    calls: tuple[str, ...]


class Output:
    def __init__(
        self, computer: Computer, hide: Callable[[str], str], keep: Callable[[ServerLine, str | None], None]
    ) -> None:
        self._computer, self._hide, self._keep = computer, hide, keep
        self.calls: list[Call] = []  # those that the server is working on
        self._last: tuple[Call, float] | None = None
        self._unfinished = b""
        self._waiting: deque[_Waiting] = deque()
        self._waiting_bytes = self._left_out = 0
        self._allowance, self._counted = float(BYTES_A_SECOND), time.monotonic()
        self._timer: asyncio.TimerHandle | None = None

    @contextlib.contextmanager
    def during(self, call: Call) -> Iterator[None]:
        self.end_line()
        self.calls.append(call)
        try:
            yield
        finally:
            self.end_line()
            self.flush()
            self.calls.remove(call)
            self._last = call, time.monotonic()

    @property
    def is_private(self) -> bool:
        return self._computer.control.is_private or any(call.is_secret for call in self._current())

    def read_errors(self, piece: bytes) -> None:
        if self.is_private:
            self._unfinished = b""
            return
        if (extra := len(piece) - BYTES_A_SECOND) > 0:
            # From a line's start, since what is left of a secret would not be masked.
            kept = piece[extra:].partition(b"\n")[2]
            self._left_out += piece.count(b"\n") - kept.count(b"\n")
            piece, self._unfinished = kept, b""
        *lines, rest = (self._unfinished + piece).split(b"\n")
        self._unfinished = rest[:_MAX_UNFINISHED]
        if lines:
            self.add("stderr", b"\n".join(lines).decode(errors="replace"))

    def end_line(self) -> None:
        line, self._unfinished = self._unfinished, b""
        if line:
            self.add("stderr", line.decode(errors="replace"))

    def add(self, source: LineSource, text: str, level: str = "", call: Call | None = None) -> None:
        if self.is_private or (call and call.is_secret):
            return
        calls = tuple(each.id for each in ([call] if call else self._current()))
        lines = text[: 2 * BYTES_A_SECOND].split("\n")
        self._left_out += len(lines[:-_MAX_AT_ONCE])
        for raw in lines[-_MAX_AT_ONCE:]:
            shown = self._hide(without_colours(raw.rstrip("\r").rpartition("\r")[2][:_MAX_UNFINISHED]))
            if shown.strip():
                cut = shown if len(shown) <= MAX_LINE else shown[:MAX_LINE] + "…"
                self._queue(_Waiting(ServerLine(source, cut.encode(errors="replace").decode(), level), calls))

    def flush(self) -> None:
        """Hands on what is waiting, unless the server has said too much of late."""
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        now = time.monotonic()
        self._allowance = min(self._allowance + (now - self._counted) * BYTES_A_SECOND, BYTES_A_SECOND)
        self._counted = now
        if (short := self._waiting_bytes - self._allowance) > 0:
            self._timer = asyncio.get_running_loop().call_later(short / BYTES_A_SECOND + 0.01, self.flush)
        elif self._waiting:
            self._allowance -= self._waiting_bytes
            self._publish()

    def last_lines(self, count: int) -> list[ServerLine]:
        """Of those that are waiting."""
        return [waiting.line for waiting in self._waiting][-count:]

    def _current(self) -> list[Call]:
        if self.calls or self._last is None or time.monotonic() - self._last[1] > AFTERWARDS_SECONDS:
            return self.calls
        return [self._last[0]]

    def _queue(self, waiting: _Waiting) -> None:
        self._waiting.append(waiting)
        self._waiting_bytes += _cost(waiting.line)
        while self._waiting_bytes > BYTES_A_SECOND:
            self._waiting_bytes -= _cost(self._waiting.popleft().line)
            self._left_out += 1
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_GATHERING_SECONDS, self.flush)

    def _publish(self) -> None:
        if self._left_out:
            gap = f"{self._left_out:,} lines are left out here: the server said too much at once."
            self._waiting.appendleft(self._waiting[0]._replace(line=ServerLine("jumpseat", gap)))
        by_calls: dict[tuple[str, ...], list[ServerLine]] = {}
        for line, calls in self._waiting:
            by_calls.setdefault(calls, []).append(line)
            self._keep(line, calls[-1] if calls else None)
        self._waiting.clear()
        self._waiting_bytes = self._left_out = 0
        for calls, lines in by_calls.items():
            self._computer.bus.publish(ServerSpoke(self._computer.name, tuple(lines), calls))


def _cost(line: ServerLine) -> int:
    return len(line.text) + _LINE_OVERHEAD
