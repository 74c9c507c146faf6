"""The text that the browser shows on the screen."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from jumpseat.desktop.devtools import Shape
from jumpseat.desktop.page.controls import Control
from jumpseat.desktop.page.document import Document, InnerFrame, View
from jumpseat.desktop.page.tabs import Tab, Tabs, page_area
from jumpseat.desktop.stacking import Window
from jumpseat.errors import JumpseatError
from jumpseat.protocol.page import MAX_STRETCH, MAX_TABS, MAX_WORDS, Page, ScreenText, Words

MAX_FRAMES = 30  # in view at once
_FRAME_SECONDS = 1.0  # A frame of another site may hang by itself.


class _Seen(Shape, frozen=True):
    words: list[Words]
    frames: list[InnerFrame]
    focus: Control | None
    title: str


@dataclass
class _Gathered:
    words: list[Words] = field(default_factory=list)
    focus: Control | None = None
    frames: int = 0


async def visible_text(tabs: Tabs, windows: Sequence[Window]) -> ScreenText | None:
    """None if no tab shows. Under a dialog the page cannot be asked, so it then has no words."""
    if (tab := await tabs.showing(windows)) is None:
        return None
    gathered, dialog = _Gathered(), tab.dialog
    if dialog is None and tab.view is not None:
        await _gather(tabs, tab, tab.top, tab.view, gathered)
    described = await tabs.describe()
    if tab.id not in described:
        return None
    focus = gathered.focus
    page = Page(
        area=page_area(tab, windows),
        url=described[tab.id].url[:2000],
        title=described[tab.id].title[:300],
        tabs=tuple(each.title[:300] for each in described.values())[:MAX_TABS],
        tab=min(list(described).index(tab.id), MAX_TABS - 1),
        focus=focus.box if focus else None,
        focus_name=focus.called if focus else "",
        dialog=dialog.shown if dialog else None,
        covered=tab.view.covers if tab.view and dialog is None else (),
    )
    words = [each for each in gathered.words[:MAX_WORDS] if len(each.text) <= MAX_STRETCH]
    return ScreenText(words=tuple(words), page=page)


async def _gather(tabs: Tabs, tab: Tab, document: Document, view: View, gathered: _Gathered) -> None:
    seen = await document.run(_Seen, "look", view)
    gathered.words += seen.words
    gathered.focus = seen.focus or gathered.focus
    for frame in seen.frames:
        gathered.frames += 1
        if gathered.frames <= MAX_FRAMES:
            with contextlib.suppress(JumpseatError, TimeoutError):
                async with asyncio.timeout(_FRAME_SECONDS):
                    await _gather(tabs, tab, tabs.frame(tab, frame.id, document), frame.view, gathered)
