"""Runs tesseract on a picture, one process at a time and at low priority."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
import subprocess
from typing import cast
from weakref import WeakKeyDictionary

TIMEOUT_SECONDS = 30.0
MAX_OUTPUT = 2 << 20
_NICENESS = 10
# Sparse text, as a table of words. The picture is dark on light already, so a second, inverted try is waste.
_ARGUMENTS = ("stdin", "stdout", "--psm", "11", "--dpi", "150", "-c", "tessedit_do_invert=0", "tsv")
_turns: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


def find() -> str | None:
    return shutil.which("tesseract")


def turn() -> asyncio.Lock:
    """Held around `run`, by all desktops alike."""
    return _turns.setdefault(asyncio.get_running_loop(), asyncio.Lock())


class _Table(asyncio.SubprocessProtocol):
    """Not an `asyncio.Process`, which cannot be closed without a wait that may itself be cancelled."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.ended = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.data += data[: MAX_OUTPUT - len(self.data)]

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()


async def run(program: str, picture: bytes) -> str:
    """Its table of words, which is empty if it fails or takes too long."""
    try:
        process, table = await asyncio.get_running_loop().subprocess_exec(
            _Table,
            program,
            *_ARGUMENTS,
            stderr=subprocess.DEVNULL,
            cwd="/",  # It would take a file named `tsv` in the current folder for its settings.
            env={**os.environ, "OMP_THREAD_LIMIT": "1"},
        )
    except OSError:
        return ""
    try:
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.get_pid(), _NICENESS)
        stdin = cast(asyncio.WriteTransport, process.get_pipe_transport(0))
        stdin.write(picture)
        stdin.close()
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await table.ended.wait()
        return table.data.decode(errors="replace")
    except TimeoutError:
        return ""
    finally:
        process.close()  # which kills it
        await table.ended.wait()
