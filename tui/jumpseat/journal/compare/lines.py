"""Two texts, line beside line."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from jumpseat import diffing

CONTEXT = 2


class Beside(NamedTuple):
    """None is a line that its side does not have."""

    left: str | None
    right: str | None
    is_gap: bool = False  # Both say how many equal lines are left out.


def stretches(left: str, right: str) -> Iterator[tuple[bool, list[Beside]]]:
    """Whether each stretch differs, and its lines. Of equal ones, only those near a difference are given."""
    ours, theirs = (text.split("\n") if text else [] for text in (left, right))
    done = 0
    for start, end, new in diffing.edits(ours, theirs):
        yield False, _equal(ours[done:start], head=CONTEXT if done else 0, tail=CONTEXT)
        yield True, [Beside(*lines) for lines in zip_longest(ours[start:end], new)]
        done = end
    yield False, _equal(ours[done:], head=CONTEXT if left != right else 8 * CONTEXT, tail=0)


def _equal(lines: list[str], *, head: int, tail: int) -> list[Beside]:
    both = [Beside(line, line) for line in lines]
    if (hidden := len(lines) - head - tail) <= 1:
        return both
    gap = f"… {hidden:,} equal lines"
    return [*both[:head], Beside(gap, gap, is_gap=True), *both[len(both) - tail :]]
