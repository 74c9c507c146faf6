"""Lets lines that only scroll past go into the scrollback without being emulated.

Such lines are counted and kept as they came, colours and all, and are laid out if anyone ever looks at them.
The result is the same as emulating them, down to the line numbers.
"""

from __future__ import annotations

import re
from functools import lru_cache

from pyte.charsets import VT100_MAP
from pyte.modes import DECAWM, IRM

from jumpseat.protocol.screen import Row
from jumpseat.terminal.cells import EMOJI_STYLE, JOINER, MARK, shape
from jumpseat.terminal.history import History, Page, Unread
from jumpseat.terminal.line import EMPTY, blank
from jumpseat.terminal.parser import parse
from jumpseat.terminal.pen import BACKGROUND, masks
from jumpseat.terminal.screen import Screen

_PAGE = 16 * 1024  # characters
_FEWEST_LINES = 8  # skipping fewer saves nothing
_DENSEST = 8  # characters kept for each cell; past that, rows are the smaller form

# Sequences that leave the cursor alone and touch no other row: colours, erasing within the row, and links.
_INERT = r"\[[0-9:;]{0,200}+m|\[[012]?K|\(B|\]8;[^\x00-\x1f]*+(?:\x07|\x1b\\)"
_flowing = re.compile(rf"(?:[^\x00-\x08\n-\x1f\x7f]++|\r\n?|\x1b(?:{_INERT}))*+").match
_strip = re.compile(rf"\x1b(?:{_INERT})").sub
_styles = re.compile(r"\x1b\[([0-9:;]*)m").findall


def flowing_until(text: str, start: int, limit: int) -> int:
    """Where, from `start`, `text` first does anything other than write line after line."""
    match = _flowing(text, start, limit)
    return match.end() if match else start


def skip(screen: Screen, text: str, start: int, end: int) -> int:
    """Applies the flowing `text[start:end]` up to the end of some line, and returns how far it came.

    It does nothing when there is too little to gain, or when the screen's modes make text behave otherwise.
    """
    lines = screen.lines
    if text.count("\n", start, end) < 2 * lines + _FEWEST_LINES or not _scrolls_plainly(screen):
        return start
    # The first lines mix with what the screen holds, until one has scrolled in; the last ones stay on it.
    first = start
    for _ in range(lines - screen.cursor.y):
        first = text.index("\n", first) + 1
    last = end = text.rindex("\n", start, end) + 1
    for _ in range(lines - 1):
        last = text.rindex("\n", start, last - 1) + 1

    parse(screen, text[start:first])
    history = screen.history
    keeps = screen.main is None
    if keeps:
        history.recent += screen.frozen()[:-1]
    while first < last:
        stop = text.index("\n", min(first + _PAGE, last - 1)) + 1
        unread = Unread(text[first:stop], screen.pen, screen.columns)
        if keeps:
            page = Page(_count_rows(unread.text, screen.columns), unread)
            if len(unread.text) > _DENSEST * page.count * screen.columns:
                history.read(page)
            history.add(page)
        screen.pen = _pen_after(unread.text, screen.pen)
        first = stop

    screen.grid[:] = [*[EMPTY] * (lines - 1), blank(screen.columns, screen.pen & BACKGROUND)]
    parse(screen, text[last:end])
    if keeps:
        del history.recent[: lines - 1]  # the empty rows that stood in for lines already counted
    return end


def lay_out(unread: Unread) -> list[Row]:
    """The rows of lines that were skipped."""
    screen = Screen(unread.columns, 1, History(0, lay_out))
    screen.pen = unread.pen
    screen.erase_in_line()
    parse(screen, unread.text)
    return screen.history.recent


def _scrolls_plainly(screen: Screen) -> bool:
    return (
        screen.margins == (0, screen.lines - 1)
        and screen.columns > 1
        and DECAWM in screen.mode
        and IRM not in screen.mode
        and VT100_MAP not in (screen.g0_charset, screen.g1_charset if screen.charset else None)
        and screen.tabstops == set(range(8, screen.columns, 8))
    )


def _pen_after(text: str, pen: int) -> int:
    if "\x1b" in text:
        reset = max(text.rfind("\x1b[0m"), 0)
        for parameters in _styles(text, max(reset, text.rfind("\x1b[m", reset))):
            keep, add = masks(parameters)
            pen = pen & keep | add
    return pen


def _count_rows(text: str, columns: int) -> int:
    bare = _strip("", text) if "\x1b" in text else text
    short = columns if bare.isascii() else columns // 2
    tabs = "\t" in bare
    if not tabs and _all_within(bare, short):
        return bare.count("\n")
    lines = bare.split("\r\n")
    count = len(lines) - 1
    originals = None
    for index, line in enumerate(lines):
        if len(line) > short or (tabs and "\t" in line):
            rows = _rows_of(line.rstrip("\r"), columns)
            if rows is None:
                originals = originals or text.split("\r\n")
                rows = len(lay_out(Unread(originals[index] + "\r\n", 0, columns)))
            count += rows - 1
    return count


def _all_within(text: str, length: int) -> bool:
    """Whether no line is longer than `length`. It strides, so short lines cost nothing each."""
    start, total = 0, len(text)
    while start < total:
        start = text.rfind("\n", start, start + length + 2) + 1
        if not start:
            return False
    return True


def _rows_of(line: str, columns: int) -> int | None:
    """How many rows a line takes, or None when only emulating it will tell."""
    simple = line.isascii()
    if "\r" in line:
        return 1 if simple and max(map(len, line.expandtabs().split("\r"))) <= columns else None
    if not simple:
        if JOINER in line or EMOJI_STYLE in line:
            return 1 if "\t" not in line and len(shape(line)) <= columns else None
        line = "\t".join(map(shape, line.split("\t"))).replace(MARK, "")
    if "\t" in line:
        if len(line[: line.rindex("\t") + 1].expandtabs()) >= columns:
            return None  # a tab stops at the right edge
        line = line.expandtabs()
    if len(line) <= columns:
        return 1
    return -(-len(line) // columns) if simple else len(_row_pattern(columns).findall(line))


@lru_cache(maxsize=16)
def _row_pattern(columns: int) -> re.Pattern[str]:
    return re.compile(f".{{1,{columns}}}(?!>)")
