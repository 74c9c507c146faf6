"""Puts questions, such as an unknown host key or a passphrase, to whichever person is there."""

from __future__ import annotations

import asyncio
import itertools
from typing import Literal

from msgspec.structs import replace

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
        self._pressing: set[str] = set()  # These lapse when the last person leaves.

    def person_came(self, client: int) -> None:
        self._people.add(client)

    def person_left(self, client: int) -> None:
        self._people.discard(client)
        if not self._people:
            for id, answer in self._open.items():
                if id in self._pressing and not answer.done():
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
        try:
            return await self.put(Question("", computer, kind, text), PATIENCE_SECONDS, is_pressing=True)
        except TimeoutError:
            raise unanswered from None

    async def put(self, question: Question, seconds: float, *, is_pressing: bool = False) -> str | None:
        """Gives it an id and waits for the answer. Raises TimeoutError."""
        id = f"q-{next(self._numbers)}"
        self._open[id] = asyncio.get_running_loop().create_future()
        if is_pressing:
            self._pressing.add(id)
        self._bus.publish(QuestionAsked(replace(question, id=id, text=question.text[:MAX_TEXT])))
        try:
            async with asyncio.timeout(seconds):
                return await self._open[id]
        finally:
            del self._open[id]
            self._pressing.discard(id)
            self._bus.publish(QuestionClosed(id))

    def answer(self, id: str, text: str | None) -> None:
        if (answer := self._open.get(id)) is None or answer.done():
            raise JumpseatError("invalid_argument", "That question was answered already, or has lapsed.")
        answer.set_result(text)
