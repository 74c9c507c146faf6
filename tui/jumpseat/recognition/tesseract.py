"""Runs tesseract on a picture, one process at a time and at low priority."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shutil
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


async def run(program: str, picture: bytes) -> str:
    """Its table of words, which is empty if it fails or takes too long."""
    try:
        process = await asyncio.create_subprocess_exec(
            program,
            *_ARGUMENTS,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            cwd="/",  # It would take a file named `tsv` in the current folder for its settings.
            env={**os.environ, "OMP_THREAD_LIMIT": "1"},
        )
    except OSError:
        return ""
    assert process.stdin and process.stdout
    try:
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
        process.stdin.write(picture)
        process.stdin.close()
        async with asyncio.timeout(TIMEOUT_SECONDS):
            table = b""
            while len(table) < MAX_OUTPUT and (piece := await process.stdout.read(1 << 16)):
                table += piece
            await process.wait()
        return table.decode(errors="replace")
    except TimeoutError:
        return ""
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.stdout.read()
            await process.wait()
