"""The start of a row of the log: who acted, on which computer, and with which tool."""

from __future__ import annotations

from typing import NamedTuple

from textual.content import Content

from jumpseat.protocol.records import LogEntry
from jumpseat.protocol.state import State
from jumpseat.text import one_line
from jumpseat.ui.marks import fit

_ACTORS_FROM_COLUMNS = 110  # In a narrower log, a row names its actor only if there could be a doubt.
_TOOL_WIDTH = len("desktop")
_MAX_NAME = 24
_SHORTER = {"computer": "desktop", "read_file": "read", "write_file": "write"}


def tool_word(entry: LogEntry) -> str:
    """A tool's name without the prefix and the `compute_` that every row would repeat."""
    family, _, rest = entry.own_name.partition("_")
    if family in ("compute", "computer") and rest:
        return one_line(_SHORTER.get(rest, rest), 64)
    return one_line(entry.own_name or entry.tool, 64)


class Columns(NamedTuple):
    """The widths come from all the computers and agents that there are, not from the rows in view."""

    actor: int = len("jumpseat")
    computer: int = 0
    agents: frozenset[str] = frozenset()  # two at most, which is enough to know that there are several

    def with_room_for(self, state: State) -> Columns:
        agents = self.agents.union(state.agents)
        return Columns(
            actor=max([self.actor, *map(len, agents)]),
            computer=max([self.computer, *map(len, state.computers)]),
            agents=frozenset(sorted(agents)[:2]),
        )

    def speaker(self, entry: LogEntry, width: int) -> Content:
        """What comes before somebody's words."""
        return _padded(self._actor(entry), self._actor_width(width) or self._computer_width(width))

    def doer(self, entry: LogEntry, width: int) -> Content:
        """What comes before a summary. A long tool name pushes only its own row's to the right."""
        place = "own" if entry.kind == "message" else entry.computer or ""
        tool = Content.styled(tool_word(entry), "$primary")
        computer_width, actor_width = self._computer_width(width), self._actor_width(width)
        if entry.kind == "call" and not (entry.own_name or entry.computer):  # a name that is no tool's
            start = _padded(tool, computer_width + 1 + _TOOL_WIDTH)
        else:
            start = fit(one_line(place), computer_width) + " " + _padded(tool, _TOOL_WIDTH)
        if actor_width:
            return fit(self._actor(entry), actor_width) + " " + start
        is_obvious = entry.role == "agent" and self.agents <= {entry.actor}
        if is_obvious or entry.kind not in ("call", "command") or entry.actor == entry.computer:
            return start
        return start + self._actor(entry) + Content.styled(": ", "$text-muted")

    def _actor(self, entry: LogEntry) -> Content:
        style = "$accent" if entry.role == "person" else "$text-muted"
        return Content.styled(one_line(entry.actor, _MAX_NAME), style)

    def _actor_width(self, width: int) -> int:
        return min(self.actor, width // 10, _MAX_NAME) if width >= _ACTORS_FROM_COLUMNS else 0

    def _computer_width(self, width: int) -> int:
        return max(min(self.computer, width // 7, _MAX_NAME), len("own"))


def _padded(text: Content, width: int) -> Content:
    return text.pad_right(max(width - text.cell_length, 0) + 1)
