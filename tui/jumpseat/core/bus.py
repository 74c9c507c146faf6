"""Numbers each event, records it, and passes it to its listeners."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from jumpseat import clock
from jumpseat.core import privacy
from jumpseat.journal.writer import Journal
from jumpseat.protocol.events import AnyEvent, ProblemChanged
from jumpseat.protocol.state import State


class Bus:
    journal: Journal  # `Sessions` puts one here before the first event, and another for each new session

    def __init__(self) -> None:
        self.state = State()
        self._listeners: list[Callable[[AnyEvent], None]] = []

    def publish(self, event: AnyEvent) -> None:
        """Numbers an event, records it, folds it into the state and tells the listeners."""
        event = replace(event, seq=self.state.seq + 1, time=clock.now())
        if (forms := privacy.screened(event, self.state)) is None:
            return
        event, recorded = forms
        self.journal.record(recorded)
        self.state.apply(event)
        for listener in list(self._listeners):
            listener(event)

    def subscribe(self, listener: Callable[[AnyEvent], None]) -> Callable[[], None]:
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    async def until(self, condition: Callable[[], object]) -> None:
        """Waits for a condition on the state."""
        changed = asyncio.Event()
        cancel = self.subscribe(lambda _: changed.set())
        try:
            while not condition():
                await changed.wait()
                changed.clear()
        finally:
            cancel()

    def problem(self, topic: str, text: str | None) -> None:
        if self.state.problems.get(topic) != text:
            self.publish(ProblemChanged(topic=topic, text=text))
