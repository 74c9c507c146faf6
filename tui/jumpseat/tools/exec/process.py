"""Runs a program on a target so that it never outlives the work that wanted it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator

from jumpseat.targets.base import Process, Reader, Spawn, Target

PIECE = 256 * 1024


@contextlib.asynccontextmanager
async def spawned(target: Target, spawn: Spawn) -> AsyncIterator[Process]:
    """A process that is killed if the block fails or is cancelled. Otherwise its background jobs live on."""
    process = await target.spawn(spawn)
    try:
        yield process
    except BaseException:
        await asyncio.shield(process.kill())
        raise
    finally:
        process.close()


async def read_tail(reader: Reader, kept: int) -> str:
    """Reads to the end, and returns the last `kept` bytes as text."""
    tail = b""
    while piece := await reader.read(PIECE):
        tail = (tail + piece[-kept:])[-kept:]
    return tail.decode(errors="replace")
