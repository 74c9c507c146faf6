"""One conversation with a coding agent, whose turns are taken in order."""

from __future__ import annotations

import asyncio
import contextlib
import re
import uuid
from collections import deque
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from jumpseat.core.call import Call
from jumpseat.core.computer import Computer
from jumpseat.core.delivery import late_notice
from jumpseat.core.faults import explain
from jumpseat.core.kept_agents import Caller
from jumpseat.core.outputs import Outputs
from jumpseat.core.results import Cuttable
from jumpseat.errors import JumpseatError
from jumpseat.protocol.events import RunChanged
from jumpseat.protocol.records import Json, Record, RunInfo
from jumpseat.runs import harnesses
from jumpseat.runs.reports import Results, fitted
from jumpseat.runs.turn import Turn
from jumpseat.settings import Harness
from jumpseat.transcripts.items import Prompt

MAX_QUEUED = 32
_NO_KEY = re.compile(r"not logged in|api.key|unauthori[sz]ed", re.IGNORECASE)
_DENIED = (
    "Claude Code had no one to ask for what `denied` lists, so that was not done. Do it yourself, or use a "
    "sandbox, or have a person allow it under permissions.allow in ~/.claude/settings.json on this computer."
)


@dataclass(frozen=True)
class Setup:
    harness: Harness
    program: harnesses.Program
    model: str | None
    workdir: str | None


class _Outcome(Record, frozen=True):
    output: str = ""
    exit_code: int | None = None
    denied: tuple[str, ...] = ()


class KeptRun(Record, frozen=True):
    """What the next daemon needs in order to go on with it."""

    info: RunInfo
    setup: Setup
    queue: tuple[tuple[Caller, str], ...] = ()
    has_begun: bool = False  # the first turn in `queue`
    session: str | None = None
    outcome: _Outcome = _Outcome()
    dropped: int = 0
    stopped_by: str | None = None


