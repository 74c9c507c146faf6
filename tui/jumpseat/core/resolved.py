"""A call as it was asked for, and what that turned out to mean."""

from __future__ import annotations

from dataclasses import dataclass

from jumpseat.core.actors import Actor
from jumpseat.core.computer import Computer
from jumpseat.core.control import Effect
from jumpseat.core.tool import Params, Tool
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json

WHY = "why"  # an argument of every built-in tool, which is for the person and reaches no handler


@dataclass(frozen=True, kw_only=True)
class CallRequest:
    actor: Actor
    name: str  # as the actor spelt it
    arguments: Json
    is_wrapped: bool = False  # It was the arguments of another call, which stood for it.
    why: str | None = None


@dataclass(frozen=True, kw_only=True)
class Resolved:
    request: CallRequest
    computer: Computer | None
    tool: Tool
    params: Params

    @property
    def served_name(self) -> str:
        """The tool's name under its computer's prefix, however the actor spelt it."""
        if self.computer is None or self.tool.scope == "bare":
            return self.tool.name
        return self.computer.prefix.serve(self.tool.name)

    @property
    def effect(self) -> Effect | None:
        if self.computer is None or self.tool.scope == "bare":
            return None
        return "changes" if not self.tool.read_only and self.params.changes() else "reads"


@dataclass(frozen=True, kw_only=True)
class Refused:
    """A request that cannot run. The computer and the tool are those that it named, if it named any."""

    request: CallRequest
    error: JumpseatError
    computer: Computer | None = None
    tool: Tool | None = None
