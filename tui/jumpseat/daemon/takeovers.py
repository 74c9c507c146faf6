"""Who has control of each computer."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from jumpseat.errors import JumpseatError
from jumpseat.protocol.events import TakeoverChanged, TakeoverEnded
from jumpseat.protocol.records import Takeover
from jumpseat.text import human_duration

if TYPE_CHECKING:
    from jumpseat.daemon.calls import Call
    from jumpseat.daemon.computer import Computer
    from jumpseat.daemon.hub import Hub

MAX_NOTE = 4000
_WAIT = 'Nothing is queued. Call compute_target {{"op": "wait", "target": "{}"}}, then look before you go on.'


@dataclass
class _Hold:
    takeover: Takeover
    abandoned: bool = False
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
        return any(hold.takeover.paused for hold in self._holds.values())

    def take(
        self, computer: Computer, *, private: bool = False, driver: int | None = None, paused: bool = False
    ) -> None:
        """Starts a takeover, or moves one to another driver. One that is private stays so until hand-back."""
        hold = self._holds.setdefault(computer.name, _Hold(Takeover(computer.name, time.time())))
        if hold.grace is not None:
            hold.grace.cancel()
        hold.abandoned = False
        hold.takeover = Takeover(
            computer.name, hold.takeover.since, private or hold.takeover.private, driver, paused
        )
        self._hub.publish(TakeoverChanged(hold.takeover))
        if hold.takeover.private:
            for shell in self._hub.shells.of(computer.name):
                shell.go_private()
        for call in list(self._hub.pipeline.calls.values()):
            if self._applies(call) and call.place is computer:
                reading = hold.takeover.private and not call.may_outlast
                if call.is_giving_input or reading:
                    message = (
                        f"A person took over {computer.name!r} during this call, which may be part done."
                    )
                    call.interrupt(JumpseatError("input_busy", message, hint=_WAIT.format(computer.name)))
        for part in computer.parts():
            part.taken_over(hold.takeover)

    def release(self, computer: Computer, *, note: str | None = None, keep_screen: bool = False) -> None:
        if note is not None and len(note) > MAX_NOTE:
            raise JumpseatError(
                "limit_exceeded", f"A note has at most {MAX_NOTE} characters.", hint="Shorten it."
            )
        if (hold := self._holds.pop(computer.name, None)) is None:
            hint = f"`jumpseat take {computer.name}` takes it over."
            raise JumpseatError("invalid_argument", f"No one has taken over {computer.name!r}.", hint=hint)
        if hold.grace is not None:
            hold.grace.cancel()
        for shell in self._hub.shells.of(computer.name):
            shell.hand_back(keep_screen=keep_screen)
        for part in computer.parts():
            part.handed_back()
        summary = _summary(hold)
        self._hub.publish(TakeoverEnded(computer.name, summary, note or None))
        said = f" Their note: {note}" if note else ""
        text = f"A person intervened on {computer.name!r} and has handed back: they {summary}.{said}"
        self._hub.callers.tell_users_of(computer.name, text)
        hold.ended.set()

    def pause_all(self, paused: bool) -> None:
        for computer in self._hub.computers:
            hold = self._holds.get(computer.name)
            if paused and hold is None:
                self.take(computer, paused=True)
            elif not paused and hold is not None and hold.takeover.paused:
                self.release(computer)

    def driver_left(self, client: int) -> None:
        """Control returns after a grace period. A private takeover stays: a secret may be on the screen."""
        for name, hold in self._holds.items():
            if (before := hold.takeover).driver == client:
                hold.abandoned = True
                hold.takeover = Takeover(name, before.since, before.private)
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
        """Counts a person's call that changes a held computer as their input."""
        hold = self._holds.get(call.place.name) if call.place and call.caller.role == "person" else None
        if hold and call.tool.scope != "gateway" and not call.tool.read_only and call.params.changes():
            hold.touched[getattr(call.params, "session_id", None) or call.tool.name] = None

    def require(self, computer: str) -> None:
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
        while self._applies(call) and call.computer.is_private:
            await self._holds[call.computer.name].ended.wait()

    @staticmethod
    def _applies(call: Call) -> bool:
        return call.caller.role == "agent" and call.place is not None and call.tool.scope != "gateway"


def _summary(hold: _Hold) -> str:
    length = human_duration(time.time() - hold.takeover.since)
    if hold.takeover.paused:
        return f"paused it for {length}"
    control = "private control" if hold.takeover.private else "control"
    acted = f"gave input to {', '.join(hold.touched)}" if hold.touched else "gave no input"
    left = ", until their window closed" if hold.abandoned and not hold.takeover.private else ""
    return f"had {control} for {length} and {acted}{left}"
