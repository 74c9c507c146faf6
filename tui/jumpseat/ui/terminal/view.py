"""Which part of a shell's screen and scrollback a pane shows, and the lines that it has of them."""

from __future__ import annotations

from collections.abc import Iterable

from jumpseat.protocol.screen import Lines, Row, ScreenUpdate

MAX_CACHED_LINES = 2000
BLANK = Row()


class View:
    """A window of `width` by `height` cells. It follows the cursor until the person moves it."""

    def __init__(self) -> None:
        self.screen = ScreenUpdate(cols=0, rows=0, changed={}, cursor=(0, 0), cursor_visible=False)
        self.width = self.height = 0
        self.generation = 0  # changes when line numbers stop meaning what they did
        self._rows: list[Row] = []
        self._history: dict[int, Row] = {}
        self._unsure: set[int] = set()  # lines as last seen on screen: they may have changed as they left
        self._line: int | None = None  # the first line shown, once the person has scrolled
        self._column: int | None = None
        self._follow = (0, 0)

    @property
    def following(self) -> bool:
        return self._line is None and self._column is None

    @property
    def scrolled(self) -> bool:
        return self._line is not None

    @property
    def end(self) -> int:
        """The number after the last line's."""
        return self.screen.top + self.screen.rows

    @property
    def first(self) -> int:
        if self._line is None:
            return self.screen.top + self._follow[1]
        return _clamp(self._line, self.screen.oldest, self._last_first)

    @property
    def left(self) -> int:
        return _clamp(self._follow[0] if self._column is None else self._column, 0, self.hidden_columns)

    @property
    def hidden_columns(self) -> int:
        """Old scrollback keeps the width that it was written at."""
        old = range(self.first, min(self.first + self.height, self.screen.top))
        widths = (sum(span.cells for span in self.row(line).spans) for line in old)
        return max(self.width, self.screen.cols, *widths) - self.width

    @property
    def _last_first(self) -> int:
        return max(self.screen.top, self.end - self.height)

    def row(self, line: int) -> Row:
        if line < self.screen.top:
            return self._history.get(line, BLANK)
        return self._rows[line - self.screen.top] if line < self.end else BLANK

    def apply(self, update: ScreenUpdate) -> None:
        before = self.screen
        if (update.cols, update.rows) != (before.cols, before.rows) or update.top < before.top:
            self.forget()
        elif self._line is None or update.oldest == update.top:  # none is shown, or it was cleared
            self.drop_history()
        else:
            gone = range(before.top, min(update.top, self.end, self.first + self.height))
            self._history.update(zip(gone, self._rows, strict=False))
            self._unsure.update(gone)
        if len(self._rows) != update.rows:
            self._rows = [BLANK] * update.rows
        for y, row in update.changed.items():
            if 0 <= y < update.rows:
                self._rows[y] = row
        self.screen = update
        self._track()

    def forget(self) -> None:
        self.generation += 1
        self.drop_history()
        self.follow()

    def drop_history(self) -> None:
        self._history.clear()
        self._unsure.clear()

    def resize(self, width: int, height: int) -> None:
        if (width, height) != (self.width, self.height) and self.screen.cursor_visible:
            self._follow = (0, 0)  # what a smaller window had to leave out may fit now
        self.width, self.height = width, height
        self._track()

    def follow(self) -> None:
        self._line = self._column = None

    def scroll(self, lines: int) -> None:
        wanted = self.first + lines
        follows_the_end = self._last_first == self.screen.top + self._follow[1]
        if lines > 0 and wanted >= self._last_first and follows_the_end:
            self._line = None
        elif (line := _clamp(wanted, self.screen.oldest, self._last_first)) != self.first:
            self._line = line

    def pan(self, columns: int) -> None:
        if self.hidden_columns:
            self._column = _clamp(self.left + columns, 0, self.hidden_columns)

    def reveal(self, line: int, column: int | None = None, *, centre: bool = False) -> None:
        """Holds the view where `line` is in it, and above the last row, which the status covers."""
        last = line - max(0, self.height - 2)
        if centre and not last <= self.first <= line:
            self._line = line - self.height // 2
        else:
            self._line = _clamp(self.first, last, line)
        if column is not None and not self.left <= column < self.left + self.width:
            self._column = column - self.width // 3

    def missing(self) -> range:
        """The scrollback to fetch so that all that is shown is known, with a page to spare each way."""
        shown = range(self.first, min(self.first + self.height, self.screen.top))
        if all(line in self._history and line not in self._unsure for line in shown):
            return range(0)
        start = max(self.screen.oldest, shown.start - self.height)
        return range(start, min(shown.stop + self.height, self.screen.top))

    def fill(self, asked: Iterable[int], lines: Lines) -> None:
        if len(self._history) > MAX_CACHED_LINES:
            self.drop_history()
        got = dict(enumerate(lines.rows, lines.start))
        for line in asked:
            self._history[line] = got.get(line, BLANK)
            self._unsure.discard(line)

    def _track(self) -> None:
        """Moves as little as it must to show the cursor. A hidden one is often parked, and is not chased."""
        left, top = self._follow
        if self.screen.cursor_visible:
            x, y = self.screen.cursor
            left = 0 if x < self.width else _clamp(left, x - self.width + 1, x)
            top = _clamp(top, y - self.height + 1, y)
        self._follow = (left, _clamp(top, 0, max(0, self.screen.rows - self.height)))


def _clamp(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))
