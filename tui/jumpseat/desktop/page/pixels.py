"""Checks a page's words against the screen's pixels. These take milliseconds, so they belong in a thread."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from jumpseat.desktop.shot import BAND_ROWS, Shot
from jumpseat.protocol.page import Box, Words

if TYPE_CHECKING:
    from PIL import Image

_FAINTEST_INK = 16  # of 255, between the lightest and the darkest
_CARET_WIDTH = 2
_SHADE_NOISE = 6  # of 255, on average


def with_ink(words: Iterable[Words], shot: Shot) -> tuple[Words, ...]:
    """Leaves out what the page hides in ways that no script sees, such as white on white."""
    image = shot.image()
    return tuple(each for each in words if not each.text or _contrast(image, each.box) >= _FAINTEST_INK)


def unchanged(words: Iterable[Words], before: Shot, now: Shot) -> tuple[Words, ...]:
    """Those that were read from one picture, and still stand in another."""
    from PIL import ImageChops

    difference = ImageChops.difference(before.image(), now.image())

    def stands(box: Box) -> bool:
        changed = _cropped(difference, box).getbbox()
        return changed is None or changed[2] - changed[0] <= _CARET_WIDTH

    return tuple(each for each in words if stands(each.box))


def dimmed(words: Iterable[Words], before: Shot, now: Shot) -> tuple[Words, ...]:
    """Those that still stand under the shade that a dialog lays over its page."""
    from PIL import ImageChops, ImageOps, ImageStat

    images = [shot.image().convert("L") for shot in (before, now)]

    def stands(box: Box) -> bool:
        old, new = (ImageOps.autocontrast(_cropped(image, box)) for image in images)
        return ImageStat.Stat(ImageChops.difference(old, new)).mean[0] < _SHADE_NOISE

    return tuple(each for each in words if stands(each.box))


def are_alike(before: Shot, now: Shot) -> bool:
    """Whether they differ by no more than a caret that blinks."""
    from PIL import Image, ImageChops

    pairs = [pair for pair in zip(before.bands, now.bands, strict=True) if pair[0] is not pair[1]]
    if len(pairs) > 2:
        return False
    edges = []
    for pair in pairs:
        size = (before.size[0], min(len(pair[0].pixels) // 4 // before.size[0], BAND_ROWS))
        old, new = (Image.frombytes("RGB", size, band.pixels, "raw", "BGRX") for band in pair)
        if changed := ImageChops.difference(old, new).getbbox():
            edges += [changed[0], changed[2]]
    return not edges or max(edges) - min(edges) <= _CARET_WIDTH


def _cropped(image: Image.Image, box: Box) -> Image.Image:
    left, top = min(max(box[0], 0), image.width - 1), min(max(box[1], 0), image.height - 1)
    right, bottom = min(box[0] + box[2], image.width), min(box[1] + box[3], image.height)
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))


def _contrast(image: Image.Image, box: Box) -> float:
    """Its edge is left out, where a neighbour's border may lie."""
    left, top, width, height = box
    inner = _cropped(image, (left + (width > 4), top + 1, width - 2 * (width > 4), height - 2))
    return max(band.getextrema()[1] - band.getextrema()[0] for band in inner.split())  # type: ignore[operator]
