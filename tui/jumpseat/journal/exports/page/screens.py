"""Each shell's screen and each desktop, before and after every row of the page."""

from __future__ import annotations

import contextlib
import math
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

from jumpseat.errors import JumpseatError
from jumpseat.journal import texts
from jumpseat.journal.exports.page.pictures import Pictures
from jumpseat.journal.exports.page.rows import Row
from jumpseat.journal.index import Index
from jumpseat.journal.recording import Moment, Recording
from jumpseat.protocol import screen
from jumpseat.protocol.events import FrameRecorded
from jumpseat.protocol.records import Json
from jumpseat.text import one_line, printable

T = TypeVar("T", bound=Hashable)
_Look = tuple[int, tuple[int, int] | None, tuple[int, ...]]  # columns, the cursor, and each line's number
_Frame = tuple[int | None, int, int, int | None]  # its picture, width, height and text


def _numbered(table: dict[T, int], item: T) -> int:
    return table.setdefault(item, len(table))


def _place(moment: Moment) -> tuple[int, bool, float]:
    return moment.events, not moment.exact, moment.time


class Screens:
    """Moments are numbered in their order. A pane has a step for each at which it had changed."""

    def __init__(self, recording: Recording, rows: list[Row], pictures: Pictures) -> None:
        self._recording, self._pictures = recording, pictures
        moments = {_place(moment): moment for row in rows for moment in (row.before, row.after)}
        self._moments = [moments[place] for place in sorted(moments)]
        self._numbers = {_place(moment): number for number, moment in enumerate(self._moments)}
        self._lines: dict[screen.Row, int] = {}
        self._looks: dict[_Look, int] = {}
        self._frames: dict[_Frame, int] = {}
        self._texts: dict[str, int] = {}
        self._own: dict[tuple[str, str], FrameRecorded] = {}  # by call and side
        self._panes = [*self._shells(), *self._desktops()]

    def moments_of(self, row: Row) -> Json:
        """A call's own pictures are taken a little after it, and are shown in place of the moment's."""
        own = [self._own.get((row.entry.id, side)) for side in ("before", "after")]
        frames = {"frames": [frame and self._frame(frame) for frame in own]} if any(own) else {}
        return {"moments": [self._numbers[_place(moment)] for moment in (row.before, row.after)], **frames}

    def as_json(self) -> Json:
        """After `moments_of` each row."""
        start, end = self._recording.start, self._recording.end
        gaps = [
            (
                one_line(computer, 500),
                shell,
                gap.start - start,
                min(gap.end or math.inf, end + 1) - start,
                one_line(gap.reason),
            )
            for computer, shell, gap in self._recording.gaps()
        ]
        holds = [
            (one_line(hold.computer, 500), hold.start - start, min(hold.end, end) - start)
            for hold in self._recording.holds
        ]
        times = [round(moment.time - start, 4) for moment in self._moments]
        return {
            "panes": self._panes,
            "frames": list(self._frames),
            "times": times,
            "gaps": gaps,
            "holds": holds,
        }

    def tables(self) -> dict[str, Iterable[object]]:
        lines = ([_span(span) for span in line.spans] for line in self._lines)
        return {"looks": self._looks, "lines": lines, "texts": map(self._text, self._texts)}

    def _shells(self) -> Iterator[Json]:
        recording, times = self._recording, [moment.time for moment in self._moments]
        with contextlib.closing(Index(recording)) as index:
            for id, info in recording.shells.items():
                if recording.casts(id):
                    steps = self._steps(index, id, bisect_left(times, recording.opened[id]))
                    title = one_line(f"{id} {info.title}", 40)
                    yield {"id": id, "computer": one_line(info.computer, 500), "title": title, "steps": steps}

    def _steps(self, index: Index, shell: str, first: int) -> list[tuple[int, int]]:
        player, reached = index.player(shell, whole=False), None
        steps: list[tuple[int, int]] = []
        for number in range(first, len(self._moments)):
            reach = self._recording.reach(shell, self._moments[number])
            if reach.least == reach.most == reached:
                continue
            emulator, reached = player.go(reach), reach.least if reach.least == reach.most else None
            lines = tuple(_numbered(self._lines, line) for line in emulator.screen())
            cursor = emulator.cursor if emulator.cursor_visible else None
            look = _numbered(self._looks, (emulator.cols, cursor, lines))
            if not steps or steps[-1][1] != look:
                steps.append((number, look))
        return steps

    def _desktops(self) -> Iterator[Json]:
        recording, counts = self._recording, [moment.events for moment in self._moments]
        latest: dict[str, dict[int, FrameRecorded]] = {name: {} for name in recording.desktops}
        for number, event in enumerate(recording.events(0, recording.stored) if latest else ()):
            if isinstance(event, FrameRecorded):
                latest[event.computer][bisect_right(counts, number)] = event
                self._own |= {(id, "before"): event for id in event.before}
                self._own |= {(id, "after"): event for id in (*event.after, *event.seen_by)}
        for name, frames in latest.items():
            steps = [(number, self._frame(frame)) for number, frame in frames.items()]
            yield {"id": "desktop", "computer": one_line(name, 500), "title": "desktop", "steps": steps}

    def _frame(self, frame: FrameRecorded) -> int:
        picture = self._pictures.number(frame.blob) if frame.blob else None
        text = _numbered(self._texts, frame.text) if frame.text else None
        return _numbered(self._frames, (picture, frame.width, frame.height, text))

    def _text(self, blob: str) -> tuple[str, str]:
        """The page's address, and the words on it."""
        try:
            found = texts.get(self._recording.folder, blob)
        except JumpseatError:
            return "", ""
        dialog = [found.page.dialog.message] if found.page and found.page.dialog else []
        words = " ".join([*dialog, *(each.text for each in (*found.words, *found.recognised))])
        return one_line(found.page.url if found.page else "", 2000), printable(words)


def _span(span: screen.Span) -> tuple[object, ...]:
    text = " " * span.cells if span.flags & screen.CONCEAL else printable(span.text)
    is_plain = (span.fg, span.bg, span.flags, span.cells) == (screen.DEFAULT, screen.DEFAULT, 0, len(text))
    return (text,) if is_plain else (text, span.cells, span.fg, span.bg, span.flags)
