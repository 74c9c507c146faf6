"""Applies a sandbox's rules on hosts, holds a new host for the person, and tells agents of refusals."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from jumpseat import clock
from jumpseat.core.computer import Computer, Part
from jumpseat.errors import JumpseatError
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import Access, Approval, Outcome, Preview, Subject
from jumpseat.protocol.requests import Decide
from jumpseat.providers.base import ComputerSpec
from jumpseat.text import human_duration, one_line

MAX_HELD = 16  # on one computer
MAX_UNREAD = 5  # notices about one computer's hosts that wait for one agent
DENIED_SECONDS = 10  # A program's own retries do not ask again.
_MAX_REMEMBERED = 64
_MAX_SUSPECTS = 5
_STOPPED = "the computer stopped"
_ACTOR, _TOOL = "proxy", "network"


@dataclass(eq=False, kw_only=True)
class _Held:
    approval: Approval
    gate: HostGate
    refusal: asyncio.Future[str | None] = field(default_factory=asyncio.Future)
    since: float = field(default_factory=time.monotonic)
    waiting: int = 0  # connections

    def announce(self) -> None:
        approval = self.approval
        started = ev.CallStarted(
            id=approval.id,
            computer=approval.computer,
            tool=approval.tool,
            own_name="",
            actor=approval.actor,
            role="agent",
            summary=approval.summary,
            arguments=approval.arguments,
            acts_on=Subject(),
        )
        self.gate.computer.bus.publish(started)


@dataclass(eq=False)
class Hosts:
    """The held hosts of all computers. Each is logged as a call, so whatever shows a held call shows it."""

    new_id: Callable[[], str]
    redefine: Callable[[Computer, ComputerSpec], Awaitable[None]]
    held: dict[str, _Held] = field(default_factory=dict)

    def holds(self, id: str) -> bool:
        return id in self.held

    def announce_all(self) -> None:
        for held in self.held.values():
            held.announce()

    async def decide(self, decision: Decide) -> None:
        held = self.held[decision.id]
        if decision.arguments not in (None, held.approval.arguments):
            message = "A host cannot be edited."
            raise JumpseatError("invalid_argument", message, hint="Allow it, or deny it with a reason.")
        if decision.approve and decision.always:
            computer = held.gate.computer
            await self.redefine(computer, computer.spec.allowing(held.approval.host))
        held.gate.decide(held, decision)


class HostGate(Part):
    """The `Gate` that a sandbox's proxy asks, until that sandbox stops."""

    def __init__(self, computer: Computer, hosts: Hosts) -> None:
        super().__init__(computer)
        self._hosts = hosts
        self._denied: deque[tuple[str, float, str]] = deque(maxlen=_MAX_REMEMBERED)  # host, until and why
        self._passes: deque[str] = deque(maxlen=_MAX_REMEMBERED)  # allowed once, after their programs gave up

    def access(self, host: str) -> Access:
        return self.computer.spec.host_access(_plain(host))

    async def approval(self, host: str, port: int) -> str | None:
        host = _plain(host)
        if self.computer.find(HostGate) is not self:
            return _STOPPED
        if host in self._passes:
            self._passes.remove(host)
            return None
        for denied, until, why in self._denied:
            if denied == host and time.monotonic() < until:
                return why
        if self.computer.control.is_private:
            return self._refuse_in_private(host)
        holding = {held.approval.host: held for held in self._held()}
        if host not in holding and len(holding) >= MAX_HELD:
            return f"{MAX_HELD} other hosts are waiting for a person already"
        held = holding.get(host) or self._hold(host, port)
        held.waiting += 1
        try:
            return await asyncio.shield(held.refusal)
        finally:
            held.waiting -= 1

    def passed(self, host: str, port: int, detail: str) -> None:
        self._log(host, port, True, detail)

    def refused(self, host: str, port: int, why: str, *, by_rule: bool) -> None:
        self._log(host, port, False, why)
        if by_rule:
            # A program that tunnels, as for https, shows only the status.
            self._tell(f"refused {host}:{port}: {why.rstrip('.')}.")

    def decide(self, held: _Held, decision: Decide) -> None:
        if held.refusal.done():
            return None
        host = held.approval.host
        self.computer.bus.publish(
            ev.CallDecided(decision.id, approved=decision.approve, reason=decision.reason)
        )
        if not decision.approve:
            why = "a person denied it" + (f": {one_line(decision.reason, 1000)}" if decision.reason else "")
            self._denied.append((host, time.monotonic() + DENIED_SECONDS, why))
            return self._end(held, "refused", why)
        if not held.waiting:
            self._passes.extend([] if decision.always else [host])
            self._tell(f"now lets {host} through{'' if decision.always else ' once'}: a person allowed it.")
        return self._end(held, "ok", None)

    async def close(self) -> None:
        for held in self._held():
            self._end(held, "cancelled", _STOPPED)

    def _held(self) -> list[_Held]:
        return [held for held in self._hosts.held.values() if held.gate is self]

    def _hold(self, host: str, port: int) -> _Held:
        seconds = self.computer.settings.approval_timeout_seconds
        approval = Approval(
            id=self._hosts.new_id(),
            computer=self.computer.name,
            tool=_TOOL,
            actor=_ACTOR,
            summary=f"{host}:{port}",
            arguments={"host": host, "port": port},
            reason="--other-hosts ask",
            expires=clock.now() + seconds,
            preview=Preview(self._preview(host)),
            host=host,
        )
        held = self._hosts.held[approval.id] = _Held(approval=approval, gate=self)
        self.computer.spawn(self._expire(held, seconds))
        held.announce()
        self.computer.bus.publish(ev.CallHeld(approval))
        self._tell(f"holds {host}:{port} until a person decides. If your program gives up, try again later.")
        return held

    async def _expire(self, held: _Held, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with clock.timeout_at(held.approval.expires):
                await asyncio.shield(held.refusal)
        if not held.refusal.done():
            self._end(held, "refused", f"no one allowed it within {human_duration(seconds)}")

    def _preview(self, host: str) -> str:
        state, name = self.computer.bus.state, self.computer.name
        entries = (*state.in_flight.values(), *state.running.values())
        running = [entry for entry in entries if entry.computer == name and entry.outcome == "running"]
        suspects = [f"  {entry.summary}" for entry in running[-_MAX_SUSPECTS:]]
        choices = (
            f"Approving lets through what is waiting. Always adds {host} to the allowed hosts of {name}."
        )
        return "\n".join([*["Running there:", *suspects, ""] * bool(suspects), choices])

    def _end(self, held: _Held, outcome: Outcome, why: str | None) -> None:
        approval = held.approval
        del self._hosts.held[approval.id]
        duration = round((time.monotonic() - held.since) * 1000, 2)
        error = why and f"{'cancelled' if outcome == 'cancelled' else 'permission_denied'}: {why}"
        self.computer.bus.publish(ev.CallFinished(approval.id, outcome, duration, error=error))
        if why and not held.waiting:
            self._tell(f"refused {approval.summary}: {why.rstrip('.')}.")
        held.refusal.set_result(why)

    def _refuse_in_private(self, host: str) -> str:
        """A hold would put the host into the recording. A notice is shown, and recorded without its text."""
        why = "no one is asked about a new host during a private takeover"
        self._denied.append((host, time.monotonic() + DENIED_SECONDS, why))
        allowing = f"jumpseat computer edit {self.computer.name} --allow-host {host}"
        self.computer.notify(f"Refused {host}: {why}. `{allowing}` allows it.")
        return why

    def _log(self, host: str, port: int, allowed: bool, detail: str) -> None:
        name = self.computer.name
        event = ev.NetworkRequest(computer=name, host=host, port=port, allowed=allowed, detail=detail)
        self.computer.bus.publish(event)

    def _tell(self, what: str) -> None:
        """A program may try hundreds of hosts, and those must not push other notices out."""
        if self.computer.control.is_private:
            return
        name = self.computer.name
        start = f"The proxy of {name} "
        for agent in self.computer.actors.agents:
            if name in agent.used:
                unread = [notice for notice in agent.notices if notice.text.startswith(start)]
                if all(notice.text != start + what for notice in unread):
                    agent.tell(start + what)
                    for stale in unread[: 1 - MAX_UNREAD]:
                        agent.withdraw(stale)


def _plain(host: str) -> str:
    return host.lower().removesuffix(".")
