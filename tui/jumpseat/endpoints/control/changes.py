"""Requests that show what changed in files, take it back, and fork a sandbox."""

from __future__ import annotations

import asyncio
import contextlib
from dataclasses import dataclass

from jumpseat.changes.manager import Changes
from jumpseat.core.bus import Bus
from jumpseat.core.computers import Computers
from jumpseat.endpoints.control.peer import Peer, handles
from jumpseat.errors import JumpseatError
from jumpseat.journal.files import sets
from jumpseat.protocol import changes as rq
from jumpseat.protocol.environment import unpack
from jumpseat.protocol.events import FilesChanged


@dataclass(kw_only=True)
class ChangeRequests:
    bus: Bus
    computers: Computers
    changes: Changes

    @handles(rq.CatchUp)
    async def catch_up(self, peer: Peer, _: rq.CatchUp) -> str:
        await asyncio.gather(*(computer.catch_up() for computer in self.computers))
        with contextlib.suppress(JumpseatError):
            await self.bus.journal.flush()
        return self.bus.state.session

    @handles(rq.GetChanges)
    async def listed(self, peer: Peer, _: rq.GetChanges) -> list[FilesChanged]:
        await self.catch_up(peer, rq.CatchUp())
        return await asyncio.to_thread(list, sets.events(self.bus.journal.folder))

    @handles(rq.GetFile)
    async def file(self, peer: Peer, request: rq.GetFile) -> bytes:
        wanted = (self.bus.state.session, request.step, request.path, request.side)
        return await asyncio.to_thread(self.changes.store.file, *wanted)

    @handles(rq.PlanRewind)
    async def plan(self, peer: Peer, request: rq.PlanRewind) -> rq.Plan:
        return await self.changes.rewinds.plan(request.rewind)

    @handles(rq.DoRewind)
    async def rewind(self, peer: Peer, request: rq.DoRewind) -> rq.Rewound:
        return await self.changes.rewinds.do(request.rewind, request.token, request.force)

    @handles(rq.ForkComputer)
    async def fork(self, peer: Peer, request: rq.ForkComputer) -> rq.Forked:
        return await self.changes.forks.fork(request, unpack(request.environment))

    @handles(rq.ListLeftOut)
    async def left_out(self, peer: Peer, request: rq.ListLeftOut) -> list[rq.LeftOut]:
        return await self.changes.left_out(self.computers.get(request.computer))

    @handles(rq.SetTracked)
    async def set_tracked(self, peer: Peer, request: rq.SetTracked) -> None:
        await self.changes.set_tracked(self.computers.get(request.computer), request.path, request.is_tracked)
