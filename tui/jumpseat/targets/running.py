"""Runs a program for no longer than it is wanted, and keeps its last words."""

from __future__ import annotations

import asyncio
import contextlib
import os
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Found, Process, Reader, Spawn, Target
from jumpseat.text import one_line

PIECE = 256 * 1024
# No one is there to page, edit or answer. With `true` git keeps a message it has, and refuses an empty one.
UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
}

_CLOSE_SECONDS = 0.01  # so that the result goes first
_FLOOD_BYTES = 4096
_FLOOD_PAUSE = 0.05


def spawned(target: Target, spawn: Spawn) -> contextlib.AbstractAsyncContextManager[Process]:
    """A process that is killed if the block fails or is cancelled. Otherwise its background jobs live on."""
    return owned(target.spawn(spawn))


@contextlib.asynccontextmanager
async def owned(
    starting: Awaitable[Process], until: asyncio.Future[Any] | None = None
) -> AsyncIterator[Process]:
    """If all goes well, it is kept `until` that is done, for the next daemon if this one dies first."""
    process = await starting
    try:
        yield process
    except BaseException:
        with contextlib.closing(process):
            await asyncio.shield(process.kill())
        raise
    if until is None:
        process.close()
    else:
        until.add_done_callback(lambda _: until.get_loop().call_later(_CLOSE_SECONDS, process.close))


@contextlib.asynccontextmanager
async def taken_up(process: Process, until: asyncio.Future[Any] | None = None) -> AsyncIterator[Found | None]:
    """Owns an earlier daemon's process on pipes. None if it is gone, or had only part of its input."""
    async with owned(asyncio.sleep(0, process), until):
        if (found := await process.found()) is None or not found.has_all_input:
            await process.kill()
            found = None
        yield found


async def pieces(reader: Reader) -> AsyncIterator[bytes]:
    """A stream to its end, at such a pace that a flood does not keep the daemon busy."""
    while piece := await reader.read(PIECE):
        yield piece
        if len(piece) > _FLOOD_BYTES:
            await asyncio.sleep(_FLOOD_PAUSE)


class Tail:
    """The last `kept` bytes of a stream. Once they hold `stop_at`, they stay as they are."""

    def __init__(self, kept: int, stop_at: bytes | None = None) -> None:
        self._kept, self._stop_at = kept, stop_at
        self._data = b""

    @property
    def text(self) -> str:
        return self._data.decode(errors="replace")

    async def follow(self, reader: Reader, on_piece: Callable[[], None] = lambda: None) -> str:
        """Reads to the end, and returns `text`."""
        async for piece in pieces(reader):
            on_piece()
            if self._stop_at is None or self._stop_at not in self._data:
                self._data = (self._data + piece[-self._kept :])[-self._kept :]
        return self.text


async def output_of(argv: list[str], environment: Mapping[str, str], seconds: float) -> str:
    """Of a command on this machine. A failure raises `JumpseatError` with its last words."""
    name = os.path.basename(argv[0])
    try:
        process = await asyncio.create_subprocess_exec(
            *argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd="/",
            env=environment,
        )
    except OSError as error:
        raise JumpseatError("target_unavailable", f"{name} cannot run: {error.strerror}.") from None
    try:
        async with asyncio.timeout(seconds):
            out, err = await process.communicate()
    except TimeoutError:
        raise JumpseatError("target_unavailable", f"{name} did not answer in {seconds:.0f} s.") from None
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        said = err.decode(errors="replace").strip().rpartition("\n")[2].rstrip(".?")
        raise JumpseatError("target_unavailable", f"{name} says: {one_line(said, 500)}.")
    return out.decode(errors="replace")
