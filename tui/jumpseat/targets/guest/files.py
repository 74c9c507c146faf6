"""File operations that never wait on a FIFO or a device."""

from __future__ import annotations

import contextlib
import errno
import os
import stat


def expand(path: str, home: str, workdir: str) -> str:
    """`path` made absolute. `..` is left for the system to resolve, since it may follow a symlink."""
    if "\0" in path:
        raise OSError(errno.EINVAL, "A path cannot hold a NUL character")
    if path == "~" or path.startswith("~/"):
        return home + path[1:]
    return os.path.join(workdir, path) if path else workdir


def refusal(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)


def require_regular(mode: int, path: str) -> None:
    if stat.S_ISDIR(mode):
        raise refusal(errno.EISDIR, path)
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "Not a regular file", path)


def temporary_beside(path: str) -> str:
    return os.path.join(os.path.dirname(path), f".jumpseat-{os.urandom(6).hex()}.tmp")


def read(path: str, offset: int, size: int) -> bytes:
    # Checked before opening, which is enough to disturb some devices, and after, in case it was swapped.
    require_regular(os.stat(path).st_mode, path)
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        require_regular(os.fstat(fd).st_mode, path)
        parts = []
        while size and (part := os.pread(fd, size, offset)):
            parts.append(part)
            offset += len(part)
            size -= len(part)
        return b"".join(parts)
    finally:
        os.close(fd)


def write(path: str, data: bytes) -> int:
    """Returns how many other hard links are left with the old content."""
    if path.endswith("/"):
        raise refusal(errno.EISDIR, path)
    real = os.path.realpath(path)
    try:
        old = os.stat(real)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(real), exist_ok=True)
        _replace(real, data, None)
        return 0
    require_regular(old.st_mode, path)
    # Renaming over a file needs no permission on the file, so ask for it first.
    fd = os.open(real, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
    with open(fd, "wb") as file:
        try:
            _replace(real, data, old)
        except OSError as error:
            # A writable file in a folder that is not, or one that is a mount point, cannot be replaced.
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EROFS):
                raise
            file.write(data)
            file.truncate()
            return 0
    return old.st_nlink - 1


def _replace(path: str, data: bytes, old: os.stat_result | None) -> None:
    temporary = temporary_beside(path)
    try:
        fd = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666)
        with open(fd, "wb") as file:
            file.write(data)
            file.flush()
            if old:
                with contextlib.suppress(OSError):
                    os.fchown(fd, old.st_uid, old.st_gid)
                os.fchmod(fd, stat.S_IMODE(old.st_mode))
        os.replace(temporary, path)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise OSError(error.errno, error.strerror, path) from None


def stamp(path: str) -> list[float] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return [found.st_size, found.st_mtime]
