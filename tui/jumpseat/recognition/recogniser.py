"""Keeps up with one desktop's frames: reads those that have settled, and gives each the words that fit it."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.page import Box, ScreenText
from jumpseat.recognition import pixels, tesseract
from jumpseat.recognition.reading import Reading, Remains, read

if TYPE_CHECKING:
    from PIL import Image

SETTLE_SECONDS = 0.3
# Reading may take this share of the time, and up to BURST_SECONDS of it can be saved up.
SHARE = 0.2
BURST_SECONDS = 10.0
_RESTLESS_PIXELS = 1500  # A screen counts as still if no more differ: a cursor, a clock or a spinner.
_REMEMBERED = 4  # pictures, so that the two of a blinking cursor cost nothing

Spawn = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]


class _View(NamedTuple):
    """What there is to read in a frame."""

    image: bytes
    regions: tuple[Box, ...] | None  # None is all of it

    @classmethod
    def of(cls, frame: Frame) -> _View | None:
        text = frame.text or ScreenText()
        if not frame.image or text.recognised or (text.page and not text.page.covered):
            return None
        return cls(image=frame.image, regions=text.page.covered if text.page else None)


class Recogniser:
    """`on_words` is called when `with_words` has more to give. Without tesseract it does nothing."""

    def __init__(self, on_words: Callable[[], None], spawn: Spawn = asyncio.create_task) -> None:
        self._on_words, self._spawn = on_words, spawn
        self._program = tesseract.find()
        self._reading: Reading | None = None
        self._known: dict[_View, Remains] = {}
        self._decoded: tuple[_View, Image.Image | None] | None = None
        self._latest: _View | None = None
        self._following: asyncio.Task[None] | None = None
        self._rested_at = -math.inf

    async def with_words(self, frame: Frame) -> Frame:
        """The frame with the words that are known to be in it. It starts no reading."""
        view = _View.of(frame)
        if view is None or not (view in self._known or (self._reading and self._reading.words)):
            return frame
        words = (await self._remains(view)).words
        return replace(frame, text=replace(frame.text or ScreenText(), recognised=words)) if words else frame

    def follow(self, frame: Frame) -> None:
        """Reads this frame in the background, unless a different one comes first."""
        if self._program is None or (view := _View.of(frame)) is None:
            self.stop()
            return
        self._latest = view
        if not self._is_following and not self._is_read(view):
            self._following = self._spawn(self._follow(self._program))

    async def caught_up(self) -> None:
        """Returns once the latest frame is read, or is no longer wanted."""
        if self._following is not None:
            await asyncio.wait([self._following])

    def stop(self) -> None:
        if self._following is not None and self._is_following:
            self._following.cancel()
        self._decoded = None

    async def close(self) -> None:
        """Returns once tesseract has gone."""
        self.stop()
        await self.caught_up()

    @property
    def _is_following(self) -> bool:
        return self._following is not None and not (self._following.done() or self._following.cancelling())

    def _is_read(self, view: _View) -> bool:
        return view in self._known and self._known[view].is_all

    async def _follow(self, program: str) -> None:
        while (view := self._latest) is not None and not self._is_read(view):
            await asyncio.sleep(self._rested_at - time.monotonic())
            if (await self._remains(view)).is_all or (picture := await self._picture(view)) is None:
                continue
            await asyncio.sleep(SETTLE_SECONDS)
            if not await self._is_outdated(view, picture):
                await self._read_unless_outdated(program, view, picture)

    async def _read_unless_outdated(self, program: str, view: _View, picture: Image.Image) -> None:
        work = asyncio.create_task(self._read(program, view, picture))
        try:
            while not (await asyncio.wait([work], timeout=SETTLE_SECONDS))[0]:
                if await self._is_outdated(view, picture):
                    return
            work.result()
        finally:
            work.cancel()
            await asyncio.wait([work])

    async def _read(self, program: str, view: _View, picture: Image.Image) -> None:
        async with tesseract.turn():
            began = time.monotonic()
            try:
                self._reading = await read(program, picture, self._reading)
            finally:
                took = time.monotonic() - began
                self._rested_at = max(self._rested_at, began - BURST_SECONDS / SHARE) + took / SHARE
        self._known = {view: remains for view, remains in self._known.items() if remains.is_all}
        self._remember(view, Remains(words=self._reading.words, is_all=True))
        if self._reading.words:
            self._on_words()

    async def _is_outdated(self, view: _View, picture: Image.Image) -> bool:
        if self._latest == view:
            return False
        if self._latest is None or (latest := await self._picture(self._latest)) is None:
            return True
        return (await asyncio.to_thread(pixels.Change, picture, latest)).pixels > _RESTLESS_PIXELS

    async def _remains(self, view: _View) -> Remains:
        if (remains := self._known.get(view)) is not None:
            return remains
        reading = self._reading
        if (picture := await self._picture(view)) is None:
            remains = Remains(is_all=True)
        elif reading is None:
            remains = Remains()
        else:
            remains = await asyncio.to_thread(reading.remains_in, picture)
        if reading is self._reading:
            self._remember(view, remains)
            if reading and reading.words and not remains.words:
                self._reading = None  # Later frames then reach the viewer without being compared.
        return remains

    def _remember(self, view: _View, remains: Remains) -> None:
        self._known[view] = remains
        if len(self._known) > _REMEMBERED:
            del self._known[next(iter(self._known))]

    async def _picture(self, view: _View) -> Image.Image | None:
        if self._decoded is not None and self._decoded[0] == view:
            return self._decoded[1]
        picture = await asyncio.to_thread(pixels.decoded, view.image, view.regions)
        self._decoded = view, picture
        return picture
