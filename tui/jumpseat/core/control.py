"""Who has control of one computer, and what that allows. `Takeovers` is what changes it."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import Literal

from jumpseat import clock
from jumpseat.core.bus import Bus
from jumpseat.errors import JumpseatError
from jumpseat.protocol.events import AnyEvent
from jumpseat.protocol.records import Takeover

Effect = Literal["reads", "changes"]


@dataclass
class Hold:
    """A takeover while it lasts."""

    takeover: Takeover
    began: float = field(default_factory=clock.steady)
    takes: int = 0
    abandoned: bool = False
    is_restored: bool = False  # It began under an earlier daemon, so `touched` may lack something.
    draining: asyncio.Task[None] | None = None
    touched: dict[str, None] = field(default_factory=dict)  # where the person gave input, in order
    grace: asyncio.TimerHandle | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Control:
    def __init__(self, computer: str) -> None:
        self._name = computer
        self.hold: Hold | None = None
        self.private_spells = 0  # how many private takeovers have begun

    @property
    def takeover(self) -> Takeover | None:
        return self.hold.takeover if self.hold else None

    @property
    def is_private(self) -> bool:
        return self.hold is not None and self.hold.takeover.private

    def person_acts(self, where: str) -> None:
        """Allows a person's input to a shell (by id) or "the desktop", and notes it for the hand-back."""
        self.require_person().touched[where] = None

    def require_person(self) -> Hold:
        if self.hold is None:
            hint = f"Press t, or run `jumpseat take {self._name}`."
            raise JumpseatError("permission_denied", f"You are only watching {self._name!r}.", hint=hint)
        if self.hold.draining is not None:
            hint = "Try again in a moment."
            raise JumpseatError("permission_denied", f"{self._name!r} is being handed back.", hint=hint)
        return self.hold

    def check_agent(self, effect: Effect) -> None:
        """Refuses a change to a held computer, and even a look at one that is held privately."""
        hold, name = self.hold, self._name
        if hold is None:
            return
        if hold.takeover.private and hold.abandoned:
            raise self.busy(
                f"A person took over {name!r} privately and their window closed. It stays held, "
                f"since a secret may be on its screen, until they run `jumpseat release {name}`."
            )
        if hold.takeover.private:
            raise self.busy(f"A person has private control of {name!r}, so nothing can be read or changed.")
        if effect == "changes":
            raise self.busy(f"A person has {'paused' if hold.takeover.paused else 'control of'} {name!r}.")

    def busy(self, message: str) -> JumpseatError:
        wait = f'compute_target {{"op": "wait", "target": "{self._name}"}}'
        hint = f"Nothing is queued. Call {wait}, then look before you go on."
        return JumpseatError("input_busy", message, hint=hint)

    async def until_public(self) -> None:
        while self.hold and self.hold.takeover.private:
            await self.hold.ended.wait()

    async def until_free(self) -> None:
        while self.hold:
            await self.hold.ended.wait()


class Observation:
    """A look at a computer that takes time. Make it before looking, and hand on what was seen through it.

    By then a private takeover may have begun, or have ended, and either way nothing is handed on.
    """

    def __init__(self, control: Control, bus: Bus) -> None:
        self._control, self._bus = control, bus
        self._spells = None if control.is_private else control.private_spells

    @property
    def is_public(self) -> bool:
        return self._spells == self._control.private_spells

    def publish(self, event: AnyEvent) -> None:
        if self.is_public:
            self._bus.publish(event)

    async def store(self, data: bytes) -> str | None:
        """Puts bytes, such as a picture, into the recording, and returns their blob's id."""
        return await self._bus.journal.put_blob(data) if self.is_public else None
