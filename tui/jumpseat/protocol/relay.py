"""What the relay and the daemon agree on, besides MCP itself. It imports little."""

from __future__ import annotations

import json
from collections.abc import Mapping

VERSION = 1
MAX_MESSAGE_BYTES = 16 * 1024 * 1024
WAKE = b'{"jsonrpc":"2.0","method":"jumpseat/wake"}'  # a line from the daemon that is for the relay
# It arrives as if the person had typed it, so it never holds anything from a computer.
WAKE_TEXT = (
    "This is an automatic message from the Jumpseat MCP server: something that you were waiting for has "
    'happened. Call its tool compute_target with {"op": "list"}, and read the notices in the result.'
)
HEARD = "jumpseat/heard"  # the method of the relay's own notification, which holds a `Heard`
_CALL_IDS = ("claudecode/toolUseId", "callId", "itemId")  # The last is that of the script that Codex runs.


def ids_of_call(meta: object) -> list[str]:
    """What a client's transcript calls a call, from the request's `_meta`."""
    given = map(meta.get, _CALL_IDS) if isinstance(meta, Mapping) else ()
    return [id for id in given if isinstance(id, str) and 0 < len(id) <= 200]


def error_line(id: str | int | None, code: int, message: str) -> bytes:
    return message_line({"id": id, "error": {"code": code, "message": message}})


def message_line(message: Mapping[str, object]) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
