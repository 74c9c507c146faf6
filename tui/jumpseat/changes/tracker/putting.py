"""Puts one path back. Each step can be made again after a kill, with the same end."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Iterator

from .places import FOLDER, Places
from .reading import GONE, Version, left_out, read_file, without_reading
from .wire import UNREADABLE, unspelt

_HALF_MADE = ".jumpseat-restoring.tmp"


def put(
    places: Places, path: str, now: Version | None, wanted: Version | None, data: bytes, max_size: int
) -> None:
    """Raises OSError, as it does if what is there is neither `now` nor `wanted`."""
    places.close()
    try:
        folder, name = places.holder(path)
    except OSError as error:
        if wanted is None and error.errno in GONE:
            return None
        raise
    found = _version(folder, name, max_size)
    if found == wanted:
        return None
    # A kill can leave nothing where one kind gives way to another, or a folder without its mode.
    is_half_done = (found is None and _is_folder(now) != _is_folder(wanted)) or (
        _is_folder(found) and _is_folder(wanted)
    )
    if found != now and not is_half_done:
        raise OSError(errno.EBUSY, "It changed in the meantime")
    if path in places.roots and found is not None and wanted is not None and found[0] == wanted[0] == "file":
        # A file that is mounted by itself must stay the same file.
        return _write(os.open(name, os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW, dir_fd=folder), data, wanted[1])
    if _is_folder(found) and wanted is not None and _is_folder(wanted):
        return _set_mode(folder, name, wanted[1])
    with _writable(folder):
        _replace(folder, name, found, wanted, data)
    return None


def _version(folder: int, name: str, max_size: int) -> Version | None:
    try:
        found = os.stat(name, dir_fd=folder, follow_symlinks=False)
        return without_reading(folder, name, found, max_size) or read_file(folder, name, max_size)[0]
    except FileNotFoundError:
        return None
    except PermissionError:
        return left_out(UNREADABLE)


def _is_folder(version: Version | None) -> bool:
    return version is not None and version[0] == "folder"


def _replace(folder: int, name: str, found: Version | None, wanted: Version | None, data: bytes) -> None:
    owner = os.stat(name if found else ".", dir_fd=folder, follow_symlinks=False)
    if _is_folder(found):
        os.rmdir(name, dir_fd=folder)
    elif found is not None and (wanted is None or _is_folder(wanted)):
        os.unlink(name, dir_fd=folder)
    if wanted is None:
        return
    kind, mode, content = wanted
    if kind == "folder":
        os.mkdir(name, 0o700, dir_fd=folder)
        _give(folder, name, owner)
        _set_mode(folder, name, mode)
        return
    _remove_half_made(folder)
    try:
        if kind == "link":
            os.symlink(unspelt(content), _HALF_MADE, dir_fd=folder)
            _give(folder, _HALF_MADE, owner)
        else:
            file = os.open(_HALF_MADE, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
            _give(folder, _HALF_MADE, owner)
            _write(file, data, mode)
        os.replace(_HALF_MADE, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        _remove_half_made(folder)
        raise


def _remove_half_made(folder: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_HALF_MADE, dir_fd=folder)


def _write(descriptor: int, data: bytes, mode: int) -> None:
    with open(descriptor, "wb") as file:
        file.write(data)
        file.flush()
        os.fchmod(descriptor, mode)


def _give(folder: int, name: str, owner: os.stat_result) -> None:
    """What root puts back belongs to whoever had it, or its folder."""
    if os.geteuid() == 0:
        with contextlib.suppress(OSError):
            os.chown(name, owner.st_uid, owner.st_gid, dir_fd=folder, follow_symlinks=False)


def _set_mode(folder: int, name: str, mode: int) -> None:
    inner = os.open(name, FOLDER, dir_fd=folder)
    try:
        os.fchmod(inner, mode)
    finally:
        os.close(inner)


@contextlib.contextmanager
def _writable(folder: int) -> Iterator[None]:
    found = os.fstat(folder)
    mode = stat.S_IMODE(found.st_mode)
    is_locked = found.st_uid == os.geteuid() and not mode & stat.S_IWUSR
    if is_locked:
        _set_mode(folder, ".", mode | stat.S_IWUSR)
    try:
        yield
    finally:
        if is_locked:
            _set_mode(folder, ".", mode)
