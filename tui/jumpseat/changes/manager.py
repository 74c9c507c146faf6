"""Starts the tracking of each computer's files, and keeps it in step with the rest of the daemon."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import Callable

from jumpseat import clock, settings_file
from jumpseat.changes.forks import Forks
from jumpseat.changes.part import TrackedFiles
from jumpseat.changes.privacy import MAX_SPELLS, Privacy, Spell
from jumpseat.changes.rewinds import Rewinds, outcome_of, tracked_files
from jumpseat.changes.scanner import Scanner, Storage
from jumpseat.changes.scope import as_pattern, root_of, why_left_out
from jumpseat.changes.tracker import wire
from jumpseat.core.background import Background
from jumpseat.core.bus import Bus
from jumpseat.core.computer import Computer
from jumpseat.core.computers import Computers
from jumpseat.core.live_settings import LiveSettings
from jumpseat.errors import JumpseatError
from jumpseat.journal.files import freeing
from jumpseat.journal.files.store import PRIVATE, FileStore
from jumpseat.protocol import events as ev
from jumpseat.protocol.changes import LeftOut
from jumpseat.settings import Settings
from jumpseat.targets.base import Target
from jumpseat.text import one_line

MAX_LEFT_OUT = 20_000  # that are listed


class Changes:
    def __init__(
        self,
        *,
        bus: Bus,
        background: Background,
        settings: LiveSettings,
        computers: Computers,
        new_id: Callable[[], str],
    ) -> None:
        self._bus, self._background, self._settings, self._computers = bus, background, settings, computers
        self._paths = paths = settings.paths
        self.store = FileStore(paths.file_store)
        self._privacy = Privacy(self.store.database)
        self._storage = Storage(store=self.store, privacy=self._privacy, recordings=paths.recordings)
        self.rewinds = Rewinds(bus=bus, computers=computers, storage=self._storage, new_id=new_id)
        self.forks = Forks(paths=paths, settings=settings, computers=computers, storage=self._storage)
        self._writing: set[asyncio.Task[None]] = set()

    async def load(self) -> None:
        """A store that cannot be read is reported by the first computer that needs it."""
        self._bus.subscribe(self._heard)
        self._settings.on_change.append(self._settings_changed)
        private = self._bus.state.private_computers()
        if self._paths.file_store.exists():
            with contextlib.suppress(JumpseatError):
                self._privacy.spells = await asyncio.to_thread(self._privacy.stored_spells)
        for spell in self._privacy.spells:
            if spell.holder not in private:
                self._end(spell)
        for name in private:
            self._begin_spell(self._computers.get(name))

    async def finish_interrupted(self) -> None:
        """Starts each computer on which an earlier daemon left an undo half done."""
        if self._paths.file_store.exists():
            with contextlib.suppress(JumpseatError):
                interrupted = await asyncio.to_thread(self.store.computers_with_intentions)
                for computer in self._computers:
                    if computer.name in interrupted:
                        self._background.spawn(computer.ready())

    async def start(self, computer: Computer, target: Target | None) -> None:
        """The first scan goes on beside the rest of the start. Calls that change something wait for it."""
        tracked = await asyncio.to_thread(computer.spec.tracked, computer.folder)
        if tracked is not None and target is not None:
            await asyncio.gather(*self._writing)
            scanner = Scanner(computer, tracked, target, self._storage)
            computer.part(TrackedFiles, scanner, self.rewinds.finish_interrupted).begin()

    def free(self) -> None:
        """After sessions have been removed. It blocks."""
        with contextlib.suppress(JumpseatError):
            freeing.free(self.store.database, self._paths.recordings)

    async def close(self) -> None:
        await asyncio.gather(*self._writing)
        await asyncio.to_thread(self.store.database.close)

    async def left_out(self, computer: Computer) -> list[LeftOut]:
        files = await tracked_files(computer)
        await files.catch_up()
        if files.stopped_by is not None:
            raise files.stopped_by
        found = await asyncio.to_thread(self.store.left_out, computer.name)
        listed = [
            LeftOut(path, why_left_out(why)) for path, why in found.items() if why.content != wire.GIT_DATA
        ]
        return listed[:MAX_LEFT_OUT]

    async def set_tracked(self, computer: Computer, path: str, is_tracked: bool) -> None:
        files, path = await tracked_files(computer), path.rstrip("/")
        await files.catch_up()
        why = (await asyncio.to_thread(self.store.left_out, computer.name)).get(path)
        if is_tracked and why == PRIVATE:
            forget = functools.partial(self._privacy.change_paths, computer.name, remove=[path])
            return await outcome_of(files.run(files.start_again(forget)), computer)
        if is_tracked and (why is None or not why.content.startswith(("matches", "holds"))):
            state = f"left out: {why_left_out(why)}" if why else "not among what is left out"
            message = f"{one_line(path)} is {state}."
            raise JumpseatError(
                "invalid_argument", message, hint="Only a pattern or a private takeover can be overruled."
            )
        last = await asyncio.to_thread(self.store.last_step, computer.name)
        if not path.startswith("/") or (last and last.roots and root_of(path, last.roots) in (None, path)):
            message = f"{one_line(path)} is not inside a tracked folder of {computer.name!r}."
            raise JumpseatError(
                "invalid_argument", message, hint="Give the whole path, as the computer shows it."
            )
        await asyncio.to_thread(self._store_pattern, as_pattern(path), is_tracked)
        await self._settings.reload()
        return await files.catch_up()

    def _store_pattern(self, pattern: str, is_tracked: bool) -> None:
        """Taking it from one list is enough, if that is where it was."""
        now = self._settings.current.changes
        gains, loses = ("keep", "leave_out") if is_tracked else ("leave_out", "keep")
        if pattern in getattr(now, loses):
            settings_file.set_value(
                self._paths, f"changes.{loses}", [p for p in getattr(now, loses) if p != pattern]
            )
        elif pattern not in getattr(now, gains):
            settings_file.set_value(self._paths, f"changes.{gains}", [*getattr(now, gains), pattern])

    def _all(self) -> list[TrackedFiles]:
        return [files for computer in self._computers if (files := computer.find(TrackedFiles))]

    def _settings_changed(self, before: Settings) -> None:
        if before.changes != self._settings.current.changes:
            for files in self._all():
                files.run(files.start_again())

    def _heard(self, event: ev.AnyEvent) -> None:
        match event:
            case ev.TakeoverChanged(takeover=takeover) if takeover.private:
                self._begin_spell(self._computers.get(takeover.computer))
            case ev.TakeoverEnded():
                ended = [self._end(spell) for spell in self._privacy.spells if spell.holder == event.computer]
                for files in self._all() if any(ended) else ():
                    files.look_soon()
            case ev.PageAffected() if any(
                each.kind == "download" and not each.detail for each in event.effects
            ):
                for files in self._all():
                    if files.computer.name == event.computer:
                        files.downloaded(event.id)
            case ev.SessionStarted():
                for files in self._all():
                    if files.stopped_by:
                        files.run(files.start_again())
                    else:
                        files.look_soon()
            case ev.ComputerRemoved() if self._paths.file_store.exists():
                self._write(functools.partial(self._forget, event.name, self._bus.state.session, event.time))

    def _begin_spell(self, computer: Computer) -> None:
        spells = self._privacy.spells
        if not any(spell.holder == computer.name and spell.until is None for spell in spells):
            machine, folders = computer.spec.reach
            spells.append(
                spell := Spell(holder=computer.name, machine=machine, folders=folders, since=clock.now())
            )
            del spells[:-MAX_SPELLS]
            self._write(functools.partial(self._privacy.store_spell, spell))

    def _end(self, spell: Spell) -> bool:
        """Whether it had not ended yet."""
        if was_open := spell.until is None:
            spell.until = clock.now()
            self._write(functools.partial(self._privacy.store_spell, spell))
        return was_open

    def _forget(self, computer: str, session: str, time: float) -> None:
        self.store.forget(computer)
        if self.store.last_step(computer) is not None:
            self.store.stop(computer, session, time)

    def _write(self, work: Callable[[], None]) -> None:
        async def write() -> None:
            with contextlib.suppress(JumpseatError):
                await asyncio.to_thread(work)

        task = self._background.spawn(write())
        self._writing.add(task)
        task.add_done_callback(self._writing.discard)
