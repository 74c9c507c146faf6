"""The screen's cursor, modes, margins, title, alternate screen and size."""

from __future__ import annotations

import copy
from typing import Literal, NamedTuple, TypeVar

from pyte.charsets import LAT1_MAP, VT100_MAP
from pyte.modes import DECAWM, DECCOLM, DECOM, DECTCEM, IRM, LNM
from pyte.screens import Margins

from jumpseat.protocol.screen import Modes
from jumpseat.terminal import reflow
from jumpseat.terminal.cells import visible
from jumpseat.terminal.grid import Grid
from jumpseat.terminal.history import History
from jumpseat.terminal.line import EMPTY

MAX_TITLE = 256
MAX_SAVED_TITLES = 10

T = TypeVar("T")

# pyte keeps private modes apart from ANSI ones by shifting their numbers.
PRIVATE_SHIFT = 5
APPLICATION_CURSOR = 1 << PRIVATE_SHIFT
APPLICATION_KEYPAD = 66 << PRIVATE_SHIFT
FOCUS_EVENTS = 1004 << PRIVATE_SHIFT
BRACKETED_PASTE = 2004 << PRIVATE_SHIFT
_SAVE_CURSOR = 1048 << PRIVATE_SHIFT
_ALTERNATE_WITH_CURSOR = 1049 << PRIVATE_SHIFT
ALTERNATE = {47 << PRIVATE_SHIFT, 1047 << PRIVATE_SHIFT, _ALTERNATE_WITH_CURSOR}
_MOUSE: dict[int, Literal["off", "press", "click", "drag", "motion"]] = {
    9 << PRIVATE_SHIFT: "press",
    1000 << PRIVATE_SHIFT: "click",
    1002 << PRIVATE_SHIFT: "drag",
    1003 << PRIVATE_SHIFT: "motion",
}
_ENCODINGS: dict[int, Literal["x10", "utf8", "sgr"]] = {
    1006 << PRIVATE_SHIFT: "sgr",
    1005 << PRIVATE_SHIFT: "utf8",
}
ANSI_MODES = {IRM, LNM}
KEPT_MODES = {
    *(DECOM, DECAWM, DECTCEM, APPLICATION_CURSOR, APPLICATION_KEYPAD, FOCUS_EVENTS, BRACKETED_PASTE),
    *ANSI_MODES,
    *_MOUSE,
    *_ENCODINGS,
}


class Place(NamedTuple):
    """A cursor with all that is saved along with it."""

    x: int = 0
    y: int = 0
    pen: int = 0
    origin: bool = False
    line_drawing: tuple[bool, bool] = (False, False)  # in G0 and G1
    shifted: bool = False  # G1 is in use


