"""Reads what one name stands for, without following it or waiting on it."""

from __future__ import annotations

import errno
import hashlib
import os
import stat

from . import wire

Version = tuple[str, int, str]  # kind, mode, and the hash, the link's target or why it is left out
GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)  # The last two: something else has taken a folder's place.
_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


def left_out(reason: str) -> Version:
    return "left_out", 0, reason


def without_reading(folder: int, name: str, found: os.stat_result, max_size: int) -> Version | None:
    """None for a file whose content is needed."""
    if stat.S_ISREG(found.st_mode):
        return left_out(wire.LARGE) if found.st_size > max_size else None
    if stat.S_ISDIR(found.st_mode):
        return "folder", stat.S_IMODE(found.st_mode), ""
    if stat.S_ISLNK(found.st_mode):
        return "link", 0, wire.spelt(os.readlink(name, dir_fd=folder))
    return left_out(wire.SPECIAL)


def read_file(folder: int, name: str, max_size: int) -> tuple[Version, bytes, os.stat_result]:
    """The status is from before the reading, so a change during it shows at the next look."""
    descriptor = os.open(name, _FILE, dir_fd=folder)
    try:
        found = os.fstat(descriptor)
        if not stat.S_ISREG(found.st_mode):
            raise OSError(errno.ENOENT, "It is no longer a file")
        pieces, size = [], 0
        while size <= max_size and (piece := os.read(descriptor, min(found.st_size, max_size) + 4096)):
            pieces.append(piece)
            size += len(piece)
    finally:
        os.close(descriptor)
    if size > max_size:
        return left_out(wire.LARGE), b"", found
    data = b"".join(pieces)
    return ("file", stat.S_IMODE(found.st_mode), hashlib.sha256(data).hexdigest()), data, found
