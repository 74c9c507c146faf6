"""A private socket that leads to one port of a computer, so that ordinary client libraries can reach it."""

from __future__ import annotations

import asyncio
import contextlib
import secrets
from pathlib import Path

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Stream, Target

_PIECE = 256 * 1024


def remove_stale(folder: Path) -> None:
    """Removes the sockets that a killed daemon left."""
    for path in folder.glob("p??????.sock"):
        path.unlink(missing_ok=True)


class Bridge:
    def __init__(self, folder: Path, target: Target, port: int) -> None:
        self.path = folder / f"p{secrets.token_hex(3)}.sock"
        self._target, self._port = target, port
        self._server: asyncio.Server | None = None
        self._open: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        self._server = await asyncio.start_unix_server(self._accept, self.path, limit=_PIECE, backlog=512)

    def close(self) -> None:
        if self._server is not None:
            self._server.close()
            self.path.unlink(missing_ok=True)
        for task in self._open:
            task.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._join(reader, writer))
        self._open.add(task)
        task.add_done_callback(self._open.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _join(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, JumpseatError):
            stream = await self._target.connect(self._port)
            inward = asyncio.create_task(self._carry_in(reader, stream))
            try:
                while data := await stream.read(_PIECE):
                    writer.write(data)
                    await writer.drain()
            finally:
                inward.cancel()
                stream.close()

    @staticmethod
    async def _carry_in(reader: asyncio.StreamReader, stream: Stream) -> None:
        """A server may answer without reading all of a request, so a failed write ends nothing."""
        with contextlib.suppress(OSError):
            while data := await reader.read(_PIECE):
                with contextlib.suppress(OSError, JumpseatError):
                    await stream.write(data)
        stream.close()
