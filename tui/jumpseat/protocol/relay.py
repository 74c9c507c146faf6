"""What the relay and the daemon agree on, besides MCP itself. It imports little."""

from __future__ import annotations

import json
from collections.abc import Mapping

VERSION = 1
MAX_MESSAGE_BYTES = 16 * 1024 * 1024
WAKE = b'{"jsonrpc":"2.0","method":"jumpseat/wake"}'  # a line from the daemon that is for the relay


def error_line(id: str | int | None, code: int, message: str) -> bytes:
    return message_line({"id": id, "error": {"code": code, "message": message}})


def message_line(message: Mapping[str, object]) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
