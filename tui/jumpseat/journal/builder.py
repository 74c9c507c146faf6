"""Writes a session's folder in one go, for imports and exports."""

from __future__ import annotations

from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from jumpseat.journal import blobs, casts, layout
from jumpseat.journal.files import sets
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import ChangeSet, FileChange, Tally


class Builder:
    """A context manager. Its methods raise OSError."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        layout.make_folders(folder)
        self._events = _create(folder / layout.EVENTS)
        self._events.write(layout.header_line())
        self._casts: dict[str, BinaryIO] = {}
        self._clocks: dict[str, int] = {}
        self._offsets: dict[str, int] = {}
        self._moved: dict[str, int] = {}
        self._seq = 0

    def __enter__(self) -> Builder:
        return self

    def __exit__(self, *_: object) -> None:
        for file in (self._events, *self._casts.values()):
            file.close()

    def event(self, event: ev.AnyEvent, time: float) -> None:
        """Adds a new event, which comes after all the output that was added so far."""
        self._seq += 1
        self.copy(replace(event, seq=self._seq, time=time, offsets=self._moved))
        self._moved = {}

    def copy(self, event: ev.AnyEvent) -> None:
        """Adds an event that has its number, time and offsets already."""
        self._events.write(layout.encode_line(blobs.pack(self.folder, blobs.without_repeats(event))))

    def changes(self, call: str, computer: str, files: tuple[FileChange, ...], time: float) -> None:
        """Adds what a call changed in files, and its tally."""
        blob = blobs.put(self.folder, sets.encode(ChangeSet(files)))
        self.event(ev.FilesChanged(computer=computer, by="call", calls=(call,), blob=blob), time)
        added, removed = sum(file.added for file in files), sum(file.removed for file in files)
        self.event(
            ev.CallTallied(call, computer, Tally(files=len(files), added=added, removed=removed)), time
        )

    def begin(self, shell: str, size: tuple[int, int], title: str, own: casts.Own, offset: int = 0) -> None:
        """Starts a file of a shell's recording."""
        self.end(shell)
        path = layout.cast_path(self.folder, shell, offset)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        self._casts[shell] = _create(path)
        self._casts[shell].write(layout.encode_line(casts.make_header(size, title, own)))
        self._clocks[shell], self._offsets[shell] = round(own.time * 1e6), offset

    def output(self, shell: str, clock: int, code: str, data: str) -> None:
        """Adds an asciicast event at `clock` microseconds since the epoch."""
        interval = max(0, clock - self._clocks[shell])
        self._casts[shell].write(layout.encode_line((interval / 1e6, code, data)))
        self._clocks[shell] += interval
        self._offsets[shell] += 1
        self._moved[shell] = self._offsets[shell]

    def end(self, shell: str) -> None:
        if file := self._casts.pop(shell, None):
            file.close()


def _create(path: Path) -> BinaryIO:
    return open(path, "wb", opener=layout.private_opener)
