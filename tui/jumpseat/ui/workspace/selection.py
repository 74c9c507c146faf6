"""Which computer and tab are shown, and how they follow the agents until a person chooses."""

from __future__ import annotations

from typing import Literal, NamedTuple

from jumpseat.protocol.records import LogEntry
from jumpseat.protocol.state import State


class Tab(NamedTuple):
    kind: Literal["shell", "run", "desktop"]
    id: str


def tabs_of(state: State, computer: str | None) -> list[Tab]:
    info = state.computers.get(computer or "")
    if info is None:
        return []
    return [
        *(Tab("shell", shell.id) for shell in state.shells_of(info.name)),
        *(Tab("run", run.id) for run in state.runs.values() if run.computer == info.name),
        *([Tab("desktop", info.name)] if info.desktop != "none" else []),
    ]


def newest_tab(state: State, computer: str | None) -> Tab | None:
    """The tab most worth seeing: a shell that waits for input, else the newest thing that is alive."""

    def worth(tab: Tab) -> int:
        if tab.kind == "shell":
            shell = state.shells[tab.id]
            return 1 if shell.status != "alive" else 5 if shell.needs_input else 3
        if tab.kind == "run":
            return 4 if state.runs[tab.id].status == "running" else 1
        return 0 if state.computers[tab.id].desktop == "off" else 2

    best = max(reversed(tabs_of(state, computer)), key=worth, default=None)
    return best if best and worth(best) else None


class Selection:
    """It never names what the state lacks, once `settle` has run."""

    def __init__(self) -> None:
        self.computer: str | None = None
        self.following = True
        self._tabs: dict[str, Tab | None] = {}

    @property
    def tab(self) -> Tab | None:
        return self._tabs.get(self.computer or "")

    def choose(self, computer: str, tab: Tab | None = None) -> None:
        self.computer = computer
        if tab is not None:
            self._tabs[computer] = tab

    def settle(self, state: State) -> None:
        if self.computer not in state.computers:
            busiest = max(state.computers, key=lambda name: state.last_call.get(name, 0), default=None)
            self.computer = busiest
        if self.computer:
            self.tab_on(state, self.computer)

    def tab_on(self, state: State, computer: str) -> Tab | None:
        """The tab that a computer shows: the same as before, for as long as that exists."""
        if self._tabs.get(computer) not in tabs_of(state, computer):
            self._tabs[computer] = newest_tab(state, computer)
        return self._tabs[computer]

    def follow(self, state: State, entry: LogEntry, *, leave: bool) -> None:
        """Turns to where an agent's call went. Without `leave`, it stays on this computer."""
        computer = entry.computer
        if entry.role != "agent" or entry.kind != "call" or computer not in state.computers:
            return
        assert computer is not None
        if leave:
            self.computer = computer
        tabs = tabs_of(state, computer)
        if entry.own_name == "compute_shell":
            words = entry.summary.split()
            named = [tab for tab in tabs if tab.kind == "shell" and tab.id in words]
            current = self._tabs.get(computer)
            if named:
                self._tabs[computer] = named[0]
            elif current is None or current.kind != "shell":
                self._tabs[computer] = newest_tab(state, computer)
        elif _uses_desktop(entry.own_name) and state.computers[computer].desktop in ("live", "images"):
            self._tabs[computer] = Tab("desktop", computer)

    def opened(self, computer: str, tab: Tab) -> None:
        """Makes a new shell or run the one that its computer shows."""
        self._tabs[computer] = tab


def _uses_desktop(own_name: str) -> bool:
    family, _, rest = own_name.partition("_")
    if family == "computer":
        return rest != "exec" and not rest.endswith("_file") and not rest.startswith("run_")
    return family != "compute" or rest == "computer"
