"""Appends to a session's files in order, and keeps what a failing disk has not taken yet."""

from __future__ import annotations

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from jumpseat.errors import JumpseatError

WRITE_DELAY = 0.05
RETRY_DELAY = 1.0
EAGER_BYTES = 256 << 10
# Appending to the page cache takes microseconds, far less than a hop to a thread, so it is done in place.
# One write slower than this sends those of the next CAUTIOUS_SECONDS to a thread.
SLOW_WRITE = 0.02
CAUTIOUS_SECONDS = 5.0
_INLINE_BYTES = 2 << 20


@dataclass(slots=True, eq=False)
class Piece:
    """Bytes for the end of a file, or slow work that gives them. `size` is the memory that it holds."""

    path: Path
    data: bytes | Callable[[], bytes]
    size: int
    on_written: Callable[[Piece], None] | None = None
    position: int = -1  # in the file
    done: int = 0  # a write that stopped half-way goes on from here, so no line is torn or repeated


class Spool:
    """One queue for all files, so that an event never reaches the disk before the output it points to."""

    def __init__(self, on_problem: Callable[[str | None], None]) -> None:
        self.waiting_bytes = 0
        self.failure: JumpseatError | None = None
        self._on_problem = on_problem
        self._loop = asyncio.get_running_loop()
        self._queue: deque[Piece] = deque()
        self._slow_pieces = 0
        self._cautious_until = 0.0
        self._timer: asyncio.Handle | None = None
        self._pump: asyncio.Task[None] | None = None
        self._waiters: list[asyncio.Future[None]] = []

    def add(self, piece: Piece, *, at_once: bool = False) -> None:
        self._queue.append(piece)
        self.waiting_bytes += piece.size
        self._slow_pieces += callable(piece.data)
        if (at_once or self.waiting_bytes >= EAGER_BYTES) and not self.failure:
            self._start()
        elif self._timer is None:
            self._timer = self._loop.call_later(WRITE_DELAY, self._on_timer)

    async def settle(self) -> None:
        """Returns once all that was added so far is written, or `failure` says why not."""
        self._start()
        if self._pump is not None:
            waiter = self._loop.create_future()
            self._waiters.append(waiter)
            await waiter

    def abandon(self) -> None:
        """Stops trying to write what is left."""
        if self._timer is not None:
            self._timer.cancel()
        self._queue.clear()

    def _on_timer(self) -> None:
        self._timer = None
        self._start()

    def _start(self) -> None:
        if self._pump is not None or not self._queue:
            return
        began = time.monotonic()
        if self._slow_pieces or self.waiting_bytes > _INLINE_BYTES or began < self._cautious_until:
            self._pump = self._loop.create_task(self._write_in_thread())
            return
        spent = time.thread_time()
        outcome = _write(list(self._queue))
        if time.monotonic() - began - (time.thread_time() - spent) > SLOW_WRITE:
            self._cautious_until = time.monotonic() + CAUTIOUS_SECONDS
        self._account(*outcome)

    async def _write_in_thread(self) -> None:
        try:
            while True:
                waiters, self._waiters = self._waiters, []
                try:
                    outcome = await asyncio.to_thread(_write, list(self._queue))
                    self._account(*outcome)
                finally:
                    for waiter in waiters:
                        if not waiter.done():
                            waiter.set_result(None)
                if not self._waiters:
                    break
        finally:
            self._pump = None
        if self._queue and self._timer is None:
            self._timer = self._loop.call_later(WRITE_DELAY, self._on_timer)

    def _account(self, count: int, error: OSError | None) -> None:
        for _ in range(min(count, len(self._queue))):
            piece = self._queue.popleft()
            self.waiting_bytes -= piece.size
            if piece.on_written:
                piece.on_written(piece)
        self._slow_pieces = sum(callable(piece.data) for piece in self._queue)
        before, self.failure = self.failure, write_failure(error) if error else None
        if error:
            if self._timer is not None:
                self._timer.cancel()
            self._timer = self._loop.call_later(RETRY_DELAY, self._on_timer)
        if (before is None) != (error is None):
            self._loop.call_soon(self._on_problem, str(self.failure) if self.failure else None)


def write_failure(error: OSError) -> JumpseatError:
    gone = isinstance(error, FileNotFoundError)
    return JumpseatError(
        "target_unavailable",
        f"The journal cannot be written: {'its folder is gone' if gone else error.strerror or error}.",
        hint="A person can start another with `jumpseat sessions new`."
        if gone
        else "Recording resumes by itself once a person makes room, as with `jumpseat sessions prune`.",
    )


def _write(pieces: list[Piece]) -> tuple[int, OSError | None]:
    """Returns how many pieces are wholly written, and what stopped the next one."""
    # Files are not kept open: hundreds of shells would use up the descriptors of a default macOS account.
    descriptor, path = -1, None
    count = 0
    try:
        for piece in pieces:
            if callable(piece.data):
                piece.data = piece.data()
            if piece.path is not path:
                if path is not None:
                    os.close(descriptor)
                    path = None
                descriptor, path = _open(piece.path), piece.path
            while piece.done < len(piece.data):
                piece.done += os.write(descriptor, piece.data[piece.done :])
            if piece.on_written:
                piece.position = os.lseek(descriptor, 0, os.SEEK_CUR) - piece.done
            count += 1
    except OSError as error:
        return count, error
    finally:
        if path is not None:
            os.close(descriptor)
    return count, None


def _open(path: Path) -> int:
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
    try:
        return os.open(path, flags, 0o600)
    except FileNotFoundError:
        if path.suffix != ".cast":
            raise
        path.parent.mkdir(mode=0o700, exist_ok=True)
        return os.open(path, flags, 0o600)
