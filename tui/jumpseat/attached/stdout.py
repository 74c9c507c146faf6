"""Reads messages from a program that prints other things among them, or on the same line."""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from itertools import count, islice

from mcp.shared.message import SessionMessage
from mcp_types import INTERNAL_ERROR, jsonrpc_message_adapter

from jumpseat import bulk
from jumpseat.protocol.mcp_lines import Incoming, Reject

_MAX_TRIES = 32  # places in a line where a message might start
_QUIET_SECONDS = 0.5  # after which a whole message is taken without its line end
_LINES_A_TURN, _TURN_SECONDS = 100, 0.001
_HEAD = 64 * 1024
_START = re.compile(r'\{\s*"')
_ID = re.compile(r'"id"\s*:\s*(\d{1,18})\b')
_ANSWER = re.compile(r'"(?:result|error)"\s*:')
# A server that prints what it was sent must not seem to send it.
_FROM_A_SERVER = re.compile(r"elicitation/create|notifications/(?:message|progress|\w+/list_changed)")
_decode = json.JSONDecoder().raw_decode


class Stdout(Incoming):
    """What is no message goes to `stray`. A reply that cannot be read fails its request."""

    def __init__(
        self,
        read: Callable[[int], Awaitable[bytes]],
        limit: int,
        reject: Reject,
        stray: Callable[[str], None],
    ) -> None:
        super().__init__(self._read_on, limit, reject)
        self._read_program, self._stray = read, stray
        self._lines = count(1)
        self._found: deque[SessionMessage] = deque()

    async def __anext__(self) -> SessionMessage | Exception:
        return self._found.popleft() if self._found else await super().__anext__()

    async def _read_on(self, size: int) -> bytes:
        if self._buffer.endswith(b"}") and len(self._buffer) <= bulk.STEP:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_QUIET_SECONDS):
                    return await self._read_program(size)
            if any(isinstance(piece, SessionMessage) for piece in _pieces(self._text(self._buffer))):
                return b"\n"
        if not (piece := await self._read_program(size)):
            self._stray(self._text(self._buffer[:_HEAD]))
        return piece

    async def _decode(self, line: bytearray) -> SessionMessage | None:
        if next(self._lines) % _LINES_A_TURN == 0:
            await asyncio.sleep(_TURN_SECONDS)  # One read can hold 100,000 lines.
        if len(line) > bulk.STEP and (start := line.find(b'{"', 0, _HEAD)) > 0:
            self._stray(self._text(line[:start]))
            del line[:start]
        if message := await super()._decode(line):
            return message
        text = self._text(line if len(line) <= bulk.STEP else line[:_HEAD] + line[-100:])
        for piece in _pieces(text):
            self._stray(piece) if isinstance(piece, str) else self._found.append(piece)
        if not self._found:
            self._found.extend(_failure(text))
        return self._found.popleft() if self._found else None

    @staticmethod
    def _text(data: bytearray) -> str:
        return data.decode(errors="replace")


def _pieces(line: str) -> Iterator[SessionMessage | str]:
    done = 0
    for start in islice(_START.finditer(line), _MAX_TRIES) if '"jsonrpc"' in line else ():
        with contextlib.suppress(ValueError, RecursionError):
            if start.start() >= done:
                data, end = _decode(line, start.start())
                message = jsonrpc_message_adapter.validate_python(data, by_name=False)
                if "method" not in data or _FROM_A_SERVER.fullmatch(data["method"]):
                    yield from (line[done : start.start()], SessionMessage(message))
                    done = end
    yield line[done:]


def _failure(line: str) -> Iterator[SessionMessage]:
    """An error in place of a damaged reply, whose request would otherwise wait for ever."""
    ids = _ID.findall(line) if _ANSWER.search(line) and '"method"' not in line else []
    if ids and '"jsonrpc"' in line:
        # Libraries put the message's own id first or last.
        is_first = line.find('"id"') < next(_ANSWER.finditer(line)).start()
        error = {"code": INTERNAL_ERROR, "message": "The server's reply is not valid JSON-RPC."}
        data = {"jsonrpc": "2.0", "id": int(ids[0 if is_first else -1]), "error": error}
        yield SessionMessage(jsonrpc_message_adapter.validate_python(data))
