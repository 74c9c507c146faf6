"""Requests that watch a desktop, work it, and give links to it."""

from __future__ import annotations

from dataclasses import dataclass

from jumpseat.core.computers import Computers
from jumpseat.desktop.part import Desktop
from jumpseat.desktop.watching import surface_of, watch
from jumpseat.endpoints.agentenv.lazy import LazyDrivers
from jumpseat.endpoints.control.peer import Peer, handles
from jumpseat.endpoints.viewer import Viewer
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.protocol.desktop import Insert


@dataclass(kw_only=True)
class DesktopRequests:
    computers: Computers
    viewer: Viewer
    drivers: LazyDrivers

    @handles(rq.WatchDesktop)
    async def watch(self, peer: Peer, request: rq.WatchDesktop) -> None:
        name = self.computers.get(request.computer).name
        peer.start_stream(request.stream, self._push_frames(peer, request.stream, name))

    @handles(rq.StartDesktop)
    async def start(self, peer: Peer, request: rq.StartDesktop) -> None:
        computer = self.computers.get(request.computer)
        await computer.ready()
        if isinstance(surface := surface_of(computer), Desktop):
            await surface.start()

    @handles(rq.DesktopInput)
    async def input(self, peer: Peer, request: rq.DesktopInput) -> None:
        computer = self.computers.get(request.computer)
        try:
            surface_of(computer).give(request.action)
        except JumpseatError as error:
            if isinstance(request.action, Insert):  # A TUI sends input without waiting for an answer.
                computer.notify(str(error))
            raise

    @handles(rq.DesktopLink)
    async def link(self, peer: Peer, request: rq.DesktopLink) -> str:
        computer = self.computers.get(request.computer)
        await computer.ready()
        surface_of(computer)
        url, _ = await self.viewer.link(computer, for_person=True)
        return url

    @handles(rq.DriverUrl)
    async def driver_url(self, peer: Peer, request: rq.DriverUrl) -> str:
        computer = self.computers.get(request.computer)
        return await self.drivers.url(computer)

    async def _push_frames(self, peer: Peer, stream: int, name: str) -> None:
        async for frame in watch(self.computers, name):
            await peer.push(stream, frame)
