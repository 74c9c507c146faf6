"""Late results as MCP tasks, for clients that declare that extension."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from datetime import UTC, datetime

from jumpseat import clock
from jumpseat.core.call import Call
from jumpseat.core.delivery import deliver
from jumpseat.endpoints.listing.definitions import wire_result
from jumpseat.endpoints.mcp.connection import AgentConnection
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.protocol.state import State

EXTENSION = "io.modelcontextprotocol/tasks"
POLL_MS = 500
ABANDONED_SECONDS = 120


class Tasks:
    """A task is an operation under another name. While its client polls, the result comes as no notice."""

    def __init__(self, connection: AgentConnection) -> None:
        self._connection = connection
        self._operations = connection.pipeline.operations
        self._state = connection.pipeline.bus.state
        self._holds: dict[str, tuple[Callable[[], None], asyncio.TimerHandle]] = {}

    def handle_for(self, result: ToolResult) -> Json | None:
        """The answer to send in place of a `running` result."""
        said, actor = result.structured or {}, self._connection.actor
        if said.get("status") != "running" or not isinstance(id := said.get("operation_id"), str):
            return None
        try:
            call = self._operations.get(actor, id).call
        except JumpseatError:
            return None
        if call.first_answer is not result:
            # This call only waited for that operation, which may be a task already.
            return None
        # A handle has no content, so the notices wait for another result.
        call.put_back_notices()
        self._hold(id)
        return {"resultType": "task", **_task(self._state, call, "working")}

    async def get(self, id: str) -> Json:
        actor = self._connection.actor
        call = self._operations.get(actor, id).call
        if not call.ended.done():
            self._hold(id)
            return _task(self._state, call, "working")
        answer = await self._operations.wait(actor, id, 0)
        self._release(id)
        failure = answer if isinstance(answer, ToolResult) and answer.is_error else None
        if failure is not None and (failure.structured or {}).get("code") == "cancelled":
            return {**_task(self._state, call, "cancelled"), "statusMessage": failure.content[0]["text"]}
        result = deliver(self._operations.outputs, call, answer, call.ended.result().weighed).sent
        return {
            **_task(self._state, call, "completed"),
            "result": {**wire_result(result), "resultType": "complete"},
        }

    async def update(self, id: str) -> Json:
        """No task asks for input, so there is nothing to take."""
        self._operations.get(self._connection.actor, id)
        return {}

    async def cancel(self, id: str) -> Json:
        call = self._operations.get(self._connection.actor, id).call
        call.interrupt(JumpseatError("cancelled", "The caller cancelled this task."))
        return {}

    def release_all(self) -> None:
        for id in list(self._holds):
            self._release(id)

    def _hold(self, id: str) -> None:
        release = self._operations.hold(self._connection.actor, id)
        self._release(id)
        self._holds[id] = release, asyncio.get_running_loop().call_later(ABANDONED_SECONDS, self._release, id)

    def _release(self, id: str) -> None:
        if id in self._holds:
            release, timer = self._holds.pop(id)
            timer.cancel()
            release()


def _task(state: State, call: Call, status: str) -> Json:
    entry = state.in_flight.get(call.id) or state.log.get(call.id)
    created = entry.time if entry else clock.now() - (time.monotonic() - call.started)
    updated = created + ((entry.duration_ms or 0) / 1000 if entry else 0)
    held = entry is not None and entry.outcome == "held"
    return {
        "taskId": call.id,
        "status": status,
        **({"statusMessage": "It waits for a person's approval."} if held else {}),
        "createdAt": _stamp(created),
        "lastUpdatedAt": _stamp(updated),
        "ttlMs": None,
        "pollIntervalMs": POLL_MS,
    }


def _stamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
