"""One call in flight, and what its handler can ask of the pipeline."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from jumpseat.core.actors import Actor, Notice
from jumpseat.core.computer import Computer
from jumpseat.core.control import Effect
from jumpseat.core.effects import guarded
from jumpseat.core.outputs import Weighed
from jumpseat.core.results import Answer
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Mark, ToolResult
from jumpseat.targets.base import Target

MAX_LIVE_OUTPUT = 64 * 1024
_ANSWERING_SECONDS = 0.5
Progress = Callable[[float, float | None, str | None], Awaitable[None]]


@dataclass(frozen=True, kw_only=True)
class Ended:
    sent: ToolResult  # with the notices that went along
    answer: Answer  # as the handler gave it
    weighed: Weighed | None  # if the answer is large


def _future() -> asyncio.Future[Any]:
    return asyncio.get_running_loop().create_future()


@dataclass(eq=False, repr=False, kw_only=True)
class Call:
    """It holds no arguments, which may be large: an operation keeps it after it has ended."""

    id: str
    actor: Actor
    name: str  # as the actor spelt it
    runs_on: Computer | None
    effect: Effect | None  # on that computer, which decides whether a takeover keeps it out
    takes_notices: bool  # Its structured result may have them, and still meet any schema that is checked.
    progress: Progress | None
    # Notes it in the ledger. The next daemon then holds it again, or runs its handler with `is_taken_up`.
    keep: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0)

    started: float = field(default_factory=time.monotonic)
    ended: asyncio.Future[Ended] = field(default_factory=_future)
    overdue: asyncio.Future[None] = field(default_factory=_future)
    interruption: JumpseatError | None = None
    notices: list[Notice] = field(default_factory=list)  # those that went with its result
    first_answer: ToolResult | None = None  # the `running` that its actor got
    is_secret: bool = False  # a person's call that is kept out of the journal
    is_held: bool = False
    is_kept: bool = False
    was_held: bool = False  # by an earlier daemon
    is_taken_up: bool = False  # An earlier daemon has started its process.
    is_abandoned: bool = False  # No one will read its result, so that must take no notices along.
    approved_with: bytes | None = None  # once approved: the person's environment, if the tool asked for that
    is_giving_input: bool = False
    may_outlast: bool = False

    # Its handler may set these.
    pictures: dict[str, str] = field(default_factory=dict)  # blobs to show beside it, by label
    mark: Mark | None = None
    summary: str | None = None  # better words for the log than its parameters have
    live_output: str = ""
    outlives_request: bool = False  # It goes on when a model's client gives up on it.
    # A stop cancels the handler, unless this ends the work so that the handler can report it.
    on_stop: Callable[[str], None] | None = None

    _task: asyncio.Task[Any] | None = None
    _timer: asyncio.TimerHandle | None = None

    @property
    def computer(self) -> Computer:
        assert self.runs_on is not None, "only a bare tool runs without a computer"
        return self.runs_on

    @property
    def computer_name(self) -> str | None:
        return self.runs_on.name if self.runs_on else None

    @property
    def yields_to_person(self) -> bool:
        return self.actor.role == "agent" and self.effect is not None

    def check_control(self) -> None:
        """Raises if a takeover keeps this call out."""
        if self.yields_to_person and self.effect:
            self.computer.control.check_agent(self.effect)

    async def target(self) -> Target:
        """The computer's target, which takes no change from an agent during a takeover."""
        return guarded(await self.computer.target(), self.computer.effects, self.check_control)

    def answer_within(self, seconds: float) -> None:
        """Unless the call ends within `seconds`, its actor gets `running` and the result comes late."""
        self.may_outlast = True
        self.drop_deadline()
        self._timer = asyncio.get_running_loop().call_later(seconds, self.expire)

    def within_timeout(self, seconds: float) -> float:
        """As much of a wait of `seconds` as ends before the actor must have an answer."""
        left = self.started + self.actor.client.answer_seconds - _ANSWERING_SECONDS - time.monotonic()
        return seconds if self.overdue.done() else max(min(seconds, left), 0)

    def drop_deadline(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def output(self, text: str) -> None:
        """Shows output to a person who looks at this call while it runs."""
        self.live_output = (self.live_output + text[-MAX_LIVE_OUTPUT:])[-MAX_LIVE_OUTPUT:]

    @contextlib.contextmanager
    def giving_input(self) -> Iterator[None]:
        """Marks typing or pointing. A takeover cancels it, and the call fails with `input_busy`."""
        self.check_control()
        self.is_giving_input = True
        try:
            yield
        finally:
            self.is_giving_input = False

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """Only the work within is cancelled by `interrupt`, so that an outcome is always journalled."""
        if self.interruption is not None:
            raise asyncio.CancelledError
        self._task = task = asyncio.current_task()
        try:
            yield
        finally:
            self._task = self.on_stop = None
            if task is not None:
                task.uncancel()

    def put_back_notices(self) -> None:
        """The result that they went with will not reach the model."""
        notices, self.notices = self.notices, []
        self.actor.put_back(notices)

    def stop(self, who: str) -> None:
        """Ends the work on purpose. `who` starts the sentence that says so, as in "A person"."""
        if self.on_stop is not None:
            self.on_stop(who)
        else:
            self.interrupt(JumpseatError("cancelled", f"{who} stopped this call."))

    def interrupt(self, reason: JumpseatError) -> None:
        """Cancels the handler. The call fails with `reason`."""
        if self.interruption is None:
            self.interruption = reason
            if self._task is not None:
                self._task.cancel()

    def expire(self) -> None:
        """From now on its result comes late."""
        if not self.overdue.done():
            self.overdue.set_result(None)
