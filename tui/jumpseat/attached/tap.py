"""Shows a tracer each message between a transport and the SDK."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, Self

import anyio
from mcp.shared.message import SessionMessage

from jumpseat import bulk
from jumpseat.attached.tracer import Tracer
from jumpseat.protocol.records import Json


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
        message = _fields(item)
        self._tracer.passed("from server", message)
        # Here and not in the SDK's callback, which runs later than the reply that follows is handled.
        if message.get("method") == "notifications/message" and (params := message.get("params")):
            self._tracer.output.add("log", _logged(params), str(params.get("level", ""))[:20])
        return item

    async def send(self, item: SessionMessage, /) -> None:
        self._tracer.passed("to server", _fields(item))
        await self._stream.send(item)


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
