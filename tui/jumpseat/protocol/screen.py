"""A terminal's screen as viewers get it: rows of styled text, with no escape sequences."""

from __future__ import annotations

from typing import Literal

import msgspec

from jumpseat.protocol.records import Record

DEFAULT = -1  # a colour: the terminal's own; 0-255 are palette entries
RGB = 1 << 24  # added to 0xRRGGBB

BOLD = 1
DIM = 2
ITALIC = 4
UNDERLINE = 8
BLINK = 16
REVERSE = 32
CONCEAL = 64
STRIKE = 128
DOUBLE_UNDERLINE = 256
OVERLINE = 512


class Span(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Text in one style that fills `cells` columns. It holds no control character."""

    text: str
    cells: int
    fg: int = DEFAULT
    bg: int = DEFAULT
    flags: int = 0


class Row(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One line. Unstyled blanks at its end are left out."""

    spans: tuple[Span, ...] = ()
    wrapped: bool = False  # its text goes on in the next row

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


class Modes(Record, frozen=True):
    """What the program has asked of its terminal, which decides how input is encoded."""

    alternate_screen: bool = False
    application_cursor: bool = False
    application_keypad: bool = False
    bracketed_paste: bool = False
    focus_events: bool = False
    mouse: Literal["off", "press", "click", "drag", "motion"] = "off"  # modes 9, 1000, 1002, 1003
    mouse_encoding: Literal["x10", "utf8", "sgr"] = "x10"


class ScreenUpdate(Record, frozen=True):
    """The rows that changed since this viewer's last update: all of them the first time and on a resize.

    Lines are numbered from the shell's start, so that a place in the scrollback keeps its number as output
    arrives: the screen's first row is line `top`, and lines from `oldest` up to it can be fetched.
    """

    cols: int
    rows: int
    changed: dict[int, Row]
    cursor: tuple[int, int]  # column, row
    cursor_visible: bool = True
    top: int = 0
    oldest: int = 0
    modes: Modes = Modes()
    title: str = ""


class Lines(Record, frozen=True):
    """Consecutive lines of scrollback and screen, from line `start`."""

    start: int
    rows: tuple[Row, ...]


class Hit(Record, frozen=True):
    """Where a search matched: `cells` columns from `column`, which may run on into wrapped rows."""

    line: int
    column: int
    cells: int
