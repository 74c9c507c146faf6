"""A recorded session in the live view's panes, over a timeline. It runs nothing that was recorded."""

from __future__ import annotations

import asyncio
import contextlib
import gc
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.geometry import clamp
from textual.widget import Widget
from textual.widgets import Input
from textual.worker import Worker

from jumpseat.errors import JumpseatError
from jumpseat.journal.recording import Moment
from jumpseat.journal.source import ReplaySource
from jumpseat.protocol.records import LogEntry
from jumpseat.text import counted, printable
from jumpseat.ui.base_app import app_of
from jumpseat.ui.calls.log import CallSelected
from jumpseat.ui.changes.actions import ScreenWithChanges
from jumpseat.ui.changes.rewinder import Rewinder
from jumpseat.ui.heading import Heading
from jumpseat.ui.hits import MarkingScreen
from jumpseat.ui.keybar import KeyBar
from jumpseat.ui.keys import keys_of, shortcut
from jumpseat.ui.panel import Hint
from jumpseat.ui.replay.bindings import REPLAY_BINDINGS
from jumpseat.ui.replay.caption import Caption
from jumpseat.ui.replay.stepping import Wanted, step
from jumpseat.ui.replay.timeline import Timeline
from jumpseat.ui.workspace.selection import Tab
from jumpseat.ui.workspace.view import Workspace

if TYPE_CHECKING:
    from jumpseat.journal.find import Found
    from jumpseat.ui.replay.find import Search

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 64)
FIRST_EVENTS = 1000
MAX_HELD_SECONDS = 0.2
SPARE_PANES = 8
_OBJECTS_PER_COLLECTION = 20_000


