"""One computer's life: started at first use, started again after it is lost."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from msgspec.structs import replace

from jumpseat.core.effects import Effects
from jumpseat.core.environment import Environment
from jumpseat.core.privacy import Observation
from jumpseat.core.tool import Tool
from jumpseat.errors import JumpseatError
from jumpseat.prefix import Prefix
from jumpseat.protocol.events import ComputerChanged, NetworkRequest, Noticed
from jumpseat.protocol.records import ComputerInfo, ComputerSpec, Status, Takeover
from jumpseat.targets import factory, mounts
from jumpseat.targets.base import Target
from jumpseat.tools import registry

if TYPE_CHECKING:
    from jumpseat.daemon.hub import Hub

_log = logging.getLogger(__name__)


class Part:
    """Something that lives on a computer for one of its lives, such as its desktop."""

    def __init__(self, computer: Computer) -> None:
        self.computer = computer

    def taken_over(self, takeover: Takeover) -> None:
        """A person took control, or the takeover turned private."""

    async def settle(self) -> None:
        """Returns when nothing that agents did before the takeover is still on its way."""

    async def drain(self) -> None:
        """A private takeover is about to end: stop the person's input, and clear or wait out what is private.

        If this raises or is cancelled, the takeover goes on.
        """

    def handed_back(self) -> None:
        """The person gave up control."""

    async def refresh(self) -> None:
        """A person asked for a running computer to be checked and mended."""

    async def close(self) -> None:
        """The computer is stopping or was lost, so its target may no longer answer."""


P = TypeVar("P", bound=Part)


class Computer:
    def __init__(self, hub: Hub, spec: ComputerSpec) -> None:
        self.hub = hub
        self.name = spec.name
        self.folder = hub.paths.computer(spec.name)
        self.forwarded: tuple[Tool, ...] = ()
        self.removed = False
        self.effects = Effects()
        self.private_spells = 0  # how many private takeovers have begun
        self.environment = Environment()
        desktop: Literal["off", "none"] = "off" if spec.kind == "sandbox" else "none"
        self.info = ComputerInfo(spec.name, spec.kind, spec.prefix, factory.label(spec), desktop=desktop)
        self.define(spec)
        self._target: Target | None = None
        self._mounted = mounts.identities(())  # as they were when this life began
        self._parts: dict[type[Part], Part] = {}
        self._starting: asyncio.Task[None] | None = None
        self._changing = asyncio.Lock()  # orders starts, stops and erasure

    def define(self, spec: ComputerSpec, forwarded: Sequence[Tool] | None = None) -> None:
        """Sets what the computer serves. `Computers` has checked that no two served names are equal."""
        self.spec, self.prefix = spec, Prefix(spec.prefix)
        self.forwarded = self.forwarded if forwarded is None else tuple(forwarded)
        self.tools = {tool.name: tool for tool in registry.tools_of(spec, self.forwarded)}

    @property
    def is_private(self) -> bool:
        takeover = self.hub.takeovers.get(self.name)
        return takeover is not None and takeover.private

    def observe(self) -> Observation:
        return Observation(self)

    def served(self) -> dict[str, Tool]:
        return {self.prefix.serve(name): tool for name, tool in self.tools.items()}

    def rewrite(self, text: str) -> str:
        """Jumpseat's own text, with the names that this computer serves its built-in tools under."""
        return self.prefix.rewrite(text, [name for name, tool in self.tools.items() if not tool.forwarded])

    def update(self, **changes: Any) -> None:
        """Changes fields of `info`, and tells viewers."""
        before, self.info = self.info, replace(self.info, **changes)
        if self.info != before and not self.removed:
            self.hub.publish(ComputerChanged(self.info))

    def part(self, kind: type[P]) -> P:
        """This life's one part of a kind, made at first use."""
        if kind not in self._parts:
            self._parts[kind] = kind(self)
        part = self._parts[kind]
        assert isinstance(part, kind)
        return part

    def parts(self) -> list[Part]:
        return list(self._parts.values())

    async def ready(self) -> None:
        """Starts the computer unless it runs. Callers at the same time share one attempt."""
        if self.info.status != "ready":
            if self._starting is None or self._starting.done():
                self._starting = self.hub.spawn(self._start())
            starting = self._starting
            await asyncio.wait([starting])
            if starting.cancelled():
                raise self._unavailable("was stopped while it started")
            starting.result()

    async def target(self) -> Target:
        if self.spec.kind == "mcp":
            raise JumpseatError(
                "unsupported", f"{self.name!r} is an attached MCP server, with no shell or files."
            )
        await self.ready()
        if self._target is None:
            raise self._unavailable("was lost as soon as it started")
        return self._target

    async def refresh(self) -> str | None:
        """Reconnects and mends what is broken. If that had to end what was running, it says why."""
        ended = await self._stop_for_dead_mounts()
        running = self.parts() if self.info.status == "ready" else []
        await self.ready()
        if self._target is not None:
            await self._target.renew_environment()
        for part in running:
            await part.refresh()
        return ended

    async def _stop_for_dead_mounts(self) -> str | None:
        """A mount cannot be made again in a sandbox that runs."""
        target = self._target
        if self.info.status != "ready" or not self.spec.mounts:
            return None
        now = await asyncio.to_thread(mounts.identities, self.spec.mounts)
        if not (replaced := [path for path in now if now[path] != self._mounted[path]]):
            return None
        # Nothing is ended for a start that would be refused.
        await asyncio.to_thread(mounts.check_mounts, self.spec.mounts, self.folder)
        if self._target is not target or self.info.status != "ready":
            return None
        await self.stop()
        places = ", ".join(mount.guest for mount in self.spec.mounts if mount.host in replaced)
        text = (
            f"A refresh restarts {self.name!r} to mount {places} again, which was replaced on the host. "
            "Its shells, programs and desktop have ended. Only its home and mounts are kept."
        )
        self.hub.actors.tell_users_of(self.name, text)
        self.hub.publish(Noticed(text, "warning", self.name))
        return text

    async def stop(self, *, erase: bool = False) -> None:
        if self._starting is not None:
            self._starting.cancel()
        self.update(status="stopped", cause=None)
        async with self._changing:
            await self._close(*self._detach())
            if erase:
                await factory.erase(self.spec, self.folder, self.hub.settings, self.environment)

    def lose(self, cause: str, status: Status = "disconnected") -> None:
        """Ends this life because it broke. The next call starts another."""
        if self.info.status == "ready":
            self.update(status=status, cause=cause)
            self.hub.spawn(self._close_in_turn(*self._detach()))

    async def _start(self) -> None:
        async with self._changing:
            if self.removed:
                raise self._unavailable("was removed")
            self.update(status="provisioning", cause=None)
            try:
                await self._bring_up()
            except BaseException as error:
                await self._close(*self._detach())
                if isinstance(error, asyncio.CancelledError):
                    raise
                self.update(status="error", cause=str(error) or type(error).__name__)
                if isinstance(error, JumpseatError):
                    raise
                _log.exception("%s did not start", self.name)
                raise self._unavailable(f"did not start ({error})") from error
            self.update(status="ready")
        await self.hub.computers.keep(self)

    async def _bring_up(self) -> None:
        if self.spec.kind != "mcp":
            host = _Host(self)
            await factory.load(self.spec)
            self._mounted = await asyncio.to_thread(mounts.identities, self.spec.mounts)
            self._target = host.target = factory.make_target(
                self.spec, self.folder, host, self.hub.settings, self.environment
            )
            await self._target.start()
            if self.spec.kind == "sandbox":
                from jumpseat.desktop.part import Desktop

                await self.part(Desktop).stand_by(self._target)
        if self.spec.has_server:
            from jumpseat.attached import Forwarded

            await self.part(Forwarded).start(self._target)

    def _detach(self) -> tuple[list[Part], Target | None]:
        parts, target = self.parts(), self._target
        self._parts, self._target = {}, None
        if self.info.desktop == "live" and self.spec.kind == "sandbox":
            self.update(desktop="off")
        return parts, target

    async def _close_in_turn(self, parts: list[Part], target: Target | None) -> None:
        async with self._changing:
            await self._close(parts, target)

    async def _close(self, parts: list[Part], target: Target | None) -> None:
        everything: list[Part | Target] = [*reversed(parts), *filter(None, [target])]
        for closing in everything:
            try:
                await closing.close()
            except Exception:
                _log.exception("%s did not close cleanly", self.name)

    def _unavailable(self, what: str) -> JumpseatError:
        hint = f"A person can look with `jumpseat computer describe {self.name}`."
        return JumpseatError("target_unavailable", f"The computer {self.name!r} {what}.", hint=hint)


class _Host:
    """What one target may ask of the daemon. A target from an earlier life is no longer heard."""

    def __init__(self, computer: Computer) -> None:
        self._computer = computer
        self.target: Target | None = None

    async def ask(self, kind: Literal["confirm", "secret", "text"], text: str) -> str | None:
        return await self._computer.hub.questions.ask(self._computer.name, kind, text)

    def lost(self, cause: str) -> None:
        if self.target is self._computer._target:
            self._computer.lose(cause)

    def network(self, host: str, port: int, allowed: bool, detail: str) -> None:
        self._computer.hub.publish(NetworkRequest(self._computer.name, host, port, allowed, detail))
