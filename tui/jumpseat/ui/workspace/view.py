"""Keeps the workspace's panes in step with a source, and with what the person selects."""

from __future__ import annotations

import time

from textual import events
from textual.message import Message
from textual.widgets import Input

from jumpseat.protocol import events as ev
from jumpseat.protocol.records import LogEntry
from jumpseat.protocol.source import Controls, Source
from jumpseat.ui.calls.log import CallLog, CallSelected
from jumpseat.ui.keys import bind
from jumpseat.ui.workspace.computers import ComputerPicked
from jumpseat.ui.workspace.panes import Panes
from jumpseat.ui.workspace.selection import Tab, tabs_of

# However fast events come, they are drawn together at most this often.
REDRAW_SECONDS = 1 / 20
# Nobody can read calls that keep coming faster than this, and drawing them would slow the agents.
STORM_REDRAW_SECONDS = 1 / 4
STORM_AFTER_SECONDS = 0.5
TICK_SECONDS = 1.0
LOOK_BACK = 50


class Workspace(Panes):
    """Computers, the selected one's shells and desktop, and the calls. Without `controls` it only shows."""

    class Drawn(Message):
        """The panes have caught up with the state or the selection."""

    BINDINGS = [
        bind(
            "view.next_tab", "right_square_bracket", "tab(1)", "next tab", "Show the next shell or desktop."
        ),
        bind("view.previous_tab", "left_square_bracket", "tab(-1)", "previous tab", "Show the tab before."),
        bind("view.next_computer", "J", "computer(1)", "next computer", "Show the next computer."),
        bind("view.previous_computer", "K", "computer(-1)", "previous computer", "Show the computer before."),
        bind("view.follow", "F", "follow", "follow", "Turn to wherever agents work, or stop doing so."),
        bind(
            "calls.filter",
            "slash",
            "filter",
            "filter",
            "Filter the calls or, from their list or wall, the computers.",
        ),
        bind("calls.scope", "c", "scope", "scope", "List this computer's calls, or those of all."),
        bind(
            "calls.conversation", "W", "conversation", "conversation", "List only the conversation, or all."
        ),
        bind("calls.previous", "P", "call(-1)", "previous call", "Move to the call before, from any pane."),
        bind("calls.next", "N", "call(1)", "next call", "Move to the next call, from any pane."),
        bind("calls.newest", None, "newest", "newest call", "Go to the end of the log, and show new calls."),
    ]

    def __init__(self, source: Source, controls: Controls | None = None) -> None:
        super().__init__(source, controls)
        self.typing_in: Tab | None = None  # the tab that gets the person's keys
        self.is_paused = False  # in a replay
        self._one_computer = False
        self._due = False
        self._storm_began = self._last_entry = 0.0
        self._known: set[Tab] = set()

    @property
    def computer(self) -> str | None:
        return self.selection.computer

    @property
    def tab(self) -> Tab | None:
        return self.selection.tab

    @property
    def shell(self) -> str | None:
        """The shell that is in view."""
        tab = self.tab_view.main_tab
        return tab.id if tab and tab.kind == "shell" else None

    @property
    def call(self) -> LogEntry | None:
        """The entry under the log's cursor."""
        return self.log_panel.calls.entry

    def show(self, computer: str | None = None, shell: str | None = None, call: str | None = None) -> None:
        """Turns to a computer, a shell or a call. The log's cursor stays on that call."""
        state = self.source.state
        if call in state.log:
            assert call is not None
            self.selection.examine(state, state.log[call], leave=True)
            index = self.log_panel.calls.index
            index.replace(state.log)
            if index.complete and index.position(call) is None:
                self._one_computer = False
                self.log_panel.clear_filter()
                self.log_panel.sync(None)
            self.log_panel.calls.pin(call)
        if shell is not None and shell in state.shells:
            self.selection.choose(state.shells[shell].computer, Tab("shell", shell))
            self.selection.tab_kept = not self.selection.following
        elif computer is not None:
            self.selection.choose(computer)
        self.redraw()

    def pick(self, computer: str, tab: Tab | None = None) -> None:
        """Shows what the person chose, and stays there."""
        on_tab = self.focused_section == "tabs"
        self.selection.following = False
        self.selection.choose(computer, tab)
        self.redraw()
        if on_tab:
            self.focus_tab()

    def on_mount(self) -> None:
        self._cancel = self.source.subscribe(self._changed)
        self.set_interval(TICK_SECONDS, self.redraw)
        self._replaced()
        self.redraw()

    def on_unmount(self) -> None:
        self._cancel()

    def on_resize(self) -> None:
        self.redraw()

    def _changed(self, event: ev.AnyEvent | None, entry: LogEntry | None) -> None:
        state = self.source.state
        if event is None or isinstance(event, ev.SessionStarted):
            self._replaced()
        elif entry is not None:
            self.log_panel.calls.index.update(state.log, entry)
            before, self._last_entry = self._last_entry, time.monotonic()
            if self._last_entry - before > STORM_REDRAW_SECONDS:
                self._storm_began = self._last_entry
            if isinstance(event, ev.CallStarted | ev.CallFinished):
                self._follow(entry, isinstance(event, ev.CallStarted))
        elif isinstance(event, ev.ShellChanged):
            self._show_if_new(event.shell.computer, Tab("shell", event.shell.id))
        elif isinstance(event, ev.RunChanged):
            self._show_if_new(event.run.computer, Tab("run", event.run.id))
        if event is None:
            self.call_next(self.redraw)
        elif not self._due:
            self._due = True
            storm = entry is not None and self._last_entry - self._storm_began > STORM_AFTER_SECONDS
            self.set_timer(STORM_REDRAW_SECONDS if storm else REDRAW_SECONDS, self.redraw)

    @property
    def _may_turn(self) -> bool:
        """Whether the view can change without pulling something from under the person."""
        busy = self.typing_in or self.log_panel.calls.pinned or isinstance(self.screen.focused, Input)
        return self.screen.is_active and not busy and not self.selection.tab_kept

    def _follow(self, call: LogEntry, started: bool) -> None:
        here = call.computer == self.computer
        if here and not self._may_turn:
            return
        leave = started and self.selection.following and self.wall is None and self._may_turn
        self.selection.follow(
            self.source.state, call, leave=leave and (here or self._is_free_for(call.actor))
        )

    def _is_free_for(self, actor: str) -> bool:
        """While another agent is at work here the view stays, or two of them would make it flicker."""
        state, computer, now = self.source.state, self.computer or "", self.source.now()
        if computer in state.takeovers:
            return False
        attention = state.attention(computer, now)
        if attention == "working":
            latest = self.selection.latest_call(state, computer, now)
            return latest is not None and latest.actor == actor
        return attention in ("idle", "busy", "offline")

    def _show_if_new(self, computer: str, tab: Tab) -> None:
        if tab not in self._known:
            self._known.add(tab)
            if self._may_turn or computer != self.computer:
                self.selection.opened(computer, tab)

    def _replaced(self) -> None:
        state, index = self.source.state, self.log_panel.calls.index
        index.replace(state.log)
        self._known = {Tab("shell", id) for id in state.shells} | {Tab("run", id) for id in state.runs}
        if self.controls is None and self.selection.following:
            # A call of an unknown tool went to no computer, so the one before it decides.
            end = index.until(self.source.now())
            recent = (index.entry(at) for at in range(end - 1, end - 1 - LOOK_BACK, -1))
            if latest := next((entry for entry in recent if entry and entry.computer), None):
                if latest.id == self.log_panel.calls.pinned:
                    self.selection.examine(state, latest, leave=True)
                else:
                    self.selection.follow(state, latest, leave=True)

    def redraw(self) -> None:
        self._due = False
        if not self.tab_view.main.is_attached:
            return
        self.selection.settle(self.source.state)
        self.roster.sync(self.source.state, self.source.now(), self.computer, is_paused=self.is_paused)
        self.computers.sync(self.roster.shown, self.computer)
        plan = self.lay_out()
        self.banner.sync(self.computer, self.selection.ask(self.source.state), self.typing_in is not None)
        if self.wall is not None:
            self.wall.sync(self.roster.shown)
        else:
            width = self.app.size.width - (plan.computers_width if "computers" in plan.sections else 0)
            self.tab_view.sync(self.computer, self.tab, self._call_for_tab, plan=plan, width=width)
            self.log_panel.sync(self.computer if self._one_computer else None)
        self.roster.show_line(self.wall.page if self.wall else "")
        typed_in = self.tab_view.panel_of(self.typing_in) if self.typing_in else None
        for panel in (self.tab_view.main, self.tab_view.side):
            panel.set_class(panel is typed_in, "-typing")
        if self.details is not None and self.call is not None:
            self.details.show(self.call.id)
        self.keep_focus()
        self.post_message(self.Drawn())

    def _call_for_tab(self) -> LogEntry | None:
        if self.log_panel.calls.pinned and self.call and self.call.computer == self.computer:
            return self.call
        return self.selection.latest_call(self.source.state, self.computer or "", self.source.now())

    def on_computer_picked(self, message: ComputerPicked) -> None:
        if message.opened:
            self.reveal_tab()
        self.pick(message.name)

    def on_roster_changed(self) -> None:
        self.redraw()
        if self.roster.fitting and self.computer not in self.roster.fitting:
            self.pick(self.roster.fitting[0])

    def on_call_selected(self, message: CallSelected) -> None:
        if entry := self.source.state.log.get(message.id):
            self.selection.examine(self.source.state, entry, leave=not self._one_computer)
        self.redraw()

    async def on_call_log_opened(self, _: CallLog.Opened) -> None:
        await self.open_details()

    def on_click(self, event: events.Click) -> None:
        if (tab := event.style.meta.get("tab")) and self.computer:
            self.selection.tab_kept = True
            self.pick(self.computer, Tab(*tab))
            self.focus_tab()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """With a shell and the desktop side by side, the one with the focus is the selected tab."""
        if self.computer and self.tab_view.side.display and event.widget is self.screen.focused:
            if event.widget is self.tab_view.side.pane:
                self.selection.choose(self.computer, Tab("desktop", self.computer))
            elif event.widget is self.tab_view.main.pane:
                self.selection.choose(self.computer, self.tab_view.main_tab)
            self.redraw()

    def action_tab(self, by: int) -> None:
        if self.computer and (tabs := tabs_of(self.source.state, self.computer)):
            at = tabs.index(self.tab) + by if self.tab in tabs else 0
            self.selection.tab_kept = True
            self.pick(self.computer, tabs[at % len(tabs)])

    def action_computer(self, by: int) -> None:
        if self.computer in (names := list(self.roster.shown)):
            self.pick(names[(names.index(self.computer) + by) % len(names)])

    def action_follow(self) -> None:
        following = self.selection.following = not self.selection.following
        self.selection.tab_kept = not following
        if following:
            self.log_panel.calls.pin(None)
        self.notify("Following the agents." if following else "Staying here.", timeout=2)
        self.redraw()

    async def action_filter(self) -> None:
        if self.wall or self.focused_section == "computers":
            self.roster.edit()
            self.redraw()
            self.refresh_bindings()
        else:
            self._reveal_log()
            await self.log_panel.edit_filter()

    def action_conversation(self) -> None:
        self.log_panel.only_messages = not self.log_panel.only_messages
        self._reveal_log()
        self.redraw()
        self.refresh_bindings()

    def _reveal_log(self) -> None:
        if not self.log_panel.display:
            self.sizes.zoomed = None
            self._close_wall()
            self._close_details()
            self.redraw()

    def action_scope(self) -> None:
        self._one_computer = not self._one_computer
        self.redraw()

    def action_call(self, by: int) -> None:
        self.log_panel.calls.move_to(self.log_panel.calls.cursor + by)

    def action_newest(self) -> None:
        self.log_panel.calls.action_last()
