"""One computer's life: started at first use, started again after it is lost."""

from __future__ import annotations

import asyncio
import functools
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Concatenate, Literal, ParamSpec, TypeVar, cast

from msgspec.structs import replace

from jumpseat.core.actors import Actors
from jumpseat.core.background import Background
from jumpseat.core.bus import Bus
from jumpseat.core.control import Control, Observation
from jumpseat.core.effects import Effects
from jumpseat.core.environment import Environment
from jumpseat.core.footholds import UNREACHED, KeptComputer, unreached
from jumpseat.core.ledger import Ledger
from jumpseat.core.live_settings import LiveSettings
from jumpseat.core.questions import Questions
from jumpseat.errors import JumpseatError
from jumpseat.prefix import Prefix
from jumpseat.protocol.blocks import gist_of_error
from jumpseat.protocol.events import ComputerChanged, Noticed
from jumpseat.protocol.records import Capability, ComputerInfo, Status, Takeover
from jumpseat.providers.base import ComputerSpec, Surroundings
from jumpseat.providers.kinds import AnySpec
from jumpseat.providers.vnc import VNC_BRIEFING
from jumpseat.settings import Settings
from jumpseat.targets import mounts
from jumpseat.targets.base import Foothold, Lasting, Process, Target

_log = logging.getLogger(__name__)
_prefix = functools.lru_cache(maxsize=2048)(Prefix)  # Every call asks for one, and making one checks it.


class Part:
    """Something that lives on a computer, such as its desktop. Unless it `lasts`, it does so for one life."""

    lasts: ClassVar[bool] = False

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

    async def catch_up(self) -> None:
        """Takes in what has happened on the computer so far, as before a hand-back. It returns soon."""

    def hand_back_news(self) -> str:
        """What agents are to be told of the takeover that is ending."""
        return ""

    def handed_back(self, *, keep_screen: bool) -> None:
        """The person gave up control. With `keep_screen`, agents may see what a private one left there."""

    async def refresh(self) -> None:
        """A person asked for a running computer to be checked and mended."""

    async def close(self) -> None:
        """Ends it. The target may no longer answer. One that `lasts` is closed only by a reset or removal."""


P = TypeVar("P", bound=Part)
T = TypeVar("T")
Needs = ParamSpec("Needs")


@dataclass(frozen=True, kw_only=True)
class Commons:
    """What all computers share."""

    bus: Bus
    background: Background
    settings: LiveSettings
    actors: Actors
    questions: Questions
    ledger: Ledger
    make_target: Callable[[Computer, ComputerSpec, Surroundings], Awaitable[Target]]
    # Each runs in turn as a computer starts, once any target is up. If one raises, the start has failed.
    starters: Sequence[Callable[[Computer, Target | None], Awaitable[None]]]


