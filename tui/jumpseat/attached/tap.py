"""Shows a tracer each message between a transport and the SDK, and mends what could not be passed on."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from itertools import chain
from typing import Any, Self

import anyio
from mcp.shared.message import SessionMessage
from pydantic import BaseModel

from jumpseat import bulk
from jumpseat.attached.tracer import Tracer
from jumpseat.protocol.records import Json

MAX_DEPTH = 200  # The SDK cannot write a message that is nested more than 255 deep.


class Tap:
    """Stands for either of a transport's two streams."""

    def __init__(self, stream: Any, tracer: Tracer, ended: Callable[[], None]) -> None:
        self._stream, self._tracer, self._ended = stream, tracer, ended

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def __aenter__(self) -> Self:
        await self._stream.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._stream.__aexit__(*error)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage | Exception:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None

    async def receive(self) -> SessionMessage | Exception:
        try:
            item: SessionMessage | Exception = await self._stream.receive()
        except anyio.EndOfStream:
            self._ended()
            raise
        if isinstance(item, Exception):
            self._tracer.output.add("jumpseat", f"What the server sent cannot be read: {item}", "warning")
            return item
        if not bulk.is_large(_fields(item)):
            item.message = _mended(item.message)
        elif not await asyncio.to_thread(_is_sound, item.message):
            item.message = await asyncio.to_thread(_mended, item.message)
        message = _fields(item)
        self._tracer.passed("from server", message)
        # Here and not in the SDK's callback, which runs later than the reply that follows is handled.
        if message.get("method") == "notifications/message" and (params := message.get("params")):
            self._tracer.output.add("log", _logged(params), str(params.get("level", ""))[:20])
        return item

    async def send(self, item: SessionMessage, /) -> None:
        self._tracer.passed("to server", _fields(item))
        await self._stream.send(item)


def _is_sound(value: Any, depth: int = 0) -> bool:
    """Whether mending would change nothing. A copy of a large message doubles the collector's pauses."""
    if isinstance(value, str):
        return bulk.shown(value) == value
    if isinstance(value, BaseModel):
        return _is_sound(dict(value), depth)
    inside = (
        chain(value, value.values()) if isinstance(value, dict) else value if isinstance(value, list) else ()
    )
    return depth <= MAX_DEPTH and all(_is_sound(each, depth + 1) for each in inside)


def _mended(value: Any, depth: int = 0) -> Any:
    """At most `MAX_DEPTH` deep, and with U+FFFD for half of a character, which cutting UTF-16 leaves."""
    if isinstance(value, str):
        return bulk.shown(value)
    if depth > MAX_DEPTH:
        return "(nested too deeply)"
    if isinstance(value, dict):
        return {bulk.shown(key): _mended(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_mended(item, depth + 1) for item in value]
    return value.model_copy(update=_mended(dict(value), depth)) if isinstance(value, BaseModel) else value


def _fields(item: SessionMessage) -> Json:
    """As on the wire, without copying a large body."""
    fields = {name: value for name, value in item.message if value is not None}
    if error := fields.get("error"):
        fields["error"] = {name: value for name, value in error if value is not None}
    return fields


def _logged(params: Json) -> str:
    data = params.get("data")
    if not isinstance(data, str):
        data = "(too large to show)" if bulk.is_large(data) else json.dumps(data, ensure_ascii=False)
    return f"{params['logger']!s:.100}: {data}" if params.get("logger") else data
