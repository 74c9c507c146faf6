"""Puts questions, such as an unknown host key or a passphrase, to whichever person is there."""

from __future__ import annotations

import asyncio
import itertools
from typing import Literal

from jumpseat.core.bus import Bus
from jumpseat.errors import JumpseatError
from jumpseat.protocol.events import QuestionAsked, QuestionClosed
from jumpseat.protocol.records import Question
from jumpseat.text import one_line

PATIENCE_SECONDS = 120
MAX_TEXT = 2000


class Questions:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._numbers = itertools.count(1)
        self._open: dict[str, asyncio.Future[str | None]] = {}
        self._people: set[int] = set()

    def person_came(self, client: int) -> None:
        self._people.add(client)

    def person_left(self, client: int) -> None:
        self._people.discard(client)
        if not self._people:
            for answer in self._open.values():
                if not answer.done():
                    answer.set_exception(TimeoutError())

    async def ask(self, computer: str, kind: Literal["confirm", "secret", "text"], text: str) -> str | None:
        unanswered = JumpseatError(
            "permission_denied",
            f"Connecting to {computer!r} needs an answer from a person, and none came: {one_line(text, 400)}",
            hint=f"A person can answer with the TUI open, or with `jumpseat computer add|refresh {computer}` "
            "in a terminal.",
        )
        if not self._people:
            raise unanswered
        id = f"q-{next(self._numbers)}"
        self._open[id] = asyncio.get_running_loop().create_future()
        self._bus.publish(QuestionAsked(Question(id=id, computer=computer, kind=kind, text=text[:MAX_TEXT])))
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                return await self._open[id]
        except TimeoutError:
            raise unanswered from None
        finally:
            del self._open[id]
            self._bus.publish(QuestionClosed(id))

    def answer(self, id: str, text: str | None) -> None:
        if (answer := self._open.get(id)) is None or answer.done():
            raise JumpseatError("invalid_argument", "That question was answered already, or has lapsed.")
        answer.set_result(text)
