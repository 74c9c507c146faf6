"""A cache of a shell's emulator at places in its recording, so that a seek replays only a little output."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import struct
import zlib
from bisect import bisect_left
from pathlib import Path
from typing import BinaryIO, NamedTuple

from jumpseat import terminal
from jumpseat.errors import JumpseatError
from jumpseat.journal.parts import Part, Place, Reach
from jumpseat.terminal.emulator import Emulator

_HEAD = struct.Struct("<5qI?I")
_CHECKED_BYTES = 4096


class Keyframe(NamedTuple):
    place: Place
    oldest: int  # the first line of the scrollback, which only a `whole` keyframe holds
    check: int  # of the recording's bytes just before `place`
    whole: bool
    size: int
    position: int


@functools.cache
def cache_name() -> str:
    """It changes with the emulator's code, so that no screen is shown as another version drew it."""
    digest = hashlib.sha256(_HEAD.format.encode())
    for path in sorted(Path(terminal.__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return f"index-{digest.hexdigest()[:12]}"


class Keyframes:
    """One file that only grows, so it can be read while the indexer writes it."""

    def __init__(self, path: Path, parts: list[Part]) -> None:
        self.path = path
        self.size = 0  # of the records that are complete
        self.stale = False  # the recording was changed under them
        self._parts = {part.start.part: part.path for part in parts}
        self._any: list[Keyframe] = []
        self._whole: list[Keyframe] = []

    def latest(self, reach: Reach, *, whole: bool) -> Keyframe | None:
        """The last keyframe within `reach`."""
        self.refresh()
        frames = self._whole if whole else self._any
        index = bisect_left(frames, True, key=lambda frame: not reach.admits(frame.place))
        return frames[index - 1] if index else None

    def restore(self, frame: Keyframe) -> Emulator | None:
        """None if the keyframe is damaged or does not fit the recording. It is then not offered again."""
        with contextlib.suppress(OSError, JumpseatError), self.path.open("rb") as file:
            if frame.check == self._check(frame.place):
                file.seek(frame.position)
                return Emulator.restore(file.read(frame.size))
        self.stale = True
        self._any, self._whole = ([f for f in frames if f != frame] for frames in (self._any, self._whole))
        return None

    def append(self, file: BinaryIO, place: Place, emulator: Emulator, *, whole: bool) -> None:
        data = emulator.snapshot(scrollback=whole)
        file.write(_HEAD.pack(*place, emulator.oldest, self._check(place), whole, len(data)) + data)
        file.flush()

    def refresh(self) -> None:
        """Takes in the records that were added since the last time."""
        with contextlib.suppress(OSError):
            if (end := self.path.stat().st_size) < self.size:
                self.size, self._any, self._whole = 0, [], []
            if end == self.size:
                return
            with self.path.open("rb", buffering=0) as file:
                while (
                    file.seek(self.size) + _HEAD.size <= end
                    and len(head := file.read(_HEAD.size)) == _HEAD.size
                ):
                    offset, part, position, clock, oldest, check, whole, size = _HEAD.unpack(head)
                    start = self.size + _HEAD.size
                    if start + size > end or not size:
                        break
                    self.size = start + size
                    frame = Keyframe(Place(offset, part, position, clock), oldest, check, whole, size, start)
                    if part in self._parts and (not self._any or frame.place >= self._any[-1].place):
                        self._any.append(frame)
                        if whole:
                            self._whole.append(frame)

    def _check(self, place: Place) -> int:
        with self._parts[place.part].open("rb") as file:
            start = file.seek(max(0, place.position - _CHECKED_BYTES))
            return zlib.crc32(file.read(max(0, place.position - start)))
