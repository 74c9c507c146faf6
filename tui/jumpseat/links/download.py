"""Copies a file from a computer, and serves the copy for as long as its link lasts."""

from __future__ import annotations

import asyncio
import contextlib
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from jumpseat import erasing
from jumpseat.core.computer import Computer
from jumpseat.errors import JumpseatError
from jumpseat.lazy import preload
from jumpseat.links.server import Links
from jumpseat.paths import private_folder
from jumpseat.protocol.records import Role
from jumpseat.targets.base import FileInfo, Target
from jumpseat.webserver import refuse

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

MAX_IN_ALL = 2 * 1024 * 1024 * 1024
_PIECE = 1024 * 1024
_ATTEMPTS = 3
Check = Callable[[Target, str], Awaitable[FileInfo]]  # raises for a file that may not be downloaded


class Downloads:
    def __init__(self, folder: Path, links: Links) -> None:
        self._folder, self._links = folder, links
        self._sizes: dict[Path, int] = {}

    async def publish(
        self, computer: Computer, path: str, check: Check, *, filename: str, expires_in: int, role: Role
    ) -> tuple[str, int]:
        """The link, and the file's size."""
        await preload("starlette.responses")
        copy = await asyncio.to_thread(private_folder, self._folder) / secrets.token_hex(8)
        try:
            size = await self._snapshot(await computer.target(), path, check, copy)
        except BaseException:
            self._discard(copy)
            raise
        url = await self._links.publish(
            _serving(copy, filename),
            computer=computer,
            expires_in=expires_in,
            role=role,
            kind="download",
            path=f"/{filename}",
            release=lambda: self._discard(copy),
        )
        return url, size

    async def clear(self) -> None:
        """For the daemon's end, and for its start: one that was killed leaves its copies behind."""
        with contextlib.suppress(OSError, JumpseatError):
            await asyncio.to_thread(erasing.delete_own, self._folder, ["[0-9a-f]" * 16])

    async def _snapshot(self, target: Target, path: str, check: Check, copy: Path) -> int:
        """Copies again if the file changed meanwhile. One that only ever grows, as a log does, is taken."""
        for attempt in range(1, _ATTEMPTS + 1):
            before = await check(target, path)
            size = await self._copy(target, path, before, copy)
            after = await target.stat(path)
            if after == before or (attempt == _ATTEMPTS and after.size > before.size):
                return size
        hint = "Try again once it is finished, or make a copy with compute_exec."
        raise JumpseatError("timeout", f"{path} keeps changing while it is read.", hint=hint)

    async def _copy(self, target: Target, path: str, info: FileInfo, copy: Path) -> int:
        # The files of /proc claim to be empty.
        self._sizes[copy] = wanted = info.size or _PIECE
        if sum(self._sizes.values()) > MAX_IN_ALL:
            message = f"The downloads that have not expired would hold more than {MAX_IN_ALL >> 30} GiB."
            raise JumpseatError("limit_exceeded", message, hint="Wait for one to expire.")
        size = 0
        with await asyncio.to_thread(copy.open, "wb") as file:
            while size < wanted and (piece := await target.read(path, size, min(_PIECE, wanted - size))):
                size += await asyncio.to_thread(file.write, piece)
        self._sizes[copy] = size
        return size

    def _discard(self, copy: Path) -> None:
        self._sizes.pop(copy, None)
        asyncio.get_running_loop().run_in_executor(None, _remove, copy)


def _remove(copy: Path) -> None:
    with contextlib.suppress(OSError):
        copy.unlink()


def _serving(copy: Path, filename: str) -> ASGIApp:
    from starlette.responses import FileResponse

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != f"/{filename}":
            await refuse(scope, send, 403, "This link is for another file.")
        elif scope.get("method") not in ("GET", "HEAD"):
            await refuse(scope, send, 405, "A download can only be fetched.")
        else:
            response = FileResponse(copy, media_type="application/octet-stream", filename=filename)
            await response(scope, receive, send)

    return serve
