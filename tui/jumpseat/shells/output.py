"""What a shell shows and has printed, for those who read it or wait for it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterator

from jumpseat.protocol.records import ShellInfo
from jumpseat.shells.searches import Searches
from jumpseat.shells.transcript import Transcript
from jumpseat.terminal.emulator import Emulator


class ShellOutput:
    def __init__(self, info: ShellInfo, emulator: Emulator, transcript: Transcript) -> None:
        self.info, self.emulator, self.transcript = info, emulator, transcript
        self.searches = Searches()
        self.last_output = 0.0
        self._watchers: set[asyncio.Event] = set()

    @property
    def is_alive(self) -> bool:
        return self.info.status == "alive"

    @contextlib.contextmanager
    def changes(self) -> Iterator[asyncio.Event]:
        """An event that is set whenever the screen or the status changes."""
        changed = asyncio.Event()
        self._watchers.add(changed)
        try:
            yield changed
        finally:
            self._watchers.discard(changed)

    def _notify(self) -> None:
        for changed in self._watchers:
            changed.set()
