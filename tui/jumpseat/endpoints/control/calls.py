"""Requests that make, inspect, stop and decide on calls, and that stop runs."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass

from msgspec.structs import replace

from jumpseat.attached.tracer import Tracer
from jumpseat.core.actors import Actor
from jumpseat.core.approvals import Approvals
from jumpseat.core.bus import Bus
from jumpseat.core.call import Call
from jumpseat.core.hosts import Hosts
from jumpseat.core.pipeline import Pipeline
from jumpseat.endpoints.control.peer import Peer, handles
from jumpseat.errors import JumpseatError, unknown
from jumpseat.journal import reader
from jumpseat.protocol import requests as rq
from jumpseat.protocol.attached import SERVER_LINES
from jumpseat.protocol.records import Approval, CallDetail, LogEntry, PageEffect, ServerLine, ToolResult
from jumpseat.runs.manager import Runs


@dataclass(kw_only=True)
class CallRequests:
    person: Actor
    bus: Bus
    pipeline: Pipeline
    approvals: Approvals
    hosts: Hosts
    runs: Runs

    @handles(rq.CallTool)
    async def call(self, peer: Peer, request: rq.CallTool) -> ToolResult:
        calls: list[Call] = []
        result = await self.pipeline.call(self.person, request.tool, request.arguments, begun=calls.append)
        if lines := [f"{line.label}: {line.text}" for line in _lines_of(calls[0])]:
            return replace(result, meta={**(result.meta or {}), SERVER_LINES: lines})
        return result

    @handles(rq.StartCall)
    async def start(self, peer: Peer, request: rq.StartCall) -> str:
        return self.pipeline.start(self.person, request.tool, request.arguments).id

    @handles(rq.GetCall)
    async def detail(self, peer: Peer, request: rq.GetCall) -> CallDetail:
        if (entry := self.bus.state.log.get(request.id) or self.bus.state.in_flight.get(request.id)) is None:
            raise unknown("call", request.id, (), otherwise="`jumpseat log` lists this session's calls.")
        if entry.kind in ("message", "command"):
            return reader.detail_of(entry, await self.bus.journal.events_of(entry.id))
        if entry.kind != "call":
            return CallDetail(entry)
        if call := self.pipeline.calls.get(request.id):
            return CallDetail(
                entry,
                arguments=self.pipeline.arguments_of(call),
                pictures=call.pictures,
                mark=call.mark,
                output=call.live_output,
                lines=_lines_of(call),
                effects=await self._effects_so_far(entry),
            )
        return (await self.bus.journal.call(request.id)).detail(entry)

    async def _effects_so_far(self, entry: LogEntry) -> tuple[PageEffect, ...]:
        if entry.acts_on.kind == "desktop":
            with contextlib.suppress(JumpseatError):  # It began in the session before.
                return (await self.bus.journal.call(entry.id)).effects
        return ()

    @handles(rq.GetHeld)
    async def held(self, peer: Peer, request: rq.GetHeld) -> Approval:
        return self.approvals.whole(request.id)

    @handles(rq.StopCall)
    async def stop(self, peer: Peer, request: rq.StopCall) -> None:
        self.pipeline.stop(request.id)

    @handles(rq.Decide)
    async def decide(self, peer: Peer, request: rq.Decide) -> None:
        await (self.hosts if self.hosts.holds(request.id) else self.approvals).decide(request)

    @handles(rq.StopRun)
    async def stop_run(self, peer: Peer, request: rq.StopRun) -> None:
        await self.runs.stop(self.person, request.id)


def _lines_of(call: Call) -> tuple[ServerLine, ...]:
    tracer = call.runs_on.find(Tracer) if call.runs_on else None
    return tuple(tracer.lines_of(call.id)[-reader.MAX_LINES :]) if tracer else ()
