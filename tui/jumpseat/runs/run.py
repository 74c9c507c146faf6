"""One conversation with a coding agent, whose turns are taken in order."""

from __future__ import annotations

import asyncio
import json
import re
import uuid
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from jumpseat.daemon.faults import explain
from jumpseat.errors import JumpseatError
from jumpseat.protocol.events import RunChanged
from jumpseat.protocol.records import Json, RunInfo
from jumpseat.runs import harnesses
from jumpseat.runs.turn import Turn
from jumpseat.settings import Harness

if TYPE_CHECKING:
    from jumpseat.daemon.callers import Caller
    from jumpseat.daemon.computer import Computer

MAX_QUEUED = 32
_NO_KEY = re.compile(r"not logged in|api.key|unauthori[sz]ed", re.IGNORECASE)


@dataclass(frozen=True)
class Setup:
    harness: Harness
    program: str
    model: str | None
    workdir: str | None


class Run:
    """`info.turns` counts the turns that have ended."""

    def __init__(self, info: RunInfo, computer: Computer, setup: Setup) -> None:
        self.info, self.computer, self._setup = info, computer, setup
        self._queue: deque[tuple[Caller, str]] = deque()
        self._session: str | None = None
        self._latest: Turn | None = None
        self._under_way: Turn | None = None
        self._worker: asyncio.Task[None] | None = None
        self._stopped_by: str | None = None

    def send(self, caller: Caller, prompt: str) -> int:
        """Queues a turn, and returns its number."""
        if self._stopped_by is not None:
            hint = "Ask the person before you start another with computer_run_start."
            raise JumpseatError("invalid_argument", f"A person stopped {self.info.id}.", hint=hint)
        if len(self._queue) > MAX_QUEUED:
            message = f"{MAX_QUEUED} prompts are waiting already."
            raise JumpseatError("limit_exceeded", message, hint="Wait for some turns to end.")
        harnesses.check_prompt(self._setup.harness, prompt)
        self._queue.append((caller, prompt))
        if len(self._queue) == 1:
            self._update(status="running")
            self._worker = self.computer.hub.spawn(self._work())
        return self.info.turns + len(self._queue)

    def status(self) -> Json:
        status: Json = {
            "run_id": self.info.id,
            "status": self.info.status,
            "turns": self.info.turns,
            "queued": max(0, len(self._queue) - 1),
            "exit_code": self._latest.exit_code if self._latest else None,
            "output": self._latest.output if self._latest else "",
        }
        if status["exit_code"] and _NO_KEY.search(status["output"]):
            status["note"] = (
                "A person signs the harness in on this computer, or lists its key's variable in the setting "
                f"pass_env.{self.computer.name}."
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
        if self._queue:
            (self._under_way or self._begin()).fail(reason)
            self._finish("stopped", drop=True)

    async def _work(self) -> None:
        hub = self.computer.hub
        while self._queue:
            await hub.until(lambda: hub.takeovers.get(self.computer.name) is None)
            turn = self._begin()
            try:
                await self._take(turn, self._queue[0][1])
            except Exception as error:
                turn.fail(f"The turn could not run: {explain(error)}")
            # What waits was meant for the computer as it was, and must not start one that was reset.
            self._finish("idle" if turn.failure is None else "failed", drop=turn.was_lost)

    def _begin(self) -> Turn:
        turn = self._latest = self._under_way = Turn(self.info.id, self.computer, self._setup.harness.output)
        return turn

    async def _take(self, turn: Turn, prompt: str) -> None:
        setup, resuming = self._setup, self._session is not None
        session = self._session or str(uuid.uuid4())
        turn.say("prompt", prompt)
        command = harnesses.invocation(
            setup.harness, setup.program, prompt, session, setup.model, resuming=resuming
        )
        await turn.take(command, setup.workdir)
        # A harness that speaks a dialect names its conversation once there is one to go on with.
        self._session = turn.session or (session if setup.harness.output == "text" else self._session)

    def _finish(self, status: str, *, drop: bool) -> None:
        caller, _ = self._queue.popleft()
        self._under_way = None
        dropped = list(self._queue) if drop else []
        if drop:
            self._queue.clear()
        self._update(status="running" if self._queue else status, turns=self.info.turns + 1)
        result = self.status() | {"status": status, "queued": len(self._queue)}
        result |= {"dropped_prompts": len(dropped)} if dropped else {}
        heading = f"Turn {self.info.turns} of {self.info.id} ({self.info.harness} on {self.computer.name})"
        for each in dict.fromkeys([caller, *(sender for sender, _ in dropped)]):
            if each.role == "agent":
                each.tell(f"{heading} has finished: {json.dumps(result, ensure_ascii=False)}")

    def _update(self, **changes: Any) -> None:
        self.info = replace(self.info, **changes)
        self.computer.hub.publish(RunChanged(self.info))