class Screen(Grid):
    """A whole terminal but for the parser. Its methods have pyte's names and count from 1 as pyte's do."""

    def __init__(self, columns: int, lines: int, history: History) -> None:
        self.replies: list[str] = []
        super().__init__(columns, lines, history)

    def reset(self) -> None:
        super().reset()
        self.saved = Place()
        self.main_place = Place()  # where the cursor left the main screen
        self.titles: list[str] = []

    def copy(self) -> Screen:
        self.frozen()  # Then no container here holds anything that changes.
        other = copy.copy(self)
        vars(other).update({name: copy.copy(value) for name, value in vars(self).items()})
        other.history = self.history.copy()
        return other

    def soft_reset(self) -> None:
        self.mode -= {IRM, DECOM, APPLICATION_CURSOR, APPLICATION_KEYPAD}
        self.mode |= {DECAWM, DECTCEM}
        self.margins = Margins(0, self.lines - 1)
        self.g0_charset = self.g1_charset = LAT1_MAP
        self.charset = self.pen = 0
        self.saved = Place()

    def write_process_input(self, data: str) -> None:
        self.replies.append(data)

    # The cursor

    def cursor_position(self, line: int | None = None, column: int | None = None) -> None:
        self.cursor.x = min(column or 1, self.columns) - 1
        self.cursor_to_line(line)

    def cursor_to_line(self, line: int | None = None) -> None:
        if DECOM in self.mode:
            self.cursor.y = min(self.margins.top + (line or 1) - 1, self.margins.bottom)
        else:
            self.cursor.y = min(line or 1, self.lines) - 1

    def cursor_up(self, count: int | None = None) -> None:
        cursor, top = self.cursor, self.margins.top
        cursor.y = max(cursor.y - (count or 1), top if cursor.y >= top else 0)
        self.ensure_hbounds()

    def cursor_down(self, count: int | None = None) -> None:
        cursor, bottom = self.cursor, self.margins.bottom
        cursor.y = min(cursor.y + (count or 1), bottom if cursor.y <= bottom else self.lines - 1)
        self.ensure_hbounds()

    def cursor_back(self, count: int | None = None) -> None:
        self.cursor.x = max(self.cursor.x - (count or 1), 0)

    def backspace(self) -> None:
        cursor = self.cursor
        if cursor.x:
            cursor.x -= 1
        elif cursor.y > (self.margins.top if DECOM in self.mode else 0) and self.is_wrapped(cursor.y - 1):
            cursor.x, cursor.y = self.columns - 1, cursor.y - 1

    def tab(self, count: int = 1) -> None:
        x, last, count = self.cursor.x, self.columns - 1, count or 1
        while count and x < last:
            x += 1
            count -= x in self.tabstops
        self.cursor.x = x

    def back_tab(self, count: int = 1) -> None:
        x, count = min(self.cursor.x, self.columns - 1), count or 1
        while count and x:
            x -= 1
            count -= x in self.tabstops
        self.cursor.x = x

    def set_tab_stop(self) -> None:
        if self.cursor.x < self.columns:
            super().set_tab_stop()

    def set_margins(self, top: int | None = None, bottom: int | None = None) -> None:
        margins = Margins((top or 1) - 1, min(bottom or self.lines, self.lines) - 1)
        if margins.top < margins.bottom:
            self.margins = margins
            self.cursor_position()

    def define_charset(self, code: str, mode: str) -> None:
        super().define_charset("0" if code == "0" else "B", mode)

    def place(self) -> Place:
        sets = (self.g0_charset is VT100_MAP, self.g1_charset is VT100_MAP)
        x, y, origin = self.cursor.x, self.cursor.y, DECOM in self.mode
        return Place(x=x, y=y, pen=self.pen, origin=origin, line_drawing=sets, shifted=bool(self.charset))

    def return_to(self, place: Place) -> None:
        self.cursor.x, self.cursor.y, self.pen = min(place.x, self.columns), place.y, place.pen
        self.g0_charset, self.g1_charset = (VT100_MAP if on else LAT1_MAP for on in place.line_drawing)
        self.charset = int(place.shifted)
        (self.mode.add if place.origin else self.mode.discard)(DECOM)
        self.ensure_vbounds()

    def save_cursor(self) -> None:
        self.saved = self.place()

    def restore_cursor(self) -> None:
        self.return_to(self.saved)
        self.ensure_hbounds()

    # Modes

    def switch(self, mode: int, on: bool) -> None:
        """Sets or resets one mode. Unknown ones are not kept, so the set of modes cannot grow."""
        if mode in KEPT_MODES:
            if mode in _MOUSE:
                self.mode.difference_update(_MOUSE)
            (self.mode.add if on else self.mode.discard)(mode)
            if mode == DECOM:
                self.cursor_position()
        elif mode in ALTERNATE:
            self._alternate(on, with_cursor=mode == _ALTERNATE_WITH_CURSOR)
        elif mode == _SAVE_CURSOR:
            (self.save_cursor if on else self.restore_cursor)()
        elif mode == DECCOLM:  # a program cannot change the size, but it expects the side effects
            self.cursor_position()
            self.erase_in_display(2)

    def _alternate(self, on: bool, *, with_cursor: bool) -> None:
        if on and self.main is None:
            self.main, self.main_place = self.frozen(), self.place()
            self.grid = [EMPTY] * self.lines
        elif not on and self.main is not None:
            self.grid, self.main = list(self.main), None
            if with_cursor:
                self.return_to(self.main_place)
            self.ensure_hbounds()
            self.main_place = Place()

    def input_modes(self) -> Modes:
        return Modes(
            alternate_screen=self.main is not None,
            application_cursor=APPLICATION_CURSOR in self.mode,
            application_keypad=APPLICATION_KEYPAD in self.mode,
            bracketed_paste=BRACKETED_PASTE in self.mode,
            focus_events=FOCUS_EVENTS in self.mode,
            mouse=self._first_set(_MOUSE) or "off",
            mouse_encoding=self._first_set(_ENCODINGS) or "x10",
        )

    def _first_set(self, names: dict[int, T]) -> T | None:
        return next((name for mode, name in names.items() if mode in self.mode), None)

    # The title

    def set_title(self, param: str) -> None:
        super().set_title(visible(param)[:MAX_TITLE])

    def save_title(self) -> None:
        self.titles = [*self.titles, self.title][-MAX_SAVED_TITLES:]

    def restore_title(self) -> None:
        if self.titles:
            self.title = self.titles.pop()

    # The size

    def resize(self, lines: int | None = None, columns: int | None = None) -> None:
        lines, columns = lines or self.lines, columns or self.columns
        if (lines, columns) == (self.lines, self.columns):
            return
        old, new = (self.columns, self.lines), (columns, lines)
        cursor = (self.cursor.x, self.cursor.y)
        if self.main is None:
            rows, cursor = reflow.main_screen(self.frozen(), cursor, self.history, old, new)
        else:
            rows, cursor = reflow.alternate_screen(self.frozen(), cursor, new)
            self.main, (x, y) = reflow.main_screen(self.main, self.main_place[:2], self.history, old, new)
            self.main_place = self.main_place._replace(x=x, y=y)
        if columns != self.columns:
            self.tabstops = set(range(8, columns, 8))
        self.grid, self.columns, self.lines = list(rows), columns, lines
        self.cursor.x, self.cursor.y = cursor
        self.margins = Margins(0, lines - 1)
