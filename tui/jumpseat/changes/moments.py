"""Finds a call in any session, and the step at which a computer's files stood before it."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.journal import sessions
from jumpseat.journal.files.store import NO_LONGER_STORED, Step
from jumpseat.protocol.records import UNFINISHED, LogEntry
from jumpseat.protocol.state import State


class FoundCall(NamedTuple):
    entry: LogEntry
    session: str
    is_running: bool

    def own_steps(self, steps: list[Step]) -> list[Step]:
        return [step for step in steps if self.entry.id in step.calls and step.time >= self.entry.time]


async def find_call(state: State, recordings: Path, id: str, session: str | None) -> FoundCall:
    entry = state.log.get(id) or state.in_flight.get(id)
    if entry is not None and entry.kind == "call" and session in (None, state.session):
        return FoundCall(entry, state.session, is_running=entry.outcome in UNFINISHED)
    folder, entry = await asyncio.to_thread(sessions.find_call, recordings, id, session)
    return FoundCall(entry, folder.name, is_running=False)


def step_before(call: FoundCall, computer: str, steps: list[Step]) -> Step:
    """`steps` are all of the computer's. The answer's number gives the tree, and may be no step's own."""
    entry, own = call.entry, call.own_steps(steps)
    # The look before a call comes after its start, and one that changed nothing has the same tree at its end.
    is_here = entry.computer == computer and entry.duration_ms is not None
    latest = entry.time + (entry.duration_ms or 0) / 1000 * is_here
    if own and (own[0].time <= latest or not is_here):
        return own[0]._replace(id=own[0].id - 1)
    steps = [step for step in steps if step.session == call.session]
    earlier = [step for step in steps if step.time <= latest]
    step = earlier[-1] if earlier else next((step for step in steps[:1] if step.cause == "start"), None)
    if step is None or step.cause in ("reading", "stopped"):
        message = f"The files of {computer!r} were not being tracked at {entry.id}, or are no longer stored."
        raise JumpseatError("invalid_argument", message, hint=None if steps else NO_LONGER_STORED)
    return step
