"""Unified diffs whose cost and length are bounded."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from jumpseat.bulk import shown
from jumpseat.tools.files.content import runs_of_lines

MAX_DIFF = 16_000  # characters
CONTEXT = 3
_LONGEST_LINE = 2_000
# Aligning lines takes at least quadratic time, so larger changes show as removed and then added.
_MAX_ALIGNED = 400 * 400


class Replacement(NamedTuple):
    start: int
    end: int
    text: str


class _Change(NamedTuple):
    start: int
    end: int
    lines: Sequence[str]


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Only a newline ends one, as for diff and grep."""
    lines: list[str] = []
    for run in runs_of_lines(text):
        *ended, last = run.split("\n")
        lines += [f"{line}\n" for line in ended] + [last] * bool(last)
    return lines


def line_starts(lines: Iterable[str]) -> list[int]:
    """Where each line starts, and then where the last one ends."""
    # Not `map`, with which the whole sum would be one operation that holds up the event loop.
    return [0, *itertools.accumulate(len(line) for line in lines)]


def apply(text: str, replacements: Iterable[Replacement], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with replacements, which are in order and do not overlap."""
    pieces = []
    for replacement in replacements:
        pieces += [text[start : replacement.start], replacement.text]
        start = replacement.end
    return "".join([*pieces, text[start:end]])


def unified(path: str, text: str, replacements: Sequence[Replacement]) -> str:
    lines = split_lines(text)
    out, size = [f"--- {path}\n", f"+++ {path}\n"], 0
    for line in _hunks(lines, _changes(text, lines, replacements)):
        if len(line) > _LONGEST_LINE:
            line = f"{line[:_LONGEST_LINE]}… [{len(line) - _LONGEST_LINE} more characters]\n"
        if (size := size + len(line)) > MAX_DIFF:
            out.append("[The rest of the diff is left out.]\n")
            break
        out.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return shown("".join(out)) if size else ""


def _changes(text: str, lines: list[str], replacements: Sequence[Replacement]) -> Iterator[_Change]:
    starts = line_starts(lines)
    group: list[Replacement] = []
    first = last = 0
    for replacement in (*replacements, None):
        line = max(0, min(bisect.bisect(starts, replacement.start), len(lines)) - 1) if replacement else 0
        if group and (replacement is None or line >= last):
            after = split_lines(apply(text, group, starts[first], starts[last]))
            yield from _aligned(first, lines[first:last], after)
            group = []
        if replacement is not None:
            first = first if group else line
            last = min(bisect.bisect(starts, replacement.end), len(lines))
            group.append(replacement)


def _aligned(at: int, before: list[str], after: list[str]) -> Iterator[_Change]:
    head, tail = common_ends(before, after)
    at, before, after = at + head, before[head : len(before) - tail], after[head : len(after) - tail]
    if len(before) * len(after) > _MAX_ALIGNED:
        yield _Change(at, at + len(before), after)
        return
    for tag, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if tag != "equal":
            yield _Change(at + start, at + end, after[new_start:new_end])


def common_ends(one: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """How many items the two share at the start, and how many of the rest at the end."""
    head = _alike(one, other)
    return head, _alike(reversed(one[head:]), reversed(other[head:]))


def _alike(one: Iterable[str], other: Iterable[str]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _hunks(lines: list[str], changes: Iterator[_Change]) -> Iterator[str]:
    hunk: list[_Change] = []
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
