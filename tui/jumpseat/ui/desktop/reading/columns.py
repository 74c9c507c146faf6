"""Gives each block its columns: near its place on the page, clear of its neighbours, aligned as it was."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import groupby
from typing import NamedTuple

from textual.geometry import Region

from jumpseat.ui.desktop.reading.blocks import Block

MAX_COLUMNS = 2000

_LEAST_WRAP = 20  # cells; a page that needs narrower blocks than this is panned instead
_PANNED_WRAP = 40
_FAR_TOO_WIDE = 1.25  # then nothing is gained by crowding
_BANDS = 256  # in which blocks look for their neighbours


class Span(NamedTuple):
    start: int
    room: int  # the cells that it may fill


class Columns(NamedTuple):
    spans: dict[Block, Span]
    width: int


def place_columns(blocks: list[Block], area: Region, width: int, longest_line: int) -> Columns:
    """Within `width` if wrapping long blocks allows that. Blocks with one left edge get one column."""
    edges = _Edges(blocks, area)
    gap = 2 if edges.needed(longest_line, 2) <= width else 1
    wraps = range(min(_LEAST_WRAP, longest_line), longest_line + 1)
    fitting = bisect_left(wraps, True, key=lambda wrap: edges.needed(wrap, gap) > width)
    wrap = wraps[fitting - 1] if fitting else min(_PANNED_WRAP, longest_line)
    if edges.needed(wrap, gap) > width * _FAR_TOO_WIDE:
        gap = 2
    total = min(max(width, edges.needed(wrap, gap)), MAX_COLUMNS)

    needs = edges.needs(wrap, gap)
    starts: dict[Block, int] = {}
    column = 0
    for left, aligned in edges.aligned.items():
        wanted = min(round((left - area.x) * width / area.width), total - needs[left])
        pushed = (
            starts[other] + min(edges.widths[other], wrap) + gap
            for block in aligned
            for other in edges.before[block]
        )
        column = min(max(column, wanted, *pushed), total - 2)
        starts.update(dict.fromkeys(aligned, column))

    spans = {}
    for block, start in starts.items():
        end = min((starts[other] - gap for other in edges.after[block]), default=total)
        spans[block] = Span(start, max(2, min(end - start, longest_line)))
    _align_right(spans)
    return Columns(spans=spans, width=total)


class _Edges:
    """The blocks by their left edges, from left to right, and which stand beside which."""

    def __init__(self, blocks: list[Block], area: Region) -> None:
        ordered = sorted(blocks, key=lambda block: block.box.x)
        self.aligned = {left: list(same) for left, same in groupby(ordered, lambda block: block.box.x)}
        self.widths = {block: block.width for block in blocks}
        self.before: dict[Block, set[Block]] = {}
        self.after: dict[Block, list[Block]] = defaultdict(list)
        step = max(3, area.height // _BANDS)
        nearest: dict[int, Block] = {}
        for aligned in self.aligned.values():
            reached = {}
            for block in aligned:
                inset = block.first_line.height // 5  # the boxes of tight lines overlap
                bands = range((block.box.y + inset) // step, (block.box.bottom - inset - 1) // step + 1)
                self.before[block] = {nearest[band] for band in bands if band in nearest}
                for other in self.before[block]:
                    self.after[other].append(block)
                reached.update(dict.fromkeys(bands, block))
            nearest.update(reached)

    def needs(self, wrap: int, gap: int) -> dict[int, int]:
        """For each left edge, the least cells from there to the right of the sheet."""
        needs: dict[int, int] = {}
        most = 0
        for left, aligned in reversed(self.aligned.items()):
            for block in aligned:
                rest = max((gap + needs[other.box.x] for other in self.after[block]), default=0)
                most = max(most, min(self.widths[block], wrap) + rest)
            needs[left] = most
        return needs

    def needed(self, wrap: int, gap: int) -> int:
        return max(self.needs(wrap, gap).values(), default=0)


def _align_right(spans: dict[Block, Span]) -> None:
    """A column of amounts ends in one cell, as it ends at one pixel."""
    lefts = Counter(block.box.x for block in spans)
    by_right: dict[int, list[Block]] = defaultdict(list)
    for block, span in spans.items():
        if len(block.lines) == 1 and not block.is_field and block.width <= span.room:
            by_right[block.box.right].append(block)
    for right, same in by_right.items():
        near = same + by_right.get(right - 1, []) + by_right.get(right + 1, [])  # edges are rounded
        column = [block for block in near if lefts[block.box.x] <= len(near) and block.width <= _LEAST_WRAP]
        if len({block.box.x for block in column}) < 2:
            continue
        end = max(spans[block].start + block.width for block in column)
        for block in column:
            start, room = spans[block]
            shift = min(end - start, room) - block.width
            spans[block] = Span(start + shift, room - shift)
