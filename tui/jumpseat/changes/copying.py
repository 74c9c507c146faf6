"""Copies a folder in which programs may be at work. No symlink that they make leads it elsewhere."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
import threading
from pathlib import Path

from jumpseat.changes.tracker.places import Places
from jumpseat.changes.tracker.reading import GONE
from jumpseat.changes.tracker.wire import spelt

MAX_DEPTH = 200


class Copier:
    """Bytes, modes, links and times are kept. Sockets, pipes and what cannot be read are not."""

    def __init__(self) -> None:
        self.unreadable = 0
        self.given_up = threading.Event()

    def copy(self, source: str, destination: Path) -> None:
        """`source` is a real path. Raises OSError."""
        destination.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with contextlib.closing(Places({"/source": spelt(source)}, ())) as places:
            self._copy(*places.holder("/source"), destination, 0)

    def _copy(self, folder: int, name: str, copy: Path, depth: int) -> None:
        if self.given_up.is_set() or depth > MAX_DEPTH:
            raise OSError(errno.ECANCELED, f"Its folders are nested over {MAX_DEPTH} deep")
        try:
            found = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if stat.S_ISLNK(found.st_mode):
                return copy.symlink_to(os.readlink(name, dir_fd=folder))
            if not stat.S_ISDIR(found.st_mode) and not stat.S_ISREG(found.st_mode):
                return None
            source = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        except OSError as error:
            if depth == 0 or error.errno not in (*GONE, errno.EACCES):
                raise
            self.unreadable += error.errno == errno.EACCES
            return None
        try:
            self._fill(source, copy, depth)
        finally:
            os.close(source)
        return None

    def _fill(self, source: int, copy: Path, depth: int) -> None:
        found = os.fstat(source)
        if stat.S_ISDIR(found.st_mode):
            copy.mkdir(mode=0o700)
            for name in os.listdir(source):
                self._copy(source, name, copy / name, depth + 1)
        elif stat.S_ISREG(found.st_mode):
            with open(source, "rb", closefd=False) as reading, copy.open("xb") as writing:
                shutil.copyfileobj(reading, writing, 1 << 20)
        else:
            return
        copy.chmod(stat.S_IMODE(found.st_mode))
        os.utime(copy, ns=(found.st_atime_ns, found.st_mtime_ns))
