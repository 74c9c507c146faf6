"""What a person does through one open page: take over, give input, copy and hand back."""

from __future__ import annotations

import asyncio
import itertools

from jumpseat.core.computer import Computer
from jumpseat.core.takeovers import Takeovers
from jumpseat.desktop import copying
from jumpseat.desktop.surface import Surface
from jumpseat.desktop.watching import surface_of
from jumpseat.endpoints.viewer.messages import Claim, Phase
from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import AnyInput, Chord, PointerMove
from jumpseat.protocol.records import Ask

_NUMBERS = itertools.count(-1, -1)  # The control socket's clients count up from 1.


def phase_of(computer: Computer) -> Phase:
    if (hold := computer.control.hold) is None:
        return "free"
    if hold.takeover.paused:
        return "paused"
    if hold.draining is not None:
        return "handing_back"
    return "abandoned" if hold.abandoned else "held"


class Driver:
    """To `Takeovers` it is a client like a TUI. It can also work a takeover that was begun elsewhere."""

    def __init__(self, computer: Computer, takeovers: Takeovers) -> None:
        self._computer, self._takeovers = computer, takeovers
        self._number = next(_NUMBERS)
        self._settling = 0
        self._ask = ""  # the one that its hand-back answers
        self._driven: Surface | None = None

    @property
    def phase(self) -> Phase:
        phase = phase_of(self._computer)
        return "taking" if phase == "held" and self._settling else phase

    @property
    def claim(self) -> Claim | None:
        takeover = self._computer.control.takeover
        if takeover is None or takeover.driver != self._number:
            return None
        return Claim(since=takeover.since, driver=self._number, ask=self._ask)

    @property
    def ask(self) -> Ask | None:
        """The oldest open one, but during its own takeover only the one that it took over for."""
        asks = self._computer.bus.state.asks_of(self._computer.name)
        return next((ask for ask in asks if self.claim is None or ask.id == self._ask), None)

    async def take(self, *, private: bool, ask: str) -> None:
        self._takeovers.take(self._computer, private=private, driver=self._number)
        self._takeovers.asks.taken_over(self._computer.name, ask)
        self._ask = ask
        self._settling += 1
        try:
            await self._takeovers.settle(self._computer)
        finally:
            self._settling -= 1

    def resume(self, claim: Claim) -> None:
        """Takes up the same takeover again, unless it has ended or moved to another window."""
        hold = self._computer.control.hold
        if hold is None or hold.takeover.since != claim.since or hold.draining is not None:
            return
        # The daemon may not know yet that the page's earlier socket is gone.
        if hold.abandoned or hold.takeover.driver == claim.driver:
            self._takeovers.take(self._computer, driver=self._number)
            self._ask = claim.ask

    async def hand_back(self, note: str) -> None:
        if self.phase == "paused":
            hint = "Press p in Jumpseat to resume them."
            raise JumpseatError("invalid_argument", "All computers are paused.", hint=hint)
        await self._takeovers.hand_back(self._computer, note=note.strip() or None)

    def give(self, action: AnyInput) -> None:
        """Input that was on its way when control ended is dropped."""
        if self.phase != "held":
            return
        if self._is_another_pages() and not isinstance(action, PointerMove):
            # The person has moved here, as from a link that is about to expire, whose end must not end this.
            self._takeovers.take(self._computer, driver=self._number)
        self._driven = surface_of(self._computer)
        self._driven.give(action)

    def copy(self, chord: Chord | None) -> asyncio.Task[str]:
        if self.phase != "held":
            raise JumpseatError("permission_denied", "You are only watching.", hint="Take over to copy.")
        return copying.copy(surface_of(self._computer), chord)

    def leave(self) -> None:
        if self._driven is not None and not self._driven.is_closed and self._computer.control.hold:
            self._driven.let_go()
        self._takeovers.driver_left(self._number)

    def _is_another_pages(self) -> bool:
        takeover = self._computer.control.takeover
        driver = takeover.driver if takeover else None
        return driver is not None and driver < 0 and driver != self._number
