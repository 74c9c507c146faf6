"""Which computer and tab are shown, and how they follow the agents until a person chooses."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from jumpseat.protocol.records import Ask, LogEntry
from jumpseat.protocol.state import State
from jumpseat.protocol.whereabouts import DESKTOP, has_picture, last_worked


class Tab(NamedTuple):
    """The id of a computer's "call" tab, which shows its latest call, and of its desktop is its name."""

    kind: Literal["shell", "run", "call", "desktop"]
    id: str


def tabs_of(state: State, computer: str | None) -> list[Tab]:
    info = state.computers.get(computer or "")
    if info is None:
        return []
    called = info.name in state.last_call or any(
        call.computer == info.name and call.role == "agent" for call in state.in_flight.values()
    )
    tabs = [Tab("shell", shell.id) for shell in state.shells_of(info.name)]
    tabs += [Tab("run", run.id) for run in state.runs.values() if run.computer == info.name]
    if called:
        tabs.append(Tab("call", info.name))
    if info.desktop == "off" or has_picture(state, info.name):
        tabs.append(Tab("desktop", info.name))
    return tabs


def newest_tab(state: State, computer: str | None) -> Tab | None:
    """The tab most worth seeing: a shell that waits for input, else the newest thing that is alive."""

    def worth(tab: Tab) -> int:
        if tab.kind == "shell":
            shell = state.shells[tab.id]
            if shell.status != "alive":
                return 1
            return 6 if shell.needs_input else 4
        if tab.kind == "run":
            return 5 if state.runs[tab.id].status == "running" else 1
        if tab.kind == "call":
            return 0 if state.computers[tab.id].status in ("error", "disconnected") else 2
        return 3 if has_picture(state, tab.id) else 0

    best = max(reversed(tabs_of(state, computer)), key=worth, default=None)
    return best if best and worth(best) else None


def tab_of_ask(state: State, ask: Ask | None) -> Tab | None:
    """Where the agent had been working when it asked, if that is still there."""
    return _tab_at(state, ask.computer, ask.where) if ask and ask.computer in state.computers else None


def opening_tab(state: State, computer: str) -> Tab | None:
    """The tab for a person who has just arrived: what waits for them, else where agents last worked."""
    if asked := tab_of_ask(state, next(iter(state.asks_of(computer)), None)):
        return asked
    tab = newest_tab(state, computer)
    if tab and tab.kind == "shell" and not state.shells[tab.id].needs_input:
        return _tab_at(state, computer, last_worked(state, computer)) or tab
    return tab


def _tab_at(state: State, computer: str, where: str | None) -> Tab | None:
    if where == DESKTOP:
        # Even one that has gone off since: a password meant for it must not land in a shell.
        return Tab("desktop", computer) if state.computers[computer].desktop != "none" else None
    tab = Tab("shell", where or "")
    return tab if tab in tabs_of(state, computer) and _is_alive(state, tab) else None


