"""Takes computers over for a person, and hands them back."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from jumpseat import clock
from jumpseat.core.asks import Asks
from jumpseat.core.call import Call
from jumpseat.core.computer import Computer
from jumpseat.core.control import Hold
from jumpseat.core.ledger import Ledger
from jumpseat.errors import JumpseatError
from jumpseat.protocol.events import TakeoverChanged, TakeoverEnded
from jumpseat.protocol.records import Record, Takeover
from jumpseat.text import human_duration

MAX_NOTE = 4000
PATIENCE_SECONDS = 30  # for what is in transit, at a takeover and at the end of a private one


class _Kept(Record, frozen=True):
    takeover: Takeover
    has_window: bool = False  # A window drives it or did, so it lapses unless that comes back.
    ask: str = ""
    touched: tuple[str, ...] = ()


@dataclass(eq=False, kw_only=True)
class Takeovers:
    calls: Mapping[str, Call]  # in flight
    asks: Asks
    ledger: Ledger
    _holds: dict[Computer, Hold] = field(default_factory=dict)
    _pauses: int = 0  # that have been asked for

    @property
    def is_paused(self) -> bool:
        return any(hold.takeover.paused or hold.takeover.then_paused for hold in self._holds.values())

    def restore(self, computers: Iterable[Computer]) -> None:
        """An earlier daemon's. A window that drove one has the usual grace to come back in."""
        by_name = {computer.name: computer for computer in computers}
        for name, kept in self.ledger.all("takeover", _Kept).items():
            if (computer := by_name.get(name)) is None:
                self.ledger.drop(f"takeover/{name}")
                continue
            began = clock.steady() - max(clock.now() - kept.takeover.since, 0)
            hold = Hold(kept.takeover, began=began, is_restored=True, touched=dict.fromkeys(kept.touched))
            computer.control.hold = self._holds[computer] = hold
            computer.control.private_spells += kept.takeover.private
            self.asks.taken_over(name, kept.ask)
            if kept.has_window:
                self._abandon(computer, hold)
            else:
                self._change(computer, hold)

    def take(
        self, computer: Computer, *, private: bool = False, driver: int | None = None, paused: bool = False
    ) -> None:
        """Starts a takeover, or moves one to another driver. One that is private stays so until hand-back.

        From now on agents can send no change. `settle` waits for those that they have sent.
        """
        control = computer.control
        hold = control.hold or Hold(Takeover(computer=computer.name, since=clock.now()))
        control.hold = self._holds[computer] = hold
        for pending in (hold.grace, hold.draining):
            if pending is not None:
                pending.cancel()
        hold.abandoned, hold.draining = False, None
        hold.takes += 1
        before = hold.takeover
        if private and not before.private:
            control.private_spells += 1
        self._change(
            computer,
            hold,
            private=private or before.private,
            driver=driver,
            paused=paused,
            then_paused=not paused and (before.paused or before.then_paused),
        )
        message = f"A person took over {computer.name!r} during this call, which may be part done."
        for call in self._calls_on(computer):
            is_reading = hold.takeover.private and not call.may_outlast
            if call.yields_to_person and (call.is_giving_input or is_reading):
                call.interrupt(control.busy(message))
        for part in computer.parts():
            part.taken_over(hold.takeover)

    async def settle(self, computer: Computer) -> None:
        """Returns when no agent's effect is still on its way, other than programs that were running."""
        if hold := computer.control.hold:
            self._save(computer, hold)
            await self.ledger.flush(to_disk=hold.takeover.private)
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._interrupted_calls_end(computer)
                await computer.effects.landed()
                await asyncio.gather(*(part.settle() for part in computer.parts()))
        except TimeoutError:
            message = (
                f"Agents are shut out of {computer.name!r}, but it was silent for {PATIENCE_SECONDS} s, "
                "so what one sent just before may yet arrive."
            )
            raise JumpseatError("timeout", message, hint="Take it again to wait longer.") from None

    async def hand_back(
        self, computer: Computer, *, note: str | None = None, keep_screen: bool = False
    ) -> None:
        """Ends a takeover. A private one lasts until all that the person did and saw has come through."""
        check_note(note)
        if (hold := computer.control.hold) is None:
            hint = f"`jumpseat take {computer.name}` takes it over."
            raise JumpseatError("invalid_argument", f"No one has taken over {computer.name!r}.", hint=hint)
        if not hold.takeover.private:
            return await self._catch_up(computer, hold, note)
        if hold.draining is None:  # It goes on to the end even if the person's client leaves.
            hold.draining = computer.spawn(self._drain(computer, hold, note, keep_screen))
        draining = hold.draining
        await asyncio.wait([draining])
        if draining.cancelled():
            raise JumpseatError("cancelled", f"{computer.name!r} was taken over again, so it stays private.")
        return draining.result()

    def release(self, computer: Computer, *, note: str | None = None, keep_screen: bool = False) -> None:
        """Ends a takeover at once, which is right only if it is not private or its computer is gone."""
        hold = self._holds.pop(computer)
        computer.control.hold = None
        self.ledger.drop(f"takeover/{computer.name}")
        if hold.grace is not None:
            hold.grace.cancel()
        summary, news = _summary(hold), [part.hand_back_news() for part in computer.parts()]
        for part in computer.parts():
            part.handed_back(keep_screen=keep_screen)
        computer.bus.publish(TakeoverEnded(computer=computer.name, summary=summary, note=note or None))
        has_lapsed = hold.abandoned and not hold.takeover.private and not note
        if self.asks.handed_back(computer.name, note, has_lapsed=has_lapsed):
            note = None  # It went with its question, to whoever asked.
        text = f"A person intervened on {computer.name!r} and has handed back: they {summary}."
        text = " ".join(filter(None, [text, *news]))
        if hold.takeover.then_paused and not computer.removed:
            self.take(computer, paused=True)
            text += " It is still paused."
        computer.actors.tell_users_of(computer.name, f"{text} Their note: {note}" if note else text)
        hold.ended.set()

    def pause(self, computers: Iterable[Computer], paused: bool) -> None:
        self._pauses += paused
        for computer in computers:
            if (hold := computer.control.hold) is None:
                if paused:
                    self.take(computer, paused=True)
            elif hold.takeover.paused:
                if not paused:
                    self.release(computer)
            elif hold.takeover.then_paused != paused:
                self._change(computer, hold, then_paused=paused)

    async def resume(self, computers: Iterable[Computer]) -> None:
        """Ends the pause once agents can be told what happened in it, unless another is asked for first."""
        pauses = self._pauses
        try:
            await asyncio.gather(*(computer.catch_up() for computer in computers))
        finally:  # also if the person's client leaves
            if pauses == self._pauses:
                self.pause(computers, False)

    def driver_left(self, client: int) -> None:
        """Control returns after a grace period. A private takeover stays: a secret may be on the screen."""
        for computer, hold in self._holds.items():
            if hold.takeover.driver == client:
                self._abandon(computer, hold)

    def _abandon(self, computer: Computer, hold: Hold) -> None:
        hold.abandoned = True
        self._change(computer, hold, driver=None)
        if not hold.takeover.private:
            seconds = computer.settings.takeover_grace_seconds
            hold.grace = asyncio.get_running_loop().call_later(seconds, self.release, computer)

    def _change(self, computer: Computer, hold: Hold, **changes: object) -> None:
        hold.takeover = replace(hold.takeover, **changes)
        self._save(computer, hold)
        computer.bus.publish(TakeoverChanged(hold.takeover))

    def _save(self, computer: Computer, hold: Hold) -> None:
        has_window = hold.abandoned or hold.takeover.driver is not None
        kept = _Kept(hold.takeover, has_window, self.asks.taken_for(computer.name), tuple(hold.touched))
        self.ledger.put(f"takeover/{computer.name}", kept)

    async def _catch_up(self, computer: Computer, hold: Hold, note: str | None) -> None:
        """Ends a takeover that is not private, unless it is taken again meanwhile."""
        takes = hold.takes
        try:
            await computer.catch_up()
        finally:  # also if the person's client leaves
            if computer.control.hold is hold and hold.takes == takes:
                self.release(computer, note=note)

    async def _drain(self, computer: Computer, hold: Hold, note: str | None, keep_screen: bool) -> None:
        for call in self._calls_on(computer):
            if call.is_giving_input:
                call.interrupt(JumpseatError("cancelled", "The private takeover ended during this call."))
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._interrupted_calls_end(computer)
                for part in computer.parts():
                    await part.drain()
        except TimeoutError:
            message = (
                f"{computer.name!r} stays private: it has not answered for {PATIENCE_SECONDS} s, "
                "so something private may still be on its way."
            )
            raise JumpseatError("timeout", message, hint="Hand back again once it answers.") from None
        finally:
            if hold.draining is asyncio.current_task():
                hold.draining = None
        if computer.control.hold is hold:
            self.release(computer, note=note, keep_screen=keep_screen)

    async def _interrupted_calls_end(self, computer: Computer) -> None:
        if ending := [call.ended for call in self._calls_on(computer) if call.interruption is not None]:
            await asyncio.wait(ending)

    def _calls_on(self, computer: Computer) -> list[Call]:
        return [call for call in self.calls.values() if call.runs_on is computer]


def check_note(note: str | None) -> None:
    if note is not None and len(note) > MAX_NOTE:
        message = f"A note has at most {MAX_NOTE} characters."
        raise JumpseatError("limit_exceeded", message, hint="Shorten it.")


def _summary(hold: Hold) -> str:
    length = human_duration(clock.steady() - hold.began)
    if hold.takeover.paused:
        return f"paused it for {length}"
    control = "private control" if hold.takeover.private else "control"
    none = "may have given input" if hold.is_restored else "gave no input"
    acted = f"gave input to {', '.join(hold.touched)}" if hold.touched else none
    left = ", until their window closed" if hold.abandoned and not hold.takeover.private else ""
    return f"had {control} for {length} and {acted}{left}"
