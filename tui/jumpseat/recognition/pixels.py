"""Decodes, compares and prepares pictures for recognition. Every function here belongs in a thread."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.pictures import open_image
from jumpseat.protocol.page import Box

if TYPE_CHECKING:
    from PIL import Image

MAX_PIXELS = 16_000_000
MAX_SIDE = 8192
Edges = tuple[int, int, int, int]  # left, top, right and bottom

_NOISE = 24  # levels of grey by which JPEG may alter a pixel
_DIFFERS = [0] * (_NOISE + 1) + [255] * (255 - _NOISE)
_INK = [255 - min(255, level * 3 // 2) for level in range(256)]
_ENLARGED_PIXELS = 4_000_000  # a larger screen has letters that are large enough
_ENLARGEMENT = 1.5
_MEDIAN = 9  # at half size, and so wider than any stroke of ordinary text
_MEDIAN_PIXELS = 20_000  # at a time, since Pillow's filter holds the interpreter's lock
_MARGIN = 8
_CURSOR_WIDTH, _CURSOR_HEIGHT = 24, 48


class Prepared(NamedTuple):
    """A picture for tesseract, and where it is on the screen."""

    data: bytes
    left: int
    top: int
    scale: float


def decoded(data: bytes, regions: Sequence[Box] | None) -> Image.Image | None:
    """The picture in grey, and blank outside `regions`. None for one that is damaged or too large."""
    from PIL import Image

    try:
        image = open_image(data, MAX_PIXELS)
        if max(image.size) > MAX_SIDE:
            return None
        grey = image.convert("L")
    except (JumpseatError, OSError, ValueError, SyntaxError, EOFError):
        return None
    if regions is None:
        return grey
    blank = Image.new("L", grey.size, 255)
    for region in regions:
        edges = _within(grey, region)
        blank.paste(grey.crop(edges), edges)
    return blank


class Change:
    """Which pixels differ between two pictures."""

    def __init__(self, before: Image.Image, after: Image.Image) -> None:
        from PIL import Image, ImageChops

        if before.size == after.size:
            self._mask = ImageChops.difference(before, after).point(_DIFFERS)
        else:
            self._mask = Image.new("L", after.size, 255)
        self.edges: Edges | None = self._mask.getbbox()
        self.pixels = self._mask.crop(self.edges).histogram()[255] if self.edges else 0

    @property
    def is_only_a_cursor(self) -> bool:
        return self.edges is None or _is_cursor(self._mask.crop(self.edges))

    def spares(self, box: Box) -> bool:
        """Whether the text there is the same. Unlike a letter, a cursor is solid and as high as its line."""
        part = self._mask.crop(_within(self._mask, box))
        if (edges := part.getbbox()) is None:
            return part.size == box[2:]
        changed = part.crop(edges)
        return changed.height == part.height and changed.width <= 2 * part.height and _is_cursor(changed)


def prepared(picture: Image.Image, top: int, bottom: int) -> Prepared | None:
    """Those rows as dark ink on white, whatever their colours were. None if they are blank.

    Tesseract picks one threshold for a whole picture, and so by itself misses light labels on dark buttons.
    """
    from PIL import Image, ImageChops

    rows = picture.crop((0, top, picture.width, bottom))
    ink = ImageChops.difference(rows, _background(rows))
    if (edges := ink.point(_DIFFERS).getbbox()) is None:
        return None
    left, upper = edges[0] - _MARGIN, edges[1] - _MARGIN
    ink = ink.crop((left, upper, edges[2] + _MARGIN, edges[3] + _MARGIN)).point(_INK)
    scale = _ENLARGEMENT if picture.width * picture.height <= _ENLARGED_PIXELS else 1
    file, size = io.BytesIO(), (round(ink.width * scale), round(ink.height * scale))
    ink.resize(size, Image.Resampling.BICUBIC).save(file, "PPM")
    return Prepared(data=file.getvalue(), left=left, top=top + upper, scale=scale)


def _background(picture: Image.Image) -> Image.Image:
    from PIL import Image, ImageFilter

    small = picture.resize(((picture.width + 1) // 2, (picture.height + 1) // 2), Image.Resampling.NEAREST)
    smooth, step = Image.new("L", small.size), max(_MEDIAN, _MEDIAN_PIXELS // small.width)
    for top in range(0, small.height, step):
        first, last = max(0, top - _MEDIAN // 2), min(small.height, top + step + _MEDIAN // 2)
        band = small.crop((0, first, small.width, last)).filter(ImageFilter.MedianFilter(_MEDIAN))
        smooth.paste(band.crop((0, top - first, band.width, band.height)), (0, top))
    return smooth.resize(picture.size, Image.Resampling.NEAREST)


def _is_cursor(changed: Image.Image) -> bool:
    width, height = changed.size
    is_small = width <= _CURSOR_WIDTH and height <= _CURSOR_HEIGHT
    return is_small and changed.histogram()[255] >= 0.8 * width * height


def _within(picture: Image.Image, box: Box) -> Edges:
    left, top, width, height = box
    left, right = (min(max(x, 0), picture.width) for x in (left, left + width))
    top, bottom = (min(max(y, 0), picture.height) for y in (top, top + height))
    return left, top, right, bottom
