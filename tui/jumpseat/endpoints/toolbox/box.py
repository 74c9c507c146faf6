"""`toolbox`: opens, runs and searches what is not in an agent's list."""

from __future__ import annotations

import asyncio
import itertools
import json
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from jumpseat.core.actors import Actor
from jumpseat.core.call import Call
from jumpseat.core.catalog import Catalog
from jumpseat.core.results import Cuttable
from jumpseat.core.tool import Params, tool
from jumpseat.core.toolset import Toolset
from jumpseat.endpoints.listing import guide
from jumpseat.endpoints.listing.definitions import definition, description, gist, size
from jumpseat.endpoints.listing.entries import all_skills
from jumpseat.endpoints.listing.placement import TOOLBOX
from jumpseat.endpoints.toolbox import pages
from jumpseat.endpoints.toolbox.search import Document, rank
from jumpseat.errors import JumpseatError, unknown
from jumpseat.protocol.records import Json
from jumpseat.skills.folders import MAIN_FILE, Skill, Skills

MAX_FULL_TOOLS = 10
MAX_FULL_BYTES = 8 * 1024
_MAX_ECHOED = 2000
_HOW = 'Call a tool with toolbox {"run": NAME, "arguments": {...}}.'
_HOW_BRIEF = f'{_HOW} toolbox {{"open": NAME}} gives its schema.'
_HOW_MORE = 'For more tools, open it again with next_offset as "offset", or search.'


class ToolboxParams(Params):
    open: str | None = Field(None, description="A skill, computer or tool")
    kind: Literal["skill", "computer", "server", "tool"] | None = None
    resource: str | None = Field(None, description="A file of the skill")
    offset: int = Field(0, ge=0, le=2**40)
    run: str | None = Field(None, description="A tool")
    arguments: dict[str, Any] | None = None
    search: str | None = Field(None, max_length=1000)
    server: str | None = Field(None, description="Search only this computer")
    limit: int = Field(5, ge=1, le=20)
    cursor: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _arguments_are_nested(cls, given: Json) -> Json:
        """A tool's argument may have the name of one of these, as `search` or `offset` often does."""
        strays = {key: value for key, value in given.items() if key not in ("run", "arguments")}
        is_unknown = strays.keys() - cls.model_fields.keys()
        if isinstance(given.get("run"), str) and (
            is_unknown or ("search" in strays and "arguments" not in given)
        ):
            nested = given.get("arguments")
            meant = {"run": given["run"], "arguments": strays | (nested if isinstance(nested, dict) else {})}
            exact = json.dumps(meant, ensure_ascii=False)
            hint = f"Call toolbox {exact}" if len(exact) <= _MAX_ECHOED else _HOW
            raise JumpseatError(
                "invalid_argument", 'A tool\'s arguments go inside "arguments". Nothing was run.', hint=hint
            )
        return given

    @model_validator(mode="after")
    def _one_verb(self) -> Self:
        if sum(map(bool, (self.open, self.run, self.search))) != 1:
            raise ValueError("Give exactly one of open, run and search")
        if self.run == TOOLBOX:
            raise ValueError("The toolbox does not run itself; give its arguments directly")
        if self.arguments and not self.run:
            raise ValueError("arguments go with run")
        return self

    def stands_for(self) -> tuple[str, Json] | None:
        return (self.run, self.arguments or {}) if self.run else None

    def summary(self) -> str:
        words = (
            ["open", self.open, self.resource] if self.open else ["search", f'"{self.search}"', self.server]
        )
        return " ".join(filter(None, words))

    def changes(self) -> bool:
        return False


@tool(TOOLBOX, ToolboxParams, scope="bare")
async def toolbox(call: Call, params: ToolboxParams, catalog: Catalog, skills: Skills) -> Json | Cuttable:
    """Reaches skills and all tools that are not listed: each computer's own, and attached MCP servers'.
    Give exactly one of: open (instructions, tools or a tool's schema), run with arguments (calls a tool),
    search (a few words on the job).
    """
    await skills.look()
    if params.open:
        return await _open(call.actor, params, catalog, skills)
    return await asyncio.to_thread(_search, call.actor, params, catalog, skills)


