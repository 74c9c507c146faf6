"""The part of a sheet that a pane shows: what a click on a cell means, and what a selection holds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from textual.geometry import Offset, Region

from jumpseat.protocol.page import Box

if TYPE_CHECKING:
    from jumpseat.ui.desktop.reading.letters import Letter
    from jumpseat.ui.desktop.reading.sheet import Sheet

ZOOM_STEP = 1.5

Order = tuple[int, int]  # a letter's place in reading order
Selection = tuple[Order, Order]  # both included


class View(NamedTuple):
    """What the person, or the action, asks to see."""

    zoom: int = 0  # in steps
    target: Box | None = None  # on the desktop; it is kept in sight
    steady: bool = False  # a person is pointing, so it moves only for a target that is out of sight
    corner: Offset | None = None  # on the sheet, after panning by hand; it comes before `target`
    selection: Selection | None = None
    typed: str | None = None  # into the address or a prompt, whose text the page does not tell


@dataclass(frozen=True)
class Window:
    """Cells count from the pane's corner."""

    sheet: Sheet
    shown: Region  # of the sheet
    top: int  # the rows above that, for the browser's bars
    letters: list[list[Letter | None]]
    modal: bool  # a dialog is open

    def can_pan(self, across: int, down: int) -> bool:
        return self.sheet.size.region.contains_region(self.shown.translate((across, down)))

    def letter_at(self, x: int, y: int) -> Letter | None:
        inside = 0 <= y < len(self.letters) and 0 <= x < len(self.letters[y])
        return self.letters[y][x] if inside else None

    def point_at(self, x: int, y: int) -> tuple[int, int]:
        """The desktop's point that a cell stands for, or the nearest cell of the page."""
        letter = self.letter_at(x, y)
        if letter is not None and letter.stretch.box:
            return letter.stretch.point(letter.at)
        return self.sheet.point_at(self._on_sheet(x, y))

    def takes_click(self, x: int, y: int) -> bool:
        """Not where it would work a control that is drawn somewhere else, or one behind a dialog."""
        if self.modal or not (0 <= x < self.shown.width and 0 <= y - self.top < self.shown.height):
            return False
        if self.letter_at(x, y) is not None:
            return True
        point, cell = self.point_at(x, y), self._on_sheet(x, y)
        return all(
            any(place.grow((1, 1, 1, 1)).contains_point(cell) for place in places)
            for stretch, places in self.sheet.places.items()
            if stretch.role in ("link", "button", "choice") and stretch.box.contains_point(point)
        )

    def _on_sheet(self, x: int, y: int) -> Offset:
        return self.shown.offset + Offset(x, y - self.top).clamp(*self.shown.size)

    def nearest_letter(self, x: int, y: int) -> Letter | None:
        """On the same row."""
        row = self.letters[max(0, min(y, len(self.letters) - 1))]
        found = [(abs(column - x), letter) for column, letter in enumerate(row) if letter]
        return min(found, key=lambda each: each[0])[1] if found else None

    def text(self, selection: Selection | None = None) -> str:
        """The selected letters in view, or all the page's, with a tab between the cells of a row."""
        if selection is None:
            cells = [
                (letter, x, y)
                for y, lines in self.sheet.lines.items()
                for line in lines
                for x, letter in enumerate(line.letters, line.start)
            ]
        else:
            cells = [
                (letter, x, y)
                for y, row in enumerate(self.letters)
                for x, letter in enumerate(row)
                if letter and selection[0] <= letter.order <= selection[1]
            ]
        lines: list[list[str]] = []
        last = None
        for letter, x, y in sorted(cells, key=lambda cell: (cell[0].stretch.order, cell[2], cell[1])):
            if last is None or y != last.y:
                lines.append([""])
            elif x != last.x + 1:
                lines[-1].append("")
            lines[-1][-1] += letter.text
            last = Offset(x, y)
        return "\n".join("\t".join(part.strip() for part in line) for line in lines)
