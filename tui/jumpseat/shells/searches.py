"""Keeps a flood from pushing output out of the transcript before a search has seen it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterator

from jumpseat.shells.transcript import KEPT

MAX_LEAD = KEPT * 3 // 4  # the rest is room for one more batch of output, and for the search's overlap


class Searches:
    """How far each search of one shell's transcript has got."""

    def __init__(self) -> None:
        self._offsets: dict[object, int] = {}
        self._moved = asyncio.Event()

    @contextlib.contextmanager
    def begin(self, offset: int) -> Iterator[Callable[[int], None]]:
        """Gives a function to call with each offset up to which the search is done."""
        search = object()

        def reached(offset: int) -> None:
            self._offsets[search] = offset
            self._moved.set()

        reached(offset)
        try:
            yield reached
        finally:
            del self._offsets[search]
            self._moved.set()

    async def near(self, end: int) -> None:
        """Returns once no search is too far behind `end`."""
        while end - min(self._offsets.values(), default=end) > MAX_LEAD:
            self._moved.clear()
            await self._moved.wait()