class Computer:
    def __init__(
        self,
        spec: ComputerSpec,
        folder: Path,
        commons: Commons,
        on_started: Callable[[Computer], Awaitable[None]],
    ) -> None:
        self.name, self.spec, self.folder = spec.name, spec, folder
        self.bus, self.actors, self.questions = commons.bus, commons.actors, commons.questions
        self.ledger = commons.ledger
        self._commons, self._on_started = commons, on_started
        self.removed = False
        self.is_stored = False  # in computers.json, from when it first starts or a person changes it
        self.control = Control(spec.name)
        self.editing = asyncio.Lock()  # held until a new definition has started, or has been taken back
        self.effects = Effects()
        self.environment = Environment()
        self.info = ComputerInfo(
            name=spec.name,
            kind=spec.kind,
            prefix=spec.prefix,
            label=spec.label,
            desktop="off" if self.has("desktop") else "none",
            capabilities=spec.capabilities,
        )
        self._target: Target | None = None
        self.is_away = False  # Its target's link is down, and its work goes on.
        self._is_unmet = False  # Its target is an earlier daemon's, and has not been reached yet.
        self._caveat = ""
        self._mounted = mounts.identities(())  # as they were when this life began
        self._parts: dict[object, Part] = {}
        self._starting: asyncio.Task[None] | None = None
        self._changing = asyncio.Lock()  # orders starts, stops and erasure

    @property
    def prefix(self) -> Prefix:
        return _prefix(self.spec.prefix)

    @property
    def settings(self) -> Settings:
        return self._commons.settings.current

    def has(self, capability: Capability) -> bool:
        return capability in self.spec.capabilities

    def is_on(self, target: Target | None) -> bool:
        return target is self._target

    def briefing(self) -> str:
        return " ".join(
            filter(None, [self.spec.briefing(self.settings), self.spec.vnc and VNC_BRIEFING, self._caveat])
        )

    def observe(self) -> Observation:
        return Observation(self.control, self.bus)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        return self._commons.background.spawn(work)

    def notify(self, text: str, level: Literal["info", "warning", "error"] = "warning") -> None:
        """Puts a notice for the person into the log."""
        self.bus.publish(Noticed(text=text, level=level, computer=self.name))

    def update(self, **changes: Any) -> None:
        """Changes fields of `info`, and tells viewers."""
        before, self.info = self.info, replace(self.info, **changes)
        if self.info != before and not self.removed:
            self.bus.publish(ComputerChanged(self.info))

    def part(
        self, kind: Callable[Concatenate[Computer, Needs], P], *needs: Needs.args, **named: Needs.kwargs
    ) -> P:
        """The one part of a kind, made at first use with whatever else it needs."""
        if kind not in self._parts:
            self._parts[kind] = kind(self, *needs, **named)
        return cast(P, self._parts[kind])

    def find(self, kind: type[P]) -> P | None:
        return next((part for part in self._parts.values() if isinstance(part, kind)), None)

    def parts(self) -> list[Part]:
        """Those that last come first, since their programs may be using the others."""
        return sorted(self._parts.values(), key=lambda part: not part.lasts)

    async def ready(self) -> None:
        """Starts the computer unless it runs. Callers at the same time share one attempt."""
        await self.reach()
        if self.info.status != "ready":
            if self._starting is None or self._starting.done():
                self._starting = self.spawn(self._start(self._bring_up))
            starting = self._starting
            await asyncio.wait([starting])
            if starting.cancelled():
                raise self.unavailable("was stopped while it started")
            starting.result()

    async def reach(self) -> None:
        """Raises if its link is down and stays so. It starts nothing."""
        while self.is_away and self._target is not None:
            await self._target.reach()

    async def rejoin(self, kept: KeptComputer) -> None:
        """Begins to take up the life that it had under an earlier daemon."""
        self.is_away = self._is_unmet = True
        self._mounted = kept.mounted
        self.update(status="provisioning")
        await self._start_target(self.spec, kept.foothold)

    async def taken_up(self) -> None:
        """Returns when a `rejoin` has succeeded or failed."""
        await self.bus.until(lambda: not self._is_unmet and self.info.status != "provisioning")

    def take_up(self, key: str, *, pty: bool = False, offset: int = 0, repeat: bool = True) -> Process | None:
        return self._target.take_up(key, pty=pty, offset=offset, repeat=repeat) if self._target else None

    def linger(self) -> None:
        """Passes the setting `detach_hours` on to its target."""
        if self._target is not None:
            self._target.linger(self.settings.detach_hours * 3600)

    async def target(self) -> Target:
        if not self.has("shell"):
            message = f"{self.name!r} has no shell or files: it is {self.spec.label}."
            raise JumpseatError("unsupported", message)
        await self.ready()
        if self._target is None:
            raise self.unavailable("was lost as soon as it started")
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

    async def catch_up(self) -> None:
        for part in self.parts():
            await part.catch_up()

    async def stop(self) -> None:
        self._begin_stopping()
        async with self._changing:
            await self._close(self._detach())

    async def restart(self) -> None:
        await self.stop()
        await self.ready()

    async def erase(self) -> None:
        """Stops it, and deletes all that it has kept."""
        if self._target is not None:
            self._target.is_to_be_erased = True
        self._begin_stopping()
        async with self._changing:
            await self._close(self._detach())
            await self.spec.erase(self._surroundings())
            lasting, self._parts = self.parts(), {}
            await self._close(lasting)

    def lose(self, cause: str, status: Status = "disconnected") -> None:
        """Ends this life because it broke. The next call starts another."""
        if self.info.status != "ready" and not self.is_away:
            return
        was_unmet, was_away = self._is_unmet, self.is_away
        self.spawn(self._close_in_turn(self._detach()))
        self.update(status="stopped" if was_unmet else status, cause=None if was_unmet else cause)
        if was_away:
            text = f"The shells and programs of {self.name!r} have ended. {cause}"
            self.notify(text)
            self.actors.tell_users_of(self.name, text)

    def link_broke(self, cause: str) -> None:
        if self.is_away or self.info.status in ("ready", "provisioning"):
            self.is_away = True
            self.update(status="disconnected", cause=cause)

    def link_came_back(self) -> None:
        if not self.is_away:
            return
        was_unmet, self.is_away, self._is_unmet = self._is_unmet, False, False
        if was_unmet:
            self._starting = self.spawn(self._start(self._start_parts_again))
        else:
            self.notify(f"{self.name} is connected again.", "info")
        is_starting = self._starting is not None and not self._starting.done()
        self.update(status="provisioning" if is_starting else "ready", cause=None)

    def unavailable(self, what: str) -> JumpseatError:
        hint = f"A person can look with `jumpseat computer describe {self.name}`."
        return JumpseatError("target_unavailable", f"The computer {self.name!r} {what}.", hint=hint)

    async def _stop_for_dead_mounts(self) -> str | None:
        """A mount cannot be made again in a sandbox that runs."""
        target, shared = self._target, self.spec.shared_folders
        if self.info.status != "ready" or not shared:
            return None
        now = await asyncio.to_thread(mounts.identities, shared)
        if not (replaced := [path for path in now if now[path] != self._mounted[path]]):
            return None
        # Nothing is ended for a start that would be refused.
        await asyncio.to_thread(mounts.check_mounts, shared, self.folder)
        if self._target is not target or self.info.status != "ready":
            return None
        await self.stop()
        paths = ", ".join(mount.guest for mount in shared if mount.host in replaced)
        text = (
            f"A refresh restarts {self.name!r} to mount {paths} again, which was replaced on the host. "
            "Its shells, programs and desktop have ended. Only its home and mounts are kept."
        )
        self.actors.tell_users_of(self.name, text)
        self.notify(text)
        return text

    def _begin_stopping(self) -> None:
        if self._starting is not None:
            self._starting.cancel()
        if self.is_away and self._target is not None:
            self.spawn(self._target.close())  # or its parts would wait for the link
        self.is_away = self._is_unmet = False
        self.update(status="stopped", cause=None)

    async def _start(self, bring_up: Callable[[], Awaitable[None]]) -> None:
        async with self._changing:
            if self.removed:
                raise self.unavailable("was removed")
            self.update(status="provisioning", cause=None)
            try:
                await bring_up()
            except BaseException as error:
                await self._close(self._detach())
                if isinstance(error, asyncio.CancelledError):
                    raise
                self.update(status="error", cause=gist_of_error(str(error) or type(error).__name__, 2000))
                if isinstance(error, JumpseatError):
                    raise
                _log.exception("%s did not start", self.name)
                raise self.unavailable(f"did not start ({error})") from error
            if not self.is_away:
                self.update(status="ready", cause=None)
        await self._on_started(self)

    async def _bring_up(self) -> None:
        if self.has("shell"):
            try:
                await self._start_target(self.spec)
            except JumpseatError as failure:
                other = None if self.is_stored else await self.spec.stand_in(failure, self._surroundings())
                if other is None:
                    raise
                await self._start_target(other)
                self.spec = other
                self.update(label=other.label)
                self.notify(f"{self.name} is a {other.label} instead. {failure.message}", "info")
                self.actors.tell_users_of(self.name, f"{self.name} is a container. {self.briefing()}")
        for start in self._commons.starters:
            await start(self, self._target)

    async def _start_parts_again(self) -> None:
        """A part that fails is no reason to end the work that goes on."""
        for start in self._commons.starters:
            try:
                await start(self, self._target)
            except JumpseatError as error:
                self.notify(str(error), "error")

    async def _start_target(self, spec: ComputerSpec, earlier: Foothold | None = None) -> None:
        if earlier is None:
            self._mounted = await asyncio.to_thread(mounts.identities, spec.shared_folders)
        self._target = target = await self._commons.make_target(self, spec, self._surroundings(earlier))
        await target.start()
        if target.foothold is not None:
            self.ledger.put(
                f"computer/{self.name}", KeptComputer(cast(AnySpec, spec), target.foothold, self._mounted)
            )
            self.linger()
        if target.caveat and target.caveat != self._caveat:
            self.actors.tell_users_of(self.name, f"On {self.name}: {target.caveat}")
        self._caveat = target.caveat

    def _surroundings(self, earlier: Foothold | None = None) -> Surroundings:
        sockets, seconds = self._commons.settings.paths.sockets, self.settings.detach_hours * 3600
        return Surroundings(
            folder=self.folder,
            settings=self.settings,
            environment=self.environment,
            is_removed=self.removed,
            lasting=Lasting(sockets=sockets, seconds=seconds, earlier=earlier),
        )

    def _detach(self) -> list[Part | Target]:
        """What belongs to this life, in the order that it is to be closed in."""
        ending: list[Part | Target] = [part for part in reversed(self.parts()) if not part.lasts]
        if self._target is not None:
            ending.append(self._target)
        self._parts = {kind: part for kind, part in self._parts.items() if part.lasts}
        self._target, self.is_away, self._is_unmet = None, False, False
        self.ledger.drop(f"computer/{self.name}")
        if self.info.desktop == "live" and self.has("desktop"):
            self.update(desktop="off")
        return ending

    async def _close_in_turn(self, ending: list[Part | Target]) -> None:
        async with self._changing:
            await self._close(ending)

    async def _close(self, ending: Sequence[Part | Target]) -> None:
        for each in ending:
            try:
                await each.close()
            except Exception:
                _log.exception("%s did not close cleanly", self.name)
            if isinstance(each, Target) and each.is_out_of_reach:
                self.ledger.put(f"{UNREACHED}/{self.name}", True)
                self.notify(unreached(self.name))
