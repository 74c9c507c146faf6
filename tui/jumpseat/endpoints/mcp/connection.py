"""One agent's connection, whichever transport carries it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from jumpseat.conversations.recorder import Conversation
from jumpseat.core.actors import Actor, Actors
from jumpseat.core.call import Progress
from jumpseat.core.clients import SCRIPT, Client
from jumpseat.core.pipeline import Pipeline
from jumpseat.core.resolved import Resolved
from jumpseat.protocol.records import Json, ToolResult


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
    ) -> None:
        self.pipeline, self.client, self._actors = pipeline, client, actors
        self.on_list_changed: Callable[[], None] = lambda: None
        self._connect = partial(actors.connect, name, computers=computers, origin=origin)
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

    async def call(
        self, name: str, arguments: Json, progress: Progress | None = None, ids: Sequence[str] = ()
    ) -> ToolResult:
        """`ids` are those that the client's transcript has for the call."""
        begun = partial(self.conversation.called, ids) if self.conversation and ids else None
        return await self.pipeline.call(
            self.actor, name, arguments, guard=self.guard, progress=progress, begun=begun
        )

    def leave(self) -> None:
        """The agent is gone. Over HTTP it may yet come back with another request."""
        if self.conversation is not None:
            self.conversation.close()
        if self._actor is not None:
            self._actors.disconnect(self._actor)
            self._actor = None
