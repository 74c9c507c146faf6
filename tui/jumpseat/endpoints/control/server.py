"""Listens for a person's clients."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from jumpseat.core.background import Background
from jumpseat.core.bus import Bus
from jumpseat.endpoints.control.peer import Peer, handlers_of
from jumpseat.protocol import wire


class ControlServer:
    def __init__(self, path: Path, bus: Bus, background: Background) -> None:
        self._path, self._bus, self._background = path, bus, background
        self.peers: dict[Peer, asyncio.Task[Any] | None] = {}
        self.on_leave: list[Callable[[int], None]] = []  # Each is given the client's number.
        self._numbers = itertools.count(1)
        self._server: asyncio.Server | None = None

    async def start(self, groups: Iterable[object]) -> None:
        """`groups` are objects whose methods have `@handles`."""
        handlers = handlers_of(groups)

        async def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            peer = Peer(next(self._numbers), writer, handlers, self._bus, self._background)
            self.peers[peer] = asyncio.current_task()
            try:
                await peer.serve(reader)
            finally:
                del self.peers[peer]
                for listener in self.on_leave:
                    listener(peer.number)

        self._server = await asyncio.start_unix_server(accept, self._path, limit=wire.MAX_LINE, backlog=256)

    async def close(self) -> None:
        if self._server is not None:
            self._server.close()
            self._path.unlink(missing_ok=True)
        tasks = [task for task in self.peers.values() if task]
        for peer in self.peers:
            peer.hang_up()
        await asyncio.gather(*tasks, return_exceptions=True)
