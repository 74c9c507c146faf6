"""Puts the daemon together: the hub, with an endpoint for people and those for agents."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator

from jumpseat.daemon.hub import Hub
from jumpseat.endpoints.control.server import Control
from jumpseat.endpoints.mcp.relay_listener import RelayListener
from jumpseat.paths import Paths, private_folder


@contextlib.asynccontextmanager
async def serving(paths: Paths) -> AsyncIterator[Hub]:
    """A daemon in this process. The caller makes sure that it is the only one for `paths`."""
    private_folder(paths.state)
    private_folder(paths.sockets)
    for stale in (paths.control_socket, paths.agent_socket):
        stale.unlink(missing_ok=True)
    async with Hub.open(paths) as hub:
        await hub.service(RelayListener).start()
        await hub.service(Control).start()
        yield hub
