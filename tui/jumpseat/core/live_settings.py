"""The settings that are in force, which follow the person's file."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable

from jumpseat import settings_file
from jumpseat.core.bus import Bus
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.settings import Settings

_POLL_SECONDS = 1


class LiveSettings:
    def __init__(self, paths: Paths, first: Settings, bus: Bus) -> None:
        self.paths, self.current, self._bus = paths, first, bus
        self.on_change: list[Callable[[Settings], None]] = []  # Each is given the settings from before.
        self._reloading = asyncio.Lock()  # or an earlier reading could end last, and undo a later one

    async def reload(self) -> None:
        """Takes up the settings file. While it has a mistake, the last good settings stay in force."""
        try:
            async with self._reloading:
                settings = await asyncio.to_thread(settings_file.load, self.paths)
        except JumpseatError as error:
            self._bus.problem("settings", f"{error} The earlier settings stay in force.")
            raise
        self._bus.problem("settings", None)
        before, self.current = self.current, settings
        if settings != before:
            for listener in self.on_change:
                listener(before)

    async def follow_file(self) -> None:
        seen: object = ()
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                found = await asyncio.to_thread(self.paths.settings.stat)
                stamp = (found.st_mtime_ns, found.st_size, found.st_ino)
            except OSError:
                stamp = None
            if stamp != seen:
                seen = stamp
                with contextlib.suppress(JumpseatError):
                    await self.reload()
