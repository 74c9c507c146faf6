"""The picture behind the letters: with its own text wiped out, and stretched to where layout put things."""

from __future__ import annotations

import math

from PIL import Image
from textual.geometry import Region

from jumpseat.ui.desktop.reading.ink import Colour, colour_of
from jumpseat.ui.desktop.reading.letters import FIELD_ROLES, Stretch
from jumpseat.ui.desktop.reading.sheet import Extent, Sheet

_SAMPLES = (12, 5)
_MAX_WIPED_SCREENS = 3  # real text never covers as much
_RIM = 3  # pixels round a field, for its border and focus ring


class Backdrop:
    def __init__(self, image: Image.Image, screen: Region, sheet: Sheet) -> None:
        self._sheet = sheet
        # A frame may be stored smaller than the desktop that it shows.
        self._across, self._down = image.width / screen.width, image.height / screen.height
        self._image = image.copy()
        self.papers: dict[Stretch, Colour] = {}  # the colour behind each
        pixels_left = _MAX_WIPED_SCREENS * screen.area
        for stretch in sheet.places:
            wiped, paper = stretch.box.grow((1, 1, 1, 1)), self._commonest(image, stretch.box, stretch.colour)
            self.papers[stretch] = paper
            if stretch.role in (*FIELD_ROLES, "choice"):  # it is drawn anew, perhaps at another width
                wiped = stretch.box.grow((_RIM,) * 4)
                paper = self._commonest(image, Region(wiped.x - 1, wiped.y, 1, wiped.height))
            if stretch.role == "choice":
                self.papers[stretch] = paper
            pixels_left -= wiped.area
            if pixels_left > 0:
                self._image.paste(paper, self._corners(wiped))

    def pixels(self, cells: Region) -> Image.Image:
        """One across and two down for each of these cells of the sheet."""
        image, smooth = self._image, Image.Resampling.BOX
        rows = Image.new("RGB", (image.width, 2 * cells.height))
        for y, extent in enumerate(self._sheet.rows[cells.y : cells.bottom]):
            top, bottom = _whole(extent, self._down, image.height)
            band = image.crop((0, top, image.width, bottom))
            rows.paste(band.resize((image.width, 2), smooth), (0, 2 * y))
        result = Image.new("RGB", (cells.width, rows.height))
        for x, extent in enumerate(self._sheet.columns[cells.x : cells.right]):
            left, right = _whole(extent, self._across, image.width)
            result.paste(rows.resize((1, rows.height), smooth, (left, 0, right, rows.height)), (x, 0))
        return result

    def _corners(self, box: Region) -> tuple[int, int, int, int]:
        left, right = _whole(box.column_span, self._across, self._image.width)
        top, bottom = _whole(box.line_span, self._down, self._image.height)
        return left, top, right, bottom

    def _commonest(self, image: Image.Image, box: Region, ink: int | None = None) -> Colour:
        """Heavy letters may fill most of their box, so their own colour comes last."""
        inked = None if ink is None else colour_of(ink)
        samples = image.resize(_SAMPLES, Image.Resampling.NEAREST, self._corners(box))
        _, colour = max(samples.getcolors() or (), key=lambda counted: (counted[1] != inked, counted[0]))
        assert isinstance(colour, tuple)
        return colour[0], colour[1], colour[2]


def _whole(extent: Extent, scale: float, limit: int) -> tuple[int, int]:
    """At least one pixel, inside the image."""
    start = max(0, min(math.floor(extent[0] * scale), limit - 1))
    return start, max(start + 1, min(math.ceil(extent[1] * scale), limit))
