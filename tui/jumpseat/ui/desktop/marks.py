"""Draws the last click and the pointer on a picture, around what they are on and never over it."""

from __future__ import annotations

import math

from PIL import Image, ImageDraw

from jumpseat.protocol.page import MAX_WORDS, Box, ScreenText
from jumpseat.protocol.records import Mark
from jumpseat.ui.desktop.graphics import Graphics
from jumpseat.ui.desktop.viewport import Point, Viewport

MAX_MARK_POINTS = 2000
MARK_COLOUR, POINTER_COLOUR, OUTLINE_COLOUR = (255, 0, 170), (255, 214, 0), (0, 0, 0)

Corners = tuple[int, int, int, int]  # left, top, right and bottom in the image, all included

_ARROW = ((0, 0), (0, 16), (4, 12), (7, 18), (10, 17), (7, 11), (12, 11))
_CLICKED_SIZE, _POINTED_SIZE = (72, 28), (16, 16)  # taken for a target that has no known box
_FAR = 100_000  # a point this far from the picture is as good as any further one, and cheap to draw to


class Marker:
    def __init__(self, image: Image.Image, viewport: Viewport, graphics: Graphics) -> None:
        self._image, self._viewport = image, viewport
        self._pen = ImageDraw.Draw(image)
        self._coarse = graphics.method == "blocks"
        self._unit = graphics.cell[1] / 18

    def draw(self, mark: Mark | None, pointer: tuple[int, int] | None, text: ScreenText | None) -> None:
        clicked = None
        if mark is not None and (mark.box or mark.points):
            clicked = mark.box or _box_at(mark.points[-1], text, _CLICKED_SIZE)
            self._frame(self._corners(clicked), [self._pixel(at) for at in mark.points[-MAX_MARK_POINTS:]])
        if pointer is not None:
            pointed = (
                clicked if clicked and _holds(clicked, pointer) else _box_at(pointer, text, _POINTED_SIZE)
            )
            self._point(self._pixel(pointer)[0], self._corners(pointed))

    def _frame(self, target: Corners, path: list[tuple[int, int]]) -> None:
        left, top, right, bottom = target
        width, height = self._image.size
        inside = max(left, 0), max(top, 0), min(right + 1, width), min(bottom + 1, height)
        kept = self._image.crop(inside) if inside[0] < inside[2] and inside[1] < inside[3] else None
        thickness = 1 if self._coarse else max(2, round(3 * self._unit))
        # An edge keeps it visible on any colour.
        layers = [(MARK_COLOUR, 0)] if self._coarse else [(OUTLINE_COLOUR, 1), (MARK_COLOUR, 0)]
        for colour, edge in layers:
            out = thickness + edge + (not self._coarse)
            if len(path) > 1:
                self._pen.line(path, colour, thickness + 2 * edge)
            around = left - out, top - out, right + out, bottom + out
            self._pen.rectangle(around, None, colour, thickness + 2 * edge)
        if kept is not None:
            self._image.paste(kept, inside[:2])

    def _point(self, x: int, target: Corners) -> None:
        """From below, or from above at the picture's foot."""
        _, top, _, bottom = target
        below = bottom + (3 if self._coarse else 10 * self._unit) < self._image.height
        y, down = (bottom + 1, 1) if below else (top - 1, -1)
        if self._coarse:
            self._pen.rectangle((x - 1, min(y, y + 2 * down), x + 2, max(y, y + 2 * down)), OUTLINE_COLOUR)
            self._pen.polygon([(x, y), (x, y + down), (x + 1, y + down)], POINTER_COLOUR)
        else:
            arrow = [(x + dx * self._unit, y + dy * down * self._unit) for dx, dy in _ARROW]
            self._pen.polygon(arrow, POINTER_COLOUR, OUTLINE_COLOUR)

    def _corners(self, box: Box) -> Corners:
        left, top, width, height = box
        return *self._pixel((left, top)), *self._pixel((left + max(width - 1, 0), top + max(height - 1, 0)))

    def _pixel(self, point: Point) -> tuple[int, int]:
        x, y = self._viewport.pixel_of((max(-_FAR, min(point[0], _FAR)), max(-_FAR, min(point[1], _FAR))))
        return math.floor(x), math.floor(y)


def _box_at(point: tuple[int, int], text: ScreenText | None, size: tuple[int, int]) -> Box:
    for words in text.words[:MAX_WORDS] if text else ():
        if words.role != "text" and _holds(words.box, point):
            return words.box
    return point[0] - size[0] // 2, point[1] - size[1] // 2, *size


def _holds(box: Box, point: tuple[int, int]) -> bool:
    return 0 <= point[0] - box[0] < box[2] and 0 <= point[1] - box[1] < box[3]
