"""A recorded session as the `Source` that the live panes draw, with a place in time that can be moved."""

from __future__ import annotations

import asyncio
import contextlib
import math
import time
from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from jumpseat.errors import JumpseatError, unknown
from jumpseat.journal import blobs, texts
from jumpseat.journal.cap import LEFT_OUT
from jumpseat.journal.index import Index
from jumpseat.journal.player import Player
from jumpseat.journal.recording import Moment, Recording
from jumpseat.paths import Paths
from jumpseat.protocol import events as ev
from jumpseat.protocol.changes import Side
from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.page import ScreenText
from jumpseat.protocol.records import CallDetail, LogEntry
from jumpseat.protocol.screen import Hit, Lines, ScreenUpdate
from jumpseat.protocol.source import Cancel, Listener
from jumpseat.protocol.state import State
from jumpseat.recognition.recogniser import Recogniser
from jumpseat.terminal.emulator import Emulator
from jumpseat.terminal.viewer import Viewer

FRAME_SECONDS = 1 / 30
IDLE_SECONDS = 1.5  # as a person sits through it: a longer pause is cut to this when idle time is skipped
_SLICE_SECONDS = 0.03
_EVENTS_PER_FRAME = 50  # more than this at once are shown as a seek
_KEPT_PLAYERS = 8

L = TypeVar("L")
V = TypeVar("V")


