"""Compares and merges texts by their lines, at a bounded cost."""

from __future__ import annotations

import bisect
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

CONTEXT = 3
LONGEST_LINE = 2_000  # characters that a diff shows of one
NO_NEWLINE = "\\ No newline at end of file\n"
# Aligning lines takes at least quadratic time. A larger stretch is first cut at lines that occur once.
_MAX_ALIGNED = 400 * 400


class Edit(NamedTuple):
    """`lines` take the place of those from `start` up to `end`."""

    start: int
    end: int
    lines: Sequence[str]


def lines_of(text: str) -> list[str]:
    """Lines with their endings. Only a newline ends one, as for diff and grep."""
    *ended, last = text.split("\n")
    return [f"{line}\n" for line in ended] + [last] * bool(last)


def common_ends(one: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """How many items the two share at the start, and how many of the rest at the end."""
    head = _alike(one, other)
    return head, _alike(reversed(one[head:]), reversed(other[head:]))


def edits(before: list[str], after: list[str], at: int = 0, *, may_cut: bool = True) -> Iterator[Edit]:
    """What turns `before`, whose first line has the number `at`, into `after`."""
    head, tail = common_ends(before, after)
    at, before, after = at + head, before[head : len(before) - tail], after[head : len(after) - tail]
    if before and after and 1 < len(before) * len(after) <= _MAX_ALIGNED:
        for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
            if tag != "equal":
                yield Edit(at + start, at + end, after[new_start:new_end])
    elif may_cut and (anchors := _anchors(before, after)):
        start = new_start = 0
        for end, new_end in (*anchors, (len(before), len(after))):
            if (start, new_start) != (end, new_end):
                yield from edits(before[start:end], after[new_start:new_end], at + start, may_cut=False)
            start, new_start = end + 1, new_end + 1
    elif before or after:
        yield Edit(at, at + len(before), after)


def hunks(lines: list[str], changes: Iterable[Edit]) -> Iterator[str]:
    """The lines of a unified diff, without the two that name the file."""
    for line in _hunks(lines, changes):
        if len(line) > LONGEST_LINE:
            line = f"{line[:LONGEST_LINE]}… [{len(line) - LONGEST_LINE} more characters]\n"
        yield line if line.endswith("\n") else f"{line}\n{NO_NEWLINE}"


def merge(base: str, ours: str, theirs: str) -> str | None:
    """`base` with the edits of both sides, or None if they touch the same lines."""
    lines = lines_of(base)
    both = {
        (start, end, tuple(new))
        for side in (ours, theirs)
        for start, end, new in edits(lines, lines_of(side))
    }
    merged: list[str] = []
    done, inserted_at = 0, None
    for start, end, new in sorted(both):
        if start < done or start == end == inserted_at:
            return None
        merged += [*lines[done:start], *new]
        done, inserted_at = end, start if start == end else None
    merged += lines[done:]
    return "".join(merged) if all(line.endswith("\n") for line in merged[:-1]) else None


def _alike(one: Iterable[str], other: Iterable[str]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _anchors(before: list[str], after: list[str]) -> list[tuple[int, int]]:
    """The places of the most lines that are on each side once, and in the same order."""
    counts, new_counts = Counter(before), Counter(after)
    places = {line: place for place, line in enumerate(after) if new_counts[line] == 1 == counts[line]}
    pairs = [(place, places[line]) for place, line in enumerate(before) if line in places]
    ends: list[int] = []  # for each length, the pair that ends the rising run of that length which is lowest
    previous: list[int | None] = []
    for number, (_, new_place) in enumerate(pairs):
        length = bisect.bisect(ends, new_place, key=lambda end: pairs[end][1])
        previous.append(ends[length - 1] if length else None)
        ends[length : length + 1] = [number]
    run, last = [], ends[-1] if ends else None
    while last is not None:
        run.append(pairs[last])
        last = previous[last]
    return run[::-1]


def _hunks(lines: list[str], changes: Iterable[Edit]) -> Iterator[str]:
    hunk: list[Edit] = []
    shift = 0
    for change in itertools.chain(changes, [None]):
        if hunk and (change is None or change.start - hunk[-1].end > 2 * CONTEXT):
            start, end = max(0, hunk[0].start - CONTEXT), min(len(lines), hunk[-1].end + CONTEXT)
            grown = sum(len(each.lines) - (each.end - each.start) for each in hunk)
            yield f"@@ -{_range(start, end - start)} +{_range(start + shift, end - start + grown)} @@\n"
            for each in hunk:
                yield from (f" {line}" for line in lines[start : each.start])
                yield from (f"-{line}" for line in lines[each.start : each.end])
                yield from (f"+{line}" for line in each.lines)
                start = each.end
            yield from (f" {line}" for line in lines[start:end])
            hunk, shift = [], shift + grown
        if change is not None:
            hunk.append(change)


def _range(start: int, length: int) -> str:
    return str(start + 1) if length == 1 else f"{start + bool(length)},{length}"