class Run:
    """`info.turns` counts the turns that have ended."""

    def __init__(self, info: RunInfo, computer: Computer, setup: Setup, outputs: Outputs) -> None:
        self._outputs = outputs
        self.info, self.computer, self._setup = info, computer, setup
        self._queue: deque[tuple[Call, str]] = deque()
        self._results = Results()
        self._dropped = 0
        self._session: str | None = None
        self._outcome = _Outcome()  # of the last turn that ended
        self._has_begun = False  # The harness of the first turn in the queue may be running.
        self._new_session = ""
        self._under_way: Turn | None = None
        self._worker: asyncio.Task[None] | None = None
        self._stopped_by: str | None = None

    def go_on_from(self, kept: KeptRun) -> None:
        self._queue.extend((caller.stand_in(self.computer), prompt) for caller, prompt in kept.queue)
        self._has_begun, self._session, self._outcome = kept.has_begun, kept.session, kept.outcome
        self._dropped, self._stopped_by = kept.dropped, kept.stopped_by
        self._update()
        if self._queue:
            self._worker = self.computer.spawn(self._work())

    def send(self, call: Call, prompt: str) -> int:
        """Queues a turn, and returns its number."""
        if self._stopped_by is not None:
            hint = "Ask the person before you start another with computer_run_start."
            raise JumpseatError("invalid_argument", f"A person stopped {self.info.id}.", hint=hint)
        if len(self._queue) > MAX_QUEUED:
            message = f"{MAX_QUEUED} prompts are waiting already."
            raise JumpseatError("limit_exceeded", message, hint="Wait for some turns to end.")
        harnesses.check_prompt(self._setup.harness, prompt)
        self._dropped = 0
        self._queue.append((call, prompt))
        if len(self._queue) == 1:
            self._update(status="running")
            self._worker = self.computer.spawn(self._work())
        else:
            self._save()
        return self.info.turns + len(self._queue)

    async def status(self, call: Call, wait: float) -> Cuttable:
        """Once no turn is left, or after `wait` seconds."""
        with self._results.awaited_by(call.actor):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self.computer.bus.until(lambda: not self._queue)
            answer = fitted(self._outputs, call, self._status())
            # A script that only polls may count on a notice for every turn.
            if not self._queue and (wait or call.actor.client.has_model):
                self._results.replace_with(call, answer)
        return answer

    def _status(self) -> Json:
        latest = _outcome_of(self._under_way) if self._under_way else self._outcome
        status: Json = {
            "run_id": self.info.id,
            "status": self.info.status,
            "turns": self.info.turns,
            "queued": max(0, len(self._queue) - 1),
            "exit_code": latest.exit_code,
            "output": latest.output,
        }
        if self._dropped:
            status["dropped_prompts"] = self._dropped
        if latest.denied:
            status |= {"denied": list(latest.denied), "note": _DENIED}
        if status["exit_code"] and _NO_KEY.search(status["output"]):
            name = self.computer.name
            variable = harnesses.KEY_VARIABLES.get(self._setup.harness.output, "its key's variable")
            status["note"] = (
                f"A person signs the harness in on this computer, or lists {variable} in the setting "
                f"pass_env.{name} and runs `jumpseat computer refresh {name}` where that is set."
            )
        return status

    async def stop(self, reason: str) -> None:
        """Ends the turn and all that it started, and drops those that wait."""
        if self._worker is None or not self._queue:
            return
        if self._stopped_by is None:
            self._stopped_by = reason
            self._worker.cancel()
        await asyncio.wait([self._worker])
        await self.computer.effects.landed()  # A program that was only just starting is ended there.
        if self._queue:
            (self._under_way or self._begin()).fail(reason)
            self._finish("stopped", drop=True)

    async def _work(self) -> None:
        while self._queue:
            if not self._has_begun:
                await self.computer.control.until_free()
            turn = self._begin()
            try:
                await self._take(turn, *self._queue[0])
            except Exception as error:
                turn.fail(f"The turn could not run: {explain(error)}")
            # What waits was meant for the computer as it was, and must not start one that was reset.
            self._finish("idle" if turn.failure is None else "failed", drop=turn.was_lost)

    def _begin(self) -> Turn:
        turn = self._under_way = Turn(self.info, self.computer, self._setup.harness.output, self._keep_turn)
        return turn

    async def _take(self, turn: Turn, call: Call, prompt: str) -> None:
        if self._has_begun:
            return await turn.take_up(Prompt(prompt), call.actor.name)
        setup, resuming = self._setup, self._session is not None
        self._new_session = session = self._session or str(uuid.uuid4())
        turn.say(Prompt(prompt), call.actor.name)
        command = harnesses.invocation(
            setup.harness, setup.program.file, prompt, session, setup.model, resuming=resuming
        )
        return await turn.take(command, setup.workdir, setup.program.search_path)

    def _keep_turn(self) -> None:
        assert self._under_way is not None
        # A harness that speaks a dialect names its conversation once there is one to go on with.
        is_named = self._setup.harness.output != "text"
        self._session = (self._under_way.session if is_named else self._new_session) or self._session
        self._has_begun = True
        self._save()

    def _finish(self, status: str, *, drop: bool) -> None:
        calls = [self._queue.popleft()[0]]
        if self._under_way is not None:
            self._under_way.end()
            self._outcome = _outcome_of(self._under_way)
        self._under_way, self._has_begun = None, False
        if drop:
            self._dropped = len(self._queue)
            calls += [call for call, _ in self._queue]
            self._queue.clear()
        self._update(status="running" if self._queue else status, turns=self.info.turns + 1)
        result = self._status() | {"status": status, "queued": len(self._queue)}
        heading = f"Turn {self.info.turns} of {self.info.id} ({self.info.harness} on {self.computer.name})"
        heading += " has finished"
        senders = {call.actor: call for call in calls if call.actor.role == "agent"}
        notices = {
            actor: late_notice(self._outputs, call, heading, fitted(self._outputs, call, result))
            for actor, call in senders.items()
        }
        self._results.announce(notices, is_last=not self._queue)

    def _update(self, **changes: Any) -> None:
        self.info = replace(self.info, **changes)
        self._save()
        self.computer.bus.publish(RunChanged(self.info))

    def _save(self) -> None:
        kept = KeptRun(
            info=self.info,
            setup=self._setup,
            queue=tuple((Caller.of(call), prompt) for call, prompt in self._queue),
            has_begun=self._has_begun,
            session=self._session,
            outcome=self._outcome,
            dropped=self._dropped,
            stopped_by=self._stopped_by,
        )
        self.computer.ledger.put(f"run/{self.info.id}", kept)


def _outcome_of(turn: Turn) -> _Outcome:
    return _Outcome(turn.output, turn.exit_code, tuple(turn.denied))
