"""Fits rows to a new size."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from jumpseat.protocol.screen import Row
from jumpseat.terminal.history import History
from jumpseat.terminal.line import EMPTY, Line, freeze, thaw, width

# Rows of scrollback, as many as tmux keeps by default. Older ones keep the width they had, because a resize
# runs in one turn of the daemon's event loop.
MAX_REFLOWED = 2000

Pair = tuple[int, int]  # columns or column first


def logical_lines(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Groups each row with those that it wrapped into."""
    group: list[Row] = []
    for row in rows:
        group.append(row)
        if not row.wrapped:
            yield group
            group = []
    if group:
        yield group


def main_screen(
    screen: list[Row], cursor: Pair, history: History, old: Pair, new: Pair
) -> tuple[list[Row], Pair]:
    """Rewraps the screen and the scrollback, and moves rows between them as tmux does."""
    (columns, lines), (x, y) = new, cursor
    above = history.take_within_reach()
    if lines < old[1]:
        screen = screen[: max(lines, y + 1)]
        screen[-1] = _cropped(screen[-1], old[0])
    rows = above + screen + [EMPTY] * (lines - len(screen) - len(above))
    y += len(above)
    if columns != old[0]:
        rows, (x, y) = _rewrap(rows, columns, (x, y))
        history.rework(MAX_REFLOWED, lambda older: _rewrap(older, columns, (0, -1))[0])
    while len(rows) - y > lines and rows[-1] == EMPTY and not rows[-2].wrapped:
        rows.pop()
    top = max(len(rows) - lines, 0)
    history.recent += rows[:top]
    history.set_reach(top)
    cursor = (x, y - top) if y >= top else (0, 0)
    return rows[top:] + [EMPTY] * (lines - len(rows)), cursor


def alternate_screen(screen: list[Row], cursor: Pair, new: Pair) -> tuple[list[Row], Pair]:
    """Crops the screen around the cursor. The program that owns it will draw it again."""
    (columns, lines), (x, y) = new, cursor
    top = max(y + 1 - lines, 0)
    rows = [_cropped(row, columns) for row in screen[top : top + lines]]
    return rows + [EMPTY] * (lines - len(rows)), (min(x, columns - 1), y - top)


def _cropped(row: Row, columns: int) -> Row:
    line = thaw(row)
    line.crop(columns)
    line.wrapped = False
    return freeze(line)


def _rewrap(rows: list[Row], columns: int, cursor: Pair) -> tuple[list[Row], Pair]:
    result: list[Row] = []
    x, y = cursor
    for group in logical_lines(rows):
        if 0 <= y < len(group):
            offset = sum(map(width, group[:y])) + x
            pieces, starts = _cut(group, columns, offset)
            index = bisect_right(starts, offset) - 1
            cursor = (min(offset - starts[index], columns), len(result) + index)
            result += pieces
        elif len(group) == 1 and width(group[0]) <= columns:
            result += group
        else:
            result += _cut(group, columns, 0)[0]
        y -= len(group)
    return result, cursor


def _cut(group: list[Row], columns: int, at_least: int) -> tuple[list[Row], list[int]]:
    """One logical line as rows of the new width, and the offset at which each starts."""
    goes_on = group[-1].wrapped
    whole = thaw(Row(tuple([span for row in group for span in row.spans])))
    whole.pad(at_least)
    cells, pens = whole.cells, whole.pens
    # Coloured blanks at the end come from erasing, and get no rows of their own.
    length = len(cells)
    while length > at_least and cells[length - 1] == " " and not goes_on:
        length -= 1
    rows, starts, start = [], [], 0
    while True:
        end = start + columns
        if end < len(cells) and not cells[end]:
            if columns == 1:
                whole.split(end)
            else:
                end -= 1
        rows.append(freeze(Line(cells[start:end], pens[start:end], goes_on or end < length)))
        starts.append(start)
        if end >= length:
            return rows, starts
        start = end
