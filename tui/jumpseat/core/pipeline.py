"""The one way that any call runs: resolve, validate, journal, check, run, journal."""

from __future__ import annotations

import asyncio
import itertools
import math
import secrets
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec

from jumpseat.core import policy
from jumpseat.core.actors import Actor
from jumpseat.core.call import Call, Progress
from jumpseat.core.delivery import Delivered, deliver, weigh, whole
from jumpseat.core.faults import explain
from jumpseat.core.memory import Memory
from jumpseat.core.operations import how_to_follow, running
from jumpseat.core.privacy import NOT_RECORDED
from jumpseat.core.tool import Answer, Cuttable, error_result, json_result
from jumpseat.errors import JumpseatError
from jumpseat.protocol.endings import with_ending
from jumpseat.protocol.events import CallFinished, CallStarted
from jumpseat.protocol.records import Json, Outcome, ToolResult
from jumpseat.text import one_line

if TYPE_CHECKING:
    from jumpseat.daemon.hub import Hub

MAX_ARGUMENT_BYTES = 8 * 1024 * 1024
MAX_ARGUMENT_DEPTH = 32
MAX_IN_FLIGHT = 128
MAX_IN_FLIGHT_IN_ALL = 4096  # It does not hold for the person.
_BUSY_SECONDS = 0.05
# An endpoint's own check, which can only narrow access: it raises `JumpseatError` to refuse.
Guard = Callable[[Call], None]


