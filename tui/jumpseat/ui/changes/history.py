"""Each file's changes in a session, and which of them wrote a line."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from jumpseat.diffing import LONGEST_LINE
from jumpseat.errors import JumpseatError
from jumpseat.journal.files import sets
from jumpseat.protocol.events import FilesChanged
from jumpseat.protocol.records import ChangeSet, FileChange
from jumpseat.protocol.source import Source
from jumpseat.text import counted, search_pattern

MAX_CHANGES = 200_000  # that are listed; the newest are kept
MAX_DIFFS = 64_000_000  # characters
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(,0)?")


class Change(NamedTuple):
    event: FilesChanged
    file: FileChange


class FileHistory(NamedTuple):
    computer: str
    path: str
    changes: list[Change]  # oldest first

    @property
    def outcome(self) -> str:
        """What they come to."""
        first, last = self.changes[0].file.change, self.changes[-1].file.change
        return "deleted" if last == "deleted" else "added" if first == "added" else "modified"

    @property
    def marks(self) -> list[str]:
        events = [change.event for change in self.changes]
        found = ("shared" if event.is_shared else event.by for event in events)
        return [mark for mark in dict.fromkeys(found) if mark != "call"]


class DiffLine(NamedTuple):
    text: str  # with its sign
    old: int  # its number on each side, or that of the next line where it is not on that side
    new: int


async def change_set(source: Source, blob: str) -> ChangeSet:
    try:
        return await asyncio.to_thread(sets.decode, await source.blob(blob)) if blob else sets.NOT_LISTED
    except JumpseatError as error:
        return ChangeSet(problem=error.message)


class History:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._sets: dict[tuple[int, str], tuple[FilesChanged, Sequence[FileChange]]] = {}
        self._count = self._characters = 0
        self.problems: dict[str, None] = {}

    async def add(self, events: Sequence[FilesChanged]) -> None:
        for event in reversed(events):
            if (key := (event.seq, event.blob)) in self._sets:
                continue
            if self._count > MAX_CHANGES:
                too_many = f"Only {MAX_CHANGES:,} changes are listed. `jumpseat changes` prints all."
                self.problems.setdefault(too_many)
                return
            found = await change_set(self._source, event.blob)
            files = found.files
            if self._characters > MAX_DIFFS:
                files = tuple(
                    replace(file, diff="", note="`jumpseat changes --diff` has the diff") for file in files
                )
            self._sets[key] = event, files
            self._count += len(files)
            self._characters += sum(len(file.diff) for file in files)
            if found.problem or found.more:
                cut = f"{counted(found.more, 'file')} of one call are not listed."
                self.problems.setdefault(found.problem or cut)

    def files(self, since: float, text: str) -> list[FileHistory]:
        """Those that changed from `since` on, with `text` in their path or in a changed line."""
        by_path: dict[tuple[str, str], list[Change]] = {}
        for event, files in sorted(self._sets.values(), key=lambda each: each[0].time):
            for file in files if event.time >= since else ():
                by_path.setdefault((event.computer, file.path), []).append(Change(event, file))
        found = [FileHistory(*key, changes) for key, changes in by_path.items()]
        if text:
            wanted = search_pattern(text)
            in_a_changed_line = re.compile(rf"^[+-].*?{wanted.pattern}", wanted.flags | re.MULTILINE).search
            found = [
                each
                for each in found
                if wanted.search(each.path)
                or any(in_a_changed_line(change.file.diff) for change in each.changes)
            ]
        return sorted(found, key=lambda each: (each.computer, each.changes[0].file.is_in_git, each.path))


def diff_lines(diff: str) -> Iterator[DiffLine]:
    old = new = 1
    for text in diff.split("\n")[:-1]:
        if found := _HUNK.match(text):
            old, new = int(found[1]), int(found[2]) + bool(found[3])
        yield DiffLine(text, old, new)
        old, new = old + text.startswith((" ", "-")), new + text.startswith((" ", "+"))


def writers(lines: Sequence[str], changes: Sequence[Change]) -> list[Change | None]:
    """For each line of a file as `changes` left it, the one that wrote it. None if it is older."""
    found: list[Change | None] = [None] * len(lines)
    places: list[int | None] = list(range(len(lines)))  # of the lines of each earlier version, in `lines`
    for change in reversed(changes):
        earlier: list[int | None] = []
        done = 0
        for text, _, number in diff_lines(change.file.diff):
            if text.startswith("@"):
                earlier += places[done : number - 1]
                done = max(done, number - 1)
            elif text.startswith("-"):
                earlier.append(None)
            elif text.startswith((" ", "+")) and done < len(places):
                place, done = places[done], done + 1
                if text.startswith(" "):
                    earlier.append(place)
                # A change that has no diff, or was not tracked, may have moved the lines since.
                elif place is not None and lines[place][: LONGEST_LINE - 1] == text[1:LONGEST_LINE]:
                    found[place] = change
        if change.file.change == "added":
            for place in places[done:] if change.file.added else ():  # past the end of a diff that was cut
                if place is not None:
                    found[place] = change
            break
        places = earlier + places[done:]
    return found
