"""One agent's connection, whichever transport carries it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial

from jumpseat.conversations.recorder import Conversation
from jumpseat.core.actors import Actor, Actors
from jumpseat.core.call import Call, Progress
from jumpseat.core.clients import SCRIPT, Client
from jumpseat.core.pipeline import Pipeline
from jumpseat.core.resolved import Resolved
from jumpseat.endpoints.mcp.offers import Forwarding, Offers
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, ToolResult

Begun = Callable[[Call], None]


class AgentConnection:
    """What an MCP endpoint serves to one agent. A subclass says which tools, and may narrow access."""

    instructions = ""
    conversation: Conversation | None = None

    def __init__(
        self,
        pipeline: Pipeline,
        actors: Actors,
        name: str,
        *,
        computers: tuple[str, ...] | None = None,
        origin: str = "",
        client: Client = SCRIPT,
        pid: int | None = None,
    ) -> None:
        self.pipeline, self.client, self._actors = pipeline, client, actors
        self.on_list_changed: Callable[[], None] = lambda: None
        self.on_offers_changed: Callable[[], None] = lambda: None
        self._connect = partial(actors.connect, name, computers=computers, origin=origin, pid=pid)
        self._actor: Actor | None = None

    @property
    def actor(self) -> Actor:
        """The actor in the log. Asking for it marks the agent as connected."""
        if self._actor is None:
            self._actor = self._connect()
            self._actor.client = self.client
        return self._actor

    def tools(self) -> list[Json]:
        """The tool definitions, as they are on the wire."""
        raise NotImplementedError

    def guard(self, call: Resolved) -> None:
        """Raises `JumpseatError` to refuse a call that has been resolved."""

    def offers(self) -> Offers:
        return Offers(())

    async def call(
        self, name: str, arguments: Json, progress: Progress | None = None, begun: Begun | None = None
    ) -> ToolResult:
        return await self.pipeline.call(
            self.actor, name, arguments, guard=self.guard, progress=progress, begun=begun
        )

    async def fetch(self, forwarding: Forwarding, begun: Begun) -> ToolResult:
        """Gets a prompt or a resource. MCP has no room there for notices, or for a late answer."""
        call = self.pipeline.start(self.actor, *forwarding, guard=self.guard)
        call.is_abandoned = True
        begun(call)
        try:
            return (await asyncio.shield(call.ended)).sent
        finally:
            call.interrupt(JumpseatError("cancelled", "The caller cancelled this call or disconnected."))

    def leave(self) -> None:
        """The agent is gone. Over HTTP it may yet come back with another request."""
        if self.conversation is not None:
            self.conversation.close()
        if self._actor is not None:
            self._actors.disconnect(self._actor)
            self._actor = None
