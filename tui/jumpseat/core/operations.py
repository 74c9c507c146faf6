"""Calls that outlast their wait. Each result reaches its actor once, as a notice unless they wait for it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from jumpseat.core.actors import Actor, Notice
from jumpseat.core.call import Call
from jumpseat.core.delivery import answer_size, late_notice
from jumpseat.core.outputs import Outputs
from jumpseat.core.results import Answer, Cuttable
from jumpseat.errors import unknown
from jumpseat.protocol.records import Json

MAX_FINISHED = 256
MAX_FINISHED_BYTES = 64 * 1024 * 1024  # of their results
MAX_OUTPUT_SO_FAR = 2000  # characters, from the end
_UNKNOWN = (
    "If the daemon has restarted since, its result comes as a notice, or else is unknown: check before you "
    "run it again."
)


@dataclass(eq=False)
class Operation:
    call: Call
    delivered: bool = False
    waiters: int = 0
    notice: Notice | None = None
    size: int | None = None  # of its result, once it has one


def running(call: Call) -> Cuttable:
    """What the actor is told of a call that goes on."""
    said: Json = {"status": "running", "operation_id": call.id}
    if call.is_held:
        said["note"] = "It waits for a person's approval, and has not run."
    if call.actor.client.has_model:
        said["next"] = how_to_follow(call)
    output = "" if call.runs_on is not None and call.runs_on.control.is_private else call.live_output

    def cut(most: int) -> Json:
        return said | {"output": output[-most:]} if output and most else said

    return Cuttable(cut, MAX_OUTPUT_SO_FAR)


def how_to_follow(call: Call) -> str:
    return (
        "Its result comes in the notices of a later call. If you need it, do not end your turn: wait with "
        f'compute_exec {{"operation_id": "{call.id}"}}. Adding "cancel": true ends it.'
    )


class Operations:
    def __init__(self, outputs: Outputs) -> None:
        self.outputs = outputs
        self._all: dict[str, Operation] = {}

    def adopt(self, call: Call) -> None:
        call.progress = None
        operation = self._all[call.id] = Operation(call)
        call.ended.add_done_callback(lambda _: self._ended(operation))

    def keep(self, call: Call) -> None:
        """Lets its actor wait for a call that was never answered with `running`."""
        if call.id not in self._all:
            self.adopt(call)

    def get(self, actor: Actor, id: str) -> Operation:
        """One of the actor's own operations. A person may look at anyone's."""
        own = {id: op for id, op in self._all.items() if actor.role == "person" or op.call.actor is actor}
        if id not in own:
            raise unknown("operation", id, own, otherwise=_UNKNOWN)
        return own[id]

    def computer_of(self, actor: Actor, id: str) -> str | None:
        computer = self.get(actor, id).call.runs_on
        return None if computer is None or computer.removed else computer.name

    async def wait(self, actor: Actor, id: str, seconds: float | None) -> Answer:
        """The result, which then comes as no notice; or `running` after `seconds`.

        No notice is made while someone waits, and one that is cancelled leaves the notice to come.
        """
        operation = self.get(actor, id)
        ended = operation.call.ended
        release = self.hold(actor, id)
        try:
            if not ended.done():
                await asyncio.wait([ended], timeout=seconds)
            if ended.done() and actor is operation.call.actor:
                operation.delivered = True
                actor.withdraw(operation.notice)
            return ended.result().answer if ended.done() else running(operation.call)
        finally:
            release()

    def hold(self, actor: Actor, id: str) -> Callable[[], None]:
        """Keeps the notice back until the returned function is called."""
        operation = self.get(actor, id)
        operation.waiters += actor is operation.call.actor

        def release() -> None:
            operation.waiters -= actor is operation.call.actor
            self._tell_actor(operation)

        return release

    def _ended(self, operation: Operation) -> None:
        call = operation.call
        operation.size = answer_size(call.ended.result())
        self._tell_actor(operation)
        # Newest first by when they ended, so that a slow one is not forgotten as soon as it ends.
        self._all[call.id] = self._all.pop(call.id)
        count = size = 0
        for other in reversed(list(self._all.values())):
            if other.size is not None and not other.waiters:
                count, size = count + 1, size + other.size
                if count > MAX_FINISHED or (count > 1 and size > MAX_FINISHED_BYTES):
                    del self._all[other.call.id]

    def _tell_actor(self, operation: Operation) -> None:
        call = operation.call
        if not call.ended.done() or operation.delivered or operation.waiters or call.actor.role == "person":
            return
        operation.delivered = True
        heading = f"Operation {call.id} ({call.name}) has finished"
        ended = call.ended.result()
        notice = late_notice(self.outputs, call, heading, ended.answer, ended.weighed)
        operation.notice = call.actor.queue(notice)
