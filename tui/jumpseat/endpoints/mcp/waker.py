"""Decides when an agent that has gone quiet should be woken to hear a notice."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from jumpseat.core.actors import Actor
from jumpseat.core.live_settings import LiveSettings


class Waker:
    """No client says when its turn ends, so silence stands for that. It wakes once for each silence."""

    def __init__(self, settings: LiveSettings, actor: Actor, wake: Callable[[], None]) -> None:
        self._settings, self._actor, self._wake = settings, actor, wake
        self._timer: asyncio.TimerHandle | None = None
        self._has_woken = False

    def review(self) -> None:
        """To be called when a request begins or ends, and when a notice is queued."""
        seconds = self._settings.current.wake_after_seconds
        if self._actor.open_requests:
            self._has_woken = False
            if self._timer is not None:
                self._timer.cancel()
                self._timer = None
        elif seconds and self._timer is None and self._is_needed():
            self._timer = asyncio.get_running_loop().call_later(seconds, self._ring)

    def _is_needed(self) -> bool:
        return not self._has_woken and any(notice.is_awaited for notice in self._actor.due_notices())

    def _ring(self) -> None:
        self._timer = None
        if self._is_needed():
            self._has_woken = True
            self._wake()
