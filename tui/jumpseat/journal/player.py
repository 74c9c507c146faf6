"""Brings an emulator to any place in a shell's recording."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator

from jumpseat.journal.casts import DAMAGED, Cast, Place, Reach, Step, parse_size, steps
from jumpseat.journal.keyframes import Keyframes
from jumpseat.terminal.emulator import Emulator

EVERYTHING = Reach(least=0, most=math.inf, time=math.inf)
JOINED_CHARACTERS = 24 << 10


def joined(events: Iterable[Step]) -> Iterator[Step]:
    """Runs of output as one event each, since the emulator skips what scrolls past within one piece."""
    run: list[Step] = []
    size = 0
    for step in events:
        plain = step.code == "o" and step.fresh is None
        if run and (not plain or size + len(step.data) > JOINED_CHARACTERS):
            yield Step(place=run[-1].place, code="o", data="".join([each.data for each in run]))
            run, size = [], 0
        if plain:
            run.append(step)
            size += len(step.data) + 32  # reading an event costs time too
        else:
            yield step
    if run:
        yield Step(place=run[-1].place, code="o", data="".join([each.data for each in run]))


class Player:
    """Screens are exact either way. Without `whole`, seeks are quicker and leave most scrollback out."""

    def __init__(self, casts: list[Cast], keyframes: Keyframes | None = None, *, whole: bool = True) -> None:
        self.casts = casts
        self.emulator = Emulator(80, 24)
        self.place: Place | None = None
        self._keyframes, self._whole = keyframes, whole
        self._beyond: Place | None = None  # after the next event, once the last travel got as far as it could
        self._left_out: tuple[int, int, int] | None = None  # oldest line as restored, in truth, and the limit

    @property
    def oldest(self) -> int:
        """The first line of the scrollback as it was live, even if this emulator holds less."""
        if self._left_out is None:
            return self.emulator.oldest
        as_restored, in_truth, limit = self._left_out
        if self.emulator.oldest != as_restored:
            return self.emulator.oldest
        return min(as_restored, max(in_truth, self.emulator.top - limit))

    def go(self, reach: Reach) -> Emulator:
        for _ in self.travel(reach):
            pass
        return self.emulator

    def travel(self, reach: Reach) -> Iterator[None]:
        """`go` in steps of a few milliseconds. The caller may stop at any of them."""
        if self.place is not None and not reach.admits(self.place):
            self.place = None
        self._leap(reach)
        if self.place is not None and self._beyond is not None and not reach.admits(self._beyond):
            return
        self._beyond = None
        beyond: list[Place] = []
        for step in joined(self._within(reach, beyond.append)):
            yield from self.take(step)
        self._beyond = beyond[0] if beyond else None

    def _within(self, reach: Reach, on_stop: Callable[[Place], None]) -> Iterator[Step]:
        started = self.place is not None
        for step in steps(self.casts, self.place):
            if started and not reach.admits(step.place):
                on_stop(step.place)
                return
            started = True  # the first step gives the size, so it is taken whatever the reach
            if not (step.code == DAMAGED and step.data):  # a torn line may be one that is still being written
                yield step

    def take(self, step: Step) -> Iterator[None]:
        """Applies one event."""
        if step.fresh:
            term, own = step.fresh.header.term, step.fresh.header.jumpseat
            self.emulator = Emulator(term.cols, term.rows, scrollback=own.scrollback)
            self._left_out = None
        # Half an event is no place to go on from, should the caller stop inside it.
        self.place = None
        if step.code == "o":
            for taken, _ in self.emulator.steps(step.data):
                if taken < len(step.data):
                    yield
        elif step.code == "r" and (size := parse_size(step.data)):
            self.emulator.resize(*size)
        self.place = step.place
        yield

    def can_leap(self, reach: Reach) -> bool:
        """Whether a keyframe has appeared between the current place and `reach`."""
        keyframe = self._keyframes.latest(reach, whole=self._whole) if self._keyframes else None
        return keyframe is not None and self.place is not None and keyframe.place > self.place

    def _leap(self, reach: Reach) -> None:
        """Moves to the last keyframe within reach, if that is ahead."""
        while self._keyframes and (keyframe := self._keyframes.latest(reach, whole=self._whole)):
            if self.place is not None and keyframe.place <= self.place:
                return
            if emulator := self._keyframes.restore(keyframe):
                self.emulator, self.place, self._beyond = emulator, keyframe.place, None
                limit = self.casts[0].header.jumpseat.scrollback
                self._left_out = None if keyframe.whole else (emulator.oldest, keyframe.oldest, limit)
                return
