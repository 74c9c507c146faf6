"""All that one connection is sent: its tool list, instructions and menu."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from jumpseat.core import catalog, policy
from jumpseat.core.clients import OTHER, Client
from jumpseat.core.tool import Tool
from jumpseat.endpoints.listing import guide, instructions, menu
from jumpseat.endpoints.listing.definitions import definition, gist
from jumpseat.endpoints.listing.placement import TOOLBOX, Placements, Workspace
from jumpseat.protocol.inspect import Scope
from jumpseat.protocol.records import Access, Json, Placement
from jumpseat.skills.folders import Skill, Skills

if TYPE_CHECKING:
    from jumpseat.core.computer import Computer
    from jumpseat.daemon.hub import Hub


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    computer: Computer | None
    tool: Tool
    placement: Placement
    placed_by: str
    access: Access
    access_key: str | None

    @cached_property
    def definition(self) -> Json:
        return definition(self.name, self.computer, self.tool)


def all_skills(hub: Hub, computers: Sequence[Computer]) -> dict[str, Skill]:
    """The person's skills, then one for each computer, unless one of the person's has its name."""
    skills = dict(hub.service(Skills).found)
    for skill in map(guide.skill_of, computers):
        skills.setdefault(skill.name, skill)
    return skills


class Listing:
    """The same computers, skills and settings always give the same bytes. It may be made in a thread."""

    def __init__(
        self,
        hub: Hub,
        computers: Sequence[Computer],
        scope: Scope,
        workspace: Workspace,
        client: Client = OTHER,
    ) -> None:
        self.computers, self.workspace = computers, workspace
        self.entries = _entries(hub, computers, Placements(hub.settings, workspace, scope))
        served = [entry for entry in self.entries if entry.access != "deny"]
        self.direct = {entry.name: entry for entry in served if entry.placement == "direct"}
        self.tools = [entry.definition for entry in self.direct.values()]
        if client.is_known:
            # It shows no model an output schema, and must take a result as text where notices need that.
            self.tools = [{key: tool[key] for key in tool if key != "outputSchema"} for tool in self.tools]
        items = self._items(hub, served) if TOOLBOX in self.direct else []
        # A server's own instructions are about its tools, so they go wherever those are listed.
        forwarding = {entry.computer: None for entry in self.direct.values() if entry.tool.forwarded}
        servers = [computer for computer in forwarding if computer is not None]
        self.instructions, self.menu = instructions.compose(
            servers, items, hub.settings, client.instruction_bytes
        )

    def _items(self, hub: Hub, served: list[Entry]) -> list[menu.Item]:
        items = [
            menu.Item("Computers", computer.name, guide.summary(computer)) for computer in self.computers
        ]
        skills = all_skills(hub, self.computers).values()
        items += [menu.Item("Skills", skill.name, skill.description) for skill in skills]
        bare = {entry.name for entry in served if entry.computer is None}
        waiting: dict[str, list[Entry]] = {}
        for entry in served:
            is_copy = entry.computer is not None and entry.tool.name in bare
            if entry.placement == "toolbox" and not entry.tool.forwarded and not is_copy:
                waiting.setdefault(entry.tool.name, []).append(entry)
        # A tool that many computers have is named once, so that the menu grows little with each.
        shared = []
        for first, *others in waiting.values():
            if others:
                heading = "Tools of several computers (put the computer's prefix in place of *)"
                shared.append(
                    menu.Item(heading, f"*{first.tool.name}", gist(first.tool.description), is_minor=True)
                )
            else:
                items.append(
                    menu.Item("Tools", first.name, gist(first.definition["description"]), is_minor=True)
                )
        return items + shared


def _entries(hub: Hub, computers: Sequence[Computer], placements: Placements) -> list[Entry]:
    unprefixed = any(not computer.prefix.text for computer in computers)
    return [
        Entry(
            name,
            place,
            tool,
            *placements.of(name, place, tool, unprefixed),
            *policy.tool_access(hub.settings, place, tool),
        )
        for name, place, tool in catalog.listed(computers)
    ]
