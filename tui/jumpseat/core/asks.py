"""Agents' calls for a person. Each is stored until whoever asked has heard how it ended."""

from __future__ import annotations

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import asdict, replace

from jumpseat import clock
from jumpseat.core.actors import Actor, Actors, Identity, Notice
from jumpseat.core.background import Background
from jumpseat.core.bus import Bus
from jumpseat.core.call import Call
from jumpseat.core.store import Store, Stored
from jumpseat.errors import JumpseatError
from jumpseat.protocol.events import HelpAnswered, HelpAsked, Noticed
from jumpseat.protocol.records import Ask, Record
from jumpseat.protocol.whereabouts import last_worked
from jumpseat.text import one_line

MAX_REASON = 500
MAX_OPEN_PER_AGENT = 16
MAX_OPEN = 256
MAX_UNHEARD = 256


class _StoredAsk(Record, frozen=True):
    ask: Ask
    asker: Identity
    outcome: str | None = None  # what the asker is to read; None while it is open
    is_dropped: bool = False


class _File(Stored, frozen=True):
    asks: tuple[_StoredAsk, ...] = ()


@dataclass(eq=False)
class _Entry:
    ask: Ask
    asker: Identity
    outcome: str | None = None
    is_dropped: bool = False
    is_restored: bool = False  # It is from before a restart, and no one has waited for it since.


