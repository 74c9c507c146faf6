"""Requests that add, look at and change computers."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from jumpseat.attached.servers import warnings_of
from jumpseat.attached.tracer import Tracer
from jumpseat.core.catalog import Catalog
from jumpseat.core.computer import Computer
from jumpseat.core.computers import Computers
from jumpseat.core.questions import Questions
from jumpseat.endpoints.control.peer import Peer, handles
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.protocol.attached import GetTrace, Trace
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
        toolset = self.catalog.toolset(computer)
        served = toolset.served()
        return rq.Description(
            info=computer.info,
            spec=computer.spec.without_secrets().as_json(),
            shells=tuple(computer.bus.state.shells_of(computer.name)),
            tools=tuple(name for name, tool in served.items() if tool.listed),
            usage=computer.bus.state.usage.get(computer.name),
            briefing=computer.briefing(),
            warnings=tuple(finding.message for finding in warnings_of(toolset)),
        )

    @handles(GetTrace)
    async def trace(self, peer: Peer, request: GetTrace) -> Trace:
        computer = self.computers.get(request.computer)
        if computer.spec.server is None:
            message = f"{computer.name!r} has no attached server or driver."
            raise JumpseatError(
                "unsupported", message, hint=f"`jumpseat log --computer {computer.name}` has its calls."
            )
        return await computer.part(Tracer).trace(request.after, wait=request.wait)

    @handles(rq.ChangeComputer)
    async def change(self, peer: Peer, request: rq.ChangeComputer) -> ComputerInfo:
        computers = self.computers
        computer = computers.get(request.name)
        if request.action not in ("stop", "remove"):
            await computers.give_environment(computer, unpack(request.environment))
        actions: dict[str, Callable[[Computer], Coroutine[Any, Any, str | None]]] = {
            "refresh": Computer.refresh,
            "stop": computers.stop,
            "restart": computers.restart,
            "reset": computers.reset,
            "remove": computers.remove,
        }
        # It goes on if the client leaves, so that no computer is left half erased.
        ended = await asyncio.shield(computer.spawn(actions[request.action](computer)))
        return replace(computer.info, cause=ended) if ended else computer.info

    @handles(rq.EditComputer)
    async def edit(self, peer: Peer, request: rq.EditComputer) -> rq.Edited:
        spec = read_spec(request.spec)
        computer = self.computers.get(spec.name)
        if spec.kind != computer.spec.kind:
            raise JumpseatError("invalid_argument", f"{spec.name!r} is now another kind of computer.")
        await self.computers.give_environment(computer, unpack(request.environment))
        was_restarted = await asyncio.shield(computer.spawn(self.computers.edit(computer, spec)))
        return rq.Edited(computer.info, was_restarted)

    @handles(rq.SetPrefix)
    async def set_prefix(self, peer: Peer, request: rq.SetPrefix) -> ComputerInfo:
        computer = self.computers.get(request.name)
        await self.computers.redefine(computer, replace(computer.spec, prefix=request.prefix))
        return computer.info

    @handles(rq.Answer)
    async def answer(self, peer: Peer, request: rq.Answer) -> None:
        self.questions.answer(request.question, request.text)
