"""Recognises a desktop's words while someone wants them, and keeps those of a private takeover apart."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from jumpseat.core.computer import Computer, Part
from jumpseat.core.control import Observation
from jumpseat.desktop.pulse import Pulse
from jumpseat.protocol.desktop import Frame
from jumpseat.recognition.recogniser import Recogniser


class Recognition(Part):
    """Each frame comes with an `Observation` from before it was taken. `changes` beats for new words."""

    def __init__(self, computer: Computer, changes: Pulse) -> None:
        super().__init__(computer)
        self._changes = changes
        self._public, self._private = self._new(), self._new()
        self._watchers = 0

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        self._watchers += 1
        try:
            yield
        finally:
            self._watchers -= 1
            self._stop_unless_watched()

    async def shown(self, frame: Frame, observation: Observation) -> Frame:
        """The latest frame as a watcher gets it. Its remaining words follow."""
        if recogniser := self._for(observation):
            recogniser.follow(frame)
        return await self.with_words(frame, observation)

    async def with_words(self, frame: Frame, observation: Observation) -> Frame:
        """The frame with the words that are known already."""
        recogniser = self._for(observation)
        return await recogniser.with_words(frame) if recogniser else frame

    async def read(self, frame: Frame, observation: Observation) -> Frame:
        """Waits for a public frame's words. A watcher's frames are newer, and are read in its place."""
        if not observation.is_public:
            return frame
        if not self._watchers:
            self._public.follow(frame)
        await self._public.caught_up()
        return await self.with_words(frame, observation)

    def give_up(self) -> None:
        """The frame that was to be `read` is outdated."""
        self._stop_unless_watched()

    def handed_back(self, *, keep_screen: bool) -> None:
        self._private.stop()
        self._private = self._new()

    async def close(self) -> None:
        await self._public.close()
        await self._private.close()

    def _new(self) -> Recogniser:
        return Recogniser(self._changes.beat, self.computer.spawn)

    def _for(self, observation: Observation) -> Recogniser | None:
        if observation.is_public:
            return self._public
        return self._private if self.computer.control.is_private else None

    def _stop_unless_watched(self) -> None:
        if not self._watchers:
            self._public.stop()
            self._private.stop()
