"""The socket that `jumpseat mcp` connects to."""

from __future__ import annotations

import asyncio
import contextlib
from pathlib import Path

from jumpseat.core.background import Background
from jumpseat.endpoints.mcp.agents import Agents
from jumpseat.lazy import preload

# The SDK takes a second to import. The command that started the daemon goes first, unless an agent waits.
_PRELOAD_SECONDS = 5
_FAREWELL_SECONDS = 0.05


class RelayListener:
    def __init__(self, path: Path, agents: Agents, background: Background) -> None:
        self._path, self._agents, self._background = path, agents, background
        self._server: asyncio.Server | None = None
        self._relays: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        self._server = await asyncio.start_unix_server(
            self._accept, self._path, limit=1024 * 1024, backlog=256
        )
        self._background.spawn(self._warm_up())

    async def close(self) -> None:
        if self._server is not None:
            self._server.close()
            self._path.unlink(missing_ok=True)
        relays = list(self._relays)
        if relays:
            # Calls that the stop has just ended get to say so.
            await asyncio.wait(relays, timeout=_FAREWELL_SECONDS)
        for relay in relays:
            relay.cancel()
        await asyncio.gather(*relays, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        relay = self._background.spawn(self._serve(reader, writer))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)
        relay.add_done_callback(lambda _: writer.transport.abort())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await preload("jumpseat.endpoints.mcp.stdio")
        from jumpseat.endpoints.mcp.stdio import serve_relay

        with contextlib.suppress(ConnectionError):
            await serve_relay(self._agents, self._background, reader, writer)

    async def _warm_up(self) -> None:
        await asyncio.sleep(_PRELOAD_SECONDS)
        await preload("jumpseat.endpoints.mcp.stdio")
