"""Makes a new sandbox with its own copy of another's files, as they are or as they were before a call."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from jumpseat import erasing
from jumpseat.changes.copying import Copier
from jumpseat.changes.link import Link
from jumpseat.changes.moments import find_call, step_before
from jumpseat.changes.plans import Draft
from jumpseat.changes.rewinds import check_public, tracked_files
from jumpseat.changes.scanner import Storage
from jumpseat.changes.scope import Scope, root_of
from jumpseat.core.computer import Computer
from jumpseat.core.computers import Computers
from jumpseat.errors import JumpseatError
from jumpseat.journal.files.store import Step
from jumpseat.paths import Paths
from jumpseat.protocol.changes import ForkComputer, Forked
from jumpseat.providers.base import ComputerSpec, Tracked
from jumpseat.targets.hosted import to_the_end
from jumpseat.text import counted, one_line


@dataclass(frozen=True, kw_only=True)
class Forks:
    paths: Paths
    computers: Computers
    storage: Storage
    _making: set[str] = field(default_factory=set)

    async def fork(self, request: ForkComputer, environment: Mapping[str, str]) -> Forked:
        original, folder = self.computers.get(request.name), self.paths.computer(request.new)
        spec, copies = original.spec.forked(request.new, original.folder, folder)
        self.computers.check_new(spec)
        is_used = await asyncio.to_thread(erasing.matching, folder, (*spec.kept, *spec.kept_at_reset))
        if is_used or request.new in self._making:
            message = f"{folder} holds the files of an earlier computer of that name."
            raise JumpseatError("invalid_argument", message, hint="Pick another name, or delete that folder.")
        self._making.add(request.new)
        try:
            step = await self._step(original, request)
            private = await asyncio.to_thread(self.storage.privacy.paths, original.name)
            notes = await self._copy(original, copies)
            if step is not None and (tracked := spec.tracked(folder)):
                put, unrestored = await self._rewind(original, tracked, step)
                private, notes = private - put, notes + unrestored
            await asyncio.to_thread(self.storage.privacy.change_paths, spec.name, add=private)
            computer = await self.computers.add(spec, environment)
        except BaseException:
            await self._discard(spec, folder)
            raise
        finally:
            self._making.discard(request.new)
        when = f"before {request.before}" if request.before else "as they are now"
        computer.notify(f"Forked from {original.name}, with its files {when}.", "info")
        return Forked(computer.info, tuple(notes))

    async def _step(self, original: Computer, request: ForkComputer) -> Step | None:
        check_public(original)
        if request.before is None and original.spec.tracked(original.folder) is None:
            return None
        # This also finds out which files are private, which they must be in the copy too.
        if looking := (await tracked_files(original)).look_soon():
            await asyncio.wait([looking])
        if request.before is None:
            return None
        call = await find_call(original.bus.state, self.storage.recordings, request.before, request.session)
        return step_before(
            call, original.name, await asyncio.to_thread(self.storage.store.steps, original.name)
        )

    async def _copy(self, original: Computer, copies: list[tuple[str, Path]]) -> list[str]:
        """Returns what the person should know."""
        copier, observation = Copier(), original.observe()
        await original.ready()  # It has no home until it has started once.
        for source, destination in copies:
            copying = asyncio.ensure_future(to_the_end(copier.copy, source, destination))
            try:
                await asyncio.shield(copying)
            except asyncio.CancelledError:
                copier.given_up.set()
                await asyncio.gather(copying, return_exceptions=True)
                raise
            except OSError as error:
                message = f"Cannot copy {source}: {error.strerror}. Nothing was made."
                raise JumpseatError("permission_denied", message) from error
        if not observation.is_public:
            message = f"{original.name!r} was taken over privately during the copy, so nothing was made."
            raise JumpseatError("input_busy", message, hint="Fork it after the hand-back.")
        return [f"{counted(copier.unreadable, 'file')} could not be read."] * bool(copier.unreadable)

    async def _rewind(self, original: Computer, tracked: Tracked, step: Step) -> tuple[set[str], list[str]]:
        """Makes the copies as the original was. Returns the paths that it put, and notes for the person."""
        store, was_tracked = self.storage.store, original.spec.tracked(original.folder)
        assert was_tracked is not None
        same = {root for root, real in was_tracked.roots.items() if step.roots.get(root) == real}
        roots = {root: real for root, real in tracked.roots.items() if root in same}
        if not roots:
            raise JumpseatError("invalid_argument", f"{original.name!r} had other folders then.")
        then = await asyncio.to_thread(store.tree, original.name, step.id)
        home = (await original.target()).home
        covered = (*tracked.covered, *tracked.roots)
        link = Link(Scope(roots=roots, covered=covered, home=home, settings=original.settings.changes), None)
        try:
            await link.start(then)
            differing = {entry.path: entry.version async for batch in link.look() for entry in batch.entries}
            now = {path: version for path, version in (then | differing).items() if version is not None}
            draft = Draft(now=now, roots=roots, load=store.content)
            paths = [path for path in differing if root_of(path, tracked.roots) in roots]
            await asyncio.to_thread(draft.restore, then, paths)
            puts = await asyncio.to_thread(draft.puts)
            failed = await link.put(puts, store.content)
        finally:
            await link.close()
        for path, why in failed.items():
            raise JumpseatError(
                "permission_denied", f"Cannot put back {one_line(path)}: {why}. Nothing was made."
            )
        stays = ", ".join(one_line(path) for path in list(draft.stays)[:5]) + ", …" * (len(draft.stays) > 5)
        return {put.path for put in puts}, [f"These are as they are now: {stays}."] * bool(stays)

    async def _discard(self, spec: ComputerSpec, folder: Path) -> None:
        if all(computer.name != spec.name for computer in self.computers):
            with contextlib.suppress(OSError, JumpseatError):
                await to_the_end(erasing.delete_own, folder, (*spec.kept, *spec.kept_at_reset))
                await to_the_end(self.storage.store.forget, spec.name)
