"""Lets the pipeline have files looked at around a call."""

from __future__ import annotations

from jumpseat.changes.part import TrackedFiles
from jumpseat.core.call import Call
from jumpseat.core.resolved import Resolved


async def before(call: Call, resolved: Resolved) -> None:
    if call.runs_on is not None and call.effect and (files := call.runs_on.find(TrackedFiles)):
        # A command that was typed earlier does its work while a later call waits for it.
        is_waiting = resolved.params.acts_on().kind in ("shell", "run")
        await files.before(call, may_cause=call.effect == "changes" or is_waiting)


async def after(call: Call) -> None:
    if call.runs_on is not None and (files := call.runs_on.find(TrackedFiles)):
        await files.after(call)
