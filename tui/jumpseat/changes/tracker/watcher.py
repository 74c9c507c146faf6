"""Learns from Linux's inotify which paths to look at again."""

from __future__ import annotations

import fcntl
import os
import struct
import termios
from typing import Any

from .wire import spelt

# Modified, attributes, closed after writing, moved from and to, made, deleted; itself deleted or moved.
_EVENTS = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
_OVERFLOW = 0x4000
_HEAD = struct.Struct("iIII")


def _system() -> Any:
    import ctypes

    return ctypes.CDLL(None)


def open_queue() -> int | None:
    """A descriptor for a `Watcher`, or None where the system has none to give."""
    try:
        descriptor: int = _system().inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    except (ImportError, AttributeError, OSError):
        return None
    return descriptor if descriptor >= 0 else None


def waiting(queue: int) -> int:
    """How many bytes of events there are to read."""
    return int(struct.unpack("i", fcntl.ioctl(queue, termios.FIONREAD, bytes(4)))[0])


class Watcher:
    """Once a folder cannot be watched, it gives up on all: every look is then a scan."""

    def __init__(self, queue: int | None) -> None:
        self.is_watching = queue is not None
        self._queue = -1 if queue is None else queue
        self._system: Any = _system() if self.is_watching else None
        self._watches: dict[str, int] = {}
        self._folders: dict[int, set[str]] = {}  # A folder that was moved has two paths for a moment.

    def watch(self, path: str, folder: int) -> None:
        if not self.is_watching:
            return
        watch = self._system.inotify_add_watch(self._queue, b"/proc/self/fd/%d" % folder, _EVENTS)
        if watch < 0:
            self.is_watching = False
            for watched in list(self._watches):  # Other programs need them too.
                self.forget(watched)
        elif self._watches.get(path) != watch:
            self.forget(path)
            self._watches[path] = watch
            self._folders.setdefault(watch, set()).add(path)

    def forget(self, path: str) -> None:
        if (watch := self._watches.pop(path, None)) is not None:
            self._folders[watch].discard(path)
            if not self._folders[watch]:
                del self._folders[watch]
                self._system.inotify_rm_watch(self._queue, watch)

    def touched(self) -> set[str] | None:
        """The paths that may have changed since the last call. None if any may have."""
        if not self.is_watching:
            return None
        paths: set[str] = set()
        has_overflowed, at = False, 0
        size = waiting(self._queue)  # Reading until it is empty might never end.
        events = os.read(self._queue, size) if size else b""
        while at < len(events):
            watch, kind, _, length = _HEAD.unpack_from(events, at)
            at += _HEAD.size + length
            name = spelt(os.fsdecode(events[at - length : at].rstrip(b"\0")))
            has_overflowed |= bool(kind & _OVERFLOW)
            paths.update(f"{folder}/{name}" if name else folder for folder in self._folders.get(watch, ()))
        return None if has_overflowed else paths
