"""What each kind of MCP client passes on to its model, and how long it waits for an answer."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, replace

UNLIMITED = sys.maxsize
MAX_PICTURE_SIDE = 2000
# Codex shrinks a picture of more squares than this, and does not tell the model.
_MAX_SQUARES = 2500
_SQUARE_SIDE = 32
_SMALLEST_RESULT_BYTES = 4000
_TIMEOUT_MARGIN_SECONDS = 5

Size = tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class Client:
    """The defaults are a script's, which takes whatever it is sent."""

    kind: str | None = None  # for the recording
    has_model: bool = False
    # Tested with the real program. Such a client shows the text and pictures of a result that has no
    # structured content, so a result that cannot reach the model in its own form is sent as text.
    is_known: bool = False
    result_bytes: int = UNLIMITED
    error_bytes: int = UNLIMITED
    instruction_bytes: int = UNLIMITED
    may_drop_instructions: bool = False
    answer_seconds: float = math.inf

    def screenshot_size(self, size: Size) -> Size:
        """Only a known client's are scaled: any other may be a program that knows the screen's pixels."""
        width, height = picture_size(size) if self.is_known else size
        while self.is_known and _squares(width, height) > _MAX_SQUARES:
            width -= 1
            height = round(size[1] * width / size[0])
        return width, height


SCRIPT = Client()
OTHER = Client(kind="other", has_model=True, result_bytes=45_000, error_bytes=45_000, instruction_bytes=4000)
# It cuts a result at 50,000 characters, a failure at 10,000 and instructions at 4,096.
CLAUDE_CODE = replace(OTHER, kind="claude-code", is_known=True, error_bytes=9500, answer_seconds=285)
# It cuts a result at 12,000 bytes or more, by its model, which the server cannot look up.
CODEX = Client(
    kind="codex-mcp-client",
    has_model=True,
    is_known=True,
    result_bytes=11_500,
    error_bytes=11_500,
    may_drop_instructions=True,
    answer_seconds=55,
)

_BY_NAME = {"claude-code": CLAUDE_CODE, "codex-mcp-client": CODEX}


def recognise(name: str, *, timeout_seconds: float | None = None, tokens: int | None = None) -> Client:
    """The client that gives this name, with the lower limits that its transport or its person has set."""
    client = _BY_NAME.get(name, OTHER)
    if client.is_known and timeout_seconds is not None:
        in_time = max(timeout_seconds - _TIMEOUT_MARGIN_SECONDS, timeout_seconds / 2)
        client = replace(client, answer_seconds=min(client.answer_seconds, in_time))
    if client.is_known and tokens is not None:
        # Claude Code passes a result of two characters a token without counting its tokens.
        room = max(2 * tokens, _SMALLEST_RESULT_BYTES)
        client = replace(
            client, result_bytes=min(client.result_bytes, room), error_bytes=min(client.error_bytes, room)
        )
    return client


def as_recorded(kind: str | None, actor: str) -> Client:
    """That of a recorded call. An older recording has only the name that the client gave."""
    return _BY_NAME.get(kind or actor.rstrip("-0123456789"), OTHER if kind else SCRIPT)


def picture_size(size: Size) -> Size:
    """The largest size of the same shape that models' APIs take."""
    scale = min(MAX_PICTURE_SIDE / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def _squares(width: int, height: int) -> int:
    return math.ceil(width / _SQUARE_SIDE) * math.ceil(height / _SQUARE_SIDE)
