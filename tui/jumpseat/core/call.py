"""One call in flight, and what its handler can ask of the pipeline."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING

from jumpseat.core.effects import guarded
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, Mark, ToolResult

if TYPE_CHECKING:
    from jumpseat.core.actors import Actor, Notice
    from jumpseat.core.computer import Computer
    from jumpseat.core.outputs import Weighed
    from jumpseat.core.tool import Answer, Params, Tool
    from jumpseat.daemon.hub import Hub
    from jumpseat.targets.base import Target

MAX_LIVE_OUTPUT = 64 * 1024
_ANSWERING_SECONDS = 0.5
Progress = Callable[[float, float | None, str | None], Awaitable[None]]


class Call:
    # Set when the name resolves, which is before any handler or guard sees the call.
    tool: Tool
    params: Params
    task: asyncio.Task[ToolResult]
    answer: Answer  # set when it ends; unlike the task's result, it holds no notices

    def __init__(self, hub: Hub, id: str, actor: Actor, name: str, arguments: Json) -> None:
        self.hub = hub
        self.id = id
        self.actor = actor
        self.name = name  # as the caller spelt it
        self.arguments = arguments
        self.size = 0  # of its arguments, in bytes
        self.weighed: Weighed | None = None  # set with `answer`, if that is large
        self.wrapped = False  # it came through `toolbox run`
        self.started = time.monotonic()
        self.place: Computer | None = None
        self.progress: Progress | None = None
        self.pictures: dict[str, str] = {}  # blobs to show beside it, by label
        self.mark: Mark | None = None
        self.live_output = ""
        # A stop cancels the handler, unless this ends the work so that the handler can report it.
        self.on_stop: Callable[[str], None] | None = None
        self.interruption: JumpseatError | None = None
        self.notices: list[Notice] = []  # those that went with its result
        self.first_answer: ToolResult | None = None  # the `running` that its caller got
        self.is_secret = False  # a person's call that is kept out of the journal
        self.has_begun = False
        self.is_giving_input = False
        self.may_outlast = False
        self.outlives_request = False  # It goes on when a model's client gives up on it.
        self.overdue: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def has_tool(self) -> bool:
        return hasattr(self, "tool")

    @property
    def computer(self) -> Computer:
        assert self.place is not None, "only a gateway tool runs without a computer"
        return self.place

    @property
    def served_name(self) -> str:
        """The tool's name under its computer's prefix, however the caller spelt it."""
        if self.place is None or self.tool.scope == "gateway":
            return self.tool.name
        return self.place.prefix.serve(self.tool.name)

    async def target(self) -> Target:
        """The computer's target, which takes no change from an agent during a takeover."""
        target = await self.computer.target()
        return guarded(target, self.computer.effects, lambda: self.hub.takeovers.check(self))

    def answer_within(self, seconds: float) -> None:
        """Unless the call ends within `seconds`, its caller gets `running` and the result comes late."""
        self.may_outlast = True
        self.drop_deadline()
        self._timer = asyncio.get_running_loop().call_later(seconds, self.expire)

    def within_timeout(self, seconds: float) -> float:
        """As much of a wait of `seconds` as ends before the caller must have an answer."""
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
        self.hub.takeovers.check(self)
        self.is_giving_input = True
        try:
            yield
        finally:
            self.is_giving_input = False

    def forget_request(self) -> None:
        """An operation is kept after it has ended, and what it was sent may be large."""
        self.arguments, self.live_output, self.on_stop = {}, "", None
        vars(self).pop("params", None)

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
            # A task that is cancelled before its first step would never journal its outcome.
            if self.has_begun:
                self.task.cancel()

    def expire(self) -> None:
        """From now on its result comes late."""
        if not self.overdue.done():
            self.overdue.set_result(None)
