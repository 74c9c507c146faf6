"""Opens folders one name at a time, so that no symlink leads out of a tracked folder."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable

from .wire import unspelt

FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_ON_THE_WAY = FOLDER | getattr(os, "O_PATH", 0)  # which needs no right to list the folder


class Places:
    """Paths are those that the computer shows. A root's files may really be elsewhere, as a mount's are."""

    def __init__(self, roots: dict[str, str], covered: Iterable[str]) -> None:
        self.roots = roots
        # Where a root's own files are hidden: by another root, a read-only mount or Jumpseat's own files.
        self.covered = {*covered, *roots}
        self._open: tuple[str, int] | None = None

    def holder(self, path: str) -> tuple[int, str]:
        """The folder that holds a path, and the name there. It stays open until the next call."""
        folder, _, name = self._real(path).rpartition("/")
        if self._open is None or self._open[0] != folder:
            self.close()
            self._open = folder, _open(folder)
        return self._open[1], name

    def close(self) -> None:
        if self._open is not None:
            os.close(self._open[1])
            self._open = None

    def _real(self, path: str) -> str:
        root = path
        while root not in self.covered:
            root, _, name = root.rpartition("/")
            if name in ("", ".", ".."):
                break
        else:
            if root in self.roots:
                return unspelt(self.roots[root] + path[len(root) :])
        raise OSError(errno.EPERM, "It is not in a tracked folder")


def _open(folder: str) -> int:
    descriptor = os.open("/", _ON_THE_WAY)
    for name in folder.split("/")[1:]:
        try:
            inner = os.open(name, _ON_THE_WAY, dir_fd=descriptor)
        finally:
            os.close(descriptor)
        descriptor = inner
    return descriptor
