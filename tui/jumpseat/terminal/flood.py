"""Lets lines that only scroll past go into the scrollback without being emulated.

Such lines are counted and kept as they came, colours and all, and are laid out if anyone ever looks at them.
The result is the same as emulating them, down to the line numbers.
"""

from __future__ import annotations

from collections.abc import Iterator

from jumpseat.protocol.screen import Row
from jumpseat.terminal.counting import count_rows, flowing_until
from jumpseat.terminal.history import History, Page, Unread
from jumpseat.terminal.line import EMPTY, blank
from jumpseat.terminal.parser import parse
from jumpseat.terminal.pen import BACKGROUND, pen_after
from jumpseat.terminal.screen import Screen

PAGE_SIZE = 16 * 1024  # characters
LEAST = 64  # characters; skipping fewer saves nothing
_DENSEST = 8  # characters kept for each cell; past that, rows are the smaller form
_MOST_AT_THE_ENDS = 64 * 1024  # characters in the lines around a skip, which are emulated
_MOST_EMULATED = 4096  # characters in one skip, of lines that cannot be measured


def skip(screen: Screen, text: str, start: int, limit: int) -> int:
    """Applies `text` from `start` to some line's end before `limit`, and returns how far that is.

    The screen must scroll plainly. Nothing is done, and `start` is returned, when the text does more than
    write line after line or there is too little to gain.
    """
    lines, columns = screen.lines, screen.columns
    if min(limit, len(text)) - start < 2 * lines + LEAST:
        return start
    probe = text.find("\n", start, limit) + 1
    if not probe or flowing_until(text, start, probe) < probe:
        return start
    # The first lines mix with what the screen holds, until one has scrolled in; the last ones stay on it.
    first = start
    last = end = text.rindex("\n", start, limit) + 1
    for _ in range(lines - screen.cursor.y):
        first = text.find("\n", first, end) + 1 or end
    for _ in range(lines - 1):
        last = text.rfind("\n", first, max(last - 1, 0)) + 1
    if (
        last - first < LEAST
        or (first - start) + (end - last) > _MOST_AT_THE_ENDS
        or flowing_until(text, probe, first) < first
        or flowing_until(text, last, end) < end
    ):
        return start
    pages = list(_pages(text, first, last, columns))
    if (reached := first + sum(len(content) for _, content in pages)) < last:
        return skip(screen, text, start, reached)

    parse(screen, text[start:first])
    history = screen.history
    keeps = screen.main is None
    if keeps:
        history.recent += screen.frozen()[:-1]
    for count, content in pages:
        if keeps:
            history.add(Page(count, Unread(text=content, pen=screen.pen, columns=columns)))
        screen.pen = pen_after(content, screen.pen)

    screen.grid[:] = [*[EMPTY] * (lines - 1), blank(columns, screen.pen & BACKGROUND)]
    parse(screen, text[last:end])
    if keeps:
        del history.recent[: lines - 1]  # the empty rows that stood in for lines already counted
    return end


def _pages(text: str, start: int, end: int, columns: int) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the rows that it takes, for as long as counting them is cheap."""
    allowance = _MOST_EMULATED

    def emulate(line: str) -> int | None:
        nonlocal allowance
        allowance -= len(line)
        return len(lay_out(Unread(text=line, pen=0, columns=columns))) if allowance >= 0 else None

    while start < end:
        stop = text.index("\n", min(start + PAGE_SIZE, end - 1)) + 1
        content = text[start:stop]
        count = count_rows(content, columns, emulate)
        if count is None or len(content) > _DENSEST * count * columns:
            return
        yield count, content
        start = stop


def lay_out(unread: Unread) -> list[Row]:
    """The rows of lines that were skipped."""
    screen = Screen(unread.columns, 1, History(0, lay_out))
    screen.pen = unread.pen
    screen.erase_in_line()
    parse(screen, unread.text)
    return screen.history.recent


def scrolls_plainly(screen: Screen) -> bool:
    """Whether no mode makes text do anything but wrap and scroll the whole screen."""
    return (
        screen.margins == (0, screen.lines - 1)
        and screen.columns > 1
        and screen.draws_directly()
        and screen.tabstops == set(range(8, screen.columns, 8))
    )
