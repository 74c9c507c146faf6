"""Keeps who each agent is and what it has yet to be told, for the next daemon."""

from __future__ import annotations

import itertools

from jumpseat.core.actors import Actor, Actors, Identity, Notice
from jumpseat.core.call import Call
from jumpseat.core.clients import as_recorded
from jumpseat.core.computer import Computer
from jumpseat.core.ledger import Ledger
from jumpseat.protocol.records import Record
from jumpseat.text import without_middle

MAX_NOTICE = 256_000  # characters


class _Agent(Record, frozen=True):
    identity: Identity
    name: str
    client: str | None = None
    pid: int | None = None
    used: frozenset[str] = frozenset()
    last_used: str | None = None
    awaits: frozenset[str] = frozenset()


class _Notice(Record, frozen=True):
    to: Identity
    text: str
    computer: str | None = None
    is_awaited: bool = False


class KeptAgents:
    def __init__(self, ledger: Ledger, actors: Actors) -> None:
        self._ledger, self._actors = ledger, actors
        self._numbers = itertools.count(1)
        self._keys: dict[Actor, tuple[str, dict[Notice, str]]] = {}  # its own, and its notices'

    def restore(self) -> None:
        agents, notices = self._ledger.all("agent", _Agent), self._ledger.all("notice", _Notice)
        for key in (*(f"agent/{name}" for name in agents), *(f"notice/{name}" for name in notices)):
            self._ledger.drop(key)
        self._actors.on_news, self._actors.on_forgotten = self._save, self._forget
        for kept in agents.values():
            actor = self._actors.recall(kept.identity)
            actor.name, actor.pid, actor.is_expected = kept.name, kept.pid, True
            actor.client = as_recorded(kept.client, "")
            actor.used, actor.last_used, actor.awaits = set(kept.used), kept.last_used, set(kept.awaits)
            self._save(actor)
        for each in notices.values():
            self._actors.recall(each.to).queue(
                Notice(each.text, computer=each.computer, is_awaited=each.is_awaited)
            )

    def _save(self, actor: Actor) -> None:
        if actor not in self._keys:
            self._keys[actor] = (f"agent/{next(self._numbers)}", {})
        key, stored = self._keys[actor]
        kept = _Agent(
            identity=actor.identity,
            name=actor.name,
            client=actor.client.kind,
            pid=actor.pid,
            used=frozenset(actor.used),
            last_used=actor.last_used,
            awaits=frozenset(actor.awaits),
        )
        self._ledger.put(key, kept)
        for notice in stored.keys() - actor.notices:
            self._ledger.drop(stored.pop(notice))
        for notice in actor.notices:
            if notice not in stored and not notice.is_kept_elsewhere:
                stored[notice] = f"notice/{next(self._numbers)}"
                text = without_middle(notice.text, MAX_NOTICE)
                self._ledger.put(
                    stored[notice], _Notice(actor.identity, text, notice.computer, notice.is_awaited)
                )

    def _forget(self, actor: Actor) -> None:
        key, stored = self._keys.pop(actor, ("", {}))
        for each in (key, *stored.values()):
            self._ledger.drop(each)


class Caller(Record, frozen=True):
    """Whom a late result is for."""

    call: str
    actor: Identity

    @classmethod
    def of(cls, call: Call) -> Caller:
        return cls(call.id, call.actor.identity)

    def stand_in(self, computer: Computer) -> Call:
        actor = computer.actors.recall(self.actor)
        return Call(
            id=self.call,
            actor=actor,
            name="",
            runs_on=computer,
            effect=None,
            takes_notices=True,
            progress=None,
        )
