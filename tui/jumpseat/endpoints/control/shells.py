"""Requests that watch shells and type in them."""

from __future__ import annotations

import asyncio

from jumpseat.endpoints.control.server import Peer, handles
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import ShellInfo
from jumpseat.protocol.screen import Hit, Lines
from jumpseat.shells.shell import Shell
from jumpseat.terminal.viewer import Viewer

MAX_LINES = 2000
_FRAME_SECONDS = 1 / 60
_ECHO_SECONDS = 0.002


@handles(rq.OpenShell)
async def _open(peer: Peer, request: rq.OpenShell) -> ShellInfo:
    hub = peer.hub
    computer = hub.computers.get(request.computer)
    shell = await hub.shells.open(
        computer, hub.actors.person, computer.target, size=(request.cols, request.rows), personal=True
    )
    return shell.info


@handles(rq.CloseShell)
async def _close(peer: Peer, request: rq.CloseShell) -> None:
    await peer.hub.shells.remove(_shell(peer, request.shell))


@handles(rq.WatchShell)
async def _watch(peer: Peer, request: rq.WatchShell) -> None:
    peer.start_stream(request.stream, _push_screens(peer, request.stream, _shell(peer, request.shell)))


@handles(rq.GetLines)
async def _lines(peer: Peer, request: rq.GetLines) -> Lines:
    return _shell(peer, request.shell).emulator.lines(request.start, min(request.count, MAX_LINES))


@handles(rq.SearchShell)
async def _search(peer: Peer, request: rq.SearchShell) -> list[Hit]:
    return await asyncio.to_thread(_shell(peer, request.shell).emulator.searcher(request.text))


@handles(rq.ShellInput)
async def _input(peer: Peer, request: rq.ShellInput) -> None:
    shell = _shell(peer, request.shell)
    if not shell.info.personal:
        peer.hub.takeovers.person_acts(shell.info.computer, shell.info.id)
    elif peer.hub.takeovers.get(shell.info.computer):
        peer.hub.takeovers.person_acts(shell.info.computer, "a shell of their own")
    shell.type(request.data)


@handles(rq.ResizeShell)
async def _resize(peer: Peer, request: rq.ResizeShell) -> None:
    shell = _shell(peer, request.shell)
    if not shell.info.personal:
        peer.hub.takeovers.require(shell.info.computer)
    shell.resize(request.cols, request.rows, lasting=shell.info.personal)


def _shell(peer: Peer, id: str) -> Shell:
    return peer.hub.shells.get(peer.hub.actors.person, id)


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
