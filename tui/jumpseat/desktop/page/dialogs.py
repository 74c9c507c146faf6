"""Finds the buttons of the browser's own dialog, about which no page can be asked, in the screen's pixels."""

from __future__ import annotations

import itertools

from jumpseat.desktop.shot import Shot
from jumpseat.protocol.page import Box

# Chromium's layout, in pixels. Where the picture does not bear it out, no button is named.
_MARGIN = 215  # from the middle of the page to the blank edge of the dialog
_ABOVE_LETTERS = 53  # from the dialog's bottom to a row that crosses the buttons and none of their letters
_BUTTON_TOP, _BUTTON_HEIGHT, _ROUNDING, _NARROWEST = 59, 38, 6, 40


def buttons_of(kind: str, area: Box, shot: Shot) -> dict[str, Box]:
    """By name. It takes milliseconds, so it belongs in a thread."""
    image, middle, top = shot.image(), area[0] + area[2] // 2, area[1] + 10
    if not (_MARGIN <= middle < image.width - _MARGIN and 0 <= top < image.height):
        return {}
    blank = image.getpixel((middle + _MARGIN, top))
    bottom = next(
        (y for y in range(top, image.height) if image.getpixel((middle + _MARGIN, y)) != blank), top
    )
    if bottom - _BUTTON_TOP < top:
        return {}
    boxes = []
    across = range(middle - _MARGIN, middle + _MARGIN)
    for colour, run in itertools.groupby(across, lambda x: image.getpixel((x, bottom - _ABOVE_LETTERS))):
        columns = list(run)
        if colour != blank and len(columns) >= _NARROWEST:
            boxes.append(
                (columns[0] - _ROUNDING, bottom - _BUTTON_TOP, len(columns) + 2 * _ROUNDING, _BUTTON_HEIGHT)
            )
    names = ["OK"] if kind == "alert" else ["Cancel", "OK"]
    return dict(zip(names, boxes, strict=True)) if len(boxes) == len(names) else {}
