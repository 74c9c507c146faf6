"""The set of computers, whose definitions outlive the daemon."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import cast

from jumpseat.core.asks import Asks
from jumpseat.core.catalog import DEFAULT_COMPUTER, Catalog
from jumpseat.core.computer import Commons, Computer
from jumpseat.core.computers_file import Definitions, DefinitionsFile
from jumpseat.core.footholds import UNREACHED, KeptComputer
from jumpseat.core.takeovers import Takeovers
from jumpseat.core.toolset import Forwarded
from jumpseat.errors import JumpseatError, unknown
from jumpseat.paths import Paths
from jumpseat.protocol.events import ComputerChanged, ComputerRemoved, Noticed
from jumpseat.providers.base import ComputerSpec, Surroundings
from jumpseat.providers.kinds import KINDS, AnySpec
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.settings import Settings
from jumpseat.targets import waiting
from jumpseat.targets.base import Lasting, Nobody

MAX_COMPUTERS = 1000
_CHECK_SECONDS = 1


class Computers:
    def __init__(
        self, paths: Paths, commons: Commons, catalog: Catalog, takeovers: Takeovers, asks: Asks
    ) -> None:
        self._paths, self._commons, self._bus = paths, commons, commons.bus
        self._catalog, self._takeovers, self._asks = catalog, takeovers, asks
        self._store = DefinitionsFile(paths)
        self._all: dict[str, Computer] = {}
        self._default: Computer | None = None  # Until it is stored, it gives way to any of its name.
        self._default_removed = False

    def __iter__(self) -> Iterator[Computer]:
        return iter(list(self._all.values()))

    def get(self, name: str) -> Computer:
        if name not in self._all:
            raise unknown("computer", name, self._all, otherwise="Add one with `jumpseat computer add`.")
        return self._all[name]

    async def read(self) -> Definitions:
        return await self._store.read()

    async def load(self, stored: Definitions) -> None:
        self._default_removed = stored.default_removed
        names = {spec.name.casefold() for spec in stored.computers}
        if DEFAULT_COMPUTER not in names and not self._default_removed:
            self._default = self._insert(SandboxSpec(name=DEFAULT_COMPUTER, prefix=f"{DEFAULT_COMPUTER}_"))
        for spec in stored.computers:
            computer = self._insert(spec)
            computer.is_stored = True
            if path := stored.search_paths.get(spec.name):
                computer.environment.restore(path)
        self._commons.background.spawn(self._watch_file())

    async def take_up(self) -> None:
        """Goes on with the computers that an earlier daemon left running, and ends whatever else it left."""
        ledger, going_on = self._commons.ledger, {}
        for name in ledger.all(UNREACHED, bool):
            ledger.drop(f"{UNREACHED}/{name}")
        for name, kept in ledger.all("computer", KeptComputer).items():
            spec = self._all[name].spec if name in self._all else None
            if spec is not None and spec.kind == kept.spec.kind and not spec.needs_restart_after(kept.spec):
                going_on[name] = kept
            else:
                ledger.drop(f"computer/{name}")
                text = f"What ran on {name!r} is ended, since its definition has changed or is gone."
                self._bus.publish(Noticed(text, level="warning"))
                if kept.foothold.is_remote:
                    self._commons.background.spawn(self._end_far_away(kept))
        spared = {kept.foothold.address for kept in going_on.values()}
        await asyncio.to_thread(waiting.end_all, self._paths.sockets, spared)
        for kind in KINDS:
            await kind.sweep(self._paths, self._commons.settings.current, going_on)
            self._commons.background.spawn(kind.sweep_far_away(self._paths, going_on))
        for name, kept in going_on.items():
            await self._all[name].rejoin(kept)
        self._commons.settings.on_change.append(self._settings_changed)

    async def _end_far_away(self, kept: KeptComputer) -> None:
        around = Surroundings(
            folder=self._paths.computer(kept.spec.name),
            settings=self._commons.settings.current,
            environment=os.environ,
            lasting=Lasting(sockets=self._paths.sockets, seconds=0, earlier=kept.foothold),
        )
        await (await kept.spec.make_target(Nobody(), around)).close()

    def _settings_changed(self, before: Settings) -> None:
        if before.detach_hours != self._commons.settings.current.detach_hours:
            for computer in self:
                computer.linger()

    async def add(self, spec: ComputerSpec, environment: Mapping[str, str] | None = None) -> Computer:
        """Defines and starts a computer. One that does not start is not kept, but an earlier home is."""
        twin = self.check_new(spec)
        if twin is not None:
            self._drop(twin)
        computer = self._insert(spec)
        computer.environment.give(environment or {})
        had_folder = True
        try:
            had_folder = await asyncio.to_thread(os.path.lexists, computer.folder)
            await computer.ready()
        except BaseException:
            await asyncio.shield(
                self._commons.background.spawn(self._undo(computer, twin, erase=not had_folder))
            )
            raise
        return computer

    def check_new(self, spec: ComputerSpec) -> Computer | None:
        """Refuses a definition that cannot be added. Returns the unused default, if that has to give way."""
        spec.check()
        # Names are folders too, and some file systems ignore case.
        twin = next((c for c in self if c.name.casefold() == spec.name.casefold()), None)
        if twin and (twin is not self._default or twin.is_stored or twin.info.status == "provisioning"):
            hint = f"Pick another name, or change it with `jumpseat computer edit {twin.name}`."
            raise JumpseatError("invalid_argument", f"There is a computer named {twin.name!r}.", hint=hint)
        if len(self._all) >= MAX_COMPUTERS:
            message = f"There are {MAX_COMPUTERS:,} computers, which is the limit."
            raise JumpseatError("limit_exceeded", message, hint="Remove one first.")
        self._catalog.check_names(spec, ())
        return twin

    async def _keep(self, computer: Computer) -> None:
        """Stores a computer that has started for the first time."""
        if not computer.is_stored:
            await self._store_changed(computer)

    async def give_environment(self, computer: Computer, environment: Mapping[str, str]) -> None:
        """A person's variables, for what starts on the computer from now on."""
        before = computer.environment.stored_path
        computer.environment.give(environment)
        if computer.is_stored and computer.environment.stored_path != before:
            await self._save()

    async def stop(self, computer: Computer) -> None:
        """Ends everything on a computer. Its next use starts it again."""
        _check_stays(computer)
        if computer.info.status != "stopped":
            _tell_of_end(computer, "stopped", "Your next call starts it again.")
        await computer.stop()

    async def restart(self, computer: Computer) -> None:
        _check_stays(computer)
        if computer.info.status != "stopped":
            _tell_of_end(computer, "restarted")
        await computer.restart()

    async def edit(self, computer: Computer, spec: ComputerSpec) -> bool:
        """Returns whether that took a restart. A computer that ran and then does not start is put back."""
        async with computer.editing:
            _check_stays(computer)
            old, status = computer.spec, computer.info.status
            spec = spec.with_secrets_of(old)
            await asyncio.to_thread(spec.check)
            spec.check_follows(old)
            self._define(computer, spec)
            restarts = status != "stopped" and spec.needs_restart_after(old)
            if restarts and status == "ready":
                await self._try_out(computer, old)
            await self._store_changed(computer)
            if restarts:
                _tell_of_end(computer, "changed and restarted", computer.briefing())
            elif spec.briefing(computer.settings) != old.briefing(computer.settings):
                computer.actors.tell_users_of(
                    spec.name, f"A person changed {spec.name!r}. {computer.briefing()}"
                )
        if restarts and status != "ready":
            await computer.restart()
        return restarts

    async def _try_out(self, computer: Computer, old: ComputerSpec) -> None:
        try:
            await computer.restart()
        except JumpseatError as error:
            _check_stays(computer)
            self._define(computer, old)
            _tell_of_end(computer, "restarted")
            await self._save()
            with contextlib.suppress(JumpseatError):
                await computer.ready()
            message = f"{computer.name!r} did not start with that change, so it is as it was. {error.message}"
            raise JumpseatError(error.code, message, hint=error.hint, retryable=False) from None

    async def reset(self, computer: Computer) -> None:
        """Ends everything on a computer, erases a sandbox's home, and starts it again."""
        _check_stays(computer)
        await computer.erase()
        self._asks.drop(computer.name, "was reset")
        text = f"A person reset {computer.name!r}: its shells and programs have ended"
        erased = ", and its home is empty." if computer.has("home") else "."
        computer.actors.tell_users_of(computer.name, text + erased)
        await computer.ready()

    async def remove(self, computer: Computer) -> None:
        _check_stays(computer)
        computer.update(status="stopped", cause=None)
        computer.removed = True
        for call in self._takeovers.calls.values():
            if call.runs_on is computer and call.is_held:
                message = f"A person removed {computer.name!r}, so this call did not run."
                call.interrupt(JumpseatError("target_unavailable", message, retryable=False))
        try:
            await computer.erase()
        except Exception:
            computer.removed = False
            raise
        self._drop(computer)
        self._default_removed |= computer.name == DEFAULT_COMPUTER
        await self._save()

    async def redefine(self, computer: Computer, spec: ComputerSpec) -> None:
        """For a change that needs no restart, such as of the prefix."""
        self._define(computer, spec)
        await self._store_changed(computer)

    def _define(self, computer: Computer, spec: ComputerSpec) -> None:
        _check_stays(computer)
        forwarded = self._catalog.toolset(computer).forwarded if spec.server else Forwarded()
        self._catalog.check_names(spec, forwarded.tools)
        computer.spec = spec
        self._catalog.serve(computer, forwarded)
        computer.update(prefix=spec.prefix, label=spec.label)
        if spec.capabilities != computer.info.capabilities:
            computer.update(
                capabilities=spec.capabilities, desktop="off" if computer.has("desktop") else "none"
            )

    async def _store_changed(self, computer: Computer) -> None:
        computer.is_stored = True
        await self._save()

    async def close(self, *, only_those_away: bool = False) -> None:
        await asyncio.gather(*(each.stop() for each in self if each.is_away or not only_those_away))

    def _insert(self, spec: ComputerSpec) -> Computer:
        computer = self._all[spec.name] = Computer(
            spec, self._paths.computer(spec.name), self._commons, self._keep
        )
        self._catalog.serve(computer)
        self._bus.publish(ComputerChanged(computer.info))
        if self._takeovers.is_paused:
            self._takeovers.take(computer, paused=True)
        return computer

    def _drop(self, computer: Computer) -> None:
        computer.removed = True
        if self._all.get(computer.name) is computer:
            self._asks.drop(computer.name, "was removed")
            if computer.control.hold:
                self._takeovers.release(computer)
            del self._all[computer.name]
            self._catalog.withdraw(computer)
            self._bus.publish(ComputerRemoved(computer.name))

    async def _undo(self, computer: Computer, twin: Computer | None, *, erase: bool) -> None:
        if computer.removed:
            return
        computer.removed = True
        with contextlib.suppress(JumpseatError):
            await (computer.erase() if erase else computer.stop())
        self._drop(computer)
        if twin is not None:
            self._default = self._insert(twin.spec)

    async def _save(self) -> None:
        kept = [computer for computer in self if computer.is_stored]
        specs = cast(tuple[AnySpec, ...], tuple(computer.spec for computer in kept))
        paths = {computer.name: path for computer in kept if (path := computer.environment.stored_path)}
        await self._store.write(
            Definitions(computers=specs, default_removed=self._default_removed, search_paths=paths)
        )
        while self._store.set_aside:
            copy = self._store.set_aside.pop()
            text = f"computers.json was changed while the daemon ran. That version is kept as {copy}."
            self._bus.publish(Noticed(text, level="warning"))

    async def _watch_file(self) -> None:
        """Says so while the file is damaged, or the person would find out only when the next daemon fails."""
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            fault = await asyncio.to_thread(self._store.fault)
            self._bus.problem("computers", f"The next daemon will not start. {fault}" if fault else None)


def _check_stays(computer: Computer) -> None:
    """A second erasure could go on after the name is free, in the folder of the next computer."""
    if computer.removed:
        raise JumpseatError("target_unavailable", f"The computer {computer.name!r} is being removed.")


def _tell_of_end(computer: Computer, done: str, more: str = "") -> None:
    text = f"A person {done} {computer.name!r}: its shells and programs have ended. {more}"
    computer.actors.tell_users_of(computer.name, text.rstrip())
