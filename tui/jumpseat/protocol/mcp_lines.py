"""JSON-RPC messages, one a line, between a byte stream and the SDK."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any, Self

import anyio
from mcp.shared.message import SessionMessage
from mcp_types import INVALID_REQUEST, PARSE_ERROR, JSONRPCNotification, jsonrpc_message_adapter

from jumpseat import bulk

_PIECE = 256 * 1024
# Gets a JSON-RPC error code, the reason, and the line's id if it has one.
Reject = Callable[[int, str, Any], Awaitable[None]]


class _Stream:
    async def aclose(self) -> None:
        """Whoever opened the byte stream closes it."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass


class Incoming(_Stream):
    """A line that is not a message, or is longer than `limit`, goes to `reject` and harms nothing else."""

    def __init__(self, read: Callable[[int], Awaitable[bytes]], limit: int, reject: Reject) -> None:
        self._read, self._limit, self._reject = read, limit, reject
        self._buffer = bytearray()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage | Exception:
        while (line := await self._line()) is not None:
            if line and not line.isspace() and (message := await self._decode(line)):
                return message
        raise StopAsyncIteration

    async def receive(self) -> SessionMessage | Exception:
        try:
            return await anext(self)
        except StopAsyncIteration:
            raise anyio.EndOfStream from None

    async def _line(self) -> bytearray | None:
        """A last line with no end is dropped: its sender takes it for one that never arrived."""
        searched, too_long = 0, False
        while (end := self._buffer.find(b"\n", searched)) < 0:
            if len(self._buffer) > self._limit:
                too_long = True
                self._buffer.clear()
            searched = len(self._buffer)
            try:
                piece = await self._read(_PIECE)
            except OSError:
                return None
            if not piece:
                return None
            self._buffer += piece
        if end > bulk.STEP:
            # The short part is the one that is copied.
            line, self._buffer = self._buffer, self._buffer[end + 1 :]
            del line[end:]
        else:
            line = self._buffer[:end]
            del self._buffer[: end + 1]
        if too_long or end > self._limit:
            await self._reject(INVALID_REQUEST, f"A message is larger than {self._limit >> 20} MiB.", None)
            return bytearray()
        return line

    async def _decode(self, line: bytearray) -> SessionMessage | None:
        try:
            is_large = len(line) > bulk.STEP
            data = await asyncio.to_thread(bulk.parse_in_steps, line) if is_large else bulk.parse(line)
        except (ValueError, RecursionError):
            await self._reject(PARSE_ERROR, "A line is not JSON, or is nested too deeply.", None)
            return None
        try:
            return SessionMessage(jsonrpc_message_adapter.validate_python(data, by_name=False))
        except ValueError:
            id = data.get("id") if isinstance(data, dict) else None
            await self._reject(INVALID_REQUEST, "A line is not one JSON-RPC 2.0 message.", id)
            return None


class Outgoing(_Stream):
    """Progress is dropped while `is_behind`: only the latest matters, and it must not pile up."""

    def __init__(
        self, write: Callable[[bytes], Awaitable[None]], is_behind: Callable[[], bool] = lambda: False
    ) -> None:
        self._write, self._is_behind = write, is_behind

    async def send(self, item: SessionMessage, /) -> None:
        message = item.message
        is_progress = isinstance(message, JSONRPCNotification) and message.method == "notifications/progress"
        if is_progress and self._is_behind():
            return
        try:
            line = message.model_dump_json(by_alias=True, exclude_unset=True)
        except ValueError:
            line = json.dumps(message.model_dump(by_alias=True, exclude_unset=True))
        try:
            await self._write(line.encode() + b"\n")
        except OSError as error:
            raise anyio.BrokenResourceError from error
