"""Requests that make, inspect, stop and decide on calls."""

from __future__ import annotations

from jumpseat.endpoints.control.server import Peer, handles
from jumpseat.errors import unknown
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import Approval, CallDetail, ToolResult


@handles(rq.CallTool)
async def _call(peer: Peer, request: rq.CallTool) -> ToolResult:
    return await peer.hub.pipeline.call(peer.hub.actors.person, request.tool, request.arguments)


@handles(rq.StartCall)
async def _start(peer: Peer, request: rq.StartCall) -> str:
    return peer.hub.pipeline.start(peer.hub.actors.person, request.tool, request.arguments).id


@handles(rq.GetCall)
async def _detail(peer: Peer, request: rq.GetCall) -> CallDetail:
    hub = peer.hub
    if (entry := hub.state.log.get(request.id) or hub.state.in_flight.get(request.id)) is None:
        raise unknown("call", request.id, (), otherwise="`jumpseat log` lists this session's calls.")
    if entry.kind != "call":
        return CallDetail(entry)
    if call := hub.pipeline.calls.get(request.id):
        return CallDetail(entry, call.arguments, None, call.pictures, call.mark, call.live_output)
    started, finished = await hub.journal.call(request.id)
    if finished is None:
        return CallDetail(entry, started.arguments)
    return CallDetail(entry, started.arguments, finished.result, finished.pictures, finished.mark)


@handles(rq.GetHeld)
async def _held(peer: Peer, request: rq.GetHeld) -> Approval:
    return peer.hub.approvals.whole(request.id)


@handles(rq.StopCall)
async def _stop(peer: Peer, request: rq.StopCall) -> None:
    peer.hub.pipeline.stop(request.id)


@handles(rq.Decide)
async def _decide(peer: Peer, request: rq.Decide) -> None:
    await peer.hub.approvals.decide(request)
