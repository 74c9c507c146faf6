"""What the interface draws, and what it acts through. A replay is a `Source` with no `Controls`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from jumpseat.protocol.changes import Side
from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.events import AnyEvent, FilesChanged
from jumpseat.protocol.records import CallDetail, LogEntry
from jumpseat.protocol.requests import Request
from jumpseat.protocol.screen import Hit, Lines, ScreenUpdate
from jumpseat.protocol.state import State

R = TypeVar("R")
Cancel = Callable[[], None]
# Called after `state` changed, with the event and the log entry it touched. With no event, the whole state
# was replaced: by a seek, a reconnection, or the arrival of older log entries.
Listener = Callable[[AnyEvent | None, LogEntry | None], None]


class Source(Protocol):
    """Listeners are called on the event loop. Methods raise `JumpseatError`."""

    @property
    def state(self) -> State: ...

    def now(self) -> float:
        """The moment that is shown, in seconds since the epoch."""

    def subscribe(self, listener: Listener) -> Cancel: ...

    def watch_shell(self, shell: str, listener: Callable[[ScreenUpdate], None]) -> Cancel:
        """The whole screen soon after this call, then what changes."""

    def watch_desktop(self, computer: str, listener: Callable[[Frame], None]) -> Cancel:
        """The current picture soon after this call, then each one that differs."""

    async def lines(self, shell: str, start: int, count: int) -> Lines: ...

    async def search(self, shell: str, text: str) -> list[Hit]: ...

    async def call(self, id: str) -> CallDetail: ...

    async def blob(self, id: str) -> bytes: ...

    async def changes(self) -> list[FilesChanged]:
        """Those of the whole session, oldest first."""

    async def file(self, step: int, path: str, side: Side) -> bytes:
        """A tracked file as it was on one side of the step of a `FilesChanged`."""


class Controls(Protocol):
    @property
    def client(self) -> int:
        """This client's number, to compare with `Takeover.driver`."""

    async def request(self, request: Request[R]) -> R: ...

    def send(self, request: Request[Any]) -> None:
        """Sends at once and in order, without waiting for an answer: for keys and pointer movement."""
