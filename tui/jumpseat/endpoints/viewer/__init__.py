"""The full-resolution view of a desktop in a person's browser."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from jumpseat.core.computer import Computer, Part
from jumpseat.core.computers import Computers
from jumpseat.core.takeovers import Takeovers
from jumpseat.endpoints.viewer.app import LinkApp
from jumpseat.links.server import Links

LINK_SECONDS = 3600
_REUSE_SECONDS = 300


@dataclass(eq=False)
class _Made:
    url: str = ""
    wall: float = field(default_factory=lambda: time.time())
    steady: float = field(default_factory=lambda: time.monotonic())

    @property
    def age(self) -> float:
        """A link ends by whichever clock gets there first, and only the wall clock runs during a suspend."""
        return max(time.time() - self.wall, time.monotonic() - self.steady)

    def seconds_left(self) -> int:
        return LINK_SECONDS - round(self.age)


class _Given(Part):
    """A computer's latest links, by whether they are the person's."""

    def __init__(self, computer: Computer) -> None:
        super().__init__(computer)
        self.made: dict[bool, _Made] = {}

    def forget(self, for_person: bool, made: _Made) -> None:
        if self.made.get(for_person) is made:
            del self.made[for_person]


@dataclass(kw_only=True)
class Viewer:
    """Gives out links to desktops. One that was made a moment ago is given again."""

    links: Links
    computers: Computers
    takeovers: Takeovers

    async def link(self, computer: Computer, *, for_person: bool = False) -> tuple[str, int]:
        """A URL and the seconds that it has left. An agent's only watches, and not a private takeover."""
        given = computer.part(_Given)
        made = given.made.get(for_person)
        if made is None or made.age > _REUSE_SECONDS:
            made = _Made()
            app = LinkApp(
                computer=computer,
                computers=self.computers,
                takeovers=self.takeovers if for_person else None,
                seconds_left=made.seconds_left,
            )
            made.url = await self.links.publish(
                app,
                computer=computer,
                expires_in=LINK_SECONDS,
                role="person" if for_person else "agent",
                while_private=for_person,
                release=lambda: given.forget(for_person, made),
            )
            given.made[for_person] = made
        return made.url, made.seconds_left()
