"""The part of the screen that writes, erases and scrolls text.

Where terminals differ it behaves as tmux does. After the last column is written the cursor's `x` equals
`columns`, and the wrap waits for the next character.
"""

from __future__ import annotations

import pyte
from pyte.charsets import LAT1_MAP, VT100_MAP
from pyte.modes import DECAWM, DECOM, IRM
from pyte.screens import Margins

from jumpseat.protocol.screen import Row, Span
from jumpseat.terminal.cells import (
    JOINER,
    MARK,
    MAX_CLUSTER,
    WIDE,
    is_picture,
    shape,
    spread,
    visible,
    widens,
)
from jumpseat.terminal.history import History
from jumpseat.terminal.line import EMPTY, Line, blank, freeze, thaw
from jumpseat.terminal.pen import BACKGROUND


class Grid(pyte.Screen):
    """pyte's screen with its dictionaries of characters replaced by `grid`, a list of rows."""

    margins: Margins

    def __init__(self, columns: int, lines: int, history: History) -> None:
        self.history = history
        super().__init__(columns, lines)
        self.margins = Margins(0, lines - 1)

    def reset(self) -> None:
        super().reset()
        self.dirty.clear()  # one set cannot serve several viewers; they compare rows instead
        self.grid: list[Line | Row] = [EMPTY] * self.lines
        self.main: list[Row] | None = None  # the main screen, while the alternate one shows
        self.margins = Margins(0, self.lines - 1)
        self.g1_charset = LAT1_MAP
        self.pen = 0

    @property
    def display(self) -> list[str]:
        return [row.text.rstrip(" ") for row in self.frozen()]

    def frozen(self) -> list[Row]:
        """The rows. One that is not written to stays the same object."""
        rows = list(map(freeze, self.grid))
        self.grid[:] = rows
        return rows

    def edit(self, y: int) -> Line:
        line = self.grid[y]
        if isinstance(line, Row):
            line = self.grid[y] = Line([], []) if line is EMPTY else thaw(line)
        elif line.strokes:
            line.settle()
        return line

    def is_wrapped(self, y: int) -> bool:
        line = self.grid[y]
        return line.wrapped and (isinstance(line, Row) or self.edit(y).wrapped)  # A stroke may end that.

    # Writing

    def draws_directly(self) -> bool:
        """Whether no mode changes where a move goes, or what a letter does within its row."""
        mode = self.mode
        return (
            DECAWM in mode
            and IRM not in mode
            and DECOM not in mode
            and self.g0_charset is not VT100_MAP
            and not (self.charset and self.g1_charset is VT100_MAP)
        )

    def draw(self, data: str) -> None:
        """Writes text that holds no C0 control."""
        if (self.g1_charset if self.charset else self.g0_charset) is VT100_MAP:
            data = data.translate(VT100_MAP)
        if data.isascii():
            self._put(data)
        else:
            self._draw_unicode(data)

    def _draw_unicode(self, text: str) -> None:
        if not text.isprintable():
            text = visible(text)
        form = shape(text)
        if MARK not in form:
            self._draw_run(text, form)
            return
        start = 0
        for run in form.split(MARK):
            end = start + len(run) - run.count(WIDE)
            self._draw_run(text[start:end], run)
            if end < len(text):
                self._join(text[end])
            start = end + 1

    def _draw_run(self, text: str, form: str) -> None:
        """Writes characters that each take cells, unless the first one continues a joined emoji."""
        if text and is_picture(text[0]) and self._continues_emoji():
            self._join(text[0])
            text, form = text[1:], form[len(shape(text[0])) :]
        if text:
            self._put(spread(text, form))

    def _continues_emoji(self) -> bool:
        if self.cursor.x == self.columns - 1 and DECAWM not in self.mode:
            return False  # the cursor is on the last character written, not after it
        cell = self._cell_before()[1]
        return cell.endswith(JOINER) and len(cell) < MAX_CLUSTER and self.columns > 1

    def _cell_before(self) -> tuple[int, str]:
        """Where the character left of the cursor starts, and its cell: empty at the left edge."""
        x = self.cursor.x - 1
        if x < 0:
            return 0, ""
        cells = self.edit(self.cursor.y).cells
        if x >= len(cells):
            return x, " "
        return (x, cells[x]) if cells[x] else (x - 1, cells[x - 1])

    def _join(self, char: str) -> None:
        """Adds `char` to the cell before the cursor, if there is one."""
        x, cell = self._cell_before()
        if not cell:
            return
        line = self.edit(self.cursor.y)
        line.pad(x + 1)
        if widens(cell, char) and line.cells[x + 1 : x + 2] != [""]:
            self.cursor.x = x
            if IRM in self.mode:
                line.delete(x, 1)
            else:
                line.put(x, " ", 0)
            self._put([cell + char, ""])
        elif len(cell) < MAX_CLUSTER:
            line.cells[x] = cell + char

    def _put(self, cells: str | list[str]) -> None:
        """Writes cells at the cursor, over as many rows as they need."""
        cursor, columns, wraps = self.cursor, self.columns, DECAWM in self.mode
        if columns == 1:
            cells = [cell for x, cell in enumerate(cells) if cell and cells[x + 1 : x + 2] != [""]]
        start, total = 0, len(cells)
        while start < total:
            if not wraps and cursor.x == columns:
                cursor.x -= 1
            end = start + columns - cursor.x
            if end >= total:
                end = total
            elif not cells[end]:
                end -= 1
            if end > start:
                line = self.edit(cursor.y)
                if IRM in self.mode:
                    line.insert(cursor.x, end - start, 0)
                    line.crop(columns)
                line.put(cursor.x, cells[start:end], self.pen)
                cursor.x += end - start
                start = end
            elif not wraps:
                start += 2  # a wide character that has no room
            if wraps and start < total:
                self._wrap()
        if not wraps and cursor.x == columns:
            cursor.x -= 1

    def _wrap(self) -> None:
        cursor = self.cursor
        if cursor.y == self.margins.bottom or cursor.y < self.lines - 1:
            line = self.edit(cursor.y)
            line.pad(cursor.x)
            if line.cells[cursor.x :] == [" "] and not line.pens[-1]:
                line.crop(cursor.x)  # the gap that a wide character left is no part of the text
            line.wrapped = True
        cursor.x = 0
        if cursor.y == self.margins.bottom:
            self._scroll(EMPTY)
        elif cursor.y < self.lines - 1:
            cursor.y += 1

    def repeat(self, count: int = 1) -> None:
        """Repeats the last character, no further than the end of the row."""
        if DECAWM not in self.mode and self.cursor.x == self.columns - 1:
            return
        x, cell = self._cell_before()
        cells = [cell, ""][: self.cursor.x - x]
        if len(cell) == 1 and self.edit(self.cursor.y).cells[self.cursor.x : self.cursor.x + 1] != [""]:
            self._put(cells * min(count or 1, (self.columns - self.cursor.x) // len(cells)))

    def alignment_display(self) -> None:
        self.grid[:] = [Row((Span("E" * self.columns, self.columns),))] * self.lines
        self.margins = Margins(0, self.lines - 1)
        self.cursor.x = self.cursor.y = 0

    # Erasing and shifting within a row

    def _erased(self) -> Row:
        return blank(self.columns, self.pen & BACKGROUND) if self.pen else EMPTY

    def _erase(self, start: int, end: int) -> None:
        if start == 0 and end >= self.columns:
            self.grid[self.cursor.y] = self._erased()
        elif start < self.columns:
            line, pen = self.edit(self.cursor.y), self.pen & BACKGROUND
            if end >= self.columns:
                end, line.wrapped = self.columns, False
                line.crop(start)
                if not pen:
                    return
            line.put(start, " " * (end - start), pen)

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        if how == 0:
            self._erase(self.cursor.x, self.columns)
        elif how <= 2:
            self._erase(0, self.cursor.x + 1 if how == 1 else self.columns)

    def erase_characters(self, count: int | None = None) -> None:
        self._erase(self.cursor.x, self.cursor.x + (count or 1))

    def erase_in_display(self, how: int = 0, *args: object, **kwargs: object) -> None:
        y = self.cursor.y
        if how == 2 or (how == 0 and y == self.cursor.x == 0):
            if self.main is None:
                self._keep_screen()
            self.grid[:] = [self._erased()] * self.lines
        elif how == 0:
            self.erase_in_line(0)
            self.grid[y + 1 :] = [self._erased()] * (self.lines - y - 1)
        elif how == 1:
            self.erase_in_line(1)
            self.grid[:y] = [self._erased()] * y
        elif how == 3:
            self.history.clear()

    def _keep_screen(self) -> None:
        """Moves what is about to be cleared into the scrollback, where a watcher can still read it."""
        grid, erased = self.grid, EMPTY
        while grid and (grid[-1] is erased or not (erased := freeze(grid[-1])).text.strip(" ")):
            grid.pop()
        if grid:
            self.history.recent += map(freeze, grid)
            self.history.set_reach(0)

    def insert_characters(self, count: int | None = None) -> None:
        x = self.cursor.x
        if x < self.columns:
            line = self.edit(self.cursor.y)
            line.insert(x, min(count or 1, self.columns - x), self.pen & BACKGROUND)
            line.crop(self.columns)

    def delete_characters(self, count: int | None = None) -> None:
        x = self.cursor.x
        if x < self.columns:
            count = min(count or 1, self.columns - x)
            line = self.edit(self.cursor.y)
            line.delete(x, count)
            line.put(self.columns - count, " " * count, self.pen & BACKGROUND)

    # Scrolling

    def _scroll(self, new: Line | Row) -> None:
        top, bottom = self.margins
        gone = self.grid.pop(top)
        self.grid.insert(bottom, new)
        if not top and self.main is None:
            self.history.recent.append(freeze(gone))

    def index(self) -> None:
        cursor = self.cursor
        if cursor.y == self.margins.bottom:
            self._scroll(self._erased() if self.pen else Line([], []))
        elif cursor.y < self.lines - 1:
            cursor.y += 1

    def next_line(self) -> None:
        self.cursor.x = 0
        self.index()

    def reverse_index(self) -> None:
        if self.cursor.y == self.margins.top:
            self.scroll_down()
        elif self.cursor.y:
            self.cursor.y -= 1

    def scroll_up(self, count: int = 1) -> None:
        top, bottom = self.margins
        if not top and self.main is None:
            self.history.recent += map(freeze, self.grid[: min(count or 1, bottom + 1)])
        self._pull_up(top, count or 1)

    def scroll_down(self, count: int = 1) -> None:
        self._push_down(self.margins.top, count or 1)

    def insert_lines(self, count: int | None = None) -> None:
        if self.margins.top <= self.cursor.y <= self.margins.bottom:
            self._push_down(self.cursor.y, count or 1)

    def delete_lines(self, count: int | None = None) -> None:
        if self.margins.top <= self.cursor.y <= self.margins.bottom:
            self._pull_up(self.cursor.y, count or 1)

    def _pull_up(self, top: int, count: int) -> None:
        end = self.margins.bottom + 1
        count = min(count, end - top)
        self.grid[end:end] = [self._erased()] * count
        del self.grid[top : top + count]
        self._unwrap(top - 1)

    def _push_down(self, top: int, count: int) -> None:
        end = self.margins.bottom + 1
        count = min(count, end - top)
        del self.grid[end - count : end]
        self.grid[top:top] = [self._erased()] * count
        self._unwrap(top - 1)
        self._unwrap(end - 1)

    def _unwrap(self, y: int) -> None:
        """Notes that row `y` has been parted from the row that continued it."""
        if y >= 0 and self.is_wrapped(y):
            self.edit(y).wrapped = False
