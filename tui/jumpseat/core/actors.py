"""Who calls, and what each agent has yet to be told."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from jumpseat.core.bus import Bus
from jumpseat.core.clients import SCRIPT, Client
from jumpseat.protocol.events import AgentsChanged
from jumpseat.protocol.records import Json, Record, Role
from jumpseat.text import one_line

MAX_NOTICES = 256
MAX_NOTICE_BYTES = 64 * 1024 * 1024  # of all that wait for one agent
MAX_REMEMBERED = 1000
_RESERVED = ("person", "jumpseat", "proxy")
_DROPPED = "Too many notices were waiting for you, so the oldest were dropped."


class Identity(Record, frozen=True):
    """What an agent is known by when it connects again, also to a later daemon."""

    name: str
    origin: str = ""
    computers: tuple[str, ...] | None = None
    slot: int = 0  # among those that are alike and connected at once


_PERSON = Identity("person", origin="control socket")


@dataclass(eq=False)
class Notice:
    text: str
    media: Sequence[Json] = ()  # the pictures of a late result, as content blocks
    computer: str | None = None  # One about a computer waits until the agent has used that computer.
    is_awaited: bool = False  # The agent's work may stand still until it hears this.
    is_kept_elsewhere: bool = False  # Its sender stores it for the next daemon, so the ledger need not.
    on_taken: Callable[[], None] = lambda: None

    @property
    def size(self) -> int:
        return len(self.text) + sum(len(block.get("data", "")) for block in self.media)


@dataclass(eq=False)
class Actor:
    """Whoever calls, in the role that their endpoint gives. An agent that reconnects gets the same one."""

    name: str
    role: Role = "agent"
    computers: tuple[str, ...] | None = None  # None is all of them
    client: Client = SCRIPT
    identity: Identity = _PERSON
    used: set[str] = field(default_factory=set)
    last_used: str | None = None
    awaits: set[str] = field(default_factory=set)  # computers where it met a person
    notices: deque[Notice] = field(default_factory=deque)
    on_change: Callable[[], None] = lambda: None  # of its notices or its open requests
    on_news: Callable[[Actor], None] = lambda actor: None  # What the next daemon must know may have changed.
    connected: bool = False
    pid: int | None = None  # of its relay
    is_expected: bool = False  # It was an earlier daemon's, and has not connected to this one.
    in_flight: int = 0
    open_requests: int = 0  # the calls in flight that have had no answer, not even `running`

    def sees(self, computer: str) -> bool:
        return self.computers is None or computer in self.computers

    @contextlib.contextmanager
    def requesting(self) -> Iterator[None]:
        self.open_requests += 1
        self.on_change()
        try:
            yield
        finally:
            self.open_requests -= 1
            self.on_change()

    def tell(self, text: str) -> Notice:
        """Adds `text` to this agent's next result."""
        return self.queue(Notice(text))

    def queue(self, notice: Notice) -> Notice:
        self.notices.append(notice)
        while len(self.notices) > 2 and self._has_too_many_notices():
            self.notices.popleft()
            self.notices[0] = Notice(_DROPPED)
        self.on_change()
        self.on_news(self)
        return notice

    def _has_too_many_notices(self) -> bool:
        return len(self.notices) > MAX_NOTICES or sum(each.size for each in self.notices) > MAX_NOTICE_BYTES

    def due_notices(self) -> list[Notice]:
        return [notice for notice in self.notices if notice.computer is None or notice.computer in self.used]

    def withdraw(self, notice: Notice | None) -> bool:
        """Takes a notice out of the queue, and says whether it was still there."""
        if notice is None or notice not in self.notices:
            return False
        self.notices.remove(notice)
        notice.on_taken()
        self.on_news(self)
        return True

    def put_back(self, notices: list[Notice]) -> None:
        """Those that went with a result that the agent will not see."""
        self.notices.extendleft(reversed(notices))
        self.on_change()
        self.on_news(self)


class Actors:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._agents: dict[Identity, Actor] = {}
        self.person = Actor("person", role="person")
        self.on_news: Callable[[Actor], None] = lambda actor: None
        self.on_forgotten: Callable[[Actor], None] = lambda actor: None

    @property
    def agents(self) -> list[Actor]:
        """Every agent that is remembered, connected or not."""
        return list(self._agents.values())

    def connect(
        self, name: str, *, computers: tuple[str, ...] | None = None, origin: str = "", pid: int | None = None
    ) -> Actor:
        """The actor for a new connection. `origin` tells apart agents of one name, such as by their folder.

        Agents that are alike and connected at once are numbered: `codex`, `codex-2`.
        """
        name = "-".join(one_line(name, 40).split()) or "agent"
        first = Identity(name=name, origin=origin, computers=computers)
        absent = {key: each for key, each in self._agents.items() if not each.connected}
        own = (
            key for key, each in absent.items() if pid and each.pid == pid and replace(key, slot=0) == first
        )
        slots = (replace(first, slot=slot) for slot in itertools.count())
        free = (
            key for key in slots if key not in self._agents or (key in absent and not _is_coming(absent[key]))
        )
        key = next(itertools.chain(own, free))
        actor = self.recall(key)
        del self._agents[key]
        taken = {*_RESERVED, *(agent.name for agent in self._agents.values() if agent.connected)}
        names = itertools.chain([actor.name, name], (f"{name}-{n}" for n in itertools.count(2)))
        actor.name = next(candidate for candidate in names if candidate not in taken)
        actor.connected, actor.is_expected, actor.pid = True, False, pid
        self._agents[key] = actor
        for old in [key for key, agent in self._agents.items() if not agent.connected][:-MAX_REMEMBERED]:
            self.on_forgotten(self._agents.pop(old))
        self._publish()
        return actor

    def recall(self, identity: Identity) -> Actor:
        """The actor that an agent has, or will get when it connects."""
        if identity == _PERSON:
            return self.person
        if identity not in self._agents:
            self._agents[identity] = Actor(
                identity.name, computers=identity.computers, identity=identity, on_news=self.on_news
            )
        return self._agents[identity]

    def disconnect(self, actor: Actor) -> None:
        actor.connected = False
        actor.on_change = lambda: None
        self._publish()

    def tell_users_of(self, computer: str, text: str) -> None:
        """Tells each agent that has used the computer. Any other gets the latest news once it does."""
        for agent in self._agents.values():
            if computer not in agent.used:
                for stale in [notice for notice in agent.notices if notice.computer == computer]:
                    agent.withdraw(stale)
            if agent.sees(computer):
                agent.queue(Notice(text, computer=computer, is_awaited=computer in agent.awaits))
                agent.awaits.discard(computer)

    def _publish(self) -> None:
        names = [agent.name for agent in self.agents if agent.connected]
        self._bus.publish(AgentsChanged(tuple(names[:MAX_REMEMBERED])))


def _is_coming(actor: Actor) -> bool:
    """Whether an earlier daemon's agent still runs. Its results must not go to one that connects first."""
    if actor.is_expected and actor.pid:
        with contextlib.suppress(OSError, OverflowError):
            os.kill(actor.pid, 0)
            return True
    return False
