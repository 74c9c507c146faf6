"""Requests that run a person's command and hand over its output as it comes."""

from __future__ import annotations

import asyncio
from weakref import WeakKeyDictionary

from jumpseat.core.outputs import StreamName
from jumpseat.endpoints.control.server import Peer, handles
from jumpseat.errors import JumpseatError
from jumpseat.protocol.exec import ExecProgress, ReadExec, StartExec
from jumpseat.tools.exec.command import tap

_STREAM = -100  # apart from the numbers that clients pick
_UNREAD_PIECES = 8
_progress: WeakKeyDictionary[Peer, asyncio.Queue[ExecProgress]] = WeakKeyDictionary()


@handles(StartExec)
async def _start(peer: Peer, request: StartExec) -> None:
    hub = peer.hub
    queue = _progress[peer] = asyncio.Queue(_UNREAD_PIECES)

    async def take(stream: StreamName, data: bytes) -> None:
        await queue.put(ExecProgress(stdout=data) if stream == "stdout" else ExecProgress(stderr=data))

    async def run() -> None:
        tap.set(take)
        result = await hub.pipeline.call(hub.actors.person, "compute_exec", request.arguments)
        await queue.put(ExecProgress(result=result))

    peer.start_stream(_STREAM, run())


@handles(ReadExec)
async def _read(peer: Peer, request: ReadExec) -> ExecProgress:
    if (queue := _progress.get(peer)) is None:
        raise JumpseatError("invalid_argument", "This client has started no command.")
    return await queue.get()
