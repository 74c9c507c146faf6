"""Keeps the home of a pod that has no volume on this machine while it is stopped. Only a pod unpacks it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from jumpseat.errors import JumpseatError
from jumpseat.paths import replacing, unwritable
from jumpseat.targets.hosted import to_the_end
from jumpseat.targets.kubernetes.place import SAVED_HOME
from jumpseat.targets.kubernetes.sessions import Container, Session
from jumpseat.targets.layout import HOME
from jumpseat.targets.shipping import GUEST, program
from jumpseat.text import human_size

MAX_BYTES = 10_000_000_000
_PIECE = 1024 * 1024


@contextlib.asynccontextmanager
async def _job(container: Container, job: str) -> AsyncIterator[Session]:
    session = await container.run_program(await asyncio.to_thread(program, GUEST, ("homes",)), job, HOME)
    try:
        yield session
        async with container.answering():
            if await session.read() or await session.complaint() is not None:
                raise await container.failure(session)
    finally:
        await session.close()


async def save(container: Container, folder: Path) -> None:
    """The earlier copy stays unless this one is whole."""
    try:
        with replacing(folder / SAVED_HOME) as file:
            async with _job(container, "pack") as session:
                while piece := await _gathered(container, session):
                    await to_the_end(file.write, piece)
                    if file.tell() > MAX_BYTES:
                        message = f"Its home is larger than {human_size(MAX_BYTES)}."
                        hint = "Delete files with `kubectl exec`, or reset it and give it --storage."
                        raise JumpseatError("limit_exceeded", message, hint=hint)
    except OSError as error:
        raise unwritable(folder, error) from None


async def _gathered(container: Container, session: Session) -> bytearray:
    piece = bytearray()
    async with container.answering():
        while len(piece) < _PIECE and (more := await session.read()):
            piece += more
    return piece


async def restore(container: Container, folder: Path) -> None:
    with await asyncio.to_thread((folder / SAVED_HOME).open, "rb") as file:
        async with _job(container, "unpack") as session:
            while piece := await to_the_end(file.read, _PIECE):
                async with container.answering():
                    await session.write(piece)