async def _open(actor: Actor, params: ToolboxParams, catalog: Catalog, own: Skills) -> Json | Cuttable:
    name = params.open or ""
    computers = {toolset.name: toolset for toolset in catalog.toolsets(actor)}
    skills = all_skills(own, list(computers.values()))
    tools = await asyncio.to_thread(lambda: {served.name: served for served in catalog.usable(actor)})
    names = {"skill": skills.keys(), "computer": computers.keys(), "tool": tools.keys()}
    wanted = "computer" if params.kind == "server" else params.kind
    if params.resource:
        wanted = "skill"
    kinds = [kind for kind in names if name in names[kind] and wanted in (None, kind)]
    if not kinds:
        valid = [known for kind in names if wanted in (None, kind) for known in names[kind]]
        meant = [served for served in tools if served.endswith(name) and wanted in (None, "tool")]
        raise await asyncio.to_thread(unknown, wanted or "skill, computer or tool", name, valid, meant=meant)
    if len(kinds) > 1:
        message = f"{name!r} names a {' and a '.join(kinds)}."
        raise JumpseatError("invalid_argument", message, hint=f'Add "kind", such as "{kinds[0]}".')
    if kinds == ["tool"]:
        return {"kind": "tool", "tool": definition(*tools[name]), "next": _HOW}
    if kinds == ["skill"]:
        return await _open_skill(skills[name], computers, params)
    computer = computers[name].computer
    if not computers[name].forwarded.tools and computer.spec.server is not None:
        await computer.ready()
    return await asyncio.to_thread(_open_computer, catalog.toolset(computer), params.offset)


def _open_computer(toolset: Toolset, offset: int) -> Cuttable:
    """A page of its tools, from the one numbered `offset`. The instructions go with the first."""
    allowed = guide.allowed(toolset).values()
    served = [definition(toolset.prefix.serve(each.name), toolset, each) for each in allowed]
    if offset and offset >= len(served):
        message = f"The offset {offset} is past the {len(served)} tools of {toolset.name!r}."
        raise JumpseatError("out_of_bounds", message, hint="Give a smaller one.")
    opened: Json = {"kind": "computer", "name": toolset.name}
    if not offset:
        opened["instructions"] = guide.instructions(toolset)
    is_full = len(served) <= MAX_FULL_TOOLS and size(served) <= MAX_FULL_BYTES
    shown = [tool if is_full else _line(tool) for tool in served[offset:]]
    how = _HOW if is_full else _HOW_BRIEF

    def cut(count: int) -> Json:
        count = max(count, 1)  # or paging would never end
        if count >= len(shown):
            return {**opened, "tools": shown, "next": how}
        paging = {"total": len(served), "next_offset": offset + count}
        return {**opened, "tools": shown[:count], **paging, "next": f"{how} {_HOW_MORE}"}

    totals = itertools.accumulate(size(item) + 2 for item in shown)
    return Cuttable(cut, sum(total <= pages.PAGE_BYTES for total in totals))


def _line(tool: Json) -> str:
    return f"{tool['name']}: {gist(str(tool.get('description') or ''))}"


async def _open_skill(skill: Skill, computers: dict[str, Toolset], params: ToolboxParams) -> Cuttable:
    resource = params.resource or MAIN_FILE
    opened = {"kind": "skill", "name": skill.name, "resource": resource}
    listed = {}
    if skill.folder is not None:
        data = await asyncio.to_thread(pages.read, skill.folder, resource, params.offset)
        files = [] if params.resource else await asyncio.to_thread(pages.resources, skill.folder)
        if others := [file for file in files if file != MAIN_FILE]:
            listed = {"resources": others}
    elif resource == MAIN_FILE:
        text = await asyncio.to_thread(guide.skill_text, computers[skill.computer or ""])
        data = text.encode(errors="replace")[params.offset :]
    else:
        raise unknown("resource", resource, [MAIN_FILE])
    return Cuttable(lambda most: opened | pages.page(data, params.offset, most) | listed, pages.PAGE_BYTES)


def _search(actor: Actor, params: ToolboxParams, catalog: Catalog, skills: Skills) -> Json:
    cursor = params.cursor or "0"
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise JumpseatError("invalid_argument", "That is not a cursor.", hint="Give a result's next_cursor.")
    only = catalog.toolset(catalog.computer(actor, params.server)) if params.server else None
    # Copies of one tool on many computers are one match, or they would fill the page.
    found: dict[Document, Json] = {}
    for name, toolset, served in catalog.usable(actor):
        if served.name == TOOLBOX or (only and (toolset is None or toolset.name != only.name)):
            continue
        words = " ".join(served.properties)
        document = Document(name=served.name, description=served.description, parameters=words)
        if document in found:
            if "computer" in found[document]:
                found[document].setdefault("also", []).append(name)
            continue
        said = description(toolset, served)
        where = {"computer": toolset.name} if toolset else {}
        found[document] = {"kind": "tool", "name": name, **where, "description": gist(said, 240)}
    for skill in all_skills(skills, [only] if only else catalog.toolsets(actor)).values():
        if only is None or skill.computer:
            match = {"kind": "skill", "name": skill.name, "description": gist(skill.description, 240)}
            found[Document(skill.name, skill.description)] = match
    matches = list(found.values())
    order = rank(params.search or "", list(found))
    end = int(cursor) + params.limit
    more = {"next_cursor": str(end)} if end < len(order) else {}
    how = _HOW_BRIEF if order else "Try other words, or open a computer to see all its tools."
    return {
        "matches": [matches[n] for n in order[int(cursor) : end]],
        "total": len(order),
        **more,
        "next": how,
    }
