"""Where a picture lies in a pane at some zoom, and which of its points is under a cell."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from textual.geometry import Region, clamp

ZOOM_STEP = 1.5
MAX_GRAPHICS_SCALE = 4.0

Point = tuple[float, float]


@dataclass(frozen=True)
class Viewport:
    """`zoom` is the terminal's pixels for one of the picture's, or None to fit; half blocks have 1 by 2."""

    picture: tuple[int, int]
    cells: tuple[int, int]
    cell: tuple[int, int]
    zoom: float | None = None
    centre: Point | None = None

    @cached_property
    def fit(self) -> float:
        """Nothing is enlarged to fit, since that shows no more."""
        return min(1.0, *(self.cells[axis] * self.cell[axis] / self.picture[axis] for axis in (0, 1)))

    @cached_property
    def scale(self) -> float:
        return max(self.fit, min(self.zoom or 0, 1.0 if self.cell == (1, 2) else MAX_GRAPHICS_SCALE))

    @cached_property
    def region(self) -> Region:
        """The cells that show the picture."""
        cols, rows = (
            clamp(round(self.picture[axis] * self.scale / self.cell[axis]), 1, self.cells[axis])
            for axis in (0, 1)
        )
        return Region((self.cells[0] - cols) // 2, (self.cells[1] - rows) // 2, cols, rows)

    @cached_property
    def box(self) -> tuple[int, int, int, int]:
        """The part of the picture that is shown: left, top, width, height."""
        (left, width), (top, height) = self._span(0), self._span(1)
        return left, top, width, height

    @property
    def pixels(self) -> tuple[int, int]:
        return self.region.width * self.cell[0], self.region.height * self.cell[1]

    @property
    def zoomed(self) -> bool:
        return self.scale > self.fit

    def point_at(self, x: float, y: float) -> tuple[int, int]:
        """The picture's point under a place in the pane, counted in cells, or the nearest one shown."""
        left, top, width, height = self.box
        across, down = (x - self.region.x) / self.region.width, (y - self.region.y) / self.region.height
        column, row = clamp(int(across * width), 0, width - 1), clamp(int(down * height), 0, height - 1)
        return left + column, top + row

    def pixel_of(self, point: Point) -> Point:
        """Where a point of the picture is among `pixels`."""
        left, top, width, height = self.box
        across, down = (point[0] + 0.5 - left) / width, (point[1] + 0.5 - top) / height
        return across * self.pixels[0], down * self.pixels[1]

    def shows(self, point: Point) -> bool:
        left, top, width, height = self.box
        return left <= point[0] < left + width and top <= point[1] < top + height

    def zoomed_by(self, steps: int, around: Point | None = None) -> Viewport:
        """`around` keeps its place in the pane, as far as the picture's edges allow."""
        wanted = self.scale * ZOOM_STEP**steps
        if min(self.scale, wanted) < 0.999 and max(self.scale, wanted) > 1.001:
            wanted = 1.0  # text is sharpest at its own size, so that is always a stop
        scale = replace(self, zoom=wanted).scale
        if scale <= self.fit * 1.001:
            return replace(self, zoom=None, centre=None)
        x, y = self._middle
        around_x, around_y = around or (x, y)
        kept = self.scale / scale
        centre = around_x + (x - around_x) * kept, around_y + (y - around_y) * kept
        return replace(self, zoom=scale, centre=centre)

    def panned(self, across: float, down: float) -> Viewport:
        """Moved by fractions of what is shown."""
        x, y = self._middle
        return replace(self, centre=(x + across * self.box[2], y + down * self.box[3]))

    @property
    def _middle(self) -> Point:
        left, top, width, height = self.box
        return left + width / 2, top + height / 2

    def _span(self, axis: int) -> tuple[int, int]:
        whole = self.picture[axis]
        length = clamp(round(self.cells[axis] * self.cell[axis] / self.scale), 1, whole)
        middle = whole / 2 if self.centre is None else self.centre[axis]
        return clamp(round(middle - length / 2), 0, whole - length), length
