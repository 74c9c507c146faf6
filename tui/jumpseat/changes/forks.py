"""Makes a new sandbox with its own copy of another's files, as they are or as they once were."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from jumpseat import erasing
from jumpseat.changes.copying import Copier
from jumpseat.changes.link import Link
from jumpseat.changes.moments import find_call, step_before
from jumpseat.changes.plans import Draft
from jumpseat.changes.rewinds import check_public, tracked_files
from jumpseat.changes.scanner import Storage
from jumpseat.changes.scope import Scope, is_within, root_of
from jumpseat.changes.tracker.wire import unspelt
from jumpseat.core.computer import Computer
from jumpseat.core.computers import Computers
from jumpseat.core.live_settings import LiveSettings
from jumpseat.errors import JumpseatError
from jumpseat.journal.files.store import PRIVATE, Step
from jumpseat.paths import Paths, private_folder
from jumpseat.protocol.changes import ForkComputer, Forked
from jumpseat.providers.base import ComputerSpec, Tracked
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.targets.hosted import to_the_end
from jumpseat.targets.layout import HOME
from jumpseat.text import counted, one_line


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where a rebuilt sandbox's files come from."""

    name: str
    spec: SandboxSpec | None  # if it still exists
    step: Step | None  # if its files of the time are still stored


