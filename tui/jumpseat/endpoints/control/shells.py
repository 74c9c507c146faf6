"""Requests that watch shells and type in them."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from jumpseat.core.actors import Actor
from jumpseat.core.computers import Computers
from jumpseat.endpoints.control.peer import Peer, handles
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import ShellInfo
from jumpseat.protocol.screen import Hit, Lines
from jumpseat.shells.manager import Shells
from jumpseat.shells.shell import Shell
from jumpseat.terminal.viewer import Viewer

MAX_LINES = 2000
_FRAME_SECONDS = 1 / 60
_ECHO_SECONDS = 0.002


@dataclass(kw_only=True)
class ShellRequests:
    person: Actor
    computers: Computers
    shells: Shells

    @handles(rq.OpenShell)
    async def open(self, peer: Peer, request: rq.OpenShell) -> ShellInfo:
        computer = self.computers.get(request.computer)
        shell = await self.shells.open(
            computer, self.person, computer.target, size=(request.cols, request.rows), personal=True
        )
        return shell.info

    @handles(rq.CloseShell)
    async def close(self, peer: Peer, request: rq.CloseShell) -> None:
        await self.shells.remove(self._shell(request.shell))

    @handles(rq.WatchShell)
    async def watch(self, peer: Peer, request: rq.WatchShell) -> None:
        peer.start_stream(request.stream, _push_screens(peer, request.stream, self._shell(request.shell)))

    @handles(rq.GetLines)
    async def lines(self, peer: Peer, request: rq.GetLines) -> Lines:
        return self._shell(request.shell).emulator.lines(request.start, min(request.count, MAX_LINES))

    @handles(rq.SearchShell)
    async def search(self, peer: Peer, request: rq.SearchShell) -> list[Hit]:
        return await asyncio.to_thread(self._shell(request.shell).emulator.searcher(request.text))

    @handles(rq.ShellInput)
    async def input(self, peer: Peer, request: rq.ShellInput) -> None:
        shell = self._shell(request.shell)
        control = shell.computer.control
        if not shell.info.personal:
            control.person_acts(shell.info.id)
        elif control.hold:
            control.person_acts("a shell of their own")
        shell.type(request.data)

    @handles(rq.ResizeShell)
    async def resize(self, peer: Peer, request: rq.ResizeShell) -> None:
        shell = self._shell(request.shell)
        if not shell.info.personal:
            shell.computer.control.require_person()
        shell.resize(request.cols, request.rows, lasting=shell.info.personal)

    def _shell(self, id: str) -> Shell:
        return self.shells.get(self.person, id)


async def _push_screens(peer: Peer, stream: int, shell: Shell) -> None:
    """Sends the latest screen only, so a flood costs a viewer no more than a busy screen does."""
    viewer = Viewer(shell.emulator)
    with shell.changes() as changed:
        while True:
            changed.clear()
            if viewer.emulator is not shell.emulator:
                viewer.emulator = shell.emulator
            if update := viewer.update():
                await peer.push(stream, update)
                # An echo must not wait out a whole frame behind the one before it.
                typing = len(update.changed) <= 2 and shell.is_being_typed_in
                await asyncio.sleep(_ECHO_SECONDS if typing else _FRAME_SECONDS)
            await changed.wait()
