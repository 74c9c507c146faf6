"""The file operations of the contract, over SFTP."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import posixpath
import shlex
import stat
from collections.abc import Awaitable, Callable, Iterator

import asyncssh
from asyncssh import SFTPAttrs, SFTPClient

from jumpseat.targets.base import FileInfo, gone
from jumpseat.targets.guest.files import refusal, require_regular, temporary_beside

MAX_SYMLINKS = 40
MAX_NAMES = 200_000
_PIECE = 1024 * 1024


def _raw(path: str) -> bytes:
    try:
        return path.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise OSError(errno.EINVAL, "A path must be valid Unicode") from None


def _text(path: bytes | str) -> str:
    return path if isinstance(path, str) else path.decode(errors="surrogateescape")


@contextlib.contextmanager
def _errors(path: str) -> Iterator[None]:
    if len(_raw(path)) > 4096:  # A long enough request makes the server hang up.
        raise refusal(errno.ENAMETOOLONG, path[:200])
    try:
        yield
    except (asyncssh.SFTPConnectionLost, asyncssh.SFTPNoConnection):
        raise gone() from None
    except (asyncssh.SFTPNoSuchFile, asyncssh.SFTPNoSuchPath):
        raise refusal(errno.ENOENT, path) from None
    except asyncssh.SFTPPermissionDenied:
        raise refusal(errno.EACCES, path) from None
    except asyncssh.SFTPBadMessage:
        raise refusal(errno.EINVAL, path) from None
    except asyncssh.SFTPError:
        raise OSError(errno.EIO, "The host refused; its disk may be full or read-only", path) from None


class Files:
    """Paths are absolute. `call` runs a function of keeper.sh."""

    def __init__(self, sftp: SFTPClient, call: Callable[[str], Awaitable[str]]) -> None:
        self._sftp, self._call = sftp, call

    async def _attributes(self, path: str) -> SFTPAttrs:
        with _errors(path):
            return await self._sftp.stat(_raw(path))

    async def stat(self, path: str) -> FileInfo:
        found = await self._attributes(path)
        return FileInfo.of(found.permissions or 0, found.size or 0, float(found.mtime or 0))

    async def realpath(self, path: str, links: int = 0) -> str:
        with contextlib.suppress(FileNotFoundError, PermissionError), _errors(path):
            return _text(await self._sftp.realpath(_raw(path)))
        # The server resolves only what exists, so the rest is done a step at a time.
        parent, name = posixpath.split(path.rstrip("/"))
        if not name or path.count("/") > 256:
            return posixpath.normpath(path)
        parent = await self.realpath(parent, links)
        path = posixpath.normpath(posixpath.join(parent, name))
        try:
            with _errors(path):
                target = _text(await self._sftp.readlink(_raw(path)))
        except OSError:
            return path
        if links >= MAX_SYMLINKS:
            raise refusal(errno.ELOOP, path)
        return await self.realpath(posixpath.join(parent, target), links + 1)

    async def listdir(self, path: str) -> list[str]:
        if (await self.stat(path)).kind != "folder":
            raise refusal(errno.ENOTDIR, path)
        names = set()
        with _errors(path):
            async for entry in self._sftp.scandir(_raw(path)):
                names.add(_text(entry.filename))
                if len(names) > MAX_NAMES:
                    raise OSError(errno.EOVERFLOW, "The answer is too long")
        return sorted(names - {".", ".."})

    async def read(self, path: str, offset: int, size: int) -> bytes:
        # Opening a FIFO would hang the server, and every later request with it.
        found = await self._attributes(path)
        require_regular(found.permissions or 0, path)
        data = bytearray()
        with _errors(path):
            async with self._sftp.open(_raw(path), "rb", encoding=None) as file:
                while len(data) < size:
                    # A long read is sent as many requests at once, so it should not reach far past the end.
                    left = max((found.size or 0) - offset - len(data), 16384)
                    piece: bytes = await file.read(min(size - len(data), left, _PIECE), offset + len(data))
                    if not piece:
                        break
                    data += piece
        return bytes(data)

    async def write(self, path: str, data: bytes) -> int:
        if path.endswith("/"):
            raise refusal(errno.EISDIR, path)
        # Shielded, so that a caller who gives up leaves no temporary file.
        task = asyncio.create_task(self._write(path, data))
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def _write(self, path: str, data: bytes) -> int:
        real = await self.realpath(path)
        try:
            old = await self._attributes(real)
        except FileNotFoundError:
            await self._make_folders(posixpath.dirname(real))
            with _errors(path):
                await self._replace(real, data, None)
            return 0
        require_regular(old.permissions or 0, path)
        # OpenSSH's SFTP does not tell how many names a file has.
        names = await self._call(f"count_links {shlex.quote(real)}")
        with _errors(path):
            # Renaming over a file needs no permission on the file, so ask for it first.
            async with self._sftp.open(_raw(real), asyncssh.FXF_WRITE, encoding=None) as file:
                try:
                    await self._replace(real, data, old)
                except (asyncssh.SFTPPermissionDenied, asyncssh.SFTPOpUnsupported):
                    await file.write(data, 0)
                    await file.truncate(len(data))
                    return 0
        return max(0, int(names) - 1) if names.isdecimal() and len(names) < 10 else 0

    async def _make_folders(self, folder: str) -> None:
        missing = []
        while True:
            try:
                if (await self.stat(folder)).kind != "folder":
                    raise refusal(errno.ENOTDIR, folder)
                break
            except FileNotFoundError:
                if folder == "/":
                    raise
                missing.append(folder)
                folder = posixpath.dirname(folder)
        for folder in reversed(missing):
            with _errors(folder), contextlib.suppress(asyncssh.SFTPFailure):  # another write may have made it
                await self._sftp.mkdir(_raw(folder))

    async def _replace(self, path: str, data: bytes, old: SFTPAttrs | None) -> None:
        temporary = _raw(temporary_beside(path))
        try:
            private = SFTPAttrs(permissions=0o600 if old else None)
            async with self._sftp.open(temporary, "xb", private, encoding=None) as file:
                await file.write(data)
                if old is not None:
                    with contextlib.suppress(asyncssh.SFTPError):
                        await file.setstat(SFTPAttrs(uid=old.uid, gid=old.gid))
                    await file.chmod(stat.S_IMODE(old.permissions or 0o600))
            try:
                await self._sftp.posix_rename(temporary, _raw(path))
            except asyncssh.SFTPOpUnsupported:
                if old is not None:
                    raise
                await self._sftp.rename(temporary, _raw(path))
        except asyncssh.SFTPError:
            with contextlib.suppress(asyncssh.SFTPError):
                await self._sftp.remove(temporary)
            raise
