"""Remembers the tracked folders as they were last seen, and finds what differs now."""

from __future__ import annotations

import errno
import os
import stat
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from . import wire
from .places import FOLDER, Places
from .reading import GONE, Version, left_out, read_file, without_reading
from .rules import MARKERS, Rules
from .watcher import Watcher

MAX_DEPTH = 100
# A file can change again without a new time of change for as long as its file system's clock has not ticked.
_TICK_SECONDS = 2.0
_FIRST_SCAN = -1.0  # in place of the time at which a folder came, when its whole root is new
_LARGE, _UNREADABLE = left_out(wire.LARGE), left_out(wire.UNREADABLE)
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)  # These say nothing of a file.


class TooLarge(Exception):
    """Its words say what there is too much of."""


class Limits(NamedTuple):
    file_size: int
    files: int
    total_size: int


class Difference(NamedTuple):
    path: str
    version: Version | None
    changed: float  # the latest that it can have happened, by this machine's clock
    data: bytes = b""


class _Unread(NamedTuple):
    size: int
    came: float


class Tree:
    """A look first walks, which is quick, and so knows how much there is before it reads any file."""

    def __init__(self, places: Places, rules: Rules, watcher: Watcher, limits: Limits) -> None:
        self._places, self._rules, self._watcher, self._limits = places, rules, watcher, limits
        self._versions: dict[str, Version] = {}
        self._children: dict[str, set[str]] = {}  # of each tracked folder
        self._stamps: dict[str, int] = {}  # of the files that need no reading while theirs is the same
        self._large: dict[str, int] = {}  # the stamps of those that are never read
        self._linked: set[str] = set()  # files with several names, of which inotify tells only one
        self._needs_scan = True
        self._found: dict[str, Difference] = {}
        self._unread: dict[str, _Unread] = {}

    @property
    def left(self) -> int:
        """How many differences are still to come of this look, at most."""
        return len(self._found) + len(self._unread)

    @property
    def is_watched(self) -> bool:
        """Whether every change will show among the watcher's events."""
        return self._watcher.is_watching and not self._needs_scan and not self._unwatched_roots()

    def recall(self, known: Iterable[tuple[str, Version]]) -> None:
        """Takes in what the daemon has, in order. What is not within the roots will be reported as gone."""
        for path, version in known:
            if self._belongs(path):
                self._remember(path, version)
            else:
                self._found[path] = Difference(path, None, 0)

    def look(self, *, is_thorough: bool) -> None:
        touched = self._watcher.touched()
        self._needs_scan |= is_thorough or touched is None
        for path in touched or ():
            self._stamps.pop(path, None)
        if touched is not None and not self._needs_scan:
            marked = {_parent(path) for path in touched if path.rpartition("/")[2] in MARKERS}
            self.look_at(touched | marked | self._unwatched_roots())
        if self._needs_scan:
            self.look_at(set(self._places.roots))
            self._needs_scan = False

    def look_at(self, paths: set[str]) -> None:
        """At each of them, and at all that is beneath."""
        for path in paths:
            if paths.isdisjoint(self._above(path)) and self._belongs(path):
                self._look_at(path)
        if (size := sum(file.size for file in self._unread.values())) > self._limits.total_size:
            raise TooLarge(f"its files take {size / 1e6:,.0f} MB, more than changes.store_mb allows")

    def differences(self) -> Iterator[Difference]:
        """Those of the look that have not been given yet."""
        self._places.close()
        while self._found or self._unread:
            if self._found:
                yield self._found.popitem()[1]
            else:
                path, file = self._unread.popitem()
                self._read(path, file.came)
        self._places.close()

    def _unwatched_roots(self) -> set[str]:
        """Those that are files, or missing."""
        return {root for root in self._places.roots if root not in self._children}

    def _belongs(self, path: str) -> bool:
        return path in self._places.roots or (
            path not in self._places.covered and _parent(path) in self._children
        )

    def _above(self, path: str) -> Iterator[str]:
        while path and path not in self._places.roots:
            path = _parent(path)
            yield path

    def _look_at(self, path: str) -> None:
        self._places.close()  # What is open may have been moved since.
        try:
            folder, name = self._places.holder(path)
        except OSError as error:
            if path not in self._places.roots:
                return self._look_at(_parent(path))
            return self._note(path, None if error.errno in GONE else _UNREADABLE, time.time())
        return self._examine(folder, name, path, 0)

    def _examine(self, folder: int, name: str, path: str, came: float) -> None:
        """`came` is when the newest folder above appeared: a file that is moved along keeps its own time."""
        try:
            found = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if self._stamps.get(path) == _stamp(found):
                return
            changed, is_folder = max(came, found.st_ctime), stat.S_ISDIR(found.st_mode)
            reason = None if path in self._places.roots else self._rules.against(path, is_folder)
            version = (
                left_out(reason) if reason else without_reading(folder, name, found, self._limits.file_size)
            )
            if version is None:
                self._read_later(path, found, came)
            elif version[0] == "folder":
                self._enter(folder, name, path, version, came, changed)
            else:
                self._note(path, version, changed)
                if version == _LARGE:
                    self._note_large(path, found, changed)
        except OSError as error:
            if error.errno in _SHORTAGES:
                raise
            self._note(
                path, None if error.errno in GONE else _UNREADABLE, max(came, os.fstat(folder).st_ctime)
            )

    def _enter(
        self, holder: int, name: str, path: str, version: Version, came: float, changed: float
    ) -> None:
        if path.count("/") > MAX_DEPTH:
            return self._note(path, left_out(wire.DEEP), changed)
        folder = os.open(name, FOLDER, dir_fd=holder)
        try:
            self._watcher.watch(path, folder)  # first, so that nothing can slip in unseen
            names = os.listdir(folder)
            is_root = path in self._places.roots
            if not is_root and (reason := self._rules.against_content(path, names)):
                return self._note(path, left_out(reason), changed)
            if path not in self._children and came != _FIRST_SCAN:
                came = _FIRST_SCAN if is_root else changed
            self._note(path, version, changed)
            inside = {f"{path}/{wire.spelt(name)}": name for name in names}
            for gone in self._children[path] - inside.keys():
                self._note(gone, None, changed)
            for child, name in inside.items():
                if child not in self._places.covered:
                    self._examine(folder, name, child, came)
        finally:
            os.close(folder)
        return None

    def _read_later(self, path: str, found: os.stat_result, came: float) -> None:
        if path in self._children:
            self._note(path, None, found.st_ctime)
        if found.st_nlink > 1 or path in self._linked:
            self._needs_scan = True
        self._unread[path] = _Unread(size=found.st_size, came=came)
        self._check_count()

    def _read(self, path: str, came: float) -> None:
        if not self._belongs(path):  # Its folder has gone since the walk.
            return
        try:
            version, data, found = read_file(*self._places.holder(path), self._limits.file_size)
        except OSError as error:
            if error.errno in _SHORTAGES:
                raise
            self._note(path, None if error.errno in GONE else _UNREADABLE, time.time())
            return
        self._note(path, version, max(came, found.st_ctime), data)
        if found.st_nlink > 1:
            self._linked.add(path)
        else:
            self._linked.discard(path)
        if version[0] == "file" and found.st_ctime < time.time() - _TICK_SECONDS:
            self._stamps[path] = _stamp(found)

    def _note_large(self, path: str, found: os.stat_result, changed: float) -> None:
        if self._large.setdefault(path, _stamp(found)) != _stamp(found):
            self._large[path] = _stamp(found)
            self._found[path] = Difference(path, _LARGE, changed)

    def _note(self, path: str, version: Version | None, changed: float, data: bytes = b"") -> None:
        self._unread.pop(path, None)
        if version is None or version[0] != "folder":
            self._watcher.forget(path)
            for child in list(self._children.get(path, ())):
                self._note(child, None, changed)
            self._children.pop(path, None)
        if version == self._versions.get(path):
            return
        self._found[path] = Difference(path, version, changed, data)
        self._stamps.pop(path, None)
        self._large.pop(path, None)
        if version is not None:
            self._remember(path, version)
            self._check_count()
            return
        del self._versions[path]
        self._children.get(_parent(path), set()).discard(path)
        if path in self._linked:
            self._linked.remove(path)
            self._needs_scan = True

    def _remember(self, path: str, version: Version) -> None:
        self._versions[path] = version
        if path not in self._places.roots:
            self._children[_parent(path)].add(path)
        if version[0] == "folder":
            self._children.setdefault(path, set())

    def _check_count(self) -> None:
        if max(len(self._versions), len(self._unread)) > self._limits.files:
            raise TooLarge(
                f"it has over {self._limits.files:,} files, which is what changes.max_files allows"
            )


def _parent(path: str) -> str:
    return path[: path.rfind("/")]


def _stamp(found: os.stat_result) -> int:
    return hash((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
