"""Requests about what agents are sent, and where they connect."""

from __future__ import annotations

import asyncio
import copy
from collections.abc import Iterator

from msgspec.structs import replace

from jumpseat.attached import declared as relayed
from jumpseat.core.clients import OTHER, SCRIPT
from jumpseat.core.computer import Computer
from jumpseat.daemon.hub import Hub
from jumpseat.endpoints.control.server import Peer, handles
from jumpseat.endpoints.listing import guide, menu
from jumpseat.endpoints.listing.definitions import size
from jumpseat.endpoints.listing.entries import Entry, Listing
from jumpseat.endpoints.listing.placement import Workspace
from jumpseat.endpoints.mcp.agents import Agents
from jumpseat.endpoints.mcp.http_listener import HttpListener
from jumpseat.errors import JumpseatError
from jumpseat.lazy import preload
from jumpseat.prefix import Prefix
from jumpseat.protocol import inspect as rq
from jumpseat.skills.folders import Skills


@handles(rq.OpenHttp)
async def _open_http(peer: Peer, request: rq.OpenHttp) -> rq.HttpEndpoint:
    return await peer.hub.service(HttpListener).open(new_token=request.new_token)


@handles(rq.Inspect)
async def _inspect(peer: Peer, request: rq.Inspect) -> rq.Inspection:
    await preload("jumpseat.endpoints.listing.checks")
    from jumpseat.endpoints.listing import checks

    hub, agents = peer.hub, peer.hub.service(Agents)
    workspace = await agents.prepare(request.scope)
    tried = {name: _with_prefix(hub.computers.get(name), text) for name, text in request.prefixes.items()}
    computers = [tried.get(computer.name, computer) for computer in agents.computers(request.scope)]
    client = SCRIPT if request.scope.script else OTHER

    def inspect() -> rq.Inspection:
        offer = Listing(hub, computers, request.scope, workspace, client)
        findings = [
            *_general_findings(hub, offer, workspace, list(tried.values())),
            *checks.check(offer.entries, request.server),
        ]
        findings.sort(key=lambda finding: finding.severity)
        tools, guides = tuple(map(_info, offer.entries)), tuple(map(_guide, computers))
        listed = size({"tools": offer.tools})
        return rq.Inspection(tools, offer.instructions, offer.menu, guides, tuple(findings), listed)

    return await asyncio.to_thread(inspect)


@handles(rq.GuessTool)
async def _guess(peer: Peer, request: rq.GuessTool) -> list[rq.Guess]:
    await preload("jumpseat.endpoints.listing.checks")
    from jumpseat.endpoints.listing import checks

    offer = await asyncio.to_thread(Listing, peer.hub, list(peer.hub.computers), rq.Scope(), Workspace())
    return await asyncio.to_thread(checks.guess, offer.entries, request.name, request.arguments)


def _guide(computer: Computer) -> rq.Guide:
    return rq.Guide(
        computer=computer.name,
        prefix=computer.prefix.text,
        instructions=guide.instructions(computer),
        skill_name=guide.skill_of(computer).name,
        skill=guide.skill_text(computer),
    )


def _with_prefix(computer: Computer, prefix: str) -> Computer:
    """A stand-in that is only looked at."""
    trial = copy.copy(computer)
    trial.define(replace(computer.spec, prefix=prefix))
    relayed.remember(trial, relayed.declared_by(computer))
    return trial


def _general_findings(
    hub: Hub, offer: Listing, workspace: Workspace, tried: list[Computer]
) -> Iterator[rq.Finding]:
    for computer in tried:
        try:
            hub.computers.check_names(computer.spec, computer.forwarded)
        except JumpseatError as error:
            yield rq.Finding("collision", "error", error.message, computer=computer.name)
    if menu.is_worth_telling(offer.menu, hub.settings.skill_catalog_bytes):
        yield rq.Finding("menu", "warning", menu.why_cut(offer.menu, hub.settings.skill_catalog_bytes))
    if workspace.warning:
        yield rq.Finding("workspace", "warning", workspace.warning)
    for problem in hub.service(Skills).problems:
        yield rq.Finding("skill", "warning", problem)


def _info(entry: Entry) -> rq.ToolInfo:
    computer, tool = entry.computer, entry.tool
    rewritten: rq.Spans = ()
    if computer is not None and computer.prefix.text and not tool.forwarded:
        own = [name for name, other in computer.tools.items() if not other.forwarded]
        shift = len(computer.prefix.text)
        mentions = enumerate(Prefix.mentions(tool.describe(computer.spec), own))
        rewritten = tuple((start + n * shift, end + (n + 1) * shift) for n, (start, end) in mentions)
    return rq.ToolInfo(
        entry.name,
        tool.name,
        computer.name if computer else None,
        "forwarded" if tool.forwarded else "built-in",
        entry.placement,
        entry.access,
        size(entry.definition),
        entry.definition,
        tool.read_only,
        rewritten,
        entry.placed_by,
        entry.access_key,
    )
