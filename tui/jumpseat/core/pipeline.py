"""The one way that any call runs: resolve, journal, check, run, journal."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import math
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from jumpseat.core import call_events, policy
from jumpseat.core.actors import Actor
from jumpseat.core.approvals import Approvals
from jumpseat.core.arguments import check_arguments
from jumpseat.core.background import Background
from jumpseat.core.bus import Bus
from jumpseat.core.call import Call, Ended, Progress
from jumpseat.core.catalog import Catalog
from jumpseat.core.delivery import NOTICES, Delivered, deliver, weigh, whole
from jumpseat.core.faults import explain
from jumpseat.core.kept_calls import KeptCalls
from jumpseat.core.live_settings import LiveSettings
from jumpseat.core.memory import Memory
from jumpseat.core.operations import Operations, how_to_follow, running
from jumpseat.core.outputs import Weighed
from jumpseat.core.resolved import CallRequest, Refused, Resolved
from jumpseat.core.resolver import Resolver
from jumpseat.core.results import Answer, Cuttable, error_result, json_result
from jumpseat.core.tool import Tool
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, Outcome, ToolResult

MAX_IN_FLIGHT = 128
MAX_IN_FLIGHT_IN_ALL = 4096  # The person's calls are never refused for it.
HAND_OVER_SECONDS = 3.0  # that a restart waits for the calls which it would cut short
# An endpoint's own check, which can only narrow access: it raises `JumpseatError` to refuse.
Guard = Callable[[Resolved], None]


class Witness(Protocol):
    """Notes what a call does to its computer."""

    async def before(self, call: Call, resolved: Resolved) -> None:
        """Just before its handler. It may raise `JumpseatError` to refuse."""

    async def after(self, call: Call) -> None:
        """However the call ends, and before anyone hears of that. It returns soon, and does not raise."""


def _call_ids() -> Iterator[str]:
    """The tag keeps an id from before a restart from naming another call."""
    tag = "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz") for _ in range(3))
    return (f"{tag}-{number}" for number in itertools.count(1))


@dataclass(eq=False, kw_only=True)
class Pipeline:
    bus: Bus
    background: Background
    settings: LiveSettings
    catalog: Catalog
    resolver: Resolver
    approvals: Approvals
    operations: Operations
    witness: Witness
    kept: KeptCalls

    calls: dict[str, Call] = field(default_factory=dict)  # in flight
    _asked: dict[str, Resolved | Refused] = field(default_factory=dict)  # what each of them is
    _ids: Iterator[str] = field(default_factory=_call_ids)
    _memory: Memory = field(default_factory=Memory)
    _closing: str | None = None  # what the daemon is doing

    def start(
        self,
        actor: Actor,
        name: str,
        arguments: Json,
        *,
        guard: Guard | None = None,
        progress: Progress | None = None,
    ) -> Call:
        """Starts a call, which goes on whether or not anyone waits for it to end."""
        try:
            size = check_arguments(arguments)
        except JumpseatError as error:
            size = 0
            asked: Resolved | Refused = Refused(
                request=CallRequest(actor=actor, name=name, arguments={}), error=error
            )
        else:
            asked = self.resolver.resolve(CallRequest(actor=actor, name=name, arguments=arguments))
        if isinstance(asked, Resolved) and (refusal := self._no_room(actor)):
            asked = Refused(request=asked.request, error=refusal, computer=asked.computer, tool=asked.tool)
        call = Call(
            id=next(self._ids),
            actor=actor,
            name=asked.request.name,
            runs_on=asked.computer,
            effect=asked.effect if isinstance(asked, Resolved) else None,
            # A client knows no schema to check for a call that another one wraps.
            takes_notices=asked.tool is None or asked.request.is_wrapped or asked.tool.result_takes(NOTICES),
            progress=progress,
        )
        actor.on_news(actor)
        self._begin(call, asked, guard, size)
        return call

    def take_up(self) -> None:
        """Goes on with an earlier daemon's calls, as operations."""
        for call, resolved in self.kept.earlier():
            call.expire()
            self._begin(call, resolved, None, 0)
            self.operations.adopt(call)

    def _begin(self, call: Call, asked: Resolved | Refused, guard: Guard | None, size: int) -> None:
        self.bus.publish(call_events.started(self.catalog, call, asked))
        self.calls[call.id], self._asked[call.id] = call, asked
        call.actor.in_flight += 1
        call.keep = partial(self._keep, call.id)
        task = self.background.spawn(self._complete(call, guard))
        task.add_done_callback(lambda _: self._forget(call, size))

    async def _keep(self, id: str) -> None:
        if isinstance(asked := self._asked[id], Resolved):
            await self.kept.keep(self.calls[id], asked)

    async def call(
        self,
        actor: Actor,
        name: str,
        arguments: Json,
        *,
        guard: Guard | None = None,
        progress: Progress | None = None,
        begun: Callable[[Call], None] | None = None,
    ) -> ToolResult:
        """Runs a call. Every failure is a result. Cancelling this cancels all but a lasting call."""
        with actor.requesting():
            call = self.start(actor, name, arguments, guard=guard, progress=progress)
            if begun is not None:
                begun(call)
            return await self._answer(call)

    def new_id(self) -> str:
        """For something that is logged as a call, and is no tool's."""
        return next(self._ids)

    def arguments_of(self, call: Call) -> Json:
        return self._asked[call.id].request.arguments

    def tool_of(self, call: Call) -> Tool | None:
        return self._asked[call.id].tool

    def stop(self, id: str) -> None:
        """A person ends a call in flight."""
        if (call := self.calls.get(id)) is None:
            raise JumpseatError("invalid_argument", f"The call {id!r:.80} is not running.")
        call.stop("A person")

    def announce_all(self) -> None:
        """Journals the calls in flight once more, for a new session."""
        for id, call in self.calls.items():
            self.bus.publish(call_events.started(self.catalog, call, self._asked[id]))

    async def close(self) -> None:
        self._closing = "stopping"
        await self._interrupt(list(self.calls.values()), "The daemon stopped, so the outcome is unknown.")
        self._memory.close()

    async def hand_over(self) -> None:
        """Answers every request. The calls that the next daemon goes on with are left in flight."""
        deadline = time.monotonic() + HAND_OVER_SECONDS
        while time.monotonic() < deadline and not all(call.is_kept for call in self.calls.values()):
            await asyncio.sleep(0.01)
        self._closing = "restarting"
        for call in self.calls.values():
            if call.is_kept and call.actor.role == "agent":
                call.expire()
        await self._interrupt(
            [call for call in self.calls.values() if not call.is_kept],
            "The daemon restarted during this call, which may be part done. Shells, commands and runs go on: "
            "look, or wait for them again.",
        )

    async def _interrupt(self, calls: list[Call], why: str) -> None:
        for call in calls:
            call.interrupt(JumpseatError("cancelled", why))
        if calls:
            await asyncio.wait([call.ended for call in calls], timeout=10)

    def _no_room(self, actor: Actor) -> JumpseatError | None:
        if self._closing:
            return JumpseatError(
                "target_unavailable", f"The daemon is {self._closing}, so this call did not run."
            )
        if actor.in_flight >= MAX_IN_FLIGHT:
            hint = "Wait for some of them to end."
            return JumpseatError("limit_exceeded", f"You have {MAX_IN_FLIGHT} calls in flight.", hint=hint)
        if actor.role == "agent" and len(self.calls) >= MAX_IN_FLIGHT_IN_ALL:
            message = f"{MAX_IN_FLIGHT_IN_ALL} calls of all agents are in flight."
            return JumpseatError("limit_exceeded", message, hint="Try again when some have ended.")
        return None

    async def _answer(self, call: Call) -> ToolResult:
        if math.isfinite(seconds := call.actor.client.answer_seconds):
            timer = asyncio.get_running_loop().call_later(seconds, self._expire, call)
            call.ended.add_done_callback(lambda _: timer.cancel())
        try:
            await asyncio.wait([call.ended, call.overdue], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        except asyncio.CancelledError:
            self._give_up(call)
            raise
        if not call.overdue.done():
            return call.ended.result().sent
        self.operations.adopt(call)
        call.first_answer = self._deliver(call, running(call)).sent
        return call.first_answer

    def _expire(self, call: Call) -> None:
        if call.id in self.calls:
            call.expire()

    def _give_up(self, call: Call) -> None:
        """The actor will not read the answer to this request."""
        call.put_back_notices()
        if call.outlives_request and call.actor.client.has_model:
            call.expire()
            self.operations.adopt(call)
            went_on = f"Your client stopped waiting for {call.name}, which went on as operation {call.id}."
            call.actor.tell(f"{went_on} Do not run it again. {how_to_follow(call)}")
        else:
            call.is_abandoned = True
            call.interrupt(JumpseatError("cancelled", "The caller cancelled this call or disconnected."))

    def _deliver(self, call: Call, answer: Answer, weighed: Weighed | None = None) -> Delivered:
        delivered = deliver(self.operations.outputs, call, answer, weighed)
        call.notices = delivered.notices
        return delivered

    async def _complete(self, call: Call, guard: Guard | None) -> None:
        outcome: Outcome = "refused"
        weighed = None
        try:
            with call.interruptible():
                if call.is_taken_up:
                    resolved = await self._rejoin(call)
                else:
                    resolved = await self._admit(call, guard)
                    if resolved.effect is not None and resolved.params.starts_computer():
                        outcome = "error"
                        await call.computer.ready()
                        outcome = "refused"
                    resolved = await self._approve(call, resolved)
                    await self.witness.before(call, resolved)
                    call.check_control()
                outcome = "error"
                returned = await resolved.tool.handler(call, resolved.params)
                weight = await weigh(self.operations.outputs, call, returned)
                if call.yields_to_person:
                    await call.computer.control.until_public()  # A slow call may end in a private takeover.
            answer = returned if isinstance(returned, ToolResult | Cuttable) else json_result(returned)
            outcome = "error" if isinstance(answer, ToolResult) and answer.is_error else "ok"
            weighed = weight
        except asyncio.CancelledError:
            reason = call.interruption or JumpseatError("cancelled", "The call was cancelled.")
            outcome = "cancelled" if reason.code == "cancelled" else "error"
            answer = _failure(call, reason)
        except Exception as error:
            failure = self._in_served_names(call, explain(error))
            outcome = "refused" if failure.code == "input_busy" else outcome
            answer = _failure(call, failure)
        await self.witness.after(call)
        sent = await self._finish(call, outcome, answer, weighed)
        call.ended.set_result(Ended(sent=sent, answer=answer, weighed=weighed))

    async def _admit(self, call: Call, guard: Guard | None) -> Resolved:
        asked = self._asked[call.id]
        if isinstance(asked, Refused):
            raise asked.error
        try:
            await self.bus.journal.flush()
        except JumpseatError:
            # A person can still act, if only to free the disk.
            if call.actor.role == "agent":
                raise
        policy.check_served(self.settings.current, asked)
        if guard is not None:
            guard(asked)
        if not call.was_held:
            call.check_control()
        return asked

    async def _rejoin(self, call: Call) -> Resolved:
        """Nothing can refuse a call that is running already."""
        resolved = self._asked[call.id]
        assert isinstance(resolved, Resolved)
        await call.computer.taken_up()
        with contextlib.suppress(JumpseatError):
            await self.witness.before(call, resolved)
        return resolved

    async def _approve(self, call: Call, resolved: Resolved) -> Resolved:
        """The call as it is to run, with any edits that a person made."""
        resolved = self._asked[call.id] = await self.approvals.obtain(call, resolved)
        call.effect = resolved.effect
        if call.is_kept:
            await self.kept.forget(call)
        # Starting the computer or waiting for a decision may have taken a while.
        call.check_control()
        if call.actor.role == "person" and call.effect == "changes" and call.computer.control.hold:
            subject = resolved.params.acts_on()
            where = subject.id if subject.kind == "shell" else None
            call.computer.control.person_acts(where or resolved.tool.name)
        return resolved

    async def _finish(
        self, call: Call, outcome: Outcome, answer: Answer, weighed: Weighed | None
    ) -> ToolResult:
        call.drop_deadline()
        del self.calls[call.id]
        call.actor.in_flight -= 1
        was_cancelled = call.interruption is not None and outcome == "cancelled"
        if call.overdue.done() or call.is_abandoned or was_cancelled:
            sent = recorded = whole(answer)
        else:
            sent, recorded, _ = self._deliver(call, answer, weighed)
        self.bus.publish(
            await call_events.finished(self.catalog, call, self._asked[call.id], outcome, recorded)
        )
        try:
            await self.bus.journal.flush()
        except JumpseatError as failure:
            if outcome != "refused":
                call.actor.tell(f"The call {call.id} ran, unrecorded. {failure}")
                # The result is made once more, to carry that notice.
                if not (call.overdue.done() or call.is_abandoned):
                    call.put_back_notices()
                    return self._deliver(call, answer, weighed).sent
        return sent

    def _forget(self, call: Call, size: int) -> None:
        self._asked.pop(call.id)
        call.live_output = ""
        if not call.ended.done():
            failure = error_result(JumpseatError("internal", "The call broke off.", hint="See daemon.log."))
            call.ended.set_result(Ended(sent=failure, answer=failure, weighed=None))
        self._memory.freed(size)

    def _in_served_names(self, call: Call, error: JumpseatError) -> JumpseatError:
        tool = self._asked[call.id].tool
        if error.hint and call.runs_on is not None and tool is not None and call.name != tool.name:
            hint = self.catalog.toolset(call.runs_on).rewrite(error.hint)
            return JumpseatError.from_dict({**error.as_dict(), "hint": hint})
        return error


def _failure(call: Call, error: JumpseatError) -> ToolResult:
    if error.code == "input_busy" and call.runs_on is not None:
        call.actor.awaits.add(call.runs_on.name)
    return error_result(error)
