"""A screen's text laid out in cells, and which part of the desktop each row and column stands for."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import groupby, pairwise
from typing import NamedTuple

from textual.geometry import Offset, Region, Size

from jumpseat.protocol.page import MAX_TABS, ScreenText
from jumpseat.ui.desktop.reading.blocks import Block, blocks_of, region_of
from jumpseat.ui.desktop.reading.columns import Span, place_columns
from jumpseat.ui.desktop.reading.letters import Letter, Stretch
from jumpseat.ui.desktop.reading.rows import Shape, place_rows

Extent = tuple[float, float]  # from and to, in the desktop's pixels

_MOST_OF_THE_SCREEN = 0.7


class Line(NamedTuple):
    start: int
    letters: list[Letter]


def area_of(text: ScreenText, screen: Region) -> Region:
    """What is worth the room: the page without the browser's bars, unless there is more to see."""
    if text.page is None:
        return screen
    area = region_of(text.page.area, screen)
    if area.area < screen.area * _MOST_OF_THE_SCREEN:
        return screen
    others = (region_of(box, screen) for box in text.page.covered[:MAX_TABS])
    return Region.from_union([area, *filter(None, others)])


class Sheet:
    """At least as large as `size`, and larger if the text needs that. No two letters share a cell."""

    def __init__(self, text: ScreenText, screen: Region, size: Size, longest_line: int) -> None:
        self.area = area = area_of(text, screen)
        blocks = blocks_of(text, area)
        spans, width = place_columns(blocks, area, size.width, longest_line)
        fitted = {block: _fitted(block, spans[block], size.width / area.width) for block in blocks}
        shapes = {
            block: Shape(start=spans[block].start, width=max(map(len, lines)), height=len(lines))
            for block, lines in fitted.items()
        }
        tops, height = place_rows(shapes, area, size.height)
        self.size = Size(width, height)
        self.lines: dict[int, list[Line]] = defaultdict(list)  # by row
        self.places: dict[Stretch, list[Region]] = defaultdict(list)
        for block, lines in fitted.items():
            for row, letters in enumerate(lines, tops[block]):
                self._add(row, Line(spans[block].start, letters))
        self.columns = _column_extents(shapes, area, width)
        self.rows = _row_extents(shapes, tops, area, height)

    def _add(self, row: int, line: Line) -> None:
        self.lines[row].append(line)
        column = line.start
        for stretch, same in groupby(line.letters, lambda letter: letter.stretch):
            letters = list(same)
            joining_space = letters[-1].at == stretch.length and letters[-1] is not line.letters[-1]
            self.places[stretch].append(Region(column, row, len(letters) - joining_space, 1))
            column += len(letters)

    def point_at(self, cell: Offset) -> tuple[int, int]:
        """The desktop's point that the picture shows in a cell."""
        across = self.columns[max(0, min(cell.x, self.size.width - 1))]
        down = self.rows[max(0, min(cell.y, self.size.height - 1))]
        return int(sum(across) / 2), int(sum(down) / 2)

    def cell_of(self, point: tuple[float, float]) -> Offset:
        """The cell whose picture is nearest to a point."""
        return Offset(_nearest(self.columns, point[0]), _nearest(self.rows, point[1]))

    def find(self, box: Region) -> Region | None:
        """Where a control or a point is drawn: its text if it has any, else its picture."""
        if not (box := box.intersection(self.area)):
            return None
        if found := self.find_text(box):
            return found
        left, right = (_nearest(self.columns, x) for x in (box.x, box.right - 1))
        return Region(left, _nearest(self.rows, box.y + box.height // 2), max(1, right - left + 1), 1)

    def find_text(self, box: Region) -> Region | None:
        x, y = box.x + box.width // 2, box.y + box.height // 2
        if inside := [
            place
            for stretch, places in self.places.items()
            if stretch.box.intersection(box).area * 2 > stretch.box.area
            for place in places
        ]:
            return Region.from_union(inside)
        under = next((stretch for stretch in self.places if box and stretch.box.contains(x, y)), None)
        return self._word_at(under, x) if under else None

    def _word_at(self, stretch: Stretch, x: int) -> Region:
        """All of a control, but only one word of plain text."""
        places = self.places[stretch]
        if stretch.role != "text":
            return Region.from_union(places)
        words = [
            (Region(group[0][0], row, len(group), 1), group[len(group) // 2][1])
            for row in {place.y for place in places}
            for line in self.lines[row]
            for is_word, cells in groupby(
                enumerate(line.letters, line.start),
                lambda cell: cell[1].stretch is stretch and cell[1].text != " ",
            )
            if is_word and (group := list(cells))
        ]
        nearest = min(words, key=lambda word: abs(stretch.point(word[1].at)[0] - x), default=None)
        return nearest[0] if nearest else places[0]


def _fitted(block: Block, span: Span, cells_a_pixel: float) -> list[list[Letter]]:
    if not block.is_field:
        return block.fitted(span.room)
    width = min(span.room, max(block.width, round(block.box.width * cells_a_pixel)))
    stretch = block.lines[0][0].stretch
    return [
        line + [Letter(" ", stretch, stretch.length + at) for at in range(width - len(line))]
        for line in block.fitted(width)
    ]


def _column_extents(shapes: dict[Block, Shape], area: Region, width: int) -> list[Extent]:
    """The picture is stretched between the blocks' left edges, so that it moves with them."""
    edges = Counter((shape.start, block.box.x) for block, shape in shapes.items())
    by_votes = reversed(edges.most_common())  # where edges share a column, the commonest has the last word
    knots = {0: area.x, **dict(edge for edge, _ in by_votes), width: area.right}
    extents: list[Extent] = []
    for (start, left), (end, right) in pairwise(sorted(knots.items())):
        extents += _divided((left, max(left, right)), end - start)
    return extents


def _row_extents(
    shapes: dict[Block, Shape], tops: dict[Block, int], area: Region, height: int
) -> list[Extent]:
    """A row of text shows what is behind that text, and the empty rows share what lies between."""
    known: dict[int, Extent] = {-1: (area.y, area.y), height: (area.bottom, area.bottom)}
    for block in sorted(shapes, key=lambda block: block.box.width):  # the widest has the last word
        box = block.box.intersection(area)
        known.update(enumerate(_divided(box.line_span, shapes[block].height), tops[block]))
    extents: list[Extent] = []
    for (row, (_, bottom)), (next_row, below) in pairwise(sorted(known.items())):
        extents += [*_divided((bottom, max(bottom, below[0])), next_row - row - 1), below]
    return extents[:height]


def _divided(extent: Extent, parts: int) -> list[Extent]:
    start, length = extent[0], extent[1] - extent[0]
    return [(start + length * at / parts, start + length * (at + 1) / parts) for at in range(parts)]


def _nearest(extents: list[Extent], pixel: float) -> int:
    return min(range(len(extents)), key=lambda at: max(extents[at][0] - pixel, pixel - extents[at][1]))
