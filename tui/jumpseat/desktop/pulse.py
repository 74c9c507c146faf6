"""Tells any number of tasks that something changed, without a queue for any of them."""

from __future__ import annotations

import asyncio


class Pulse:
    def __init__(self) -> None:
        self.count = 0
        self._event = asyncio.Event()

    def beat(self) -> None:
        self.count += 1
        self._event.set()
        self._event.clear()

    async def after(self, seen: int) -> None:
        """Returns once `count` is no longer `seen`."""
        while self.count == seen:
            await self._event.wait()
