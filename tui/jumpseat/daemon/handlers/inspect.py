"""Requests about what agents are sent, and where they connect."""

from __future__ import annotations

from jumpseat.daemon.control import Peer, handles
from jumpseat.gateway.door import Door
from jumpseat.protocol import inspect as rq


@handles(rq.OpenHttp)
async def _open_http(peer: Peer, request: rq.OpenHttp) -> rq.HttpEndpoint:
    return await peer.hub.service(Door).open(new_token=request.new_token)
