"""Calls that outlast their wait. Each result reaches its caller by itself, once."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from jumpseat.daemon.callers import Caller, Notice
from jumpseat.daemon.calls import Call
from jumpseat.errors import unknown
from jumpseat.protocol.records import ToolResult
from jumpseat.tools.base import json_result, text_block

MAX_FINISHED = 256
_UNKNOWN = "If the daemon has restarted since, the outcome is unknown: check before you run it again."


@dataclass(eq=False)
class Operation:
    call: Call
    delivered: bool = False
    waiters: int = 0
    notice: Notice | None = None


def running(id: str) -> ToolResult:
    return json_result({"status": "running", "operation_id": id})


class Operations:
    def __init__(self) -> None:
        self._all: dict[str, Operation] = {}

    def adopt(self, call: Call) -> None:
        operation = self._all[call.id] = Operation(call)
        call.task.add_done_callback(lambda _: self._offer(operation))
        for old in [id for id, other in self._all.items() if other.call.task.done()][:-MAX_FINISHED]:
            del self._all[old]

    def get(self, caller: Caller, id: str) -> Operation:
        """One of the caller's own operations. A person may look at anyone's."""
        own = {id: op for id, op in self._all.items() if caller.role == "person" or op.call.caller is caller}
        if id not in own:
            raise unknown("operation", id, own, otherwise=_UNKNOWN)
        return own[id]

    async def wait(self, caller: Caller, id: str, seconds: float | None) -> ToolResult:
        """The result, which then comes as no notice; or `running` after `seconds`.

        No notice is made while someone waits, and one that is cancelled leaves the notice to come.
        """
        operation = self.get(caller, id)
        task = operation.call.task
        release = self.hold(caller, id)
        try:
            if not task.done():
                await asyncio.wait([task], timeout=seconds)
            if task.done() and caller is operation.call.caller:
                operation.delivered = True
                if operation.notice and operation.notice in caller.notices:
                    caller.notices.remove(operation.notice)
            return task.result() if task.done() else running(id)
        finally:
            release()

    def hold(self, caller: Caller, id: str) -> Callable[[], None]:
        """Keeps the notice back until the returned function is called."""
        operation = self.get(caller, id)
        operation.waiters += caller is operation.call.caller

        def release() -> None:
            operation.waiters -= caller is operation.call.caller
            self._offer(operation)

        return release

    def _offer(self, operation: Operation) -> None:
        call = operation.call
        if not call.task.done() or operation.delivered or operation.waiters or call.caller.role == "person":
            return
        if call.task.cancelled():
            return
        operation.delivered = True
        heading, content = f"Operation {call.id} ({call.name}) has finished", call.task.result().content
        if content and content[0].get("type") == "text":
            operation.notice = Notice([text_block(f"{heading}: {content[0]['text']}"), *content[1:]])
        else:
            operation.notice = Notice([text_block(f"{heading}."), *content])
        call.caller.notices.append(operation.notice)
