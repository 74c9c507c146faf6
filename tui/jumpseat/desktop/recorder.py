"""Records a desktop's frames for the log and for replay, without holding up any call."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from jumpseat.core.control import Observation
from jumpseat.desktop.pulse import Pulse
from jumpseat.desktop.recognising import Recognition
from jumpseat.desktop.surface import Surface
from jumpseat.errors import JumpseatError
from jumpseat.journal import texts
from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.events import FrameRecorded

CALL_SECONDS = 0.15  # calls that come faster than this share their pictures
AFTER_SECONDS = 0.35  # what a program gets to show the effect of a call
DRIVEN_SECONDS = 0.25
IDLE_SECONDS = 2.0
DRIVEN_BYTES_A_SECOND = 400_000
IDLE_BYTES_A_SECOND = 10_000
AFTER_INPUT_SECONDS = 10.0  # how long a desktop counts as driven after a person's input
_AFTER_LOOK_SECONDS = 0.1  # lets the actor's own picture be encoded and sent first
_MAX_UNSTORED = 4
_MAX_UNSTORED_LOOKS = 16
_MAX_REPEATED = 8  # frames that are recorded again once their words are recognised

Develop = Callable[[], Awaitable[Frame]]
# Fixes the screen as it is now, and returns a way to get that picture later.
Freeze = Callable[[], Develop]


@dataclass
class _Still:
    observation: Observation
    develop: Develop
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    seen_by: list[str] = field(default_factory=list)
    screenshot: object = None
    due: float = 0.0

    @property
    def is_for_call(self) -> bool:
        return bool(self.before or self.after or self.seen_by)


class _Text(NamedTuple):
    blob: str | None = None
    size: int = 0


class _Stored(NamedTuple):
    """The last frame that was recorded."""

    session: str = ""
    frame: Frame = Frame.saying(None)
    blob: str | None = None
    text: _Text = _Text()


class Recorder:
    """Each picture and its text are stored through an `Observation` from before they were taken."""

    def __init__(self, surface: Surface, freeze: Freeze) -> None:
        self._surface, self._computer, self._freeze = surface, surface.computer, freeze
        self._stills: deque[_Still] = deque()
        self._progress = Pulse()
        self._latest: _Still | None = None
        self._frozen_at = 0.0
        self._seen = -1  # the count of changes when the latest was frozen
        self._unfinished: list[str] = []  # calls that have ended, and wait for their picture
        self._timer: asyncio.TimerHandle | None = None
        self._storing: asyncio.Task[None] | None = None
        self._stored = _Stored()
        self._recognition = self._computer.part(Recognition, surface.changes)
        self._reading: asyncio.Task[None] | None = None
        self._showing: deque[FrameRecorded] = deque(maxlen=_MAX_REPEATED)  # the events of the latest picture

    def before(self, call: str) -> None:
        is_recent = time.monotonic() - self._frozen_at < CALL_SECONDS or len(self._stills) >= _MAX_UNSTORED
        if self._latest is None or not is_recent or not self._latest.observation.is_public:
            self._take()
        elif not self._stills or self._stills[-1] is not self._latest:
            self._queue(_Still(self._latest.observation, self._latest.develop))
        assert self._latest is not None
        self._latest.before.append(call)

    def after(self, call: str) -> None:
        self._unfinished.append(call)
        self._stop_timer()
        self._timer = asyncio.get_running_loop().call_later(AFTER_SECONDS, self.now)

    def now(self) -> None:
        """Records the screen as it is."""
        self._stop_timer()
        if len(self._stills) < _MAX_UNSTORED:
            self._take()
        elif self._unfinished:
            self._timer = asyncio.get_running_loop().call_later(AFTER_SECONDS, self.now)

    async def looked(self, call: str, observation: Observation, screenshot: object, develop: Develop) -> None:
        """Replay shows a call the screenshot that it got. None is skipped, so a long burst of them waits."""
        last = self._stills[-1] if self._stills else None
        if last is not None and last.screenshot is screenshot and last.observation.is_public:
            last.seen_by.append(call)
            return
        while len(self._stills) >= _MAX_UNSTORED_LOOKS:
            await self._progress.after(self._progress.count)
        if self._stills:
            self._surface.changes.beat()  # One of them may be newer, and would be shown only until this one.
        due = time.monotonic() + _AFTER_LOOK_SECONDS
        self._queue(_Still(observation, develop, seen_by=[call], screenshot=screenshot, due=due))

    async def follow(self) -> None:
        """Records what changes between calls, at a rate that is bounded in frames and in bytes."""
        while True:
            await self._surface.changes.after(self._seen)
            size = len(self._stored.frame.image) + self._stored.text.size
            if time.monotonic() - self._surface.driven_at < AFTER_INPUT_SECONDS:
                pause = max(DRIVEN_SECONDS, size / DRIVEN_BYTES_A_SECOND)
            else:
                pause = max(IDLE_SECONDS, size / IDLE_BYTES_A_SECOND)
            if time.monotonic() - self._frozen_at >= pause and not self._unfinished:
                self.now()
            await asyncio.sleep(DRIVEN_SECONDS)

    async def close(self) -> None:
        """Stores the pictures that calls still wait for."""
        if self._unfinished:
            self.now()
        self._stop_timer()
        if self._storing is not None:
            await asyncio.wait([self._storing], timeout=2)
            self._storing.cancel()
        self._stills.clear()
        self._forget_picture()
        self._progress.beat()

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _take(self) -> None:
        self._stop_timer()
        self._frozen_at, self._seen = time.monotonic(), self._surface.changes.count
        ended, self._unfinished = self._unfinished, []
        self._queue(_Still(self._computer.observe(), self._freeze(), after=ended))

    def _queue(self, still: _Still) -> None:
        self._latest = still
        self._stills.append(still)
        if self._storing is None or self._storing.done():
            self._storing = self._computer.spawn(self._store_all())

    async def _store_all(self) -> None:
        while self._stills:
            with contextlib.suppress(JumpseatError):  # The journal reports a full disk by itself.
                await self._store(self._stills[0])
            self._stills.popleft()
            self._progress.beat()

    async def _store(self, still: _Still) -> None:
        await asyncio.sleep(still.due - time.monotonic())
        frame, journal = await still.develop(), self._computer.bus.journal
        if not frame.image:
            return
        frame = await self._recognition.with_words(frame, still.observation)
        last = self._stored if self._stored.session == journal.session else _Stored()
        blob: str | None
        if last.blob and last.frame.image == frame.image:
            blob = last.blob
        elif journal.cap.has_room(for_call=still.is_for_call):
            blob = await still.observation.store(frame.image)
        else:
            blob = ""  # Replay says that it was left out, and does not show an older picture in its place.
        if blob is None:
            return
        if frame.text == last.frame.text and last.text.blob and blob:
            text = last.text
        else:
            text = await self._store_text(frame, still) if blob else _Text()
        has_moved = (frame.pointer, frame.mark) != (last.frame.pointer, last.frame.mark)
        is_news = blob != last.blob or text != last.text or (blob and has_moved)
        if self._computer.bus.journal is not journal or not (is_news or still.is_for_call):
            return
        event = FrameRecorded(
            computer=self._computer.name,
            blob=blob,
            width=frame.width,
            height=frame.height,
            pointer=frame.pointer,
            mark=frame.mark,
            before=tuple(still.before),
            after=tuple(still.after),
            seen_by=tuple(still.seen_by),
            text=text.blob,
        )
        still.observation.publish(event)
        if still.observation.is_public:
            if blob != last.blob:
                self._forget_picture()
            self._showing.append(event)
            self._stored = _Stored(session=journal.session, frame=frame, blob=blob, text=text)
            # A picture from before a call is about to be outdated.
            if blob and still.is_for_call and not still.before:
                self._start_reading(frame, still)

    async def _store_text(self, frame: Frame, still: _Still) -> _Text:
        if frame.text is None or not self._computer.bus.journal.cap.has_room(for_call=still.is_for_call):
            return _Text()
        data = await asyncio.to_thread(texts.encode, frame.text)
        return _Text(blob=await still.observation.store(data), size=len(data))

    def _start_reading(self, frame: Frame, still: _Still) -> None:
        if self._reading is not None:
            self._reading.cancel()
        self._reading = self._computer.spawn(self._add_words(frame, still))

    def _forget_picture(self) -> None:
        self._showing.clear()
        if self._reading is not None:
            self._reading.cancel()
            self._recognition.give_up()

    async def _add_words(self, frame: Frame, still: _Still) -> None:
        """Records the latest picture again with its recognised words, for the same calls."""
        journal = self._computer.bus.journal
        known = frame.text
        bare = replace(frame, text=known and replace(known, recognised=()))
        frame = await self._recognition.read(bare, still.observation)
        if frame.text in (known, bare.text) or self._computer.bus.journal is not journal:
            return
        text = await self._store_text(frame, still)
        if text.blob and still.observation.is_public and self._computer.bus.journal is journal:
            while self._showing:
                still.observation.publish(replace(self._showing.popleft(), text=text.blob))
            self._stored = self._stored._replace(
                frame=replace(self._stored.frame, text=frame.text), text=text
            )