class Asks:
    def __init__(self, file: Path, bus: Bus, background: Background, actors: Actors) -> None:
        self._bus, self._background, self._actors = bus, background, actors
        self._store = Store(file, _File)
        self._open: dict[str, _Entry] = {}  # oldest first
        self._unheard: dict[str, _Entry] = {}
        self._taken_for: dict[str, str] = {}  # by held computer: the ask that its hand-back answers
        self._saving: asyncio.Task[None] | None = None
        self._has_changed = False
        self._is_unreadable = False

    async def load(self) -> None:
        try:
            asks = (await self._store.read()).asks
        except JumpseatError as error:
            self._is_unreadable = True
            self._bus.problem("asks", f"Earlier asks are not shown: {error}")
            return
        for stored in asks:
            entry = _Entry(**asdict(stored), is_restored=True)
            self._actors.recall(entry.asker).last_used = entry.ask.computer
            if entry.outcome is not None:
                self._tell(entry)
                continue
            self._show(entry)
            if entry.ask.computer not in self._bus.state.computers:
                self.drop(entry.ask.computer, "is gone")

    async def saved(self) -> None:
        """Returns once the file says what is so now, or a problem says why not."""
        if self._saving is not None:
            await asyncio.wait([self._saving])

    def add(self, call: Call, reason: str) -> Ask:
        """Queues an ask. Repeating one that is open adds nothing."""
        actor, computer = call.actor, call.computer.name
        reason = one_line(reason, MAX_REASON)
        if call.computer.removed:
            raise JumpseatError("target_unavailable", f"The computer {computer!r} is being removed.")
        own = self.open_for(actor)
        if same := next((ask for ask in own if (ask.computer, ask.reason) == (computer, reason)), None):
            return same
        hint = 'Wait for an answer with compute_target {"op": "wait"}.'
        if len(own) >= MAX_OPEN_PER_AGENT:
            raise JumpseatError("limit_exceeded", f"You have {MAX_OPEN_PER_AGENT} asks open.", hint=hint)
        if len(self._open) >= MAX_OPEN:
            message = f"{MAX_OPEN} asks of all agents are open."
            raise JumpseatError("limit_exceeded", message, hint="Ask again when a person has answered some.")
        self.take_dropped(actor, [computer])  # The next wait is about this ask.
        ask = Ask(
            id=call.id,
            computer=computer,
            actor=actor.name,
            reason=reason,
            since=clock.now(),
            where=last_worked(self._bus.state, computer, actor.name),
        )
        self._show(_Entry(ask, actor.identity))
        self._save()
        return ask

    def open_for(self, actor: Actor) -> list[Ask]:
        """Those that an agent waits for: its own. A person waits for anyone's."""
        entries = self._open.values()
        return [each.ask for each in entries if actor.role == "person" or each.asker == actor.identity]

    def claim(self, actor: Actor) -> None:
        """An agent that waits, and has no ask, gets those that it may have made on an earlier connection.

        Agents that are alike are told apart only by the order in which they connect, and that can change.
        """
        entries = [*self._open.values(), *self._unheard.values()]
        own = [each for each in entries if each.asker == actor.identity]
        strays = [each for each in self._open.values() if self._may_be_from(each, actor)]
        for entry in own or [each for each in strays if each.asker == strays[0].asker]:
            entry.asker, entry.is_restored = actor.identity, False
        if strays and not own:
            self._save()

    def take_dropped(self, actor: Actor, computers: Collection[str] | None) -> list[Ask]:
        """The actor's asks on `computers`, or on any, that were dropped. Each is given once."""
        own = [each for each in self._unheard.values() if each.is_dropped and each.asker == actor.identity]
        found = [each for each in own if computers is None or each.ask.computer in computers]
        for entry in found:
            self._forget(entry)
        return [entry.ask for entry in found]

    def answer(self, id: str, note: str | None) -> None:
        if id not in self._open:
            message = f"The ask {id!r:.80} is not open: it may have been answered already."
            raise JumpseatError(
                "invalid_argument", message, hint="`jumpseat approvals` lists those that are."
            )
        self._answer(self._open[id], "has answered", note)

    def taken_over(self, computer: str, id: str | None) -> None:
        """A person takes a computer for the ask that they name, or else for the oldest one there."""
        there = [ask.id for ask in self._bus.state.asks_of(computer)]
        if id in there:
            self._taken_for[computer] = id
        elif there and id is None:
            self._taken_for.setdefault(computer, there[0])

    def taken_for(self, computer: str) -> str:
        return self._taken_for.get(computer, "")

    def handed_back(self, computer: str, note: str | None, *, has_lapsed: bool) -> bool:
        """Answers the ask that the takeover was for, and says whether there was one.

        No other is answered: the person may not have read it, and their note is not about it.
        """
        entry = self._open.get(self._taken_for.pop(computer, ""))
        if entry is None or has_lapsed:
            return False
        self._answer(entry, "took over and has handed back, for", note)
        return True

    def drop(self, computer: str, why: str) -> None:
        """Ends a computer's asks unanswered. `why` follows its name in a sentence, as in "was reset"."""
        for entry in [each for each in self._open.values() if each.ask.computer == computer]:
            ask, entry.is_dropped = entry.ask, True
            dropped = f'"{ask.reason}" was dropped unanswered, since {computer!r} {why}.'
            self._close(entry, f"Your ask {dropped} Ask again if you still need a person.")
            self._bus.publish(Noticed(f"{ask.actor}'s ask {dropped}", level="warning", computer=computer))

    def _may_be_from(self, entry: _Entry, actor: Actor) -> bool:
        if replace(entry.asker, slot=actor.identity.slot) != actor.identity:
            return False
        return entry.is_restored or not self._actors.recall(entry.asker).connected

    def _show(self, entry: _Entry) -> None:
        self._open[entry.ask.id] = entry
        self._bus.publish(HelpAsked.of(entry.ask))

    def _answer(self, entry: _Entry, how: str, note: str | None) -> None:
        ask = entry.ask
        said = f"Their note: {note}" if note else "They left no note."
        self._close(entry, f'A person {how} your ask on {ask.computer!r}: "{ask.reason}" {said}')
        text = f'Answered {ask.actor}\'s "{one_line(ask.reason, 80)}"' + (f": {note}" if note else "")
        self._bus.publish(Noticed(one_line(text, len(text)), computer=ask.computer))

    def _close(self, entry: _Entry, outcome: str) -> None:
        del self._open[entry.ask.id]
        entry.outcome = outcome
        self._tell(entry)
        self._bus.publish(HelpAnswered(computer=entry.ask.computer, id=entry.ask.id))
        self._save()

    def _tell(self, entry: _Entry) -> None:
        self._unheard[entry.ask.id] = entry
        if len(self._unheard) > MAX_UNHEARD:
            self._forget(next(iter(self._unheard.values())))
        notice = Notice(entry.outcome or "", is_awaited=True, is_kept_elsewhere=True)
        if not entry.is_dropped:  # One that was dropped is kept for the next wait to report.
            notice.on_taken = lambda: self._forget(entry)
        self._actors.recall(entry.asker).queue(notice)

    def _forget(self, entry: _Entry) -> None:
        if self._unheard.pop(entry.ask.id, None):
            self._save()

    def _save(self) -> None:
        self._has_changed = True
        if self._saving is None or self._saving.done():
            self._saving = self._background.spawn(self._write())

    async def _write(self) -> None:
        while self._has_changed:
            self._has_changed = False
            entries = [*self._unheard.values(), *self._open.values()]
            asks = tuple(
                _StoredAsk(ask=each.ask, asker=each.asker, outcome=each.outcome, is_dropped=each.is_dropped)
                for each in entries
            )
            try:
                if self._is_unreadable:
                    await self._store.read()  # It is not written over until the person has dealt with it.
                    self._is_unreadable = False
                await self._store.write(_File(asks))
            except (OSError, JumpseatError) as error:
                self._bus.problem("asks", f"Asks cannot be stored, so a restart would lose them: {error}")
            else:
                self._bus.problem("asks", None)
