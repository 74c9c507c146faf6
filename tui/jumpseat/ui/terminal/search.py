"""A search of a shell's scrollback: the field it is typed in, and its matches."""

from __future__ import annotations

from collections import defaultdict

from textual.widgets import Input

from jumpseat.protocol.screen import Hit

MAX_SEARCH_CHARACTERS = 200


class SearchField(Input):
    DEFAULT_CSS = """
    SearchField, SearchField:focus { dock: bottom; height: 1; padding: 0 1; background: $panel; }
    """

    def __init__(self) -> None:
        super().__init__(placeholder="Search this shell", max_length=MAX_SEARCH_CHARACTERS, compact=True)


class Matches:
    """The hits of one search, oldest first, with the one that is current."""

    def __init__(self, text: str, hits: list[Hit], cols: int, before: int) -> None:
        """Starts at the last hit above line `before`, since what is wanted is usually recent."""
        self.text = text
        self.hits = sorted(hits, key=lambda hit: (hit.line, hit.column))
        self.index = max(0, sum(hit.line < before for hit in self.hits) - 1)
        self._by_line: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for index, hit in enumerate(self.hits):
            line, start, cells = hit.line, hit.column, hit.cells
            while cells > 0 and start < cols:
                self._by_line[line].append((start, min(start + cells, cols), index))
                cells -= cols - start
                line, start = line + 1, 0

    @property
    def current(self) -> Hit | None:
        return self.hits[self.index] if self.hits else None

    def step(self, by: int) -> None:
        self.index = (self.index + by) % max(1, len(self.hits))

    def on_line(self, line: int) -> tuple[tuple[int, int, bool], ...]:
        """Ranges of columns, each with whether it is the current hit."""
        return tuple((start, end, index == self.index) for start, end, index in self._by_line.get(line, ()))
