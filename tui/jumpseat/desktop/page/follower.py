"""Keeps the text of a desktop in step with its picture. It reads only when a frame is wanted."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from jumpseat.core.computer import Computer
from jumpseat.desktop.display import Display
from jumpseat.desktop.page import dialogs, pixels
from jumpseat.desktop.page.visible import visible_text
from jumpseat.desktop.shot import Shot
from jumpseat.errors import JumpseatError
from jumpseat.protocol.page import ScreenText

PAUSE_SECONDS = 0.06  # between readings, at least
READ_SECONDS = 3.0
WAIT_SECONDS = 0.5  # that a recorded frame waits for its text


class _Reading(NamedTuple):
    shot: Shot
    text: ScreenText | None


class TextFollower:
    def __init__(self, computer: Computer, display: Display, changed: Callable[[], None]) -> None:
        self._computer, self._display, self._changed = computer, display, changed
        self._last: _Reading | None = None
        self._before_dialog: _Reading | None = None  # the last one of a page that could be asked
        self._reading: asyncio.Task[None] | None = None
        self._not_before = 0.0

    def latest(self, shot: Shot) -> ScreenText | None:
        """For a viewer, at once. If the text then turns out to be another, `changed` is called."""
        if self._last is None or self._last.shot is not shot:
            self._read_soon()
        return self._last.text if self._last else None

    async def of(self, shot: Shot, *, is_past: bool) -> ScreenText | None:
        """For a recording. Of a picture that `is_past`, it is as much as an earlier reading can tell."""
        if not is_past and (self._last is None or self._last.shot is not shot):
            if self._reading is not None:  # It may have begun before the picture was taken.
                await asyncio.wait([self._reading], timeout=WAIT_SECONDS)
            if reading := self._read_soon():
                await asyncio.wait([reading], timeout=WAIT_SECONDS)
        if (last := self._last) is None or last.text is None or last.shot is shot:
            return last.text if last else None
        words = await asyncio.to_thread(pixels.unchanged, last.text.words, last.shot, shot)
        return replace(last.text, words=words) if words or not is_past else None

    def forget(self) -> None:
        """What was read under one person's control is not shown under another's."""
        if self._reading is not None:
            self._reading.cancel()
        self._last = self._before_dialog = self._reading = None

    def _read_soon(self) -> asyncio.Task[None] | None:
        if self._display.browser.tabs is None:
            self.forget()
        elif self._reading is None or self._reading.done():
            self._reading = self._computer.spawn(self._catch_up())
        return self._reading

    async def _catch_up(self) -> None:
        await asyncio.sleep(self._not_before - time.monotonic())
        began, before = time.monotonic(), self._last
        shot = await self._display.screen.capture()
        if before is not None and await asyncio.to_thread(pixels.are_alike, before.shot, shot):
            self._last = before._replace(shot=shot)
            return
        self._last = await self._read(shot)
        # A page that is slow to read gets at least half of its time for itself.
        self._not_before = time.monotonic() + max(PAUSE_SECONDS, min(time.monotonic() - began, 1))
        has_moved_on = await self._display.screen.capture() is not shot
        if has_moved_on or before is None or before.text != self._last.text:
            self._changed()

    async def _read(self, shot: Shot) -> _Reading:
        text, tabs = None, self._display.browser.tabs
        if tabs is not None:
            windows = await self._display.stacking.windows()
            with contextlib.suppress(JumpseatError):
                async with tabs.answering(READ_SECONDS):
                    text = await visible_text(tabs, windows)
            if text is None and tabs.with_dialog:
                text = await visible_text(tabs, windows)
        if text is None or (page := text.page) is None:
            return _Reading(shot=shot, text=None)
        if page.dialog is None:
            words = await asyncio.to_thread(pixels.with_ink, text.words, shot)
            self._before_dialog = _Reading(shot=shot, text=replace(text, words=words))
            return self._before_dialog
        dialog = page.dialog
        if tabs and (tab := tabs.with_dialog) and tab.dialog:
            dialog, shot = await dialogs.drawn(tab.dialog, page.area, self._display.screen)
        if (before := self._before_dialog) is not None and before.text is not None:
            words = await asyncio.to_thread(pixels.dimmed, before.text.words, before.shot, shot)
            text = replace(text, words=words)
        return _Reading(shot=shot, text=replace(text, page=replace(page, dialog=dialog)))
