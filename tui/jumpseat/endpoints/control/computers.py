"""Requests that add, look at and change computers."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from typing import Any

from msgspec.structs import replace

from jumpseat.endpoints.control.server import Peer, handles
from jumpseat.protocol import requests as rq
from jumpseat.protocol.environment import unpack
from jumpseat.protocol.records import ComputerInfo


@handles(rq.AddComputer)
async def _add(peer: Peer, request: rq.AddComputer) -> ComputerInfo:
    return (await peer.hub.computers.add(request.spec, unpack(request.environment))).info


@handles(rq.DescribeComputer)
async def _describe(peer: Peer, request: rq.DescribeComputer) -> rq.Description:
    computer = peer.hub.computers.get(request.name)
    spec = replace(computer.spec, mcp_headers=dict.fromkeys(computer.spec.mcp_headers, "(hidden)"))
    shells = tuple(peer.hub.state.shells_of(computer.name))
    tools = tuple(name for name, tool in computer.served().items() if tool.listed)
    return rq.Description(computer.info, spec, shells, tools)


@handles(rq.ChangeComputer)
async def _change(peer: Peer, request: rq.ChangeComputer) -> ComputerInfo:
    computers = peer.hub.computers
    computer = computers.get(request.name)
    if request.action != "remove":
        await computers.give_environment(computer, unpack(request.environment))
    work: Coroutine[Any, Any, str | None]
    if request.action == "refresh":
        work = computer.refresh()
    else:
        work = computers.reset(computer) if request.action == "reset" else computers.remove(computer)
    # It goes on if the client leaves, so that no computer is left half erased.
    ended = await asyncio.shield(peer.hub.spawn(work))
    return replace(computer.info, cause=ended) if ended else computer.info


@handles(rq.SetPrefix)
async def _set_prefix(peer: Peer, request: rq.SetPrefix) -> ComputerInfo:
    computer = peer.hub.computers.get(request.name)
    await peer.hub.computers.redefine(computer, prefix=request.prefix)
    return computer.info


@handles(rq.Answer)
async def _answer(peer: Peer, request: rq.Answer) -> None:
    peer.hub.questions.answer(request.question, request.text)