@dataclass(frozen=True, kw_only=True)
class Forks:
    paths: Paths
    settings: LiveSettings
    computers: Computers
    storage: Storage
    _making: set[str] = field(default_factory=set)

    async def fork(self, request: ForkComputer, environment: Mapping[str, str]) -> Forked:
        original, folder = self.computers.get(request.name), self.paths.computer(request.new)
        spec, copies = original.spec.forked(request.new, original.folder, folder)
        async with self._making_of(spec):
            step = await self._step(original, request)
            private = await asyncio.to_thread(self.storage.privacy.paths, original.name)
            await original.ready()  # It has no home until it has started once.
            notes = await self._copy(original, copies)
            if step is not None and (tracked := spec.tracked(folder)):
                was_tracked = original.spec.tracked(original.folder)
                assert was_tracked is not None
                same = {root for root, real in was_tracked.roots.items() if step.roots.get(root) == real}
                if same.isdisjoint(tracked.roots):
                    raise JumpseatError("invalid_argument", f"{original.name!r} had other folders then.")
                put, stays = await self._rewind(tracked, same, step)
                private -= put
                notes += _listed("These are as they are now", stays)
            await asyncio.to_thread(self.storage.privacy.change_paths, spec.name, add=private)
            computer = await self.computers.add(spec, environment)
        when = f"before {request.before}" if request.before else "as they are now"
        computer.notify(f"Forked from {original.name}, with its files {when}.", "info")
        return Forked(computer.info, tuple(notes))

    async def rebuild(
        self, spec: SandboxSpec, origin: Origin, environment: Mapping[str, str]
    ) -> tuple[Computer, list[str]]:
        """A sandbox with only the files of a step, and notes for the person. The original need not exist.

        What was there but left out of tracking, such as `node_modules`, is copied as it is now.
        """
        folder, step = self.paths.computer(spec.name), origin.step
        original = self.computers.get(origin.name) if origin.spec else None
        if original is not None:
            check_public(original)
        places, notes = spec.writable(folder), list[str]()
        sources = origin.spec.writable(self.paths.computer(origin.name)) if origin.spec else {}
        async with self._making_of(spec):
            tracked = replace(spec, no_track=False).tracked(folder)
            known = places.keys() & step.roots if step else set()
            untracked = [
                place for place in places if place not in known and await _exists(sources.get(place))
            ]
            if original is not None:
                notes += await self._copy(
                    original, [(sources[place], Path(places[place])) for place in untracked]
                )
                private = await asyncio.to_thread(self.storage.privacy.paths, origin.name)
                copied = {path for path in private if root_of(path, places) in untracked}
                await asyncio.to_thread(self.storage.privacy.change_paths, spec.name, add=copied)
            await asyncio.to_thread(
                _make_folders, [real for place, real in places.items() if place not in untracked]
            )
            if step is not None and tracked is not None:
                await self._rewind(tracked, set(step.roots), step)
                notes += await self._bring_left_out(original, step, {place: places[place] for place in known})
                notes += _listed("These were not tracked, and are as they are now", untracked)
            return await self.computers.add(spec, environment), notes

    @contextlib.asynccontextmanager
    async def _making_of(self, spec: ComputerSpec) -> AsyncIterator[None]:
        """Holds a name, and leaves nothing behind if the block fails."""
        folder = self.paths.computer(spec.name)
        self.computers.check_new(spec)
        is_used = await asyncio.to_thread(erasing.matching, folder, (*spec.kept, *spec.kept_at_reset))
        if is_used or spec.name in self._making:
            message = f"{folder} holds the files of an earlier computer of that name."
            raise JumpseatError("invalid_argument", message, hint="Pick another name, or delete that folder.")
        self._making.add(spec.name)
        try:
            yield
        except BaseException:
            await self._discard(spec, folder)
            raise
        finally:
            self._making.discard(spec.name)

    async def _bring_left_out(
        self, original: Computer | None, step: Step, places: dict[str, str]
    ) -> list[str]:
        then = await asyncio.to_thread(self.storage.store.tree, step.computer, step.id)
        private = await asyncio.to_thread(self.storage.privacy.paths, step.computer)
        copies, missing = [], []
        for path, version in then.items():
            if version.kind == "left_out" and (root := root_of(path, step.roots)) in places and path != root:
                rest = unspelt(path.removeprefix(root))
                is_open = version != PRIVATE and not any(is_within(each, path) for each in private)
                if is_open and await _exists(source := step.roots[root] + rest):
                    copies.append((source, Path(places[root] + rest)))
                else:
                    missing.append(path)
        return await self._copy(original, copies) + _listed(
            "These were not tracked, and are missing", missing
        )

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

    async def _copy(self, original: Computer | None, copies: list[tuple[str, Path]]) -> list[str]:
        """Returns what the person should know."""
        copier, observation = Copier(), original and original.observe()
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
        if original and observation and not observation.is_public:
            message = f"{original.name!r} was taken over privately during the copy, so nothing was made."
            raise JumpseatError("input_busy", message, hint="Fork it after the hand-back.")
        return [f"{counted(copier.unreadable, 'file')} could not be read."] * bool(copier.unreadable)

    async def _rewind(self, tracked: Tracked, wanted: set[str], step: Step) -> tuple[set[str], list[str]]:
        """Makes those of the roots as they were. Returns the paths that it put, and those that stay."""
        store, settings = self.storage.store, self.settings.current.changes
        roots = {root: real for root, real in tracked.roots.items() if root in wanted}
        then = await asyncio.to_thread(store.tree, step.computer, step.id)
        covered = (*tracked.covered, *tracked.roots)
        link = Link(Scope(roots=roots, covered=covered, home=HOME, settings=settings), None)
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
        if failed:
            path, why = next(iter(failed.items()))
            raise JumpseatError(
                "permission_denied", f"Cannot put back {one_line(path)}: {why}. Nothing was made."
            )
        return {put.path for put in puts}, list(draft.stays)

    async def _discard(self, spec: ComputerSpec, folder: Path) -> None:
        if all(computer.name != spec.name for computer in self.computers):
            with contextlib.suppress(OSError, JumpseatError):
                await to_the_end(erasing.delete_own, folder, (*spec.kept, *spec.kept_at_reset))
                await to_the_end(self.storage.store.forget, spec.name)


async def _exists(path: str | None) -> bool:
    return path is not None and await asyncio.to_thread(os.path.lexists, path)


def _make_folders(paths: Iterable[str]) -> None:
    for path in paths:
        private_folder(Path(path).parent)
        os.mkdir(path)


def _listed(opening: str, paths: Sequence[str]) -> list[str]:
    named = ", ".join(map(one_line, paths[:5])) + ", …" * (len(paths) > 5)
    return [f"{opening}: {named}."] if paths else []
