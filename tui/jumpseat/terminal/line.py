"""A row while it is being written to.

At rest a row is an immutable `Row`, which screens, the scrollback and viewers share. Freezing and thawing
lose nothing, so when they happen has no effect on the screen.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import groupby, pairwise

from jumpseat.protocol.screen import Row, Span
from jumpseat.terminal.cells import is_cluster, shape, spread
from jumpseat.terminal.pen import pack, unpack

EMPTY = Row()

# Each is a column, narrow text and its pen; empty text erases to the row's end. Those that cover the same
# cells have the same key.
Strokes = dict[int, tuple[int, str, int]]


class Line:
    """Cells and their pens, from the left edge to the last one written.

    `strokes` wait, in order, until someone needs the cells. A full-screen program writes to the same places
    again and again, so in a flood most of them are replaced before that.
    """

    __slots__ = ("cells", "pens", "strokes", "wrapped")

    def __init__(self, cells: list[str], pens: list[int], wrapped: bool = False) -> None:
        self.cells = cells
        self.pens = pens
        self.wrapped = wrapped
        self.strokes: Strokes = {}

    def settle(self) -> None:
        """Applies the strokes. Everything else here expects that there are none."""
        cells, pens = self.cells, self.pens
        for x, text, pen in self.strokes.values():
            if not text:
                self.crop(x)
                self.wrapped = False
            elif x == len(cells):
                cells += text
                pens += [pen] * len(text)
            else:
                self.put(x, text, pen)
        self.strokes.clear()

    def pad(self, length: int) -> None:
        if (missing := length - len(self.cells)) > 0:
            self.cells += " " * missing
            self.pens += [0] * missing

    def split(self, x: int) -> None:
        """Blanks the wide character, if there is one, that an edit starting or ending at `x` would halve."""
        if x < len(self.cells) and not self.cells[x]:
            self.cells[x - 1] = self.cells[x] = " "
            self.pens[x - 1] = self.pens[x] = 0

    def crop(self, length: int) -> None:
        self.split(length)
        del self.cells[length:], self.pens[length:]

    def put(self, x: int, cells: str | list[str], pen: int) -> None:
        end = x + len(cells)
        if x < len(self.cells):
            self.split(x)
            self.split(end)
        else:
            self.pad(x)
        self.cells[x:end] = cells
        self.pens[x:end] = [pen] * len(cells)

    def insert(self, x: int, count: int, pen: int) -> None:
        self.pad(x)
        self.split(x)
        self.cells[x:x] = " " * count
        self.pens[x:x] = [pen] * count

    def delete(self, x: int, count: int) -> None:
        self.split(x)
        self.split(x + count)
        del self.cells[x : x + count], self.pens[x : x + count]


def freeze(line: Line | Row) -> Row:
    """The line as spans. A cell of several characters gets a span of its own, so that its width is known."""
    if isinstance(line, Row):
        return line
    if line.strokes:
        line.settle()
    cells, spans, start = line.cells, [], 0
    for pen, run in groupby(line.pens):
        end = start + len(list(run))
        piece = cells[start:end]
        text = "".join(piece)
        if text.isascii() or len(text) + piece.count("") == len(piece):
            spans.append(Span(text, end - start, *unpack(pen)))
        else:
            spans += _around_clusters(piece, unpack(pen))
        start = end
    # A wrapped row keeps its last blanks: they are the space between two words.
    if spans and not line.wrapped and not line.pens[-1] and cells[-1] == " ":
        last = spans.pop()
        if text := last.text.rstrip(" "):
            spans.append(Span(text, last.cells - len(last.text) + len(text)))
    return Row(tuple(spans), line.wrapped)


def _around_clusters(cells: list[str], style: tuple[int, int, int]) -> list[Span]:
    edges = {0, len(cells)}
    for x, cell in enumerate(cells):
        if len(cell) > 1:
            edges |= {x, x + (2 if cells[x + 1 : x + 2] == [""] else 1)}
    ordered = sorted(edges)
    return [Span("".join(cells[a:b]), b - a, *style) for a, b in pairwise(ordered)]


def thaw(row: Row) -> Line:
    cells: list[str] = []
    pens: list[int] = []
    for span in row.spans:
        text = span.text
        if text.isascii():
            cells += text
        elif is_cluster(text):
            cells += [text, ""][: span.cells]
        else:
            cells += spread(text, shape(text))
        pens += [pack(span.fg, span.bg, span.flags)] * (len(cells) - len(pens))
    return Line(cells, pens, row.wrapped)


@lru_cache(maxsize=64)
def blank(columns: int, pen: int) -> Row:
    """An erased row."""
    return Row((Span(" " * columns, columns, *unpack(pen)),)) if pen else EMPTY


def width(row: Row) -> int:
    return sum([span.cells for span in row.spans])
