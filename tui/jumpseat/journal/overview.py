"""A session at a glance: what each computer's lane holds, and an axis that shortens long idle stretches."""

from __future__ import annotations

import heapq
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from jumpseat.journal.recording import Recording
from jumpseat.protocol.failures import FAILED
from jumpseat.protocol.records import LogEntry, Tokens

MIN_SQUEEZED_SECONDS = 60
MAX_SQUEEZED = 12
CONVERSATION = "(conversation)"  # the name of its lane, which no computer can have
Kind = Literal[
    "error", "nonzero", "bookmark", "prompt", "gap", "takeover", "calls", "tokens", "output", "nothing"
]
_RANKS = {kind: rank for rank, kind in enumerate(get_args(Kind))}


class Cell(NamedTuple):
    """The most telling thing in a stretch of a lane."""

    kind: Kind
    entry: LogEntry | None = None
    amount: int = 0  # of calls or tokens


@dataclass
class Lane:
    """Each list is in the order of time. The lane of no computer holds what belongs to none."""

    computer: str | None
    calls: list[LogEntry] = field(default_factory=list)
    errors: list[LogEntry] = field(default_factory=list)
    nonzero: list[LogEntry] = field(default_factory=list)
    bookmarks: list[LogEntry] = field(default_factory=list)
    prompts: list[LogEntry] = field(default_factory=list)
    replies: list[LogEntry] = field(default_factory=list)
    tokens: list[tuple[float, Tokens]] = field(default_factory=list)
    gaps: list[tuple[float, float]] = field(default_factory=list)
    holds: list[tuple[float, float]] = field(default_factory=list)
    output: list[tuple[float, float]] = field(default_factory=list)

    def cell(self, start: float, end: float) -> Cell:
        marks: dict[Kind, list[LogEntry]] = {
            "error": self.errors,
            "nonzero": self.nonzero,
            "bookmark": self.bookmarks,
            "prompt": self.prompts,
        }
        for kind, entries in marks.items():
            if found := _between(entries, start, end):
                return Cell(kind=kind, entry=entries[found[0]])
        if _touches(self.gaps, start, end):
            return Cell("gap")
        if _touches(self.holds, start, end):
            return Cell("takeover")
        if found := _between(self.calls, start, end):
            return Cell(kind="calls", entry=self.calls[found[0]], amount=len(found))
        first, last = (bisect_left(self.tokens, time, key=lambda used: used[0]) for time in (start, end))
        if (found := _between(self.replies, start, end)) or first < last:
            fresh = sum(used.input - used.cached + used.output for _, used in self.tokens[first:last])
            return Cell(kind="tokens", entry=self.replies[found[0]] if found else None, amount=fresh)
        return Cell("output" if _touches(self.output, start, end) else "nothing")


def most_telling(cells: Iterable[Cell]) -> Cell:
    return min(cells, key=lambda cell: _RANKS[cell.kind])


def lanes(recording: Recording) -> list[Lane]:
    """One for each computer on which anything happened, and one for any conversation."""
    found: dict[str | None, Lane] = {name: Lane(name) for name in recording.computers}
    talk = Lane(CONVERSATION, tokens=recording.tokens)

    def lane(name: str | None) -> Lane:
        key = name if name in found else None
        return found.get(key) or found.setdefault(key, Lane(None))

    for entry in recording.log.values():
        own = talk if entry.kind == "message" else lane(entry.computer)
        if entry.kind == "call":
            own.calls.append(entry)
        elif entry.kind == "bookmark":
            own.bookmarks.append(entry)
        elif entry.kind == "message":
            (own.prompts if entry.message_kind == "prompt" else own.replies).append(entry)
        if entry.outcome in FAILED:
            own.errors.append(entry)
        elif entry.id in recording.nonzero:
            own.nonzero.append(entry)
    for hold in recording.holds:
        lane(hold.computer).holds.append((hold.start, hold.end))
    for computer, _, gap in recording.gaps():
        lane(computer).gaps.append((gap.start, math.inf if gap.end is None else gap.end))
    for shell, survey in recording.surveys.items():
        lane(recording.shells[shell].computer).output += survey.busy
    for each in found.values():
        each.gaps, each.holds, each.output = _merged(each.gaps), _merged(each.holds), _merged(each.output)
    with_panes = {shell.computer for shell in recording.shells.values()} | set(recording.desktops)
    return [
        each for each in (*found.values(), talk) if each.computer in with_panes or each != Lane(each.computer)
    ]


class Axis:
    """Maps times to places from 0 to 1. With `squeeze`, the longest idle stretches take little room."""

    def __init__(self, recording: Recording, *, squeeze: bool) -> None:
        length = max(recording.end - recording.start, 0.001)
        surveyed = len(recording.surveys) == len(recording.shells)  # until then, output looks like idleness
        self.idle = _idle(recording) if squeeze and surveyed else []
        each = max(length - sum(end - start for start, end in self.idle), 1) / 25
        self._times, self._places = [recording.start], [0.0]
        for start, end in self.idle:
            place = self._places[-1] + start - self._times[-1]
            self._times += [start, end]
            self._places += [place, place + min(each, end - start)]
        self._places.append(self._places[-1] + max(recording.start + length - self._times[-1], 0))
        self._times.append(recording.start + length)
        self._places = [place / (self._places[-1] or 1) for place in self._places]

    def place(self, time: float) -> float:
        return _interpolate(time, self._times, self._places)

    def time(self, place: float) -> float:
        return _interpolate(place, self._places, self._times)


def _idle(recording: Recording) -> list[tuple[float, float]]:
    busy = [span for survey in recording.surveys.values() for span in survey.busy]
    least = max(MIN_SQUEEZED_SECONDS, (recording.end - recording.start) / 25)
    found, last = [], recording.start
    instants = ((time, time) for time in (*recording.active_times, recording.end))
    for start, end in heapq.merge(instants, sorted(busy)):
        if start - last >= least:
            found.append((last + 0.01, start - 0.01))
        last = max(last, end)
    return sorted(heapq.nlargest(MAX_SQUEEZED, found, key=lambda span: span[1] - span[0]))


def _interpolate(value: float, known: list[float], wanted: list[float]) -> float:
    index = min(max(bisect_right(known, value), 1), len(known) - 1)
    width = known[index] - known[index - 1]
    share = min(max((value - known[index - 1]) / width, 0), 1) if width else 1
    return wanted[index - 1] + share * (wanted[index] - wanted[index - 1])


def _between(entries: list[LogEntry], start: float, end: float) -> range:
    first, last = (bisect_left(entries, time, key=lambda entry: entry.time) for time in (start, end))
    return range(first, last)


def _touches(spans: list[tuple[float, float]], start: float, end: float) -> bool:
    index = bisect_left(spans, (end, -math.inf))
    return index > 0 and spans[index - 1][1] >= start


def _merged(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
