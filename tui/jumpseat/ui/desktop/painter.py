"""Decodes, scales, marks and encodes a picture. It runs off the interface's thread."""

from __future__ import annotations

import math
from typing import NamedTuple

from PIL import Image, ImageDraw
from rich.segment import Segment

from jumpseat.errors import JumpseatError
from jumpseat.pictures import open_image
from jumpseat.protocol.records import Mark
from jumpseat.ui.desktop import encode
from jumpseat.ui.desktop.graphics import Graphics
from jumpseat.ui.desktop.viewport import Point, Viewport

MAX_MARK_POINTS = 2000
MARK_COLOUR, POINTER_COLOUR, OUTLINE_COLOUR = (255, 0, 170), (255, 214, 0), (0, 0, 0)

_ARROW = ((0, 0), (0, 16), (4, 12), (7, 18), (10, 17), (7, 11), (12, 11))
_TINY_PIXELS = 80  # in a picture narrower than this, an arrow would hide a whole button
_FAR = 100_000  # a point this far from the picture is as good as any further one, and cheap to draw to


class Scene(NamedTuple):
    """All that decides what is drawn."""

    image: bytes
    viewport: Viewport
    graphics: Graphics
    pointer: tuple[int, int] | None = None
    mark: Mark | None = None


class PaintedRow(NamedTuple):
    sequence: str
    pixels: Image.Image
    cols: int

    def segments(self) -> list[Segment]:
        return encode.block_segments(self.pixels, self.cols)


class Painter:
    """Paints one scene after another, doing again only what differs. One thread uses it at a time."""

    def __init__(self, first_id: int) -> None:
        self._first_id = first_id  # kitty's number for the top row's image
        self._decoded: tuple[bytes, Image.Image] | None = None
        self._scaled: tuple[tuple[bytes, Viewport], Image.Image] | None = None
        self._rows: dict[tuple[int, int, Graphics, bytes], PaintedRow] = {}

    def paint(self, scene: Scene) -> list[PaintedRow]:
        """One for each row of the viewport's region. An unchanged row is the same object as before."""
        image = self._scale(scene)
        image = image.convert("L").convert("RGB") if scene.graphics.grey else image.copy()
        _draw_marks(image, scene)
        cols, height = scene.viewport.region.width, scene.graphics.cell[1]
        rows = {}
        for y in range(scene.viewport.region.height):
            pixels = image.crop((0, y * height, image.width, (y + 1) * height))
            key = (y, cols, scene.graphics, pixels.tobytes())
            if (row := self._rows.get(key)) is None:
                sequence = self._encode(pixels, y, cols, scene.graphics)
                row = PaintedRow(sequence=sequence, pixels=pixels, cols=cols)
            rows[key] = row
        self._rows = rows
        return list(rows.values())

    def _encode(self, pixels: Image.Image, y: int, cols: int, graphics: Graphics) -> str:
        match graphics.method:
            case "kitty":
                return encode.kitty(pixels, cols, self._first_id + y)
            case "sixel":
                return encode.sixel(pixels, cols, graphics.colours)
            case "blocks":
                return encode.blocks(pixels, graphics.colours)

    def _scale(self, scene: Scene) -> Image.Image:
        viewport = scene.viewport
        if self._scaled is None or self._scaled[0] != (scene.image, viewport):
            image = self._decode(scene.image)
            # A frame may be stored smaller than the desktop that it shows.
            across, down = image.width / viewport.picture[0], image.height / viewport.picture[1]
            left, top, width, height = viewport.box
            right = min((left + width) * across, image.width)
            bottom = min((top + height) * down, image.height)
            smooth = Image.Resampling.BOX if scene.graphics.method == "blocks" else Image.Resampling.BICUBIC
            scaled = image.resize(viewport.pixels, smooth, (left * across, top * down, right, bottom), 3)
            self._scaled = (scene.image, viewport), scaled
        return self._scaled[1]

    def _decode(self, data: bytes) -> Image.Image:
        if self._decoded is None or self._decoded[0] != data:
            image = open_image(data)
            try:
                image.load()
                if image.has_transparency_data:
                    behind = Image.new("RGBA", image.size, "grey")
                    image = Image.alpha_composite(behind, image.convert("RGBA"))
                self._decoded = data, image if image.mode == "RGB" else image.convert("RGB")
            except Exception:
                raise JumpseatError("invalid_argument", "This picture is damaged.") from None
        return self._decoded[1]


def _draw_marks(image: Image.Image, scene: Scene) -> None:
    def pixel_of(point: Point) -> tuple[int, int]:
        x, y = scene.viewport.pixel_of((max(-_FAR, min(point[0], _FAR)), max(-_FAR, min(point[1], _FAR))))
        return math.floor(x), math.floor(y)

    pen = ImageDraw.Draw(image)
    coarse = scene.graphics.method == "blocks"
    tiny = coarse and image.width < _TINY_PIXELS
    unit = scene.graphics.cell[1] / 18
    if scene.mark is not None and scene.mark.points:
        path = [pixel_of(point) for point in scene.mark.points[-MAX_MARK_POINTS:]]
        radius, thickness = round(13 * unit), max(2, round(3 * unit))
        if coarse:
            radius, thickness = (2, 1) if tiny else (3, 1)
        x, y = path[-1]
        if not coarse:  # an edge keeps it visible on any colour
            edge = radius + 1
            pen.line(path, OUTLINE_COLOUR, thickness + 2)
            pen.ellipse((x - edge, y - edge, x + edge, y + edge), None, OUTLINE_COLOUR, thickness + 2)
        pen.line(path, MARK_COLOUR, thickness)
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), None, MARK_COLOUR, thickness)
    if scene.pointer is not None:
        x, y = pixel_of(scene.pointer)
        if tiny:
            pen.rectangle((x - 1, y - 1, x + 1, y + 1), POINTER_COLOUR, OUTLINE_COLOUR)
        elif coarse:
            pen.polygon([(x - 1, y - 2), (x - 1, y + 3), (x + 4, y + 3)], OUTLINE_COLOUR)
            pen.polygon([(x, y), (x, y + 2), (x + 2, y + 2)], POINTER_COLOUR)
        else:
            pen.polygon([(x + dx * unit, y + dy * unit) for dx, dy in _ARROW], POINTER_COLOUR, OUTLINE_COLOUR)
