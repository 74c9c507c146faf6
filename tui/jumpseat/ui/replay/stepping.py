"""Finds the entry that a key steps to, among those that the log lists."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from jumpseat.protocol.entries import AWAY
from jumpseat.protocol.failures import is_minor, went_wrong
from jumpseat.protocol.records import LogEntry
from jumpseat.ui.calls.index import LogIndex

Wanted = Literal["call", "error", "mark"]
Test = Callable[[LogEntry], bool]


class Step(NamedTuple):
    entry: LogEntry
    remark: str = ""


def step(index: LogIndex, wanted: Wanted, first: int, by: int, current: LogEntry | None) -> Step | None:
    """Looks from the position `first` on, or with `by` at -1 back. Only the search for a call has an end."""
    ahead = range(first, len(index.ids)) if by > 0 else range(first, -1, -1)
    whole = range(len(index.ids))[::by]
    again = f"Went round to the {'first' if by > 0 else 'last'} one."
    searches: list[tuple[range, Test, str]]
    if wanted == "call":
        searches = [(ahead, lambda entry: entry.kind == "call", "")]
    elif wanted == "mark":
        searches = [(ahead, _is_mark, ""), (whole, _is_mark, again)]
    elif current is not None and _is_slight(current):
        searches = [(ahead, _is_slight, ""), (whole, _is_real, again), (whole, _is_slight, again)]
    elif current is not None and _is_real(current):
        minor = "Now the minor ones, such as a search that found nothing."
        searches = [(ahead, _is_real, ""), (whole, _is_slight, minor), (whole, _is_real, again)]
    else:
        searches = [(ahead, _is_real, ""), (whole, _is_real, again), (ahead, _is_slight, "")]
        searches.append((whole, _is_slight, again))
    for positions, test, remark in searches:
        if found := next(filter(test, _entries(index, positions)), None):
            return Step(found, "" if current and found.id == current.id else remark)
    return None


def _entries(index: LogIndex, positions: range) -> Iterator[LogEntry]:
    return filter(None, map(index.entry, positions))


def _is_mark(entry: LogEntry) -> bool:
    return entry.kind in ("bookmark", "takeover") or entry.message_kind == "prompt" or entry.tool == AWAY


def _is_real(entry: LogEntry) -> bool:
    return went_wrong(entry) and not is_minor(entry)


def _is_slight(entry: LogEntry) -> bool:
    return went_wrong(entry) and is_minor(entry)