class ReplaySource:
    """`state` is as it was at `moment`, except that its log holds the whole session. It can run nothing."""

    def __init__(self, recording: Recording, index: Index) -> None:
        self.recording, self.index = recording, index
        self.moment = recording.at(recording.start)
        self.speed = 1.0
        self.skip_idle = True
        self._folded = recording.state_at(self.moment)
        self._state = replace(self._folded, log=recording.log)
        self._listeners: list[Listener] = []
        self._transport_listeners: list[Callable[[], None]] = []
        self._shells: dict[str, dict[Callable[[ScreenUpdate], None], Viewer | None]] = {}
        self._desktops: dict[str, dict[Callable[[Frame], None], object]] = {}
        self._recognisers: dict[str, Recogniser] = {}
        self._readings = 0
        self._players: dict[str, Player] = {}
        self._reader: tuple[str, Player] | None = None  # for scrollback
        self._reading = asyncio.Lock()
        self._seeks = 0
        self._behind = False
        self._lost: set[str] = set()
        self._drawing: asyncio.Task[None] | None = None
        self._playing: asyncio.Task[None] | None = None
        self._indexing: asyncio.Task[None] | None = None

    @classmethod
    async def open(
        cls, folder: Path, on_progress: Callable[[float], None] | None = None, limit: int | None = None
    ) -> ReplaySource:
        """Reads the session's events, or the first `limit`. `on_progress` is called from another thread."""
        return cls(*await asyncio.to_thread(_load, folder, on_progress, limit))

    async def read_rest(self, on_progress: Callable[[float], None] | None = None) -> None:
        """After an `open` with a limit, takes in the whole session and stays at the same moment."""
        if self.recording.partial:
            partial, folder = self.index, self.recording.folder
            self.recording, self.index = await asyncio.to_thread(_load, folder, on_progress, None)
            partial.close()
            self._players.clear()
            self._reader = None
            self.seek(self.moment)

    def start_indexing(self) -> asyncio.Task[None]:
        """The shells that are being watched come first."""
        if self._indexing is None:
            self._indexing = asyncio.create_task(self.index.build(self._moved, list(self._shells)))
        return self._indexing

    async def close(self) -> None:
        tasks = [task for task in (self._drawing, self._playing, self._indexing) if task]
        self._transport_listeners.clear()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for recogniser in self._recognisers.values():
            await recogniser.close()
        self.index.close()

    # Source

    @property
    def state(self) -> State:
        return self._state

    def now(self) -> float:
        return self.moment.time

    def subscribe(self, listener: Listener) -> Cancel:
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener) if listener in self._listeners else None

    def watch_shell(self, shell: str, listener: Callable[[ScreenUpdate], None]) -> Cancel:
        self._shells.setdefault(shell, {})[listener] = None
        self._draw_soon()
        return lambda: _forget(self._shells, shell, listener)

    def watch_desktop(self, computer: str, listener: Callable[[Frame], None]) -> Cancel:
        self._desktops.setdefault(computer, {})[listener] = None
        if computer not in self._recognisers:
            self._recognisers[computer] = Recogniser(self._recognised)
        self._draw_soon()

        def cancel() -> None:
            _forget(self._desktops, computer, listener)
            if computer not in self._desktops:
                self._recognisers[computer].stop()

        return cancel

    async def lines(self, shell: str, start: int, count: int) -> Lines:
        return (await self._with_scrollback(shell)).lines(start, count)

    async def search(self, shell: str, text: str) -> list[Hit]:
        return (await self._with_scrollback(shell)).search(text)

    async def call(self, id: str) -> CallDetail:
        return await asyncio.to_thread(self.recording.call, id)

    async def blob(self, id: str) -> bytes:
        return await asyncio.to_thread(blobs.get, self.recording.folder, id)

    async def changes(self) -> list[ev.FilesChanged]:
        return self.recording.changes

    async def file(self, step: int, path: str, side: Side) -> bytes:
        from jumpseat.journal.files.store import recorded_file

        return await asyncio.to_thread(recorded_file, Paths.find(), self.recording.folder, step, path, side)

    # Transport

    @property
    def playing(self) -> bool:
        return self._playing is not None

    def on_transport(self, listener: Callable[[], None]) -> None:
        """`listener` is called when the moment, the playing, the index or the notices change."""
        self._transport_listeners.append(listener)

    def seek(self, moment: Moment) -> None:
        """The state changes at once, and the panes follow; `settled` waits for them."""
        self._seeks += 1
        self._jump(moment)

    def advance(self, to: float) -> None:
        """Moves forward as playing does: listeners get each event."""
        moment = self.recording.at(max(to, self.moment.time))
        if moment.events - self.moment.events > _EVENTS_PER_FRAME:
            self._jump(moment)
            return
        first, self.moment = self.moment.events, moment
        for event in self.recording.events(first, moment.events):
            entry = self._folded.apply(event)
            self._folded.log.clear()
            self._publish(event, entry and self.recording.log.get(entry.id))
        self._draw_soon()
        self._moved()

    def play(self) -> None:
        if self._playing is None:
            if self.moment.time >= self.recording.end:
                self.seek(self.recording.at(self.recording.start))
            self._playing = asyncio.create_task(self._play())
            self._moved()

    def pause(self) -> None:
        if self._playing is not None:
            self._playing.cancel()
            self._playing = None
            self._moved()

    async def settled(self) -> None:
        """Returns once every watcher has been given the current moment."""
        while self._drawing is not None:
            await asyncio.shield(self._drawing)

    def _jump(self, moment: Moment) -> None:
        self._folded = self.recording.state_at(moment)
        self.moment = moment
        self._publish(None, None)
        self._draw_soon()
        self._moved()

    def _publish(self, event: ev.AnyEvent | None, entry: LogEntry | None) -> None:
        self._state = replace(self._folded, log=self.recording.log)
        for listener in list(self._listeners):
            listener(event, entry)

    def _moved(self) -> None:
        for listener in self._transport_listeners:
            listener()

    async def _play(self) -> None:
        last = time.monotonic()
        with contextlib.suppress(JumpseatError):  # the session was removed
            while self.moment.time < self.recording.end:
                await asyncio.sleep(FRAME_SECONDS)
                await self.settled()
                # A stall, such as a laptop's sleep, is not time that the person watched.
                watched, last = min(time.monotonic() - last, 0.5), time.monotonic()
                to = self.moment.time + watched * self.speed
                if self.skip_idle:
                    to = max(to, self._past_idle(self.moment.time))
                self.advance(to)
        self._playing = None
        self._moved()

    def _past_idle(self, now: float) -> float:
        """Just before the next thing happens, if nothing has for a while; otherwise `now`."""
        times = self.recording.active_times
        index = bisect_right(times, now)
        last = times[index - 1]
        following = times[index] if index < len(times) else self.recording.end
        for shell in self.recording.shells:
            if (survey := self.recording.surveys.get(shell)) is None:
                return now
            index = bisect_right(survey.busy, (now, math.inf))
            if index:
                last = max(last, survey.busy[index - 1][1])
            if index < len(survey.busy):
                following = min(following, survey.busy[index][0])
        pause = IDLE_SECONDS * self.speed
        return following - pause / 3 if now - last >= pause * 2 / 3 else now

    # Panes

    def _draw_soon(self) -> None:
        self._behind = True
        if self._drawing is None:
            self._drawing = asyncio.create_task(self._draw())

    async def _draw(self) -> None:
        try:
            while self._behind:
                self._behind = False
                for computer in list(self._desktops):
                    await self._draw_desktop(computer)
                for shell in list(self._shells):
                    await self._draw_shell(shell)
        finally:
            self._drawing = None
        self._moved()

    async def _draw_shell(self, shell: str) -> None:
        player = self._players.pop(shell, None) or self.index.player(shell, whole=False)
        self._players[shell] = player
        for unused in [id for id in self._players if id not in self._shells][:-_KEPT_PLAYERS]:
            del self._players[unused]
        if not await self._travel(player, shell):
            return
        watchers = self._shells.get(shell, {})
        for listener, viewer in list(watchers.items()):
            if listener in watchers:
                watchers[listener] = viewer = viewer or Viewer(player.emulator)
                viewer.emulator = player.emulator
                if update := viewer.update():
                    listener(replace(update, oldest=player.oldest))

    async def _travel(self, player: Player, shell: str) -> bool:
        """Brings a player to the current moment, letting the interface run. False if a seek cut it short."""
        seeks, reach = self._seeks, self.recording.reach(shell, self.moment)
        while True:
            deadline = time.monotonic() + _SLICE_SECONDS
            for _ in player.travel(reach):
                if time.monotonic() < deadline:
                    continue
                await asyncio.sleep(0.005)
                if seeks != self._seeks:
                    return False
                deadline = time.monotonic() + _SLICE_SECONDS
                if player.can_leap(reach):  # the indexer has got ahead
                    break
            else:
                return True

    def _recognised(self) -> None:
        self._readings += 1
        self._draw_soon()

    async def _draw_desktop(self, computer: str) -> None:
        recorded = self.recording.frame_at(self.moment, self._state, computer)
        takeover = self._state.takeovers.get(computer)
        private = takeover is not None and takeover.private
        showing = (private, recorded and recorded.seq, recorded and recorded.blob, self._readings)
        watchers = self._desktops.get(computer, {})
        if not (stale := [listener for listener, shown in watchers.items() if shown != showing]):
            return
        frame, recogniser = self._frame(recorded, private), self._recognisers[computer]
        recogniser.follow(frame)
        frame = await recogniser.with_words(frame)
        for listener in stale:
            if listener in watchers:
                watchers[listener] = showing
                listener(frame)

    def _frame(self, recorded: ev.FrameRecorded | None, private: bool) -> Frame:
        width, height = (recorded.width, recorded.height) if recorded else (1280, 800)
        blank = Frame(width=width, height=height, image=b"")
        if private:
            return replace(blank, notice="Not recorded: a person had private control.")
        if recorded is None:
            return replace(blank, notice="No picture had been recorded yet.")
        if not recorded.blob:
            return replace(blank, notice=LEFT_OUT)
        try:
            image = blobs.get(self.recording.folder, recorded.blob)
        except JumpseatError as error:
            self._note_lost(recorded.blob, error)
            return replace(blank, notice=error.message)
        text = self._text(recorded.text) if recorded.text else None
        return replace(blank, image=image, pointer=recorded.pointer, mark=recorded.mark, text=text)

    def _text(self, blob: str) -> ScreenText | None:
        try:
            return texts.get(self.recording.folder, blob)
        except JumpseatError as error:
            self._note_lost(blob, error)
            return None

    def _note_lost(self, blob: str, error: JumpseatError) -> None:
        if blob not in self._lost:
            self._lost.add(blob)
            self.recording.note(error.message)

    async def _with_scrollback(self, shell: str) -> Emulator:
        if shell not in self.recording.shells:
            raise unknown("shell", shell, self.recording.shells)
        async with self._reading:
            if self._reader is None or self._reader[0] != shell:
                self._reader = shell, self.index.player(shell, whole=True)
            player = self._reader[1]
            while not await self._travel(player, shell):
                pass
            return player.emulator


def _load(
    folder: Path, on_progress: Callable[[float], None] | None, limit: int | None
) -> tuple[Recording, Index]:
    recording = Recording(folder, on_progress, limit)
    return recording, Index(recording)


def _forget(watched: dict[str, dict[L, V]], name: str, listener: L) -> None:
    watched.get(name, {}).pop(listener, None)
    if not watched.get(name):
        watched.pop(name, None)
