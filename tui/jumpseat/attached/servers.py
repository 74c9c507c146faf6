"""Serves the tools that forwarded servers declare, and keeps them across restarts."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterable
from functools import partial

from jumpseat.attached import screens
from jumpseat.attached.declared import Declared, ForwardedParams, ForwardedTool
from jumpseat.attached.part import ForwardedServer
from jumpseat.attached.screens.dialects import Sent
from jumpseat.core.call import Call
from jumpseat.core.catalog import Catalog
from jumpseat.core.computer import Computer
from jumpseat.core.store import Store
from jumpseat.core.tool import Tool
from jumpseat.core.toolset import Forwarded
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.targets.base import Target

_log = logging.getLogger(__name__)


class AttachedServers:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    async def start(self, computer: Computer, target: Target | None) -> None:
        if computer.spec.server is not None:
            await computer.part(ForwardedServer, self._take_up).start(target)

    async def restore(self, computers: Iterable[Computer]) -> None:
        """Serves the tools that each server declared when it last ran, without starting it."""
        for computer in computers:
            if computer.spec.server is not None:
                try:
                    self._serve(computer, await _store(computer).read())
                except JumpseatError as error:
                    _log.warning("The tools of %s are unknown until it starts: %s", computer.name, error)

    async def _take_up(self, computer: Computer, declared: Declared) -> None:
        self._serve(computer, declared)
        try:
            await _store(computer).write(declared)
        except JumpseatError as error:
            _log.warning("The tools of %s were not stored: %s", computer.name, error)

    def _serve(self, computer: Computer, declared: Declared) -> None:
        """Tools that are the same stay the same objects, so that agents are told of no change."""
        tools = self._catalog.toolset(computer).forwarded.tools
        if declared.tools != tuple(tool.declared for tool in tools if isinstance(tool, ForwardedTool)):
            tools = tuple(map(_tool, declared.tools))
        forwarded = Forwarded(tools=tools, server=declared.server, instructions=declared.instructions)
        self._catalog.forward(computer, forwarded)


def _store(computer: Computer) -> Store[Declared]:
    return Store(computer.folder / "forwarded.json", Declared)


def _tool(declared: Json) -> ForwardedTool:
    hints, description = declared.get("annotations"), declared.get("description")
    tool: ForwardedTool = ForwardedTool(
        name=declared["name"],
        description=description if isinstance(description, str) else "",
        params=ForwardedParams,
        handler=lambda call, params: _forward(tool, call, params),
        read_only=isinstance(hints, dict) and hints.get("readOnlyHint") is True,
        forwarded=True,
        declared=declared,
    )
    return tool


async def _forward(tool: Tool, call: Call, params: ForwardedParams) -> ToolResult:
    if call.computer.find(ForwardedServer) is None:  # The computer was lost while the call was held.
        await call.computer.ready()
    if (server := call.computer.find(ForwardedServer)) is None:
        raise call.computer.unavailable("was lost as soon as it started")
    run = partial(server.call, tool.name, progress=call.progress)
    # A takeover cancels what could still change the computer.
    with contextlib.nullcontext() if tool.read_only else call.giving_input():
        sent = Sent(call=call, tool=tool, arguments=params.arguments)
        return await screens.through(sent, run, server.tool_names)
