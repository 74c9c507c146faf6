"""One agent's connection, whichever transport carries it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from jumpseat.core.clients import SCRIPT, Client
from jumpseat.protocol.records import Json, ToolResult

if TYPE_CHECKING:
    from jumpseat.core.actors import Actor
    from jumpseat.core.call import Call, Progress
    from jumpseat.daemon.hub import Hub


class Connection:
    """What an MCP endpoint serves to one agent. A subclass says which tools, and may narrow access."""

    instructions = ""

    def __init__(
        self,
        hub: Hub,
        name: str,
        *,
        computers: tuple[str, ...] | None = None,
        origin: str = "",
        client: Client = SCRIPT,
    ) -> None:
        self.hub = hub
        self.client = client
        self.on_list_changed: Callable[[], None] = lambda: None
        self._connect: Callable[[], Actor] = lambda: hub.actors.connect(
            name, computers=computers, origin=origin
        )
        self._caller: Actor | None = None

    @property
    def actor(self) -> Actor:
        """The actor in the log. Asking for it marks the agent as connected."""
        if self._caller is None:
            self._caller = self._connect()
            self._caller.client = self.client
        return self._caller

    def tools(self) -> list[Json]:
        """The tool definitions, as they are on the wire."""
        raise NotImplementedError

    def guard(self, call: Call) -> None:
        """Raises `JumpseatError` to refuse a call that has been resolved."""

    async def call(self, name: str, arguments: Json, progress: Progress | None = None) -> ToolResult:
        return await self.hub.pipeline.call(self.actor, name, arguments, guard=self.guard, progress=progress)

    def leave(self) -> None:
        """The agent is gone. Over HTTP it may yet come back with another request."""
        if self._caller is not None:
            self.hub.actors.disconnect(self._caller)
            self._caller = None
