"""Requests that add, look at and change computers."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from jumpseat.core.catalog import Catalog
from jumpseat.core.computers import Computers
from jumpseat.core.questions import Questions
from jumpseat.endpoints.control.peer import Peer, handles
from jumpseat.protocol import requests as rq
from jumpseat.protocol.environment import unpack
from jumpseat.protocol.records import ComputerInfo
from jumpseat.providers.kinds import read_spec


@dataclass(kw_only=True)
class ComputerRequests:
    computers: Computers
    catalog: Catalog
    questions: Questions

    @handles(rq.AddComputer)
    async def add(self, peer: Peer, request: rq.AddComputer) -> ComputerInfo:
        return (await self.computers.add(read_spec(request.spec), unpack(request.environment))).info

    @handles(rq.DescribeComputer)
    async def describe(self, peer: Peer, request: rq.DescribeComputer) -> rq.Description:
        computer = self.computers.get(request.name)
        served = self.catalog.toolset(computer).served()
        return rq.Description(
            info=computer.info,
            spec=computer.spec.without_secrets().as_json(),
            shells=tuple(computer.bus.state.shells_of(computer.name)),
            tools=tuple(name for name, tool in served.items() if tool.listed),
        )

    @handles(rq.ChangeComputer)
    async def change(self, peer: Peer, request: rq.ChangeComputer) -> ComputerInfo:
        computers = self.computers
        computer = computers.get(request.name)
        if request.action != "remove":
            await computers.give_environment(computer, unpack(request.environment))
        work: Coroutine[Any, Any, str | None]
        if request.action == "refresh":
            work = computer.refresh()
        else:
            work = computers.reset(computer) if request.action == "reset" else computers.remove(computer)
        # It goes on if the client leaves, so that no computer is left half erased.
        ended = await asyncio.shield(computer.spawn(work))
        return replace(computer.info, cause=ended) if ended else computer.info

    @handles(rq.SetPrefix)
    async def set_prefix(self, peer: Peer, request: rq.SetPrefix) -> ComputerInfo:
        computer = self.computers.get(request.name)
        await self.computers.redefine(computer, prefix=request.prefix)
        return computer.info

    @handles(rq.Answer)
    async def answer(self, peer: Peer, request: rq.Answer) -> None:
        self.questions.answer(request.question, request.text)
