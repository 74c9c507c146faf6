"""Tells which button of the browser's own dialog an action works, which no page can be asked."""

from __future__ import annotations

from collections.abc import Sequence

from jumpseat.desktop.page.controls import Control, Point
from jumpseat.desktop.page.tabs import OpenDialog
from jumpseat.desktop.stacking import Window


def control_in_dialog(dialog: OpenDialog, windows: Sequence[Window], point: Point | None) -> Control:
    return Control(role="text", identity=str(dialog.number), dialog=dialog.shown.message)
