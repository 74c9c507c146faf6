"""What agents are told of a run: a status that fits their client, and each turn's result once."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator

from jumpseat.core.actors import Actor, Notice
from jumpseat.core.call import Call
from jumpseat.core.outputs import Outputs
from jumpseat.core.results import Cuttable
from jumpseat.protocol.records import Json


def fitted(outputs: Outputs, call: Call, status: Json) -> Cuttable:
    """A cut keeps the end of the output, and all of it can then be paged through."""
    output = status["output"]

    @functools.cache
    def kept() -> str:
        id = f"{call.id}-output"
        outputs.keep_text(id, call.actor, call.computer.name, output)
        return id

    def cut(most: int) -> Json:
        if (left_out := len(output) - most) <= 0:
            return status
        way = f'[{left_out} characters left out. Read them with compute_exec {{"output_id": "{kept()}"}}.]'
        return status | {"output": f"{way}\n{output[left_out:]}"}

    return Cuttable(cut, len(output))


class Results:
    """The result of the turn that leaves a run at rest is a notice, unless it is read as a status."""

    def __init__(self) -> None:
        self._waiters: list[Actor] = []
        self._held: dict[Actor, Notice] = {}
        self._queued: dict[Actor, Notice] = {}

    def announce(self, notices: dict[Actor, Notice], *, is_last: bool) -> None:
        for actor in list(self._held):
            self._release(actor)
        self._held, self._queued = dict(notices), {}
        for actor in notices:
            if not is_last or actor not in self._waiters:
                self._release(actor)

    @contextlib.contextmanager
    def awaited_by(self, actor: Actor) -> Iterator[None]:
        """Keeps the actor's notice back, so that no other call of theirs brings it meanwhile."""
        self._waiters.append(actor)
        try:
            yield
        finally:
            self._waiters.remove(actor)
            if actor not in self._waiters:
                self._release(actor)

    def replace_with(self, call: Call, answer: Cuttable) -> None:
        """Takes back the notice that `answer` repeats. If the call fails after all, the notice does come."""
        actor = call.actor
        notice = self._held.pop(actor, None)
        if actor.withdraw(queued := self._queued.pop(actor, None)):
            notice = queued
        if notice is not None:
            call.ended.add_done_callback(lambda ended: ended.result().answer is answer or actor.queue(notice))

    def _release(self, actor: Actor) -> None:
        if (notice := self._held.pop(actor, None)) is not None:
            self._queued[actor] = actor.queue(notice)
