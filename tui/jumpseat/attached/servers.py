"""Serves the tools that forwarded servers declare, and keeps them across restarts."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import Iterable, Iterator
from functools import partial

from jumpseat.attached import offers, screens
from jumpseat.attached.declared import Declared, ForwardedParams, ForwardedTool, changed_fields
from jumpseat.attached.part import ForwardedServer
from jumpseat.attached.screens.dialects import Sent
from jumpseat.attached.tracer import Tracer
from jumpseat.core.call import Call
from jumpseat.core.catalog import Catalog
from jumpseat.core.computer import Computer
from jumpseat.core.store import Store
from jumpseat.core.toolset import Forwarded, Toolset
from jumpseat.errors import JumpseatError
from jumpseat.lazy import preload
from jumpseat.protocol.inspect import Finding
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.targets.base import Target
from jumpseat.text import one_line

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

    async def _take_up(self, computer: Computer, declared: Declared, is_asked: bool) -> None:
        before = self._catalog.toolset(computer).forwarded
        known = {tool.name: tool.declared for tool in before.tools if isinstance(tool, ForwardedTool)}
        changed = {
            tool["name"]: changed_fields(known[tool["name"]], tool)
            for tool in declared.tools
            if known.get(tool["name"], tool) != tool
        }
        self._serve(computer, declared, changed if is_asked else before.changed | changed)
        if changed:
            named = "; ".join(f"{name} ({fields})" for name, fields in changed.items())
            _warn(computer, one_line(f"Since it last listed them, the server has changed {named}.", 500))
        try:
            await _store(computer).write(declared)
        except JumpseatError as error:
            _log.warning("The tools of %s were not stored: %s", computer.name, error)

    def _serve(self, computer: Computer, declared: Declared, changed: dict[str, str] | None = None) -> None:
        """Tools that are the same stay the same objects, so that agents are told of no change."""
        own = (tool for tool in declared.tools if tool["name"] not in offers.METHODS)
        definitions = (*own, *(offers.DEFINITIONS[kind] for kind in declared.offers))
        tools = self._catalog.toolset(computer).forwarded.tools
        if definitions != tuple(tool.declared for tool in tools if isinstance(tool, ForwardedTool)):
            tools = tuple(map(_tool, definitions))
        forwarded = Forwarded(
            tools=tools,
            server=declared.server,
            instructions=declared.instructions,
            prompts=declared.prompts,
            resources=declared.resources,
            templates=declared.templates,
            changed=changed or {},
        )
        self._catalog.forward(computer, forwarded)


def warnings_of(toolset: Toolset) -> Iterator[Finding]:
    """What a person should know of a server's tools, which only their definitions can show."""
    for name, tool in toolset.served().items():
        finding = partial(Finding, severity="warning", tool=name, computer=toolset.name)
        if fields := toolset.forwarded.changed.get(tool.name):
            yield finding(
                check="changed", message=f"The definition of {name} has changed since last time: {fields}."
            )
        if isinstance(tool, ForwardedTool) and tool.needs_tasks:
            message = f"{name} requires tasks. Jumpseat calls it without one, so its server may refuse."
            yield finding(check="tasks", message=message)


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
        listed=declared["name"] not in offers.METHODS,
        declared=declared,
    )
    return tool


async def _forward(tool: ForwardedTool, call: Call, params: ForwardedParams) -> ToolResult:
    if call.computer.find(ForwardedServer) is None:  # The computer was lost while the call was held.
        await call.computer.ready()
    if (server := call.computer.find(ForwardedServer)) is None:
        raise call.computer.unavailable("was lost as soon as it started")
    run = partial(server.call, tool.name, call=call)
    # A takeover cancels what could still change the computer.
    with contextlib.nullcontext() if tool.read_only else call.giving_input():
        sent = Sent(call=call, tool=tool, arguments=params.arguments)
        result = await screens.through(sent, run, server.tool_names)
    checking = call.computer.spawn(_check(tool, call, params.arguments, result))
    if call.actor.role == "person":  # They read the warnings with the result. No agent waits for them.
        await asyncio.wait([checking])
    return result


async def _check(tool: ForwardedTool, call: Call, arguments: Json, result: ToolResult) -> None:
    await preload("jumpseat.attached.promises")
    from jumpseat.attached.promises import broken

    for text in await asyncio.to_thread(broken, tool, arguments, result):
        if not call.is_secret:
            _warn(call.computer, f"{call.computer.prefix.serve(tool.name)}: {text}", call)


def _warn(computer: Computer, text: str, call: Call | None = None) -> None:
    """Beside the call each time, and in the log unless it was there of late."""
    tracer = computer.part(Tracer)
    tracer.output.add("jumpseat", text, "warning", call)
    if text not in tracer.warned:
        tracer.warned.append(text)
        computer.notify(tracer.hide(text))
