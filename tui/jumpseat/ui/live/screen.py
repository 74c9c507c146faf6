"""The main screen: the workspace on a running daemon, with every action that changes something."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult

from jumpseat.errors import JumpseatError, unknown
from jumpseat.protocol import events as ev
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import LogEntry
from jumpseat.ui.base_app import app_of
from jumpseat.ui.changes.actions import ScreenWithChanges
from jumpseat.ui.changes.bindings import CHANGE_BINDINGS
from jumpseat.ui.changes.rewinder import Rewinder
from jumpseat.ui.keybar import KeyBar
from jumpseat.ui.keys import bind, run_named
from jumpseat.ui.live.attention import Attention
from jumpseat.ui.live.manage import Manage
from jumpseat.ui.live.returning import Returning
from jumpseat.ui.live.takeover import TakeoverFlow
from jumpseat.ui.live.topbar import TopBar
from jumpseat.ui.terminal.driving import HAND_BACK, ClickedOutside
from jumpseat.ui.terminal.router import router
from jumpseat.ui.workspace.selection import Tab, opening_tab
from jumpseat.ui.workspace.view import Workspace

if TYPE_CHECKING:
    from jumpseat.client.live import LiveSource

RETRY_SECONDS = 3.0
LOOK_BACK = 200  # rows of the log, for the newest call that changed a file


class LiveScreen(ScreenWithChanges):
    AUTO_FOCUS = ""
    DEFAULT_CLASSES = "-asks-questions"
    BINDINGS = [
        bind("approval.review", "a", "review", "review", "Decide on a held call.", first=True),
        bind("takeover.take", "t", "take(False)", "take over", "Take this computer and type.", first=True),
        bind(
            "takeover.take_private",
            "T",
            "take(True)",
            "take over privately",
            "Take it, unseen and unrecorded.",
        ),
        bind("takeover.hand_back", HAND_BACK, "hand_back", "hand back", "Give control back.", first=True),
        *CHANGE_BINDINGS,
        bind("takeover.note", "m", "note", "note", "Leave the agent a note, handing back if you hold it."),
        bind("takeover.pause_all", "p", "pause_all", "pause all", "Hold every computer, or resume them all."),
        bind("attention.next", "n", "next", "next", "Go to the next thing that needs you."),
        bind("shell.type", "enter", "type", "type", "Type in this shell of your own.", show=True),
        bind("shell.open", "s", "open_shell", "shell", "Open a shell of your own here."),
        bind(
            "shell.close", "ctrl+w", "close_shell", "close shell", "End this shell, or forget an ended one."
        ),
        bind("calls.stop", "x", "stop", "stop", "Stop the run or running call that is shown.", show=True),
        bind(
            "computer.add", "A", "add_computer", "add computer", "Add a sandbox, ssh host, or other computer."
        ),
        bind(
            "computer.refresh", "ctrl+r", "change('refresh')", "refresh", "Start or reconnect this computer."
        ),
        bind(
            "computer.edit", "E", "edit_computer", "edit computer", "Change its mounts, hosts and the rest."
        ),
        bind(
            "computer.stop", "ctrl+k", "change('stop')", "stop computer", "End all on it, and erase nothing."
        ),
        bind("computer.restart", None, "change('restart')", "restart", "End all on it, and start it again."),
        bind(
            "computer.prefix", None, "set_prefix", "set prefix", "Change the prefix of this computer's tools."
        ),
        bind("computer.reset", None, "change('reset')", "reset", "Start this computer afresh, after asking."),
        bind(
            "computer.remove", "ctrl+d", "change('remove')", "remove", "Remove this computer, after asking."
        ),
        bind("app.inspect", "i", "inspect", "inspect", "See and try tools, or a failed call."),
        bind("session.replay", "r", "replay", "replay", "Rewind this session while it goes on.", show=True),
        bind("session.catch_up", "L", "catch_up", "catch up", "See what happened while you were away."),
        bind("session.list", "R", "sessions", "sessions", "Choose a recorded session to replay."),
        bind("session.bookmark", "b", "bookmark", "bookmark", "Mark this moment for the replay."),
        bind("app.demo", "d", "demo", "demo", "Leave for the demo, in which a scripted agent works."),
    ]

    def __init__(self, live: LiveSource, computer: str | None = None) -> None:
        super().__init__()
        self.live = live
        self.workspace = Workspace(live, live)
        self.takeovers = TakeoverFlow(self.workspace, live)
        self.attention = Attention(self.workspace, live)
        self.manage = Manage(self.workspace, live)
        self.returning = Returning(self.workspace, live)
        self._first = computer
        self._top, self._keys = TopBar(live), KeyBar()
        self._offered: tuple[bool, ...] = ()

    def compose(self) -> ComposeResult:
        yield self._top
        yield self.workspace
        yield self._keys

    def on_mount(self) -> None:
        self.live.subscribe(self._changed)
        router(self.app).on_input = self.returning.person_acted
        self.call_after_refresh(lambda: self.run_worker(self._connect()))

    def on_screen_suspend(self) -> None:
        """A dialog shows the same toasts, and these would show through it."""
        self.query("ToastRack").set(display=False)

    async def on_unmount(self) -> None:
        await self.live.close()

    async def _connect(self) -> None:
        while True:
            try:
                await self.live.open()
                break
            except JumpseatError as error:
                self.live.state.problems["daemon"] = str(error)
                self.workspace.redraw()
                await asyncio.sleep(RETRY_SECONDS)
        state = self.live.state
        if self._first in state.computers:
            assert self._first is not None
            self.workspace.pick(self._first, opening_tab(state, self._first))
            self.workspace.focus_tab()
        elif self._first is not None:
            raise unknown("computer", self._first, state.computers)

    def _changed(self, event: ev.AnyEvent | None, entry: LogEntry | None) -> None:
        if event is None:
            self.returning.state_replaced()
        elif isinstance(event, ev.Noticed):
            severity: Any = "information" if event.level == "info" else event.level
            self.notify(event.text, title=event.computer or "", severity=severity, timeout=8)
        elif isinstance(event, ev.CallFinished) and "attachment" in event.pictures and entry:
            self.notify(f"{entry.actor} attached {entry.summary}. The call's details show it.", timeout=8)

    def on_workspace_drawn(self) -> None:
        self._top.sync(self.workspace.selection.following)
        self.takeovers.check()
        self.attention.check()
        takeover = self.takeovers.selected
        self.workspace.tab_view.set_class(bool(takeover and takeover.private), "-private")
        offered = (self.takeovers.typing, *self._possible().values())
        if offered != self._offered:
            self._offered = offered
            self._keys.only = ("takeover.hand_back",) if self.takeovers.typing else None
            self.refresh_bindings()

    def _possible(self) -> dict[str, bool]:
        """Whether each action that does not always apply does so now."""
        state, takeovers = self.live.state, self.takeovers
        info = state.computers.get(self.workspace.computer or "")
        connected = bool(state.session)
        return {
            **dict.fromkeys(
                ("take", "note", "change", "edit_computer", "set_prefix", "pause_all"), info is not None
            ),
            **dict.fromkeys(("add_computer", "inspect", "replay", "bookmark", "next"), connected),
            **self.possible_with_changes(),
            "catch_up": self.returning.has_news,
            "review": bool(state.approvals),
            "hand_back": takeovers.typing or takeovers.selected is not None,
            "type": takeovers.is_own_shell(self.workspace.tab),
            "open_shell": info is not None and "shell" in info.capabilities,
            "close_shell": self.manage.shown_shell() is not None,
            "stop": bool(self.manage.shown_run() or self.manage.running_call()),
            "demo": not (state.agents or state.last_call or state.shells),
        }

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._possible().get(action, True)

    @property
    def rewinder(self) -> Rewinder:
        return Rewinder(app=app_of(self), source=self.live, controls=self.live)

    def has_changes(self) -> bool:
        return any(info.tracking for info in self.live.state.computers.values())

    def chosen_moment(self) -> float:
        return call.time if (call := self.chosen_call()) else self.live.now()

    def chosen_call(self) -> LogEntry | None:
        """The one that the person has moved to, or else the newest that changed a file."""
        calls = self.workspace.log_panel.calls
        if calls.pinned:
            return calls.entry
        recent = map(calls.index.entry, range(calls.count - 1, max(calls.count - LOOK_BACK, 0) - 1, -1))
        return next(
            (entry for entry in recent if entry and entry.changed and entry.changed.files), calls.entry
        )

    @property
    def _computer(self) -> str:
        return self.workspace.computer or ""

    def _start_typing(self, work: Coroutine[Any, Any, None]) -> None:
        router(self.app).hold()
        self.run_worker(work)

    def action_take(self, private: bool) -> None:
        self._start_typing(self.takeovers.take(self._computer, private))

    def action_open_shell(self) -> None:
        self._start_typing(self.takeovers.open_shell(self._computer))

    def action_type(self) -> None:
        if tab := self.workspace.tab:
            self._start_typing(self.takeovers.resume(self._computer, tab))

    def action_hand_back(self) -> None:
        self.run_worker(self.takeovers.hand_back())

    def on_hand_back(self) -> None:
        self.action_hand_back()

    async def on_clicked_outside(self, click: ClickedOutside) -> None:
        """A click on another tab or pane of this computer moves the typing there. Others change nothing."""
        meta, tab_view = self.get_style_at(click.x, click.y).meta, self.workspace.tab_view
        tab = Tab(*meta["tab"]) if "tab" in meta else None
        if meta.get("run") in ("takeover.hand_back", "takeover.note"):
            await run_named(self.app, meta["run"])
        elif tab is None and tab_view.side.display and tab_view.region.contains(click.x, click.y):
            on_desktop = tab_view.side.region.contains(click.x, click.y)
            tab = Tab("desktop", self._computer) if on_desktop else tab_view.main_tab
        if tab and tab != self.workspace.typing_in and self.takeovers.may_type_in(tab):
            self.takeovers.stop_typing()
            self._start_typing(self.takeovers.resume(self._computer, tab))

    def action_note(self) -> None:
        self.run_worker(self.takeovers.note(self._computer))

    async def action_pause_all(self) -> None:
        paused = any(each.paused or each.then_paused for each in self.live.state.takeovers.values())
        await self.live.request(rq.PauseAll(not paused))

    async def action_catch_up(self) -> None:
        await self.returning.open()

    def action_review(self) -> None:
        self.run_worker(self.attention.review())

    def action_next(self) -> None:
        self.run_worker(self.attention.go_to_next())

    def action_close_shell(self) -> None:
        self.run_worker(self.manage.stop(self.manage.shown_shell()))

    def action_stop(self) -> None:
        self.run_worker(self.manage.stop(self.manage.shown_run() or self.manage.running_call()))

    def action_add_computer(self) -> None:
        self.run_worker(self.manage.add_computer())

    def action_edit_computer(self) -> None:
        self.run_worker(self.manage.edit_computer(self._computer))

    def action_change(self, action: rq.ComputerAction) -> None:
        self.run_worker(self.manage.change_computer(self._computer, action))

    def action_set_prefix(self) -> None:
        self.run_worker(self.manage.set_prefix(self._computer))

    def action_bookmark(self) -> None:
        self.run_worker(self.manage.bookmark())

    def action_inspect(self) -> None:
        from jumpseat.ui.inspector.screen import InspectorScreen

        calls, computer = self.workspace.log_panel.calls, self.workspace.computer
        entry = calls.entry if calls.pinned else calls.failure
        call = entry.id if entry and entry.kind == "call" else None
        self.app.push_screen(InspectorScreen(self.live, self.live, computer=computer, call=call))

    async def action_replay(self) -> None:
        from jumpseat.ui.replay.screen import ReplayScreen

        await self.live.request(rq.FlushJournal())
        self.app.clear_notifications()
        self.app.push_screen(ReplayScreen(app_of(self).paths.recordings / self.live.state.session, live=True))

    def action_sessions(self) -> None:
        from jumpseat.ui.replay.sessions import SessionsScreen

        self.app.push_screen(SessionsScreen(app_of(self).paths))

    def action_demo(self) -> None:
        app_of(self).exit("demo")