class ReplayScreen(ScreenWithChanges, MarkingScreen):
    """Shows the session in the folder `path`, from `at` seconds in, a `call`, or a text to `find`.

    With `live` it is the rewind of the session that is being recorded, and opens at the present. `notices`
    are from an import, and a `temporary` folder is one that will not be kept.
    """

    AUTO_FOCUS = ""
    DEFAULT_CSS = "ReplayScreen > KeyBar { dock: bottom; }"
    BINDINGS = REPLAY_BINDINGS

    source: ReplaySource
    timeline: Timeline
    _caption: Caption

    def __init__(
        self,
        path: Path,
        *,
        at: float | None = None,
        live: bool = False,
        shell: str | None = None,
        call: str | None = None,
        find: str = "",
        notices: Sequence[str] = (),
        temporary: bool = False,
    ) -> None:
        super().__init__()
        self._path, self._at, self._live, self._shell = path, at, live, shell
        self._first_call, self._first_search = call, find
        self._imported, self._temporary = list(notices), temporary
        self._heading, self._waiting = Heading("REWIND" if live else "REPLAY"), Hint()
        self._opened = False
        self._entry: str | None = None  # the entry of the log that the moment was chosen by
        self._before = False
        self._search: Search | None = None
        self._told = 0
        self._seeking: Worker[None] | None = None
        self._early_keys: list[str] = []
        self._offered: dict[str, bool] = {}

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._waiting
        yield KeyBar()

    def on_mount(self) -> None:
        # A repaint makes thousands of short-lived objects, and collecting that often makes seeks stutter.
        self._thresholds = gc.get_threshold()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        self.run_worker(self._open())

    async def on_unmount(self) -> None:
        gc.set_threshold(*self._thresholds)
        if hasattr(self, "source"):
            await self.source.close()

    async def _open(self) -> None:
        """The first picture needs only the start of the session. The rest, and then the index, follow it."""
        loop = asyncio.get_running_loop()

        def progress(share: float) -> None:
            loop.call_soon_threadsafe(self._read_up_to, share)

        from_start = self._at is None and not (
            self._live or self._shell or self._first_call or self._first_search
        )
        try:
            limit = FIRST_EVENTS if from_start else None
            self.source = source = await ReplaySource.open(self._path, progress, limit)
        except JumpseatError as error:
            self._waiting.say(Content.styled(printable(f"{error.message}\n{error.hint or ''}"), "$error"))
            return
        source.seek(self._opening())
        await self._build()
        if source.recording.partial:
            await self.painted()
            await source.read_rest(progress)
        for notice in self._imported:
            source.recording.note(notice)
        self._caption = await asyncio.to_thread(Caption, source.recording)
        self._opened = True
        source.on_transport(self._sync)
        self._sync()
        self.refresh_bindings()
        if from_start and not self._early_keys and not any(lane.calls for lane in self.timeline.lanes):
            source.play()  # a recording of just a terminal plays, as it would anywhere
        if self._first_call in source.recording.log:
            self._select(self._first_call)
        elif self._first_search:
            self.action_find()
        for key in self._early_keys:
            self.app.simulate_key(key)
        await self.painted()
        source.start_indexing()

    async def _build(self) -> None:
        self.workspace, self.timeline = Workspace(self.source), Timeline(self.source)
        # The timeline takes rows, and they come out of the log's share rather than the panes'.
        self.workspace.sizes.calls_share = 0.25 if self.source.recording.log else 0
        self.workspace.sizes.details_share = 0.42
        self.workspace.is_paused = True
        self.workspace.tab_view.main.spare = self.workspace.tab_view.side.spare = SPARE_PANES
        self._waiting.display = False
        with self.app.batch_update():
            await self.mount(self.workspace, self.timeline, after=self._heading)
            self.set_focus(self.workspace.log_panel.calls)
            if self._shell is not None:
                self.workspace.selection.following = False
                self.workspace.show(shell=self._shell)
            elif self._live and (left := self._workspace_beneath()):
                self.workspace.show(left.computer, left.shell)
            elif self.workspace.call or self.timeline.lanes:
                self.workspace.show((self.workspace.call or self.timeline.lanes[0]).computer)

    def _workspace_beneath(self) -> Workspace | None:
        """The live view's, so that a rewind starts from just what the person was looking at."""
        others = (screen for screen in self.app.screen_stack if screen is not self)
        return next((found for screen in others for found in screen.query(Workspace)), None)

    async def _caught_up(self) -> None:
        for panel in (self.workspace.tab_view.main, self.workspace.tab_view.side):
            if panel.mounting is not None:
                await asyncio.shield(panel.mounting())
        await self.source.settled()

    async def painted(self) -> None:
        """Returns once the terminal has been sent the current moment."""
        if self._seeking is not None:
            await self._seeking.wait()
        await self._caught_up()
        await self.workspace.wait_for_refresh()

    def _read_up_to(self, share: float) -> None:
        if share and not self._opened:
            self._heading.say(Content.styled(f"reading the session… {share:.0%}", "$text-muted"))

    def on_key(self, event: events.Key) -> None:
        """A key that comes while the session is being read takes effect once it is."""
        if not self._opened and not isinstance(self.focused, Input):
            ids = (binding.id for binding in self.BINDINGS if isinstance(binding, Binding))
            if any(event.key in keys_of(self, id) for id in ids if id and id != "replay.back"):
                self._early_keys.append(event.key)

    def _opening(self) -> Moment:
        recording = self.source.recording
        if self._at is not None or self._live:
            return recording.since_start(self._at)
        if self._shell in recording.opened:
            return recording.at(recording.opened[self._shell])
        first = next((entry for entry in recording.log.values() if entry.kind == "call"), None)
        if first is not None:
            return recording.after(first.id)
        return recording.at(min(recording.opened.values(), default=0))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "back":
            return self.app.screen_stack[0] is not self
        if not self._opened or isinstance(self.focused, Input):
            return not hasattr(ReplayScreen, f"action_{action}") or hasattr(Widget, f"action_{action}")
        if action == "step" and parameters[0] == "error":
            return any(lane.errors or lane.nonzero for lane in self.timeline.lanes)
        if action == "step" and parameters[0] == "call":
            return any(lane.calls for lane in self.timeline.lanes)
        return {
            **self.possible_with_changes(),
            "side": any(lane.calls for lane in self.timeline.lanes),
            "hit": bool(self._search and self._search.hits),
            "notices": bool(self.source.recording.notices),
        }.get(action, True)

    @property
    def rewinder(self) -> Rewinder:
        app, is_live = app_of(self), self.source.recording.live
        is_own = self._path.parent == app.paths.recordings
        return Rewinder(app=app, source=self.source, is_live=is_live and is_own, is_own=is_own)

    def has_changes(self) -> bool:
        return bool(self.source.recording.changes)

    def chosen_moment(self) -> float:
        return call.time if self._entry and (call := self.chosen_call()) else self.source.now()

    def chosen_call(self) -> LogEntry | None:
        return self.workspace.call

    async def go_to_call(self, id: str) -> None:
        self._select(id)
        await self.workspace.open_details()

    def _sync(self) -> None:
        source, notices = self.source, self.source.recording.notices
        self.timeline.sync(self.workspace.computer)
        right = []
        if self.marks and (search := self._search) and search.hits:
            right.append(Content.styled(f" {search.words} ", "reverse $warning"))
        if (progress := source.index.progress) is not None:
            right.append(Content.styled(f"indexing {progress:.0%}", "$text-muted"))
        if notices:
            listing = shortcut(self, "replay.notices", counted(len(notices), "notice"))
            right.append(listing.stylize_before("$warning"))
        if len(notices) > self._told:
            self.notify(notices[self._told], severity="warning")
            self._told = len(notices)
            self.refresh_bindings()
        gap = source.recording.gap_at(source.now(), self.workspace.computer, self.workspace.shell)
        caption = self._caption.at(source.recording.log.get(self._entry or ""), gap, is_before=self._before)
        self._heading.say(caption, Content("  ").join(right))
        if self.workspace.is_paused == source.playing:
            self.workspace.is_paused = not source.playing
            self.workspace.redraw()

    def on_workspace_drawn(self) -> None:
        if self._opened:
            self._sync()
            if (offered := self.possible_with_changes()) != self._offered:
                self._offered = offered
                self.refresh_bindings()

    def on_call_selected(self, message: CallSelected) -> None:
        self._select(message.id)

    def on_timeline_picked(self, message: Timeline.Picked) -> None:
        if message.entry is not None:
            self._select(message.entry)
            return
        if message.at is not None:
            self._go(message.at)
        if message.computer in self.source.state.computers:
            self.workspace.pick(message.computer)

    def _select(self, id: str) -> None:
        recording = self.source.recording
        self._entry = id
        self.source.pause()
        self._seek(recording.before(id) if self._before else recording.after(id))
        computer = recording.log[id].computer
        self.workspace.show(computer if computer in self.source.state.computers else None, call=id)
        if id in recording.nonzero and self._opened:
            self.run_worker(self._find_cause(id), group="cause", exclusive=True)

    async def _find_cause(self, id: str) -> None:
        self._caption.note_cause(await self.source.call(id))
        self._sync()

    def _unselect(self) -> None:
        self._entry = None
        self.workspace.log_panel.calls.pin(None)

    def _go(self, time: float) -> None:
        self._unselect()
        self._seek(self.source.recording.at(time))

    def _seek(self, moment: Moment) -> None:
        self.source.seek(moment)
        if self._seeking is None or self._seeking.is_finished:
            self._seeking = self.run_worker(self._paint_once(), group="seek")

    async def _paint_once(self) -> None:
        """Holds the picture until the panes have caught up: each step on the way would cost a repaint."""
        with self.app.batch_update(), contextlib.suppress(TimeoutError):
            async with asyncio.timeout(MAX_HELD_SECONDS):
                self.workspace.redraw()
                await self._caught_up()

    def action_back(self) -> None:
        self.dismiss()

    def action_play(self) -> None:
        if self.source.playing:
            self.source.pause()
        else:
            self._unselect()
            self.source.play()

    def action_skip(self, seconds: float) -> None:
        self._go(self.source.now() + seconds)

    def action_speed(self, by: int) -> None:
        self.source.speed = SPEEDS[clamp(SPEEDS.index(self.source.speed) + by, 0, len(SPEEDS) - 1)]
        self._sync()

    def action_skip_idle(self) -> None:
        self.source.skip_idle = not self.source.skip_idle
        self._sync()

    def action_zoom(self, factor: float) -> None:
        self.timeline.zoom(factor)

    def action_side(self) -> None:
        self._before = not self._before
        if entry := self.workspace.call:
            self._select(entry.id)

    def action_step(self, what: Wanted, by: int) -> None:
        """Steps among the entries that the log lists, so that its filter applies."""
        index, current = self.workspace.log_panel.calls.index, None
        if self._entry is not None and (at := index.position(self._entry)) is not None:
            first, current = at + by, index.entry(at)
        elif what == "error" and by > 0 and self._is_at_first_call():
            first = 0  # A replay opens just after that call, which may be the one that went wrong.
        else:
            first = index.until(self.source.now()) - (by < 0)
        if found := step(index, what, first, by, current):
            self._select(found.entry.id)
            if found.remark:
                self.notify(found.remark, timeout=2)
            return
        call = "later call" if by > 0 else "earlier call"
        words = {"call": call, "error": "error", "mark": "prompt, bookmark or takeover"}[what]
        self.notify(f"There is no {words}{' among those listed' * index.is_narrowed}.", timeout=2)

    def _is_at_first_call(self) -> bool:
        return self._at is None and not self._live and self.source.now() == self._opening().time

    def action_find(self) -> None:
        from jumpseat.ui.replay.find import FindDialog, Search

        self.source.pause()
        self._search = self._search or Search(self._first_search)
        self.app.push_screen(FindDialog(self.source.recording, self._search), self._show_hit)

    def action_hit(self, by: int) -> None:
        if (search := self._search) and search.hits:
            search.index = (search.index + by) % len(search.hits)
            self._show_hit(search.hits[search.index])

    def _show_hit(self, hit: Found | None) -> None:
        self.refresh_bindings()
        self.mark(None if hit is None or self._search is None else self._search.text)
        self._sync()
        if hit is None or self._search is None:
            return
        if hit.entry in self.source.recording.log:
            self._before = False
            self._select(hit.entry)
            self.run_worker(self.workspace.open_details(), group="hit", exclusive=True)
            return
        self.source.pause()
        self._unselect()
        self._seek(hit.moment(self.source.recording))
        if hit.path is not None:
            self.action_changes(self._search.text)
            return
        if hit.frame is not None and hit.computer in self.source.state.computers:
            self.workspace.reveal_tab()
            self.workspace.pick(hit.computer, Tab("desktop", hit.computer))
        elif hit.shell in self.source.state.shells:
            self.workspace.reveal_tab()
            self.workspace.show(shell=hit.shell)
            self.run_worker(self._highlight(self._search.text), group="hit", exclusive=True)

    async def _highlight(self, text: str) -> None:
        from jumpseat.ui.terminal.pane import TerminalPane

        await self._caught_up()
        if isinstance(pane := self.workspace.tab_view.main.pane, TerminalPane):
            await pane.find(text)

    def action_bookmark(self) -> None:
        from jumpseat.ui.dialogs import Prompt

        self.source.pause()
        kept = "It lasts until you quit: `jumpseat sessions import` keeps a file." if self._temporary else ""
        self.app.push_screen(Prompt("Bookmark this moment", kept, placeholder="What happened?"), self._mark)

    def _mark(self, text: str | None) -> None:
        if text is not None:
            text = text.strip() or "bookmark"
            try:
                self.source.recording.add_bookmark(self.source.now(), text, self.workspace.computer)
            except JumpseatError as error:
                self.notify(str(error), severity="error")
            self._unselect()
            self.source.seek(self.source.moment)

    def action_unmark(self) -> None:
        if (entry := self.workspace.call) and self.source.recording.remove_bookmark(entry.id):
            self._unselect()
            self.source.seek(self.source.moment)
        else:
            self.notify("Move to a bookmark that was added in a replay first.", timeout=3)

    def action_notices(self) -> None:
        from jumpseat.ui.dialogs import Alert

        self.app.push_screen(Alert("Damaged or missing", "\n".join(self.source.recording.notices)))
