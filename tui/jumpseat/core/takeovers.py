"""Who has control of each computer."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from jumpseat import clock
from jumpseat.errors import JumpseatError
from jumpseat.protocol.events import TakeoverChanged, TakeoverEnded
from jumpseat.protocol.records import Takeover
from jumpseat.text import human_duration

if TYPE_CHECKING:
    from jumpseat.core.call import Call
    from jumpseat.core.computer import Computer
    from jumpseat.daemon.hub import Hub

MAX_NOTE = 4000
PATIENCE_SECONDS = 30  # for what is in transit, at a takeover and at the end of a private one
_WAIT = 'Nothing is queued. Call compute_target {{"op": "wait", "target": "{}"}}, then look before you go on.'


@dataclass
class _Hold:
    takeover: Takeover
    began: float = field(default_factory=clock.steady)
    abandoned: bool = False
    draining: asyncio.Task[None] | None = None
    touched: dict[str, None] = field(default_factory=dict)  # where the person gave input, in order
    grace: asyncio.TimerHandle | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Takeovers:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._holds: dict[str, _Hold] = {}

    def get(self, computer: str) -> Takeover | None:
        return hold.takeover if (hold := self._holds.get(computer)) else None

    @property
    def is_paused(self) -> bool:
        return any(hold.takeover.paused or hold.takeover.then_paused for hold in self._holds.values())

    def take(
        self, computer: Computer, *, private: bool = False, driver: int | None = None, paused: bool = False
    ) -> None:
        """Starts a takeover, or moves one to another driver. One that is private stays so until hand-back.

        From now on agents can send no change. `settle` waits for those that they have sent.
        """
        hold = self._holds.setdefault(computer.name, _Hold(Takeover(computer.name, clock.now())))
        for pending in (hold.grace, hold.draining):
            if pending is not None:
                pending.cancel()
        before, hold.abandoned, hold.draining = hold.takeover, False, None
        hold.takeover = replace(
            before,
            private=private or before.private,
            driver=driver,
            paused=paused,
            then_paused=not paused and (before.paused or before.then_paused),
        )
        if private and not before.private:
            computer.private_spells += 1
        self._hub.publish(TakeoverChanged(hold.takeover))
        self._hub.shells.taken_over(hold.takeover)
        message = f"A person took over {computer.name!r} during this call, which may be part done."
        for call in self._calls_on(computer):
            is_reading = hold.takeover.private and not call.may_outlast
            if self._applies(call) and (call.is_giving_input or is_reading):
                call.interrupt(JumpseatError("input_busy", message, hint=_WAIT.format(computer.name)))
        for part in computer.parts():
            part.taken_over(hold.takeover)

    async def settle(self, computer: Computer) -> None:
        """Returns when no agent's effect is still on its way, other than programs that were running."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._interrupted_calls_end(computer)
                await computer.effects.landed()
                parts = (part.settle() for part in computer.parts())
                await asyncio.gather(self._hub.shells.settle(computer.name), *parts)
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
        if (hold := self._holds.get(computer.name)) is None:
            hint = f"`jumpseat take {computer.name}` takes it over."
            raise JumpseatError("invalid_argument", f"No one has taken over {computer.name!r}.", hint=hint)
        if not hold.takeover.private:
            return self.release(computer, note=note)
        # It goes on to the end even if the person's client leaves.
        draining = hold.draining = hold.draining or self._hub.spawn(
            self._drain(computer, hold, note, keep_screen)
        )
        await asyncio.wait([draining])
        if draining.cancelled():
            raise JumpseatError("cancelled", f"{computer.name!r} was taken over again, so it stays private.")
        return draining.result()

    def release(self, computer: Computer, *, note: str | None = None, keep_screen: bool = False) -> None:
        """Ends a takeover at once, which is right only if it is not private or its computer is gone."""
        hold = self._holds.pop(computer.name)
        if hold.grace is not None:
            hold.grace.cancel()
        summary, stays_paused = _summary(hold), hold.takeover.then_paused and not computer.removed
        self._hub.shells.handed_back(computer.name, keep_screen=keep_screen)
        for part in computer.parts():
            part.handed_back()
        self._hub.publish(TakeoverEnded(computer.name, summary, note or None))
        has_lapsed = hold.abandoned and not hold.takeover.private and not note
        if self._hub.asks.handed_back(computer.name, note, has_lapsed=has_lapsed):
            note = None  # It went with its question, to whoever asked.
        text = f"A person intervened on {computer.name!r} and has handed back: they {summary}."
        if stays_paused:
            self.take(computer, paused=True)
            text += " It is still paused."
        self._hub.actors.tell_users_of(computer.name, f"{text} Their note: {note}" if note else text)
        hold.ended.set()

    def pause_all(self, paused: bool) -> None:
        for computer in self._hub.computers:
            if (hold := self._holds.get(computer.name)) is None:
                if paused:
                    self.take(computer, paused=True)
            elif hold.takeover.paused:
                if not paused:
                    self.release(computer)
            elif hold.takeover.then_paused != paused:
                hold.takeover = replace(hold.takeover, then_paused=paused)
                self._hub.publish(TakeoverChanged(hold.takeover))

    def driver_left(self, client: int) -> None:
        """Control returns after a grace period. A private takeover stays: a secret may be on the screen."""
        for name, hold in self._holds.items():
            if (before := hold.takeover).driver == client:
                hold.abandoned = True
                hold.takeover = replace(before, driver=None)
                self._hub.publish(TakeoverChanged(hold.takeover))
                if not before.private:
                    seconds, computer = (
                        self._hub.settings.takeover_grace_seconds,
                        self._hub.computers.get(name),
                    )
                    hold.grace = asyncio.get_running_loop().call_later(seconds, self.release, computer)

    def person_acts(self, computer: str, where: str) -> None:
        """Allows a person's input to a shell (by id) or "the desktop", and notes it for the hand-back."""
        self.require(computer)
        self._holds[computer].touched[where] = None

    def note(self, call: Call) -> None:
        """Counts a person's call that changes a held computer as input, or refuses it in a hand-back."""
        hold = self._holds.get(call.place.name) if call.place and call.actor.role == "person" else None
        if hold and call.tool.scope != "gateway" and not call.tool.read_only and call.params.changes():
            self.person_acts(call.computer.name, getattr(call.params, "session_id", None) or call.tool.name)

    def require(self, computer: str) -> None:
        if computer in self._holds and self._holds[computer].draining is not None:
            hint = "Try again in a moment."
            raise JumpseatError("permission_denied", f"{computer!r} is being handed back.", hint=hint)
        if computer not in self._holds:
            hint = f"Press t, or run `jumpseat take {computer}`."
            raise JumpseatError("permission_denied", f"You are only watching {computer!r}.", hint=hint)

    def check(self, call: Call) -> None:
        """Refuses an agent's call that could change a held computer, or read a privately held one."""
        if not self._applies(call) or (hold := self._holds.get(call.computer.name)) is None:
            return
        name = call.computer.name
        if hold.takeover.private and hold.abandoned:
            message = (
                f"A person took over {name!r} privately and their window closed. It stays held, "
                f"since a secret may be on its screen, until they run `jumpseat release {name}`."
            )
        elif hold.takeover.private:
            message = f"A person has private control of {name!r}, so nothing can be read or changed."
        elif call.tool.read_only or not call.params.changes():
            return
        else:
            message = f"A person has {'paused' if hold.takeover.paused else 'control of'} {name!r}."
        raise JumpseatError("input_busy", message, hint=_WAIT.format(name))

    async def withhold(self, call: Call) -> None:
        """Keeps back the result of a slow call that ends during a private takeover."""
        if self._applies(call):
            await self.until_public(call.computer.name)

    async def until_public(self, computer: str) -> None:
        while (hold := self._holds.get(computer)) and hold.takeover.private:
            await hold.ended.wait()

    async def until_free(self, computer: str) -> None:
        while hold := self._holds.get(computer):
            await hold.ended.wait()

    async def _drain(self, computer: Computer, hold: _Hold, note: str | None, keep_screen: bool) -> None:
        for call in self._calls_on(computer):
            if call.is_giving_input:
                call.interrupt(JumpseatError("cancelled", "The private takeover ended during this call."))
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._interrupted_calls_end(computer)
                await self._hub.shells.drain(computer.name, keep_screen=keep_screen)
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
        if self._holds.get(computer.name) is hold:
            self.release(computer, note=note, keep_screen=keep_screen)

    async def _interrupted_calls_end(self, computer: Computer) -> None:
        if ending := [call.task for call in self._calls_on(computer) if call.interruption is not None]:
            await asyncio.wait(ending)

    def _calls_on(self, computer: Computer) -> list[Call]:
        return [call for call in self._hub.pipeline.calls.values() if call.place is computer]

    @staticmethod
    def _applies(call: Call) -> bool:
        return call.actor.role == "agent" and call.place is not None and call.tool.scope != "gateway"


def check_note(note: str | None) -> None:
    if note is not None and len(note) > MAX_NOTE:
        raise JumpseatError(
            "limit_exceeded", f"A note has at most {MAX_NOTE} characters.", hint="Shorten it."
        )


def _summary(hold: _Hold) -> str:
    length = human_duration(clock.steady() - hold.began)
    if hold.takeover.paused:
        return f"paused it for {length}"
    control = "private control" if hold.takeover.private else "control"
    acted = f"gave input to {', '.join(hold.touched)}" if hold.touched else "gave no input"
    left = ", until their window closed" if hold.abandoned and not hold.takeover.private else ""
    return f"had {control} for {length} and {acted}{left}"