class Selection:
    """It never names what the state lacks, once `settle` has run."""

    def __init__(self) -> None:
        self.computer: str | None = None
        self.following = True  # from one computer to another
        self.tab_kept = False  # the person chose this computer's tab
        self.ask_id: str | None = None  # the ask that the person turned to
        self._latest: dict[str, tuple[float | None, LogEntry | None]] = {}
        self._tabs: dict[str, Tab | None] = {}

    @property
    def tab(self) -> Tab | None:
        return self._tabs.get(self.computer or "")

    def ask(self, state: State) -> Ask | None:
        """The ask in view: the one that the person turned to, else this computer's oldest."""
        asks = state.asks_of(self.computer or "")
        return min(asks, key=lambda ask: ask.id != self.ask_id, default=None)

    def choose(self, computer: str, tab: Tab | None = None) -> None:
        self.tab_kept &= computer == self.computer
        self.computer = computer
        if tab is not None:
            self._tabs[computer] = tab

    def settle(self, state: State) -> None:
        if self.computer not in state.computers:
            self.computer = max(state.computers, key=lambda name: state.last_call.get(name, 0), default=None)
        if self.computer:
            self.tab_on(state, self.computer)

    def tab_on(self, state: State, computer: str) -> Tab | None:
        """The tab that a computer shows: the same as before, for as long as that exists."""
        if self._tabs.get(computer) not in tabs_of(state, computer):
            self._tabs[computer] = opening_tab(state, computer)
        return self._tabs[computer]

    def follow(self, state: State, entry: LogEntry, *, leave: bool) -> None:
        """Turns to where an agent's call went. Without `leave`, it stays on this computer."""
        computer = entry.computer
        if entry.role != "agent" or entry.kind != "call" or computer not in state.computers:
            return
        assert computer is not None
        if leave:
            self.choose(computer)
        subject, current = entry.acts_on, self._tabs.get(computer)
        if subject.kind == "person" and current is not None:
            return  # a call for a person is about what the agent last had in front of it
        if subject.kind == "shell":
            if subject.id and (named := Tab("shell", subject.id)) in tabs_of(state, computer):
                self._tabs[computer] = named
            elif current is None or current.kind != "shell":
                self._tabs[computer] = newest_tab(state, computer)
        elif subject.kind == "desktop" and has_picture(state, computer):
            self._tabs[computer] = Tab("desktop", computer)
        elif not _holds_the_view(state, current):
            self._tabs[computer] = Tab("call", computer)

    def examine(self, state: State, entry: LogEntry, *, leave: bool) -> None:
        """Turns to a call that the person chose. One that failed or changed a file says more than a shell."""
        if entry.kind in ("command", "message"):
            own = Tab("shell" if entry.kind == "command" else "run", entry.acts_on.id or "")
            if (
                entry.computer
                and own in tabs_of(state, entry.computer)
                and (leave or entry.computer == self.computer)
            ):
                self.choose(entry.computer, own)
            return
        self.follow(state, entry, leave=leave)
        elsewhere = entry.acts_on.kind in ("shell", "desktop")
        tab = Tab("call", entry.computer or "")
        if (
            (entry.error or entry.exit_code or entry.changed)
            and not elsewhere
            and tab in tabs_of(state, tab.id)
        ):
            self._tabs[tab.id] = tab

    def latest_call(self, state: State, computer: str, now: float) -> LogEntry | None:
        """An agent's newest call there that is in flight, else its newest of all."""

        def newest(entries: Iterable[LogEntry]) -> LogEntry | None:
            begun = max(now, state.time)
            there = (e for e in entries if e.computer == computer and e.time <= begun)
            return next((entry for entry in there if entry.role == "agent" and entry.kind == "call"), None)

        if running := newest(reversed(state.in_flight.values())):
            return running
        # The search may pass most of the log, so it is made once for each call that ends.
        ended = state.last_call.get(computer)
        known = self._latest.get(computer)
        if known is None or known[0] != ended or (known[1] and known[1].id not in state.log):
            known = self._latest[computer] = (ended, newest(reversed(state.log.values())))
        return known[1]

    def opened(self, computer: str, tab: Tab) -> None:
        """Makes a new shell or run the one that its computer shows."""
        self._tabs[computer] = tab


def _is_alive(state: State, tab: Tab | None) -> bool:
    if tab is None or tab.kind in ("call", "desktop"):
        return False
    if tab.kind == "run":
        return tab.id in state.runs
    return tab.id in state.shells and state.shells[tab.id].status == "alive"


def _holds_the_view(state: State, tab: Tab | None) -> bool:
    """Whether it matters more than a call that an agent makes meanwhile. A shell that just runs does not."""
    if tab is None or not _is_alive(state, tab):
        return False
    return tab.kind == "run" or state.shells[tab.id].personal or bool(state.shells[tab.id].needs_input)
