"""Serves computers as AgentEnv drivers. It needs the MCP SDK, so it is loaded only once a person asks."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from jumpseat.errors import JumpseatError
from jumpseat.lazy import preload

if TYPE_CHECKING:
    from jumpseat.daemon.hub import Hub
    from jumpseat.endpoints.agentenv.service import Drivers

STORE = "drivers.json"


async def drivers(hub: Hub) -> Drivers:
    await preload("jumpseat.endpoints.agentenv.service")
    from jumpseat.endpoints.agentenv.service import Drivers

    return hub.service(Drivers)


async def resume(hub: Hub) -> None:
    """Makes the URLs that an earlier daemon gave out work again."""
    if await asyncio.to_thread((hub.paths.state / STORE).exists):
        try:
            await (await drivers(hub)).listen()
        except JumpseatError as error:
            hub.problem("drivers", str(error))
