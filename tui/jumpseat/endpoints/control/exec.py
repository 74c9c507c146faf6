"""Requests that run a person's command and hand over its output as it comes."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from jumpseat.core.actors import Actor
from jumpseat.core.outputs import StreamName
from jumpseat.core.pipeline import Pipeline
from jumpseat.endpoints.control.peer import Peer, handles
from jumpseat.errors import JumpseatError
from jumpseat.protocol.exec import ExecProgress, ReadExec, StartExec
from jumpseat.tools.exec.command import tap

_STREAM = -100  # apart from the numbers that clients pick
_UNREAD_PIECES = 8
_progress: WeakKeyDictionary[Peer, asyncio.Queue[ExecProgress]] = WeakKeyDictionary()


@dataclass(kw_only=True)
class ExecRequests:
    person: Actor
    pipeline: Pipeline

    @handles(StartExec)
    async def start(self, peer: Peer, request: StartExec) -> None:
        queue = _progress[peer] = asyncio.Queue(_UNREAD_PIECES)

        async def take(stream: StreamName, data: bytes) -> None:
            await queue.put(ExecProgress(stdout=data) if stream == "stdout" else ExecProgress(stderr=data))

        async def run() -> None:
            tap.set(take)
            result = await self.pipeline.call(self.person, "compute_exec", request.arguments)
            await queue.put(ExecProgress(result=result))

        peer.start_stream(_STREAM, run())

    @handles(ReadExec)
    async def read(self, peer: Peer, request: ReadExec) -> ExecProgress:
        if (queue := _progress.get(peer)) is None:
            raise JumpseatError("invalid_argument", "This client has started no command.")
        return await queue.get()
