"""Turns a shell's rows into Textual's strips, and finds text in them by column."""

from __future__ import annotations

import re
from functools import lru_cache

from rich.cells import cell_len, set_cell_size, split_graphemes
from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from jumpseat.protocol import screen
from jumpseat.protocol.screen import DEFAULT, RGB, Row, Span
from jumpseat.text import one_line

_ATTRIBUTES = {
    screen.BOLD: "bold",
    screen.DIM: "dim",
    screen.ITALIC: "italic",
    screen.UNDERLINE: "underline",
    screen.BLINK: "blink",
    screen.REVERSE: "reverse",
    screen.STRIKE: "strike",
    screen.DOUBLE_UNDERLINE: "underline",  # some terminals take the double one's code to end bold
    screen.OVERLINE: "overline",
}
_WORD = re.compile(r"[\w./~:@%+=?&#-]+|\s+|.")


def strip_of(row: Row, base: Style) -> Strip:
    """Palette colours stay numbers, which the app maps through its theme. `base` has the default ones."""
    segments = [Segment(_text(span), _style(base, span.fg, span.bg, span.flags)) for span in row.spans]
    return Strip(segments, sum(span.cells for span in row.spans))


def restyle(strip: Strip, start: int, end: int, style: Style | None) -> Strip:
    """Lays `style` over some columns, or with None swaps their colours as a cursor does."""
    start, end = max(start, 0), min(end, strip.cell_length)
    if start >= end:
        return strip
    middle = []
    for text, own, _ in strip.crop(start, end):
        own = own or Style()
        middle.append(Segment(text, own + (style or Style(reverse=not own.reverse))))
    return Strip([*strip.crop(0, start), *middle, *strip.crop(end)], strip.cell_length)


def whole_characters(row: Row, start: int, end: int) -> tuple[int, int]:
    """Widens a range of columns so that it cuts no wide character in half."""
    if not row.text.isascii():
        for column, width, _ in _characters(row):
            if column < start < column + width:
                start = column
            if column < end < column + width:
                end = column + width
    return start, end


def text_between(row: Row, start: int, end: int) -> str:
    if row.text.isascii():
        return row.text[start:end]
    return "".join(
        text for column, width, text in _characters(row) if start < column + width and column < end
    )


def word_at(row: Row, column: int) -> tuple[int, int]:
    """The columns of the word, path or URL around `column`."""
    start = 0
    for word in _WORD.findall(row.text):
        end = start + cell_len(word)
        if column < end:
            return start, end
        start = end
    return column, column + 1


def _characters(row: Row) -> list[tuple[int, int, str]]:
    """Each character, with the marks that combine with it, after its column and width."""
    found: list[tuple[int, int, str]] = []
    edge = 0
    for span in row.spans:
        column = edge
        for start, end, width in split_graphemes(span.text)[0]:
            found.append((column, width, span.text[start:end]))
            column += width
        edge += span.cells
    return found


def _text(span: Span) -> str:
    if span.flags & screen.CONCEAL:
        return " " * span.cells
    text = span.text if span.text.isprintable() else one_line(span.text, len(span.text))
    # Where Rich's width tables differ from the emulator's, the columns that follow must still line up.
    return text if text.isascii() and len(text) == span.cells else set_cell_size(text, span.cells)


@lru_cache(maxsize=4096)
def _style(base: Style, fg: int, bg: int, flags: int) -> Style:
    attributes = {name: True for flag, name in _ATTRIBUTES.items() if flags & flag}
    return base + Style(color=_colour(fg), bgcolor=_colour(bg), **attributes)  # type: ignore[arg-type]


def _colour(number: int) -> Color | None:
    if number == DEFAULT:
        return None
    if number & RGB:
        return Color.from_rgb(number >> 16 & 255, number >> 8 & 255, number & 255)
    return Color.from_ansi(number & 255)