class Pipeline:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.calls: dict[str, Call] = {}  # in flight
        self._is_closing = False
        self._memory = Memory()
        # The tag keeps an id from before a restart from naming another call.
        tag = "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz") for _ in range(3))
        self._ids = (f"{tag}-{number}" for number in itertools.count(1))

    def start(
        self,
        actor: Actor,
        name: str,
        arguments: Json,
        *,
        guard: Guard | None = None,
        progress: Progress | None = None,
    ) -> Call:
        """Starts a call, which goes on whether or not anyone waits for its `task`."""
        call = Call(self._hub, next(self._ids), actor, name, arguments)
        call.progress = progress
        refusal = self._resolve(call)
        self.announce(call, refusal)
        self._hub.shells.expect_more(call.arguments.get("session_id"), _BUSY_SECONDS)
        self.calls[call.id] = call
        actor.in_flight += 1
        call.task = asyncio.create_task(self._complete(call, refusal, guard))
        return call

    async def call(
        self,
        actor: Actor,
        name: str,
        arguments: Json,
        *,
        guard: Guard | None = None,
        progress: Progress | None = None,
    ) -> ToolResult:
        """Runs a call. Every failure is a result. Cancelling this cancels all but a lasting call."""
        with actor.requesting():
            return await self._answer(self.start(actor, name, arguments, guard=guard, progress=progress))

    async def _answer(self, call: Call) -> ToolResult:
        if math.isfinite(seconds := call.actor.client.answer_seconds):
            timer = asyncio.get_running_loop().call_later(seconds, self._expire, call)
            call.task.add_done_callback(lambda _: timer.cancel())
        try:
            await asyncio.wait([call.task, call.overdue], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        except asyncio.CancelledError:
            self._give_up(call)
            raise
        if not call.overdue.done():
            return call.task.result()
        self._hub.operations.adopt(call)
        call.first_answer = self._deliver(call, running(call)).sent
        return call.first_answer

    def stop(self, id: str) -> None:
        """A person ends a call in flight."""
        if (call := self.calls.get(id)) is None:
            raise JumpseatError("invalid_argument", f"The call {id!r:.80} is not running.")
        call.stop("A person")

    async def close(self) -> None:
        self._is_closing = True
        calls = list(self.calls.values())
        for call in calls:
            call.interrupt(JumpseatError("cancelled", "The daemon stopped, so the outcome is unknown."))
        if calls:
            await asyncio.wait([call.task for call in calls], timeout=10)
        self._memory.close()

    def announce(self, call: Call, refusal: JumpseatError | None = None) -> None:
        """Journals a call's request."""
        own_name = call.tool.name if call.has_tool else ""
        arguments = call.arguments
        if self._is_secret(call):
            summary, arguments = NOT_RECORDED, {}
        elif refusal is None and hasattr(call, "params"):
            summary = call.params.summary()
        else:
            summary = " ".join(
                f"{key}={value!r:.80}" for key, value in itertools.islice(arguments.items(), 8)
            )
        computer = call.place.name if call.place else None
        actor, role = call.actor.name, call.actor.role
        name, summary = one_line(call.name, 128), one_line(summary)
        self._hub.publish(CallStarted(call.id, computer, name, own_name, actor, role, summary, arguments))

    def _expire(self, call: Call) -> None:
        if call.id in self.calls:
            call.expire()

    def _give_up(self, call: Call) -> None:
        """The caller will not read the answer to this request."""
        call.put_back_notices()
        if call.outlives_request and call.actor.client.has_model:
            call.expire()
            self._hub.operations.adopt(call)
            went_on = f"Your client stopped waiting for {call.name}, which went on as operation {call.id}."
            call.actor.tell(f"{went_on} Do not run it again. {how_to_follow(call)}")
        elif not call.task.done():
            call.interrupt(JumpseatError("cancelled", "The caller cancelled this call or disconnected."))

    def _deliver(self, call: Call, answer: Answer) -> Delivered:
        delivered = deliver(self._hub.outputs, call, answer)
        call.notices = delivered.notices
        return delivered

    def _resolve(self, call: Call) -> JumpseatError | None:
        try:
            arguments, call.arguments = call.arguments, {}
            call.size = check_arguments(arguments)
            call.arguments = arguments
            self._hub.catalog.resolve(call)
            if self._is_closing:
                raise JumpseatError("target_unavailable", "The daemon is stopping, so this call did not run.")
            if call.actor.in_flight >= MAX_IN_FLIGHT:
                hint = "Wait for some of them to end."
                raise JumpseatError("limit_exceeded", f"You have {MAX_IN_FLIGHT} calls in flight.", hint=hint)
            if call.actor.role == "agent" and len(self.calls) >= MAX_IN_FLIGHT_IN_ALL:
                message = f"{MAX_IN_FLIGHT_IN_ALL} calls of all agents are in flight."
                raise JumpseatError("limit_exceeded", message, hint="Try again when some have ended.")
        except Exception as error:
            return explain(error)
        return None

    async def _complete(self, call: Call, refusal: JumpseatError | None, guard: Guard | None) -> ToolResult:
        outcome: Outcome = "refused"
        call.has_begun = True
        try:
            if call.interruption is not None:
                raise asyncio.CancelledError
            if refusal is not None:
                raise refusal
            await self._admit(call, guard)
            outcome = "error"
            await self._ready(call)
            outcome = "refused"
            await self._hub.approvals.obtain(call)
            # Starting the computer or waiting for a decision may have taken a while.
            self._hub.takeovers.check(call)
            self._hub.takeovers.note(call)
            outcome = "error"
            returned = await call.tool.handler(call, call.params)
            weighed = await weigh(self._hub.outputs, call, returned)
            await self._hub.takeovers.withhold(call)
            call.weighed = weighed
            call.answer = returned if isinstance(returned, ToolResult | Cuttable) else json_result(returned)
            outcome = "error" if isinstance(returned, ToolResult) and returned.is_error else "ok"
        except asyncio.CancelledError:
            call.task.uncancel()
            reason = call.interruption or JumpseatError("cancelled", "The call was cancelled.")
            outcome = "cancelled" if reason.code == "cancelled" else "error"
            call.answer = self._failure(call, reason)
        except Exception as error:
            failure = self._in_served_names(call, explain(error))
            outcome = "refused" if failure.code == "input_busy" else outcome
            call.answer = self._failure(call, failure)
        return await self._finish(call, outcome)

    @staticmethod
    def _failure(call: Call, error: JumpseatError) -> ToolResult:
        if error.code == "input_busy" and call.place is not None:
            call.actor.awaits.add(call.place.name)
        return error_result(error)

    async def _admit(self, call: Call, guard: Guard | None) -> None:
        try:
            await self._hub.journal.flush()
        except JumpseatError:
            # A person can still act, if only to free the disk.
            if call.actor.role == "agent":
                raise
        policy.check_served(call)
        if guard is not None:
            guard(call)
        self._hub.takeovers.check(call)

    async def _ready(self, call: Call) -> None:
        if call.place is not None and call.tool.scope != "gateway" and call.params.starts_computer():
            await call.place.ready()

    async def _finish(self, call: Call, outcome: Outcome) -> ToolResult:
        call.drop_deadline()
        del self.calls[call.id]
        call.actor.in_flight -= 1
        abandoned = call.interruption is not None and outcome == "cancelled"
        # Nothing may cancel the rest: an answered call is always in the journal.
        call.interruption = call.interruption or JumpseatError("cancelled", "The call has ended.")
        if call.overdue.done() or abandoned:
            sent = result = whole(call.answer)
        else:
            sent, result, _ = self._deliver(call, call.answer)
        duration = round((time.monotonic() - call.started) * 1000, 2)
        if self._is_secret(call):
            ended = with_ending(CallFinished(call.id, outcome, duration), result.structured)
            self._hub.publish(CallFinished(call.id, ended.outcome, duration, ending=ended.ending))
        else:
            said = next((block["text"] for block in result.content if block.get("type") == "text"), "failed")
            error = one_line(said, 400) if result.is_error else None
            ran = outcome == "ok" and "compute_exec" in (call.tool.name, call.tool.same_as)
            status = (result.structured or {}).get("exit_code") if ran and not call.tool.forwarded else None
            ended = CallFinished(
                call.id, outcome, duration, error, result, call.pictures, call.mark, status or None
            )
            self._hub.publish(with_ending(ended, result.structured))
        call.forget_request()
        self._memory.freed(call.size)
        try:
            await self._hub.journal.flush()
        except JumpseatError as failure:
            if outcome != "refused":
                return self._unrecorded(call, sent, failure)
        return sent

    def _unrecorded(self, call: Call, sent: ToolResult, failure: JumpseatError) -> ToolResult:
        """The result once more, with a notice that it is in no recording."""
        call.actor.tell(f"The call {call.id} ran, unrecorded. {failure}")
        if call.overdue.done():
            return sent
        call.put_back_notices()
        return self._deliver(call, call.answer).sent

    def _is_secret(self, call: Call) -> bool:
        """Once secret, a call stays so. A mistyped one may have been meant for any computer."""
        if call.actor.role == "person" and not call.is_secret:
            places = [call.place] if call.place else [] if hasattr(call, "params") else self._hub.computers
            call.is_secret = any(place.is_private for place in places)
        return call.is_secret

    def _in_served_names(self, call: Call, error: JumpseatError) -> JumpseatError:
        if error.hint and call.place is not None and call.has_tool and call.name != call.tool.name:
            error = JumpseatError.from_dict({**error.as_dict(), "hint": call.place.rewrite(error.hint)})
        return error


def check_arguments(arguments: Json) -> int:
    """Returns their size. Refuses any that are too large or too deep, or are not text that can be stored."""
    try:
        size = len(msgspec.json.encode(arguments))
    except UnicodeEncodeError:
        hint = "Send whole Unicode characters."
        raise JumpseatError("invalid_argument", "An argument holds a lone surrogate.", hint=hint) from None
    except RecursionError:
        size = 0
    if size > MAX_ARGUMENT_BYTES:
        hint = "Send less in one call."
        raise JumpseatError("limit_exceeded", "The arguments are larger than 8 MiB.", hint=hint)
    level: list[object] = [arguments]
    for _ in range(MAX_ARGUMENT_DEPTH):
        groups = (value.values() if isinstance(value, dict) else value for value in level)
        level = [item for group in groups for item in group if isinstance(item, dict | list)]  # type: ignore[attr-defined]
        if not level:
            return size
    message = f"The arguments are nested more than {MAX_ARGUMENT_DEPTH} deep."
    raise JumpseatError("limit_exceeded", message, hint="Flatten them.")
