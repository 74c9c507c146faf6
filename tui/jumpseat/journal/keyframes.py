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
from jumpseat.journal.casts import Cast, Place, Reach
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

    def __init__(self, path: Path, casts: list[Cast]) -> None:
        self.path = path
        self.size = 0  # of the records that are complete
        self.stale = False  # the recording was changed under them
        self._casts = {cast.start.cast: cast.path for cast in casts}
        self._any: list[Keyframe] = []
        self._whole: list[Keyframe] = []

    def latest(self, reach: Reach, *, whole: bool) -> Keyframe | None:
        """The last keyframe within `reach`."""
        self.refresh()
        keyframes = self._whole if whole else self._any
        index = bisect_left(keyframes, True, key=lambda keyframe: not reach.admits(keyframe.place))
        return keyframes[index - 1] if index else None

    def restore(self, keyframe: Keyframe) -> Emulator | None:
        """None if the keyframe is damaged or does not fit the recording. It is then not offered again."""
        with contextlib.suppress(OSError, JumpseatError), self.path.open("rb") as file:
            if keyframe.check == self._check(keyframe.place):
                file.seek(keyframe.position)
                return Emulator.restore(file.read(keyframe.size))
        self.stale = True
        self._any = [other for other in self._any if other != keyframe]
        self._whole = [other for other in self._whole if other != keyframe]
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
                while keyframe := _read_keyframe(file, self.size, end):
                    self.size = keyframe.position + keyframe.size
                    is_in_order = not self._any or keyframe.place >= self._any[-1].place
                    if is_in_order and keyframe.place.cast in self._casts:
                        self._any.append(keyframe)
                        if keyframe.whole:
                            self._whole.append(keyframe)

    def _check(self, place: Place) -> int:
        with self._casts[place.cast].open("rb") as file:
            start = file.seek(max(0, place.position - _CHECKED_BYTES))
            return zlib.crc32(file.read(max(0, place.position - start)))


def _read_keyframe(file: BinaryIO, at: int, end: int) -> Keyframe | None:
    """None unless all of it has been written."""
    file.seek(at)
    if len(head := file.read(_HEAD.size)) < _HEAD.size:
        return None
    *place, oldest, check, whole, size = _HEAD.unpack(head)
    start = at + _HEAD.size
    if not size or start + size > end:
        return None
    return Keyframe(
        place=Place._make(place), oldest=oldest, check=check, whole=whole, size=size, position=start
    )
