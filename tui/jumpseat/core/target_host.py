"""Makes a computer's target, with the `Host` through which that reaches the daemon."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from jumpseat.core.computer import Computer
from jumpseat.core.hosts import HostGate, Hosts
from jumpseat.providers.base import ComputerSpec, Surroundings
from jumpseat.targets.base import Gate, Target


async def make_target(hosts: Hosts, computer: Computer, spec: ComputerSpec, around: Surroundings) -> Target:
    host = _Host(computer, hosts)
    host.target = await spec.make_target(host, around)
    return host.target


@dataclass(eq=False)
class _Host:
    """A target from an earlier life is no longer heard."""

    computer: Computer
    hosts: Hosts
    target: Target | None = None

    async def ask(self, kind: Literal["confirm", "secret", "text"], text: str) -> str | None:
        return await self.computer.questions.ask(self.computer.name, kind, text)

    def lost(self, cause: str) -> None:
        if self.computer.is_on(self.target):
            self.computer.lose(cause)

    def away(self, cause: str) -> None:
        if self.computer.is_on(self.target):
            self.computer.link_broke(cause)
        elif self.target is not None:  # It is next to be closed, after parts that would wait for the link.
            self.computer.spawn(self.target.close())

    def back(self) -> None:
        if self.computer.is_on(self.target):
            self.computer.link_came_back()

    def progress(self, text: str) -> None:
        if self.computer.is_on(self.target) and self.computer.info.status == "provisioning":
            self.computer.update(cause=text)

    def warn(self, text: str) -> None:
        self.computer.notify(text)

    def gate(self) -> Gate:
        return self.computer.part(HostGate, self.hosts)
