"""Publishes what a look found, and keeps each call's tally."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
from collections.abc import Mapping

from jumpseat.changes.report import report
from jumpseat.changes.scanner import Look
from jumpseat.core.computer import Computer
from jumpseat.errors import JumpseatError
from jumpseat.journal.files import sets
from jumpseat.journal.files.store import PRIVATE, FileStore, Version
from jumpseat.protocol.events import CallTallied, FilesChanged
from jumpseat.protocol.records import ChangeSet, Tally
from jumpseat.text import counted, one_line

MAX_LISTED = 20  # paths in a notice for an agent
_KEPT_TALLIES = 20  # of calls that have ended, since a download may follow one


def listing(changes: Mapping[str, str]) -> str:
    """Paths for an agent, each with a word for what became of it."""
    named = [f"{one_line(path)} ({word})" for path, word in itertools.islice(changes.items(), MAX_LISTED)]
    return ", ".join(named) + (
        f", and {len(changes) - len(named):,} more" if len(changes) > len(named) else ""
    )


class Announcer:
    def __init__(self, computer: Computer, store: FileStore) -> None:
        self._computer, self._store = computer, store
        self._tallies: dict[str, tuple[Tally, set[str]]] = {}  # with the paths that each counts

    async def announce(self, look: Look) -> ChangeSet:
        if look.made_private:
            self._computer.notify(
                f"Tracking leaves out {counted(look.made_private, 'file')} written in a private takeover. "
                f"`jumpseat changes {self._computer.name} --left-out` lists what is left out.",
                "info",
            )
        if not look.changed:
            return ChangeSet()
        changes = await asyncio.to_thread(self._report, look)
        if changes.files:
            by, calls = look.author
            blob = await self._blob(changes, for_call=bool(calls))
            event = FilesChanged(computer=self._computer.name, by=by, calls=calls, blob=blob, step=look.step)
            if self._computer.control.is_private:  # These are from before it began, but the bus cannot know.
                self._computer.spawn(self._publish_later(event, changes))
            else:
                self._publish(event, changes)
        return changes

    def _report(self, look: Look) -> ChangeSet:
        changed = look.changed
        if not look.author.calls:  # A large log that grows is no news, and a private file's name is private.
            changed = {path: sides for path, sides in changed.items() if _is_news(*sides)}
        return report(changed, self._store.content)

    async def _blob(self, changes: ChangeSet, *, for_call: bool) -> str:
        journal = self._computer.bus.journal
        if not journal.cap.has_room(for_call=for_call):
            return ""
        with contextlib.suppress(JumpseatError):  # The journal reports its own disk.
            blob = await journal.put_blob(sets.encode(changes))
            if journal is self._computer.bus.journal:
                return blob
            return await self._blob(changes, for_call=for_call)  # A new session began meanwhile.
        return ""

    async def _publish_later(self, event: FilesChanged, changes: ChangeSet) -> None:
        await self._computer.control.until_public()
        self._publish(event, changes)

    def _publish(self, event: FilesChanged, changes: ChangeSet) -> None:
        bus = self._computer.bus
        bus.publish(event)
        files = [file for file in changes.files if not file.is_in_git]
        for id in event.calls:
            so_far, paths = self._tallies.pop(id, (Tally(), set()))
            new = {file.path for file in files} - paths
            tally = Tally(
                files=so_far.files + len(new) + changes.more,
                added=so_far.added + sum(file.added for file in files),
                removed=so_far.removed + sum(file.removed for file in files),
                git=so_far.git or len(files) < len(changes.files),
                is_shared=so_far.is_shared or event.is_shared,
            )
            self._tallies[id] = tally, paths | new
            bus.publish(CallTallied(id=id, computer=event.computer, changed=tally))
        for id in [id for id in self._tallies if id not in bus.state.in_flight][:-_KEPT_TALLIES]:
            del self._tallies[id]


def _is_news(before: Version | None, after: Version | None) -> bool:
    return before != after and not {before, after} <= {None, PRIVATE}
