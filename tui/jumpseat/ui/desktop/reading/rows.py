"""Gives each block its rows: level with what it was level with, and with empty bands squeezed to fit."""

from __future__ import annotations

import math
from typing import NamedTuple

from textual.geometry import Region

from jumpseat.ui.desktop.reading.blocks import Block

_SQUEEZES = [1.2**step for step in range(16)]
_PANNED_ROW_PIXELS = 26  # of empty page for each empty row, on a sheet that is far too tall in any case
_FAR_TOO_TALL = 2.5


class Shape(NamedTuple):
    start: int
    width: int
    height: int


class Rows(NamedTuple):
    tops: dict[Block, int]
    height: int


class _Level(NamedTuple):
    """Blocks that start on one row."""

    blocks: list[Block]
    above: dict[Block, int]  # what must end before that row, with the empty pixels between
    band: int  # empty pixels above it, right across the page


def place_rows(shapes: dict[Block, Shape], area: Region, height: int) -> Rows:
    """Within `height` if the text allows that. `shapes` is in reading order."""
    levels = _levels(shapes, area)
    tightest = _stack(levels, shapes, math.inf)
    if tightest.height > height * _FAR_TOO_TALL:
        return _stack(levels, shapes, _PANNED_ROW_PIXELS)
    tries = (_stack(levels, shapes, squeeze * area.height / height) for squeeze in _SQUEEZES)
    rows = next((rows for rows in tries if rows.height <= height), tightest)
    return Rows(tops=rows.tops, height=max(rows.height, height))


def _stack(levels: list[_Level], shapes: dict[Block, Shape], row_pixels: float) -> Rows:
    """Equal gaps get equal rows, so a table or a list stays even."""

    def empty_rows(pixels: int) -> int:
        return int(pixels / row_pixels + 0.35)

    tops: dict[Block, int] = {}
    row = end = 0
    for level in levels:
        for other, gap in level.above.items():
            row = max(row, tops[other] + shapes[other].height + empty_rows(gap))
        if band := empty_rows(level.band):
            row = max(row, end + band)
        for block in level.blocks:
            tops[block] = row
            end = max(end, row + shapes[block].height)
    return Rows(tops=tops, height=end)


def _levels(shapes: dict[Block, Shape], area: Region) -> list[_Level]:
    read_before = dict(zip(list(shapes)[1:], shapes, strict=False))
    lowest: dict[int, Block] = {}  # in each column
    levels: list[_Level] = []
    level_of: dict[Block, int] = {}
    bottom = area.y
    for block in sorted(shapes, key=lambda block: block.first_line.center[1]):
        start, width, _ = shapes[block]
        # One more than it fills, so that two blocks never touch.
        columns = range(start, start + width + 1)
        above = {lowest[column]: 0 for column in columns if column in lowest}
        before = read_before.get(block)
        if before is not None and before in level_of and before.box.bottom <= block.box.y + 2:
            above[before] = max(0, block.box.y - before.box.bottom)
        clear = all(level_of[other] < len(levels) for other in above)
        if not (levels and clear and _are_level(levels[-1].blocks[0], block)):
            levels.append(_Level(blocks=[], above={}, band=max(0, block.box.y - bottom)))
        levels[-1].blocks.append(block)
        for other, gap in above.items():
            levels[-1].above[other] = max(gap, levels[-1].above.get(other, 0))
        level_of[block] = len(levels)
        lowest.update(dict.fromkeys(columns, block))
        bottom = max(bottom, block.box.bottom)
    return levels


def _are_level(one: Block, other: Block) -> bool:
    first, second = one.first_line, other.first_line
    return abs(first.center[1] - second.center[1]) <= 0.4 * min(first.height, second.height)
