"""The request that stops a coding-agent run."""

from __future__ import annotations

from jumpseat.endpoints.control.server import Peer, handles
from jumpseat.protocol import requests as rq
from jumpseat.runs.manager import Runs


@handles(rq.StopRun)
async def _stop(peer: Peer, request: rq.StopRun) -> None:
    await peer.hub.service(Runs).stop(request.id)
