"""Requests about what agents are sent, and where they connect."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from jumpseat.attached.servers import warnings_of
from jumpseat.core.catalog import Catalog
from jumpseat.core.clients import OTHER, SCRIPT
from jumpseat.core.computers import Computers
from jumpseat.core.toolset import Toolset
from jumpseat.endpoints.control.peer import Peer, handles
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


@dataclass(kw_only=True)
class InspectRequests:
    agents: Agents
    http: HttpListener
    computers: Computers
    catalog: Catalog

    @handles(rq.OpenHttp)
    async def open_http(self, peer: Peer, request: rq.OpenHttp) -> rq.HttpEndpoint:
        return await self.http.open(new_token=request.new_token)

    @handles(rq.Inspect)
    async def inspect(self, peer: Peer, request: rq.Inspect) -> rq.Inspection:
        await self._preload()
        from jumpseat.endpoints.listing import checks

        scope, agents = request.scope, self.agents
        workspace = await agents.prepare(scope)
        tried = {name: self._with_prefix(name, text) for name, text in request.prefixes.items()}
        toolsets = [tried.get(toolset.name, toolset) for toolset in agents.toolsets(scope)]

        def inspect() -> rq.Inspection:
            listing = agents.listing(toolsets, scope, workspace, SCRIPT if scope.script else OTHER)
            findings = [
                *self._general_findings(listing, tried.values()),
                *(finding for toolset in toolsets for finding in warnings_of(toolset)),
                *checks.check(listing.entries, request.server, self.catalog.built_in),
            ]
            return rq.Inspection(
                tools=tuple(map(_info, listing.entries)),
                instructions=listing.instructions,
                menu=listing.menu,
                guides=tuple(map(_guide, toolsets)),
                findings=tuple(sorted(findings, key=lambda finding: finding.severity)),
                list_bytes=size({"tools": listing.tools}),
            )

        return await asyncio.to_thread(inspect)

    @handles(rq.GuessTool)
    async def guess(self, peer: Peer, request: rq.GuessTool) -> list[rq.Guess]:
        await self._preload()
        from jumpseat.endpoints.listing import checks

        listing = await asyncio.to_thread(
            self.agents.listing, self.catalog.toolsets(), rq.Scope(), Workspace(), OTHER
        )
        return await asyncio.to_thread(checks.guess, listing.entries, request.name, request.arguments)

    async def _preload(self) -> None:
        await preload("jumpseat.endpoints.listing.checks")
        if any(toolset.forwarded.tools for toolset in self.catalog.toolsets()):
            await preload("mcp_types.methods")

    def _with_prefix(self, name: str, prefix: str) -> Toolset:
        return dataclasses.replace(self.catalog.toolset(self.computers.get(name)), prefix=Prefix(prefix))

    def _general_findings(self, listing: Listing, tried: Iterable[Toolset]) -> Iterator[rq.Finding]:
        for toolset in tried:
            try:
                self.catalog.check_names(
                    replace(toolset.computer.spec, prefix=toolset.prefix.text), toolset.forwarded.tools
                )
            except JumpseatError as error:
                yield rq.Finding(
                    check="collision", severity="error", message=error.message, computer=toolset.name
                )
        budget = self.agents.settings.current.skill_catalog_bytes
        if menu.is_worth_telling(listing.menu, budget):
            yield rq.Finding(check="menu", severity="warning", message=menu.why_cut(listing.menu, budget))
        if listing.workspace.warning:
            yield rq.Finding(check="workspace", severity="warning", message=listing.workspace.warning)
        for problem in self.agents.skills.problems:
            yield rq.Finding(check="skill", severity="warning", message=problem)


def _guide(toolset: Toolset) -> rq.Guide:
    return rq.Guide(
        computer=toolset.name,
        prefix=toolset.prefix.text,
        instructions=guide.instructions(toolset),
        skill_name=guide.skill_of(toolset).name,
        skill=guide.skill_text(toolset),
    )


def _info(entry: Entry) -> rq.ToolInfo:
    toolset, tool = entry.toolset, entry.tool
    rewritten: rq.Spans = ()
    if toolset is not None and toolset.prefix.text and not tool.forwarded:
        shift = len(toolset.prefix.text)
        mentions = enumerate(Prefix.mentions(tool.describe(toolset.computer.spec), toolset.built_in()))
        rewritten = tuple((start + n * shift, end + (n + 1) * shift) for n, (start, end) in mentions)
    return rq.ToolInfo(
        name=entry.name,
        own_name=tool.name,
        computer=toolset.name if toolset else None,
        origin="forwarded" if tool.forwarded else "built-in",
        placement=entry.placement,
        access=entry.access,
        size=size(entry.definition),
        definition=entry.definition,
        read_only=tool.read_only,
        rewritten=rewritten,
        placed_by=entry.placed_by,
        access_key=entry.access_key,
    )
