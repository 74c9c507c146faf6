"""The agents' endpoints."""

from __future__ import annotations

from jumpseat.daemon.hub import Service


class Gateway(Service):
    async def start(self) -> None:
        """Listens for agents."""
