"""Records a desktop's frames for the log and for replay, without holding up any call."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.events import FrameRecorded

if TYPE_CHECKING:
    from jumpseat.desktop.surface import Surface

CALL_SECONDS = 0.15  # calls that come faster than this share their pictures
AFTER_SECONDS = 0.35  # what a program gets to show the effect of a call
TAKEOVER_SECONDS = 0.25
IDLE_SECONDS = 2.0
TAKEOVER_BYTES_A_SECOND = 400_000
IDLE_BYTES_A_SECOND = 10_000
_MAX_UNSTORED = 4

# Fixes the screen as it is now, and returns a way to get that picture later.
Freeze = Callable[[], Callable[[], Awaitable[Frame]]]


@dataclass
class _Still:
    develop: Callable[[], Awaitable[Frame]]
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


class Recorder:
    """Nothing is frozen during a private takeover, and what was frozen before one is still from before it."""

    def __init__(self, surface: Surface, freeze: Freeze) -> None:
        self._surface, self._computer, self._freeze = surface, surface.computer, freeze
        self._stills: deque[_Still] = deque()
        self._latest: _Still | None = None
        self._frozen_at = 0.0
        self._seen = -1  # the count of changes when the latest was frozen
        self._unfinished: list[str] = []  # calls that have ended, and wait for their picture
        self._timer: asyncio.TimerHandle | None = None
        self._storing: asyncio.Task[None] | None = None
        self._stored: tuple[object, Frame, str] | None = None  # the journal, the last frame in it, its blob

    def before(self, call: str) -> None:
        if self._computer.is_private:
            return
        is_recent = time.monotonic() - self._frozen_at < CALL_SECONDS or len(self._stills) >= _MAX_UNSTORED
        if self._latest is None or not is_recent:
            self._take()
        elif not self._stills or self._stills[-1] is not self._latest:
            self._queue(_Still(self._latest.develop))
        assert self._latest is not None
        self._latest.before.append(call)

    def after(self, call: str) -> None:
        if not self._computer.is_private:
            self._unfinished.append(call)
            self._stop_timer()
            self._timer = asyncio.get_running_loop().call_later(AFTER_SECONDS, self.now)

    def now(self) -> None:
        """Records the screen as it is."""
        self._stop_timer()
        if self._computer.is_private:
            self._unfinished.clear()
        elif len(self._stills) < _MAX_UNSTORED:
            self._take()
        elif self._unfinished:
            self._timer = asyncio.get_running_loop().call_later(AFTER_SECONDS, self.now)

    def looked(self, develop: Callable[[], Awaitable[Frame]]) -> None:
        """A caller took a screenshot, which replay should show too, unless a newer picture is on its way."""
        is_due = time.monotonic() - self._frozen_at >= CALL_SECONDS and not self._stills
        if is_due and not self._computer.is_private:
            self._queue(_Still(develop))

    async def follow(self) -> None:
        """Records what changes between calls, at a rate that is bounded in frames and in bytes."""
        while True:
            await self._surface.changes.after(self._seen)
            size = len(self._stored[1].image) if self._stored else 0
            if self._computer.hub.takeovers.get(self._computer.name):
                pause = max(TAKEOVER_SECONDS, size / TAKEOVER_BYTES_A_SECOND)
            else:
                pause = max(IDLE_SECONDS, size / IDLE_BYTES_A_SECOND)
            if self._computer.is_private:
                self._seen = self._surface.changes.count
            elif time.monotonic() - self._frozen_at >= pause and not self._unfinished:
                self.now()
            await asyncio.sleep(TAKEOVER_SECONDS)

    async def close(self) -> None:
        """Stores the pictures that calls still wait for."""
        if self._unfinished:
            self.now()
        self._stop_timer()
        if self._storing is not None:
            await asyncio.wait([self._storing], timeout=2)
            self._storing.cancel()

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _take(self) -> None:
        self._stop_timer()
        self._frozen_at, self._seen = time.monotonic(), self._surface.changes.count
        ended, self._unfinished = self._unfinished, []
        self._queue(_Still(self._freeze(), after=ended))

    def _queue(self, still: _Still) -> None:
        self._latest = still
        self._stills.append(still)
        if self._storing is None or self._storing.done():
            self._storing = self._computer.hub.spawn(self._store_all())

    async def _store_all(self) -> None:
        while self._stills:
            with contextlib.suppress(JumpseatError):  # The journal reports a full disk by itself.
                await self._store(self._stills[0])
            self._stills.popleft()

    async def _store(self, still: _Still) -> None:
        frame, hub = await still.develop(), self._computer.hub
        if not frame.image:
            return
        journal, stored = hub.journal, self._stored
        if stored is not None and stored[0] is journal and stored[1].image == frame.image:
            blob = stored[2]
            if stored[1] == frame and not still.before and not still.after:
                return
        else:
            blob = await journal.put_blob(frame.image)
        if hub.journal is journal:
            self._stored = (journal, frame, blob)
            place = (self._computer.name, blob, frame.width, frame.height, frame.pointer, frame.mark)
            hub.publish(FrameRecorded(*place, before=tuple(still.before), after=tuple(still.after)))
