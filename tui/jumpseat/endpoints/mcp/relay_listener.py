"""The agents' endpoints."""

from __future__ import annotations

import asyncio
import contextlib

from jumpseat.attached import restore
from jumpseat.daemon.hub import Hub, Service
from jumpseat.endpoints import agentenv
from jumpseat.endpoints.mcp.agents import Agents
from jumpseat.endpoints.mcp.http_listener import HttpListener
from jumpseat.lazy import preload

# The SDK takes a second to import. The command that started the daemon goes first, unless an agent waits.
_PRELOAD_SECONDS = 5
_FAREWELL_SECONDS = 0.05


class RelayListener(Service):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self._server: asyncio.Server | None = None
        self._relays: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        """Listens for agents."""
        await restore(self.hub)
        self.hub.service(Agents)
        self._server = await asyncio.start_unix_server(
            self._accept, self.hub.paths.agent_socket, limit=1024 * 1024, backlog=256
        )
        await self.hub.service(HttpListener).reopen()
        self.hub.spawn(agentenv.resume(self.hub))
        self.hub.spawn(self._warm_up())

    async def close(self) -> None:
        if self._server is not None:
            self._server.close()
            self.hub.paths.agent_socket.unlink(missing_ok=True)
        relays = list(self._relays)
        if relays:
            # Calls that the stop has just ended get to say so.
            await asyncio.wait(relays, timeout=_FAREWELL_SECONDS)
        for relay in relays:
            relay.cancel()
        await asyncio.gather(*relays, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        relay = self.hub.spawn(self._serve(reader, writer))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)
        relay.add_done_callback(lambda _: writer.transport.abort())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await preload("jumpseat.endpoints.mcp.stdio")
        from jumpseat.endpoints.mcp.stdio import serve_relay

        with contextlib.suppress(ConnectionError):
            await serve_relay(self.hub, reader, writer)

    async def _warm_up(self) -> None:
        await asyncio.sleep(_PRELOAD_SECONDS)
        await preload("jumpseat.endpoints.mcp.stdio")
