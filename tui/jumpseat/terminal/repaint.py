"""The escape sequences that bring a terminal of the same size to a screen's state."""

from __future__ import annotations

from collections.abc import Iterator

from pyte.modes import DECAWM, DECOM, DECTCEM

from jumpseat.protocol.screen import Row
from jumpseat.terminal.line import EMPTY, thaw, width
from jumpseat.terminal.pen import sgr, unpack
from jumpseat.terminal.screen import ANSI_MODES, APPLICATION_KEYPAD, PRIVATE_SHIFT, Place, Screen

# Some terminals stay on the alternate screen through a full reset.
_RESET = "\x1b[?1049l\x1bc"
_CLEAR = "\x1b[?1049l\x1b[2J"  # unlike a reset, it moves what the terminal showed into its scrollback
_PLAIN = "\x1b[?6l\x1b[0m\x1b(B\x1b)B\x0f"


def repaint(screen: Screen, unfinished: str, *, blank: bool) -> str:
    """With `blank`, nothing that the program wrote is given away: no text, title or position."""
    if not blank:
        return "".join([_RESET, *_contents(screen), *_modes(screen), unfinished])
    alternate = "" if screen.main is None else "\x1b[?1049h"
    origin = "\x1b[?6h" if DECOM in screen.mode else ""
    # A slash makes any sequence one that is ignored, so the rest of this one will not show as text.
    opening = unfinished if len(unfinished) <= 2 else unfinished[:2] + "/"
    return "".join([_CLEAR, _RESET, alternate, _margins(screen), origin, *_modes(screen), opening])


def _contents(screen: Screen) -> Iterator[str]:
    for title in screen.titles:
        yield f"\x1b]2;{title}\x07\x1b[22;2t"
    if screen.title or screen.titles:
        yield f"\x1b]2;{screen.title}\x07"
    if screen.tabstops != set(range(8, screen.columns, 8)):
        yield "\x1b[3g" + "".join(f"\x1b[{stop + 1}G\x1bH" for stop in sorted(screen.tabstops))
    if screen.main is not None:
        yield from _rows(screen.main, screen.columns)
        yield from _place(screen.main_place, screen.main, screen.columns, 0)
        yield "\x1b[?1049h" + _PLAIN
    rows = screen.frozen()
    yield from _rows(rows, screen.columns)
    if screen.saved != Place():
        saved = screen.saved._replace(x=min(screen.saved.x, screen.columns - 1))
        yield from _place(saved, rows, screen.columns, 0)
        yield "\x1b7" + _PLAIN
    yield _margins(screen)
    yield from _place(screen.place(), rows, screen.columns, screen.margins.top)


def _rows(rows: list[Row], columns: int) -> Iterator[str]:
    for y, row in enumerate(rows):
        if row != EMPTY:
            yield f"\x1b[{y + 1}H"
            for span in row.spans:
                yield sgr(span.fg, span.bg, span.flags) + span.text
            yield "\x1b[0m"
            if row.wrapped and y + 1 < len(rows):
                # Only writing past the edge marks a row as wrapped. A wide space does so one cell early.
                missing = columns - width(row)
                yield "\u3000\r  " if missing == 1 else " " * (missing + 1)


def _place(place: Place, rows: list[Row], columns: int, top: int) -> Iterator[str]:
    line = place.y + 1 - (top if place.origin else 0)
    if place.origin:
        yield "\x1b[?6h"
    if place.x < columns:
        yield f"\x1b[{line};{place.x + 1}H"
    else:  # the only way past the last column is to write it
        row = thaw(rows[place.y])
        row.pad(columns)
        x = columns - (1 if row.cells[-1] else 2)
        yield f"\x1b[{line};{x + 1}H{sgr(*unpack(row.pens[x]))}{row.cells[x]}"
    yield sgr(*unpack(place.pen))
    yield from (f"\x1b{slot}0" for slot, on in zip("()", place.line_drawing, strict=True) if on)
    if place.shifted:
        yield "\x0e"


def _margins(screen: Screen) -> str:
    top, bottom = screen.margins
    return "" if (top, bottom) == (0, screen.lines - 1) else f"\x1b[{top + 1};{bottom + 1}r"


def _modes(screen: Screen) -> Iterator[str]:
    for mode in sorted((screen.mode ^ {DECAWM, DECTCEM}) - {DECOM}):
        if mode == APPLICATION_KEYPAD:
            yield "\x1b="
        elif mode in ANSI_MODES:
            yield f"\x1b[{mode}h"
        else:
            yield f"\x1b[?{mode >> PRIVATE_SHIFT}{'h' if mode in screen.mode else 'l'}"
