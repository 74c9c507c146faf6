"""Keeps the store's tree of one computer equal to its tracked folders."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from jumpseat import clock
from jumpseat.changes.link import Batch, Entry, Link, Lost
from jumpseat.changes.privacy import Privacy, Spell
from jumpseat.changes.scope import Scope, is_left_out_by_rule, is_within
from jumpseat.core.computer import Computer
from jumpseat.errors import JumpseatError
from jumpseat.journal.files import freeing
from jumpseat.journal.files.store import PRIVATE, Cause, FileStore, Put, Sides, Version, hash_of
from jumpseat.protocol.records import ChangeSet, Tracking
from jumpseat.providers.base import Tracked
from jumpseat.targets.base import Target

PROGRESS_SECONDS = 0.3
MAX_PRIVATE_CONTENTS = 100_000
_EMPTY = hash_of(b"")


class Author(NamedTuple):
    """Whose doing the changes at one look are."""

    by: Literal["call", "outside", "person"]
    calls: tuple[str, ...] = ()


_NOBODY = Author("outside")


@dataclass(frozen=True, kw_only=True)
class Storage:
    """What the scanners of all computers share."""

    store: FileStore
    privacy: Privacy
    recordings: Path


@dataclass
class Look:
    is_start: bool = False  # It only finds out how things stand, so what differs is nobody's doing.
    step: int = 0  # 0 while nothing is found
    author: Author = _NOBODY
    changed: dict[str, Sides] = field(default_factory=dict)  # what may be told
    changes: ChangeSet = field(default_factory=ChangeSet)  # as it was told
    made_private: int = 0
    count: int = 0


class Scanner:
    """One look at a time. After an error it starts afresh."""

    def __init__(self, computer: Computer, tracked: Tracked, target: Target, storage: Storage) -> None:
        self._computer, self._tracked, self._target = computer, tracked, target
        self._storage, self.store, self._privacy = storage, storage.store, storage.privacy
        self._name = computer.name
        self._link: Link | None = None
        self._session = ""  # in which the tree has been known so far
        self._looked = 0.0  # when the last look began
        self._has_looked = False  # in this life of the computer
        self._needs_start = False
        self._stopped_at: float | None = None  # if the store could not be told
        self._private: set[str] = set()
        self._private_contents: set[str] = set()  # by which a copy of such a file is known; never stored

    @property
    def scope(self) -> Scope:
        assert self._link is not None
        return self._link.scope

    def is_up_to_date(self) -> bool:
        """Whether a look would find nothing. If so, this counts as one."""
        is_quiet = self._link is not None and self._link.is_quiet and self._session == self._current_session
        if is_quiet:
            self._looked = clock.now()
        return is_quiet

    async def until_stirred(self) -> None:
        """Waits for as long as it is certain that a look would find nothing."""
        if self._link is not None:
            await self._link.until_stirred()

    async def look(
        self, author: Callable[[], Author], *, is_thorough: bool = False, only: Sequence[str] | None = None
    ) -> Look:
        """`author` is asked at the end, so that it names every call that ran meanwhile."""
        began, look = clock.now(), Look()
        try:
            await self._read(look, is_thorough, only)
        except Lost:
            await self.close()
            await self._read(look, is_thorough, only)
        look.author = author()
        if look.step:
            cause: Cause = "start" if look.is_start else look.author.by
            calls = () if look.is_start else look.author.calls
            await asyncio.to_thread(
                self.store.end_step, look.step, self._current_session, clock.now(), cause, calls
            )
        if only is None:
            self._looked, self._has_looked, self._needs_start = began, True, False
            self._session = self._current_session
        return look

    async def put(self, puts: Sequence[Put]) -> dict[str, str]:
        """Returns why each that failed did, by path."""
        try:
            return await (await self._linked()).put(puts, self.store.content)
        except Lost:
            await self.close()
            return await (await self._linked()).put(puts, self.store.content)

    async def start_again(self) -> None:
        """For new rules, under which files come and go without anyone's doing."""
        self._needs_start = True
        await self.close()

    async def stop(self) -> None:
        await self.start_again()
        self._has_looked, self._stopped_at = False, clock.now()
        with contextlib.suppress(JumpseatError):
            await asyncio.to_thread(self.store.stop, self._name, self._current_session, self._stopped_at)
            self._stopped_at = None
            await asyncio.to_thread(freeing.free, self.store.database, self._storage.recordings)

    async def close(self) -> None:
        link, self._link = self._link, None
        if link is not None:
            await link.close()

    @property
    def _current_session(self) -> str:
        return self._computer.bus.state.session

    async def _linked(self) -> Link:
        if self._link is None:
            if self._stopped_at is not None:
                await asyncio.to_thread(self.store.stop, self._name, self._current_session, self._stopped_at)
                self._stopped_at = None
            self._link = Link(await self._scope(), None if self._tracked.is_on_host else self._target)
            await self._link.start(await asyncio.to_thread(self._recall, self.scope))
        return self._link

    async def _scope(self) -> Scope:
        roots, settings = self._tracked.roots, self._computer.settings.changes
        if not self._tracked.is_on_host:
            roots = {real: real for real in [await self._resolved(path) for path in roots]}
        return Scope(roots=roots, covered=self._tracked.covered, home=self._target.home, settings=settings)

    async def _resolved(self, path: str) -> str:
        if (real := await self._target.realpath(path)) == "/":
            raise JumpseatError(
                "invalid_argument", f"{path} is the whole machine.", hint="Track a project's folder."
            )
        if not self._has_looked and await self._target.stamp(real) is None:
            self._computer.notify(f"There is nothing at {real} yet. It is tracked once there is.")
        return real

    def _recall(self, scope: Scope) -> dict[str, Version]:
        with self.store.database.writing():  # A command that is freeing files has then finished.
            last = self.store.last_step(self._name)
        if last is None or last.cause in ("reading", "stopped") or last.roots != scope.roots:
            self._needs_start = True
        if not self._has_looked:
            self._looked = last.time if last and last.cause != "reading" else 0.0
            self._needs_start |= last is None or last.session != self._current_session
            self._session = self._current_session
        # The tracker will send those files again, since it cannot recall what they hold.
        self._private, self._private_contents = self._privacy.paths(self._name), set()
        return self.store.tree(self._name)

    async def _read(self, look: Look, is_thorough: bool, only: Sequence[str] | None) -> None:
        link = await self._linked()
        if only is None and not look.step:
            look.is_start = self._needs_start
            if look.is_start:
                look.step = await self._add_step("reading")
            elif self._session != self._current_session:
                await self._add_step("start")
        told = time.monotonic()
        async for batch in link.look(is_thorough=is_thorough) if only is None else link.look_at(only):
            if batch.entries:
                await self._take(look, batch)
            if batch.left and time.monotonic() - told > PROGRESS_SECONDS:
                told, detail = time.monotonic(), f"{look.count:,} of {look.count + batch.left:,} files"
                self._computer.update(tracking=Tracking("scanning", detail))

    async def _add_step(self, cause: Literal["reading", "start"]) -> int:
        step = (self._name, self._current_session, clock.now(), cause, self.scope.roots)
        return await asyncio.to_thread(self.store.add_step, *step)

    async def _take(self, look: Look, batch: Batch) -> None:
        look.step = look.step or await self._add_step("reading")
        look.count += len(batch.entries)
        spells = [spell for spell in self._privacy.spells if spell.lasted_past(self._looked)]
        await asyncio.to_thread(self._store, look, self.scope, batch.entries, spells)

    def _changed_in(self, spell: Spell, scope: Scope, entry: Entry) -> bool:
        """Whether the entry may have been written in that private takeover."""
        if not spell.spans(entry.changed, is_open_ended=self._has_looked):
            return False
        real = scope.real(entry.path)
        is_shared = not any(is_within(real, folder) for folder in self._tracked.own)
        return spell.holder == self._name or (is_shared and spell.reaches(self._tracked.machine, real))

    def _store(self, look: Look, scope: Scope, entries: list[Entry], spells: list[Spell]) -> None:
        hidden = {
            entry.path for entry in entries if any(self._changed_in(spell, scope, entry) for spell in spells)
        }
        versions: dict[str, Version | None] = {}
        contents: dict[str, bytes] = {}
        for entry in entries:
            versions[entry.path] = version = self._as_stored(entry, entry.path in hidden)
            if version is not None and version.kind == "file":
                contents[version.content] = entry.data
        private = {path for path, version in versions.items() if version == PRIVATE}
        new = private - self._private
        gone = self._private.intersection(path for path in versions if not versions[path])
        if new or gone:
            self._privacy.change_paths(self._name, add=new, remove=gone)
            self._private = (self._private | new) - gone
            look.made_private += len(new)
        limit = scope.settings.store_mb * 1_000_000
        freeing.make_room(
            self.store.database, self._storage.recordings, sum(map(len, contents.values())), limit
        )
        for path, before in self.store.write(self._name, look.step, versions, contents).items():
            if not look.is_start and path not in hidden:
                look.changed[path] = look.changed.get(path, (before,))[0], versions[path]

    def _as_stored(self, entry: Entry, is_in_a_spell: bool) -> Version | None:
        version = entry.version
        if version is None or version.kind == "folder" or is_left_out_by_rule(version):
            return version
        if version.kind == "file":
            version = version._replace(content=hash_of(entry.data))
        if not (is_in_a_spell or entry.path in self._private or version.content in self._private_contents):
            return version
        if (
            version.kind == "file"
            and version.content != _EMPTY
            and len(self._private_contents) < MAX_PRIVATE_CONTENTS
        ):
            self._private_contents.add(version.content)
        return PRIVATE
