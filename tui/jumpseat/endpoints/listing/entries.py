"""All that one connection is sent: its tool list, instructions and menu."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from jumpseat.core import policy
from jumpseat.core.catalog import Catalog, Served
from jumpseat.core.clients import OTHER, Client
from jumpseat.core.tool import Tool
from jumpseat.core.toolset import Toolset
from jumpseat.endpoints.listing import guide, instructions, menu
from jumpseat.endpoints.listing.definitions import definition, gist
from jumpseat.endpoints.listing.placement import TOOLBOX, Placements, Workspace
from jumpseat.protocol.inspect import Scope
from jumpseat.protocol.records import Access, Json, Placement
from jumpseat.settings import Settings
from jumpseat.skills.folders import Skill, Skills

MAX_COMPUTERS_NAMED = 40  # or they would crowd the skills and tools out of the menu
_SHARED = "Tools of several computers (put the computer's prefix in place of *)"


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    name: str
    toolset: Toolset | None
    tool: Tool
    placement: Placement
    placed_by: str
    access: Access
    access_key: str | None

    @cached_property
    def definition(self) -> Json:
        return definition(self.name, self.toolset, self.tool)


def all_skills(own: Skills, toolsets: Sequence[Toolset]) -> dict[str, Skill]:
    """The person's skills, then one for each computer, unless one of the person's has its name."""
    skills = dict(own.found)
    for skill in map(guide.skill_of, toolsets):
        skills.setdefault(skill.name, skill)
    return skills


class Listing:
    """The same computers, skills and settings always give the same bytes. It may be made in a thread."""

    def __init__(
        self,
        catalog: Catalog,
        skills: Skills,
        settings: Settings,
        *,
        toolsets: Sequence[Toolset],
        scope: Scope,
        workspace: Workspace,
        client: Client = OTHER,
    ) -> None:
        self.toolsets, self.workspace = toolsets, workspace
        placements = Placements(settings, workspace, scope)
        unprefixed = any(not toolset.prefix.text for toolset in toolsets)
        self.entries = [_entry(each, settings, placements, unprefixed) for each in catalog.listed(toolsets)]
        served = [entry for entry in self.entries if entry.access != "deny"]
        self.direct = {entry.name: entry for entry in served if entry.placement == "direct"}
        self.tools = [entry.definition for entry in self.direct.values()]
        if client.is_known:
            # It shows no model an output schema, and must take a result as text where notices need that.
            self.tools = [{key: tool[key] for key in tool if key != "outputSchema"} for tool in self.tools]
        items = self._items(skills, served) if TOOLBOX in self.direct else []
        # A server's own instructions are about its tools, so they go wherever those are listed.
        forwarding = [entry.toolset for entry in self.direct.values() if entry.tool.forwarded]
        servers = [toolset for toolset in dict.fromkeys(forwarding) if toolset is not None]
        self.instructions, self.menu = instructions.compose(
            toolsets, servers, items, settings, client.instruction_bytes
        )

    def _items(self, own: Skills, served: list[Entry]) -> list[menu.Item]:
        named = self.toolsets[:MAX_COMPUTERS_NAMED]
        items = [
            menu.Item(section="Computers", name=each.name, description=guide.summary(each)) for each in named
        ]
        if more := len(self.toolsets) - len(named):
            rest = f"and {more} more, which compute_target lists"
            items.append(menu.Item(section="Computers", name=rest, description=""))
        for skill in all_skills(own, named).values():
            items.append(menu.Item(section="Skills", name=skill.name, description=skill.description))
        bare = {entry.name for entry in served if entry.toolset is None}
        waiting: dict[str, list[Entry]] = {}
        for entry in served:
            is_copy = entry.toolset is not None and entry.tool.name in bare
            if entry.placement == "toolbox" and not entry.tool.forwarded and not is_copy:
                waiting.setdefault(entry.tool.name, []).append(entry)
        # A tool that many computers have is named once, so that the menu grows little with each.
        shared = []
        for first, *others in waiting.values():
            if others:
                name, said = f"*{first.tool.name}", gist(first.tool.description)
                shared.append(menu.Item(section=_SHARED, name=name, description=said, is_minor=True))
            else:
                said = gist(first.definition["description"])
                items.append(menu.Item(section="Tools", name=first.name, description=said, is_minor=True))
        return items + shared


def _entry(served: Served, settings: Settings, placements: Placements, unprefixed: bool) -> Entry:
    placement, placed_by = placements.of(served, unprefixed)
    access, key = policy.tool_access(settings, served.prefix, served.tool)
    return Entry(
        name=served.name,
        toolset=served.toolset,
        tool=served.tool,
        placement=placement,
        placed_by=placed_by,
        access=access,
        access_key=key,
    )
