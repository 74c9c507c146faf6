"""Finds the buttons of the browser's own dialog, about which no page can be asked, in the screen's pixels."""

from __future__ import annotations

import asyncio
import itertools
import time

from msgspec.structs import replace

from jumpseat.desktop.page.tabs import OpenDialog
from jumpseat.desktop.screen import Screen
from jumpseat.desktop.shot import Shot
from jumpseat.protocol.page import Box, Dialog

DRAW_SECONDS = 3.0  # that the browser may take to draw a dialog which it has announced
_LOOK_SECONDS = 0.03

# Chromium's layout, in pixels. Where the picture does not bear it out, no button is named.
_MARGIN = 215  # from the middle of the page to the blank edge of the dialog
_HALF_WIDTH = 226
_ABOVE_LETTERS = 53  # from the dialog's bottom to a row that crosses the buttons and none of their letters
_BUTTON_TOP, _BUTTON_HEIGHT, _ROUNDING, _NARROWEST = 59, 38, 6, 40


async def drawn(dialog: OpenDialog, area: Box, screen: Screen) -> tuple[Dialog, Shot]:
    """With its boxes, and a picture that shows it. Before that, its buttons have no place to be clicked."""
    while True:
        shot = await screen.capture()
        seen = await asyncio.to_thread(_placed, dialog.shown, area, shot)
        if seen.box or time.monotonic() > dialog.opened + DRAW_SECONDS:
            return seen, shot
        await asyncio.sleep(_LOOK_SECONDS)


def _placed(dialog: Dialog, area: Box, shot: Shot) -> Dialog:
    image, middle, top = shot.image(), area[0] + area[2] // 2, area[1] + 10
    if not (_MARGIN <= middle < image.width - _MARGIN and 0 <= top < image.height):
        return dialog
    blank = image.getpixel((middle + _MARGIN, top))
    bottom = next(
        (y for y in range(top, image.height) if image.getpixel((middle + _MARGIN, y)) != blank), top
    )
    if bottom - _BUTTON_TOP < top:
        return dialog
    boxes = []
    across = range(middle - _MARGIN, middle + _MARGIN)
    for colour, run in itertools.groupby(across, lambda x: image.getpixel((x, bottom - _ABOVE_LETTERS))):
        columns = list(run)
        if colour != blank and len(columns) >= _NARROWEST:
            boxes.append(
                (columns[0] - _ROUNDING, bottom - _BUTTON_TOP, len(columns) + 2 * _ROUNDING, _BUTTON_HEIGHT)
            )
    if len(boxes) != (1 if dialog.kind == "alert" else 2):
        return dialog
    whole = (middle - _HALF_WIDTH, area[1], 2 * _HALF_WIDTH, bottom - area[1])
    return replace(dialog, box=whole, ok=boxes.pop(), cancel=boxes.pop() if boxes else None)
