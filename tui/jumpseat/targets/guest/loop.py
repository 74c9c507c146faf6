"""A small event loop. asyncio would triple the guest's start-up time and double its memory."""

from __future__ import annotations

import contextlib
import heapq
import itertools
import os
import selectors
import signal
import threading
import time
from collections import deque
from collections.abc import Callable

_DAY = 86400.0  # The system takes no timeout of more than some weeks.


class Loop:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._watched: dict[int, tuple[Callable[[], None] | None, Callable[[], None] | None]] = {}
        self._timers: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._soon: deque[Callable[[], None]] = deque()
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)
        self.watch(self._woken, self._clear_wakeups, None)

    def watch(self, fd: int, read: Callable[[], None] | None, write: Callable[[], None] | None) -> None:
        """Sets what to call when `fd` is readable and writable. With neither, forgets it."""
        before = self._watched.get(fd)
        events = (selectors.EVENT_READ if read else 0) | (selectors.EVENT_WRITE if write else 0)
        if not events:
            if before:
                del self._watched[fd]
                self._selector.unregister(fd)
        elif before != (read, write):
            self._watched[fd] = (read, write)
            (self._selector.modify if before else self._selector.register)(fd, events)

    def later(self, seconds: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (time.monotonic() + seconds, next(self._order), action))

    def on_signal(self, number: int, action: Callable[[], None]) -> None:
        signal.signal(number, lambda *_: self.soon(action))

    def soon(self, action: Callable[[], None]) -> None:
        """Safe to call from a thread or a signal handler."""
        self._soon.append(action)
        with contextlib.suppress(BlockingIOError):
            os.write(self._wake, b"\0")

    def in_thread(self, work: Callable[[], Callable[[], None]]) -> None:
        """Runs `work` off the loop, and then what it returns on the loop."""
        try:
            threading.Thread(target=lambda: self.soon(work()), daemon=True).start()
        except RuntimeError:
            # At the process limit no thread can start, and killing must still work.
            work()()

    def turn(self) -> None:
        """Waits for something to happen, and handles it."""
        timeout = min(max(0.0, self._timers[0][0] - time.monotonic()), _DAY) if self._timers else None
        for key, events in self._selector.select(timeout):
            for side, event in enumerate((selectors.EVENT_READ, selectors.EVENT_WRITE)):
                # Looked up afresh, because an earlier action may have closed this descriptor.
                action = self._watched.get(key.fd, (None, None))[side]
                if action and events & event:
                    action()
        while self._soon:
            self._soon.popleft()()
        while self._timers and self._timers[0][0] <= time.monotonic():
            heapq.heappop(self._timers)[2]()

    def _clear_wakeups(self) -> None:
        os.read(self._woken, 4096)
