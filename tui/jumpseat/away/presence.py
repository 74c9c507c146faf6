"""Who has the TUI open, and since when no one has."""

from __future__ import annotations

from collections.abc import Callable
from itertools import takewhile

from jumpseat import clock
from jumpseat.core.bus import Bus
from jumpseat.protocol.entries import id_at
from jumpseat.protocol.events import PersonReturned
from jumpseat.protocol.requests import AWAY_SECONDS, Arrival


class Presence:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._viewers: dict[int, Arrival] = {}  # by client
        self._left: float | None = None  # None until a first viewer has gone
        self.on_change: Callable[[], None] = lambda: None

    @property
    def viewers(self) -> int:
        return len(self._viewers)

    def came(self, client: int) -> None:
        state, arrival = self._bus.state, Arrival()
        if not self._viewers and self._left is not None:
            arrival = self.returned(self._left)
        elif not self._viewers:
            is_late = clock.now() - state.started >= AWAY_SECONDS
            arrival = Arrival(self.returned(state.started).entry if is_late else None, is_first=True)
        self._viewers.setdefault(client, arrival)

    def went(self, client: int) -> None:
        if self._viewers.pop(client, None) is not None and not self._viewers:
            self._left = clock.now()
            self.on_change()

    def arrival_of(self, client: int) -> Arrival:
        return self._viewers.get(client, Arrival())

    def returned(self, left: float) -> Arrival:
        """Marks where the person left, if they have missed anything."""
        state = self._bus.state
        since = takewhile(lambda entry: entry.time > left, reversed(state.log.values()))
        if not any(entry.role == "agent" or entry.kind == "message" for entry in since):
            return Arrival()
        id = id_at(state.seq + 1)
        self._bus.publish(PersonReturned(left))
        return Arrival(id)
