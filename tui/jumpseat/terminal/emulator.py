"""A terminal without I/O: output goes in, and the screen, the scrollback and answers to queries come out."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Self

from pyte.modes import DECTCEM

from jumpseat.errors import JumpseatError
from jumpseat.protocol.screen import Hit, Lines, Modes, Row
from jumpseat.terminal import flood, frames, snapshot
from jumpseat.terminal.counting import flowing_until
from jumpseat.terminal.history import History
from jumpseat.terminal.line import thaw
from jumpseat.terminal.parser import parse
from jumpseat.terminal.repaint import repaint
from jumpseat.terminal.screen import Screen
from jumpseat.terminal.search import search

MAX_COLS = 2000
MAX_ROWS = 1000

_SKIPPED_STEP = 256 * 1024  # characters
# No sequence costs more than one pass along a row and one down the screen, so this bounds a step that is
# emulated throughout: its length times the sum of columns and rows.
_EMULATED_WORK = 2048 * 160
_EMULATED_WORK_WITHOUT_SCROLLBACK = 3 * _EMULATED_WORK  # Freezing each row that leaves is most of the cost.


class Emulator:
    """The same output gives the same state, however it is cut into pieces and whoever looks in between."""

    def __init__(self, cols: int, rows: int, *, scrollback: int = 10_000) -> None:
        _check_size(cols, rows)
        self._screen = Screen(cols, rows, History(scrollback, flood.lay_out))
        self._unfinished = ""

    @property
    def cols(self) -> int:
        return self._screen.columns

    @property
    def rows(self) -> int:
        return self._screen.lines

    @property
    def title(self) -> str:
        return self._screen.title

    @property
    def cursor(self) -> tuple[int, int]:
        """Column and row, from 0."""
        return min(self._screen.cursor.x, self.cols - 1), self._screen.cursor.y

    @property
    def cursor_visible(self) -> bool:
        return DECTCEM in self._screen.mode

    @property
    def modes(self) -> Modes:
        return self._screen.input_modes()

    @property
    def top(self) -> int:
        """The line number of the screen's first row."""
        return self._screen.history.end

    @property
    def oldest(self) -> int:
        """The number of the first line that the scrollback still holds."""
        return self._screen.history.oldest

    def feed(self, text: str) -> str:
        """Takes a program's output, and returns the answers to any queries in it."""
        return "".join([answers for _, answers in self.steps(text)])

    def steps(self, text: str) -> Iterator[tuple[int, str]]:
        """`feed` in steps of a few milliseconds, for a caller that has other work.

        After each it yields how many characters of `text` it has taken so far, and that step's answers. The
        caller may stop at any step.
        """
        screen, position = self._screen, 0
        flowing = drawing = 0  # Before these places, a try to skip lines or frames is known to fail.
        while position < len(text):
            start = position
            may_skip = start < len(text) - flood.LEAST and not self._unfinished
            if may_skip and drawing <= start and screen.main is not None and screen.draws_directly():
                position, drawing = frames.skip(screen, text, start, start + _SKIPPED_STEP)
            if may_skip and flowing <= start == position and flood.scrolls_plainly(screen):
                position = flood.skip(screen, text, start, start + _SKIPPED_STEP)
                if position == start:
                    # Perhaps the lines before the obstacle can be skipped. If not, no later try can either.
                    flowing = flowing_until(text, start, start + _SKIPPED_STEP)
                    position = flood.skip(screen, text, start, flowing)
            if position == start:
                # Ending on a line's end leaves no sequence half read, so the next step can try to skip.
                work = _EMULATED_WORK if screen.main is None else _EMULATED_WORK_WITHOUT_SCROLLBACK
                limit = start + work // max(screen.columns + screen.lines, 160)
                find = text.find if self._unfinished else text.rfind
                line_end = find("\n", start, limit) + 1 or limit
                position = len(text) if limit >= len(text) else line_end
                self._unfinished = parse(screen, self._unfinished + text[start:position])
            screen.history.tidy()
            answers = "".join(screen.replies)
            screen.replies.clear()
            yield position, answers

    def resize(self, cols: int, rows: int) -> None:
        """Changes the size. The main screen and the newer scrollback are wrapped anew."""
        _check_size(cols, rows)
        self._screen.resize(rows, cols)
        self._screen.history.tidy()

    def screen(self) -> list[Row]:
        """The screen's rows, with their styles."""
        return self._screen.frozen()

    def text(self) -> list[str]:
        """The screen's rows, without blanks at their ends."""
        return self._screen.display

    def cursor_line(self) -> str:
        """The text before the cursor, from where its line starts on the screen."""
        rows, x, y = self.screen(), self._screen.cursor.x, self._screen.cursor.y
        line = thaw(rows[y])
        line.pad(x)
        return _wrapped_into(rows, y) + "".join(line.cells[:x])

    def line_above_cursor(self) -> str:
        """The whole of the line that ends in the row above, as far as the screen holds it."""
        rows, y = self.screen(), self._screen.cursor.y
        return _wrapped_into(rows, y - 1) + rows[y - 1].text if y else ""

    def lines(self, start: int, count: int) -> Lines:
        """Those of the `count` lines from `start` that the scrollback and the screen hold."""
        end, top = start + count, self.top
        start = min(max(start, self.oldest), top + self.rows)
        above = self._screen.history.rows(start, end) if start < min(end, top) else ()
        return Lines(start, (*above, *self.screen()[max(start - top, 0) : max(end - top, 0)]))

    def search(self, text: str, limit: int = 1000) -> list[Hit]:
        """The newest `limit` places of `text`, oldest first. Case matters only if it has a capital."""
        return self.searcher(text, limit)()

    def searcher(self, text: str, limit: int = 1000) -> Callable[[], list[Hit]]:
        """`search` of the terminal as it is now, to be run later, on any thread, while output goes on."""
        history, screen = self._screen.history.copy(), self.screen()
        first = history.oldest
        return lambda: search(chain(history.rows(first, history.end), screen), first, text, limit)

    def copy(self) -> Self:
        """One that goes on by itself from this state. It shares the rows, so it costs next to nothing."""
        other = copy.copy(self)
        other._screen = self._screen.copy()
        return other

    def snapshot(self, *, scrollback: bool = True) -> bytes:
        """The whole state. Without `scrollback`, lines that no resize can bring back will read as empty."""
        return snapshot.dump(self._screen, self._unfinished, scrollback=scrollback)

    @classmethod
    def restore(cls, data: bytes) -> Self:
        emulator = cls(1, 1)
        emulator._screen, emulator._unfinished = snapshot.load(data)
        return emulator

    def repaint(self, *, blank: bool = False) -> str:
        """Output that brings any terminal of this size to this state; with `blank`, to its modes only."""
        return repaint(self._screen, self._unfinished, blank=blank)


def _wrapped_into(rows: list[Row], y: int) -> str:
    """The text of the rows whose line goes on in the row `y`."""
    first = y
    while first and rows[first - 1].wrapped:
        first -= 1
    return "".join(row.text for row in rows[first:y])


def _check_size(cols: int, rows: int) -> None:
    if not (1 <= cols <= MAX_COLS and 1 <= rows <= MAX_ROWS):
        raise JumpseatError(
            "invalid_argument",
            f"A terminal cannot be {cols}x{rows}.",
            hint=f"Use 1 to {MAX_COLS} columns and 1 to {MAX_ROWS} rows.",
        )
