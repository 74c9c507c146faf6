"""Who calls, and what each agent has yet to be told."""

from __future__ import annotations

import itertools
from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from jumpseat.protocol.events import AgentsChanged
from jumpseat.protocol.records import Json, Role
from jumpseat.text import one_line
from jumpseat.tools.base import text_block

if TYPE_CHECKING:
    from jumpseat.daemon.hub import Hub

MAX_NOTICES = 256
MAX_REMEMBERED = 1000
_NOTICES_PER_RESULT = 16
_RESERVED = ("person", "jumpseat", "proxy")


@dataclass(frozen=True, eq=False)
class Notice:
    content: list[Json]
    # One about a computer waits until the agent has used that computer.
    computer: str | None = None


@dataclass(eq=False)
class Caller:
    """One actor, whose endpoint decides its role. An agent that reconnects gets the same object."""

    name: str
    role: Role = "agent"
    computers: tuple[str, ...] | None = None  # None is all of them
    used: set[str] = field(default_factory=set)
    notices: deque[Notice] = field(default_factory=lambda: deque(maxlen=MAX_NOTICES))
    connected: bool = False
    in_flight: int = 0

    def sees(self, computer: str) -> bool:
        return self.computers is None or computer in self.computers

    def tell(self, text: str, computer: str | None = None) -> Notice:
        """Adds `text` to this agent's next result."""
        notice = Notice([text_block(text)], computer)
        self.notices.append(notice)
        return notice

    def take_notices(self) -> list[Notice]:
        due = [n for n in self.notices if n.computer is None or n.computer in self.used][:_NOTICES_PER_RESULT]
        for notice in due:
            self.notices.remove(notice)
        return due


class Callers:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._agents: dict[tuple[object, ...], Caller] = {}
        self.person = Caller("person", "person")

    @property
    def agents(self) -> list[Caller]:
        """Every agent that is remembered, connected or not."""
        return list(self._agents.values())

    def connect(self, name: str, *, computers: tuple[str, ...] | None = None, origin: str = "") -> Caller:
        """The caller for a new connection. `origin` tells apart agents of one name, such as by their folder.

        Agents that are alike and connected at once are numbered: `codex`, `codex-2`.
        """
        name = "-".join(one_line(name, 40).split()) or "agent"
        keys = ((name, origin, computers, slot) for slot in itertools.count())
        key = next(key for key in keys if key not in self._agents or not self._agents[key].connected)
        caller = self._agents.pop(key, None) or Caller(name, "agent", computers)
        taken = {*_RESERVED, *(agent.name for agent in self._agents.values() if agent.connected)}
        names = itertools.chain([caller.name, name], (f"{name}-{n}" for n in itertools.count(2)))
        caller.name = next(candidate for candidate in names if candidate not in taken)
        caller.connected = True
        self._agents[key] = caller
        for old in [key for key, agent in self._agents.items() if not agent.connected][:-MAX_REMEMBERED]:
            del self._agents[old]
        self._publish()
        return caller

    def disconnect(self, caller: Caller) -> None:
        caller.connected = False
        self._publish()

    def tell_users_of(self, computer: str, text: str) -> None:
        """Tells each agent that has used the computer. Any other gets the latest news once it does."""
        for agent in self._agents.values():
            if computer not in agent.used:
                for stale in [notice for notice in agent.notices if notice.computer == computer]:
                    agent.notices.remove(stale)
            if agent.sees(computer):
                agent.tell(text, computer)

    def _publish(self) -> None:
        self._hub.publish(AgentsChanged(tuple(agent.name for agent in self.agents if agent.connected)))
