"""The unified diff of replacements in a text."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from jumpseat import diffing
from jumpseat.bulk import shown
from jumpseat.tools.files.content import runs_of_lines

MAX_DIFF = 16_000  # characters


class Replacement(NamedTuple):
    start: int
    end: int
    text: str


def split_lines(text: str) -> list[str]:
    """As `diffing.lines_of`, in steps that let the event loop run."""
    return [line for run in runs_of_lines(text) for line in diffing.lines_of(run)]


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
    for line in diffing.hunks(lines, _changes(text, lines, replacements)):
        if (size := size + len(line)) > MAX_DIFF:
            out.append("[The rest of the diff is left out.]\n")
            break
        out.append(line)
    return shown("".join(out)) if size else ""


def _changes(text: str, lines: list[str], replacements: Sequence[Replacement]) -> Iterator[diffing.Edit]:
    starts = line_starts(lines)
    group: list[Replacement] = []
    first = last = 0
    for replacement in (*replacements, None):
        line = max(0, min(bisect.bisect(starts, replacement.start), len(lines)) - 1) if replacement else 0
        if group and (replacement is None or line >= last):
            after = split_lines(apply(text, group, starts[first], starts[last]))
            yield from diffing.edits(lines[first:last], after, first)
            group = []
        if replacement is not None:
            first = first if group else line
            last = min(bisect.bisect(starts, replacement.end), len(lines))
            group.append(replacement)
