"""Requests that make a recording's calls again."""

from __future__ import annotations

from dataclasses import dataclass

from jumpseat.endpoints.control.peer import Peer, handles
from jumpseat.protocol import reruns as rq
from jumpseat.protocol.environment import unpack
from jumpseat.reruns.manager import Reruns


@dataclass
class RerunRequests:
    reruns: Reruns

    @handles(rq.PlanRerun)
    async def plan(self, peer: Peer, request: rq.PlanRerun) -> rq.RerunPlan:
        return await self.reruns.plan(request.rerun)

    @handles(rq.DoRerun)
    async def run(self, peer: Peer, request: rq.DoRerun) -> rq.Reran:
        return await self.reruns.run(request.rerun, request.consented, unpack(request.environment))
