"""What an action is aimed at, and what it is called in the log."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Literal

from jumpseat.desktop.devices import Point
from jumpseat.desktop.devtools import Shape
from jumpseat.desktop.page.document import InnerFrame
from jumpseat.desktop.page.tabs import Tabs
from jumpseat.desktop.stacking import Window
from jumpseat.protocol.page import Box

MAX_DEPTH = 10  # of frames within frames


class Control(Shape, frozen=True, kw_only=True):
    role: str  # "text" for what is no control
    name: str = ""
    shown: str = ""  # what a person reads on it, where that is not its name
    identity: str = ""  # the same for as long as it is the same element
    box: Box | None = None
    dialog: str = ""  # the text of a dialog that it is in
    around: str = ""  # the text around it, if that was asked for
    fills: Literal["line", "lines", "whole", "list", "options", "file", "choice"] | None = None
    is_password: bool = False
    is_checked: bool = False
    is_disabled: bool = False
    is_read_only: bool = False

    @property
    def named(self) -> str:
        """As in `"Close" showing "Pay"`. Empty if it has no name."""
        shown = f" showing {quoted(self.shown)}" if self.shown else ""
        return quoted(self.name) + shown if self.name else ""

    @property
    def called(self) -> str:
        return f"{self.role} {self.named}".strip()

    @property
    def within(self) -> str:
        return f" in dialog {quoted(self.dialog, 60)}" if self.dialog else ""


class _Found(Shape, frozen=True):
    control: Control | None = None
    frame: InnerFrame | None = None


def quoted(text: str, most: int = 120) -> str:
    """No text of a page can end the quotation."""
    return json.dumps(text if len(text) <= most else f"{text[: most - 1]}…", ensure_ascii=False)


async def control_at(
    tabs: Tabs, windows: Sequence[Window], point: Point | None, *, with_around: bool = False
) -> Control | None:
    """That at a point of the screen or, with no point, the one that has the focus."""
    tab, found = tabs.last_shown, None
    if tab is not None and sum(window.is_browser for window in windows) == 1:
        found = await tab.top.run(_Found | None, "controlInTab", windows, point, with_around)
    if found is None:
        if (tab := await tabs.showing(windows)) is None:
            return None
        found = await tab.top.run(_Found, "controlAt", tab.view, point, with_around)
    assert tab is not None
    document = tab.top
    for _ in range(MAX_DEPTH):
        if found.frame is None:
            break
        document = tabs.frame(tab, found.frame.id, document)
        found = await document.run(_Found, "controlAt", found.frame.view, point, with_around)
    control: Control | None = found.control
    return control
