"""What passes between an attached server and Jumpseat, as the inspector and `computer logs` ask for it."""

from __future__ import annotations

from typing import Any, Literal

from jumpseat.protocol.records import Record, ServerLine
from jumpseat.protocol.requests import Request

# In a result's `meta`: the server answered with this JSON-RPC error, which the agent gets as one too.
RPC_ERROR = "jumpseat/rpcError"
# In the `meta` of a result for a person: what the server said meanwhile, each line with its label.
SERVER_LINES = "jumpseat/serverLines"
Direction = Literal["from agent", "to server", "from server", "to agent"]
ARROWS: dict[Direction, str] = {
    "from agent": "agent → jumpseat",
    "to server": "jumpseat → server",
    "from server": "jumpseat ← server",
    "to agent": "agent ← jumpseat",
}


class WireMessage(Record, frozen=True):
    direction: Direction
    method: str  # an answer has that of its request
    message: Any  # as JSON-RPC, with long values shortened and secrets masked
    size: int  # in bytes, of the whole
    served_name: str = ""  # of the tool that it is about
    own_name: str = ""
    duration_ms: float | None = None  # an answer's, since its request
    is_failure: bool = False

    @property
    def names(self) -> str:
        """As in `web_click = click`."""
        return " = ".join(dict.fromkeys(filter(None, (self.served_name, self.own_name))))


class Traced(Record, frozen=True):
    """A line or a message. Numbers go up through both, in the order in which they came."""

    number: int
    time: float
    call: str | None = None
    line: ServerLine | None = None
    wire: WireMessage | None = None


class ToolUse(Record, frozen=True):
    """The calls that reached the server since the daemon started."""

    served_name: str
    own_name: str
    calls: int = 0
    failures: int = 0
    total_ms: float = 0
    longest_ms: float = 0
    sent_bytes: int = 0
    received_bytes: int = 0


class Trace(Record, frozen=True):
    items: tuple[Traced, ...]
    tools: tuple[ToolUse, ...]


class GetTrace(Request[Trace], frozen=True):
    """What is still kept with a number above `after`. With `wait`, it answers only once there is any."""

    computer: str
    after: int = 0
    wait: bool = False
