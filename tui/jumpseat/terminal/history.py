"""The scrollback: numbered rows that have left the screen, kept in compact pages."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Callable, Iterator

import msgspec

from jumpseat.protocol.screen import Row

# A resize brings at most this many rows back to the screen. With them a snapshot that leaves out the rest
# of the scrollback still leads to the same screens.
REACH = 120

_PAGE_ROWS = 256
_decode_rows = msgspec.msgpack.Decoder(list[Row]).decode


class Unread(msgspec.Struct, frozen=True, array_like=True):
    """Whole lines of output that scrolled past without being emulated."""

    text: str
    pen: int
    columns: int


class Page(msgspec.Struct, array_like=True):
    count: int
    content: bytes | Unread | None  # None for lines that a snapshot left out, which read as empty

    @classmethod
    def of(cls, rows: list[Row]) -> Page:
        return cls(count=len(rows), content=msgspec.msgpack.encode(rows))


class History:
    """Holds the lines from `oldest` up to `end`, at most `limit` of them.

    The screen appends to `recent`, and whoever drives the screen calls `tidy` often enough to bound it.
    """

    def __init__(self, limit: int, lay_out: Callable[[Unread], list[Row]]) -> None:
        self.limit = limit
        self.recent: list[Row] = []
        self.pages: deque[Page] = deque()
        self.floor = 0  # no line before this one comes back to the screen
        self._lay_out = lay_out
        self._first = 0  # the number of the first line in `pages`
        self._paged = 0

    @property
    def end(self) -> int:
        return self._first + self._paged + len(self.recent)

    @property
    def oldest(self) -> int:
        return max(self._first, self.end - self.limit)

    def copy(self) -> History:
        """The two share their pages, whose rows never change."""
        other = copy.copy(self)
        other.recent, other.pages = self.recent.copy(), self.pages.copy()
        return other

    def clear(self, end: int | None = None) -> None:
        """Forgets every line. Numbering goes on, from `end` if that is given."""
        self._first = self.end if end is None else end
        self.recent, self._paged = [], 0
        self.pages.clear()

    def tidy(self) -> None:
        if len(self.recent) >= _PAGE_ROWS:
            self.seal()

    def seal(self) -> None:
        """Packs the recent rows into pages."""
        if len(self.recent) > self.limit:
            self._first, self._paged = self.end - self.limit, 0
            self.pages.clear()
            del self.recent[: len(self.recent) - self.limit]
        rows, self.recent = self.recent, []
        for start in range(0, len(rows), _PAGE_ROWS):
            self.add(Page.of(rows[start : start + _PAGE_ROWS]))

    def add(self, page: Page) -> None:
        if self.recent:
            self.seal()
        self.pages.append(page)
        self._paged += page.count
        while self.pages and self._paged - self.pages[0].count >= self.limit:
            gone = self.pages.popleft().count
            self._first += gone
            self._paged -= gone

    def read(self, page: Page) -> list[Row]:
        content = page.content
        if content is None:
            return [Row()] * page.count
        if isinstance(content, bytes):
            return _decode_rows(content)
        rows = self._lay_out(content)
        page.content = msgspec.msgpack.encode(rows)
        return rows

    def rows(self, start: int, end: int) -> Iterator[Row]:
        """The lines from `start`, which is not before `oldest`, up to `end`."""
        number = self._first
        for page in self.pages:
            if number >= end:
                return
            if number + page.count > start:
                yield from self.read(page)[max(start - number, 0) : end - number]
            number += page.count
        yield from self.recent[max(start - number, 0) : max(end - number, 0)]

    def set_reach(self, count: int) -> None:
        """Lets only the last `count` lines, and later ones, come back to the screen."""
        self.floor = self.end - min(count, REACH)

    def take_within_reach(self) -> list[Row]:
        """Removes and returns the lines that may come back, from the start of a logical line if possible."""
        reach = min(REACH, self.end - max(self.floor, self.oldest))
        rows = self._take(reach + 1)
        if len(rows) <= reach:
            return rows
        start = next((index for index, row in enumerate(rows, 1) if not row.wrapped), 1)
        self.recent += rows[:start]
        return rows[start:]

    def rework(self, count: int, change: Callable[[list[Row]], list[Row]]) -> None:
        """Replaces the last `count` lines. `end` stays the same unless numbers would fall below zero."""
        end = self.end
        rows = change(self._take(count))
        self.recent += rows
        self._first = max(self._first + end - self.end, 0)

    def _take(self, count: int) -> list[Row]:
        oldest = self.oldest
        count = min(count, self.end - oldest)
        if self._first < oldest:  # lines past the limit must not reappear when there is room again
            self.seal()
            if self.pages and self._first < oldest:
                self.pages[0] = Page.of(self.read(self.pages[0])[oldest - self._first :])
                self._paged -= oldest - self._first
                self._first = oldest
        while len(self.recent) < count:
            page = self.pages.pop()
            self._paged -= page.count
            self.recent[:0] = self.read(page)
        keep = len(self.recent) - count
        self.recent, taken = self.recent[:keep], self.recent[keep:]
        return taken
