"""Takes large answers past the SDK, which would check, copy and encode each in one turn of the event loop.

The SDK carries a mark in place of each large field, and the transport puts the field's JSON there.
"""

from __future__ import annotations

import asyncio
import itertools
import re
import secrets
from collections.abc import Iterator

from jumpseat import bulk
from jumpseat.protocol.records import Json

# An answer is sent as soon as it is made, unless its request was cancelled in that moment.
_UNCLAIMED_SECONDS = 120


class Splices:
    """The fields of one client's answers that are on their way to its transport."""

    def __init__(self) -> None:
        self._secret = secrets.token_hex(16)  # so that no result's own text is taken for a mark
        self._mark = re.compile(rf'"({self._secret}-\d+)"'.encode())
        self._numbers = itertools.count()
        self._waiting: dict[str, list[bytes]] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    async def set_aside(self, answer: Json, *fields: str) -> Json:
        """A handler's answer with those of `fields` emptied that are large. It still meets its schema."""
        marks = {}
        for field in fields:
            if bulk.is_large(value := answer.get(field)):
                mark = marks[field] = f"{self._secret}-{next(self._numbers)}"
                self._waiting[mark] = await asyncio.to_thread(list, bulk.pieces(value))
                asyncio.get_running_loop().call_later(_UNCLAIMED_SECONDS, self._waiting.pop, mark, None)
        if not marks:
            return answer
        emptied = {field: type(answer[field])() for field in marks}
        return {**answer, **emptied, "_meta": {**answer.get("_meta", {}), self._secret: marks}}

    def marked(self, answer: Json) -> Json:
        """An answer that the SDK has checked, with a mark in each field that was set aside."""
        if self._secret not in (answer.get("_meta") or ()):
            return answer
        answer = dict(answer)
        meta = dict(answer.pop("_meta"))
        marks = meta.pop(self._secret)
        return {**answer, **marks, **({"_meta": meta} if meta else {})}

    def expand(self, data: bytes) -> list[bytes]:
        """What to send for an encoded message, in pieces."""
        return list(self._expanded(data)) if self._waiting else [data]

    def _expanded(self, data: bytes) -> Iterator[bytes]:
        for number, part in enumerate(self._mark.split(data)):
            yield from self._waiting.pop(part.decode()) if number % 2 else [part]
