"""Requests that watch a desktop, work it, and give links to it."""

from __future__ import annotations

from jumpseat.desktop.part import Desktop
from jumpseat.desktop.watching import surface_of, watch
from jumpseat.endpoints import agentenv
from jumpseat.endpoints.control.server import Peer, handles
from jumpseat.protocol import requests as rq


@handles(rq.WatchDesktop)
async def _watch(peer: Peer, request: rq.WatchDesktop) -> None:
    name = peer.hub.computers.get(request.computer).name
    peer.start_stream(request.stream, _push_frames(peer, request.stream, name))


@handles(rq.StartDesktop)
async def _start(peer: Peer, request: rq.StartDesktop) -> None:
    computer = peer.hub.computers.get(request.computer)
    await computer.ready()
    if isinstance(surface := surface_of(computer), Desktop):
        await surface.start()


@handles(rq.DesktopInput)
async def _input(peer: Peer, request: rq.DesktopInput) -> None:
    surface_of(peer.hub.computers.get(request.computer)).give(request.action)


@handles(rq.DesktopLink)
async def _link(peer: Peer, request: rq.DesktopLink) -> str:
    from jumpseat.endpoints.viewer import Views

    computer = peer.hub.computers.get(request.computer)
    await computer.ready()
    surface_of(computer)
    return (await computer.part(Views).link(for_person=True))[0]


@handles(rq.DriverUrl)
async def _driver_url(peer: Peer, request: rq.DriverUrl) -> str:
    computer = peer.hub.computers.get(request.computer)
    return await (await agentenv.drivers(peer.hub)).url(computer)


async def _push_frames(peer: Peer, stream: int, name: str) -> None:
    async for frame in watch(peer.hub, name):
        await peer.push(stream, frame)
