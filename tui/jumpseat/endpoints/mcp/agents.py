"""An agent's ordinary connection: a list that stays as it is, and notices of what changes."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from jumpseat.conversations.recorder import Conversation, Conversations
from jumpseat.core import policy
from jumpseat.core.actors import Actors, Notice
from jumpseat.core.bus import Bus
from jumpseat.core.call import Progress
from jumpseat.core.catalog import DEFAULT_COMPUTER, Catalog
from jumpseat.core.clients import Client
from jumpseat.core.computers import Computers
from jumpseat.core.live_settings import LiveSettings
from jumpseat.core.pipeline import Pipeline
from jumpseat.core.resolved import Resolved
from jumpseat.core.toolset import Toolset
from jumpseat.endpoints.listing import guide, menu
from jumpseat.endpoints.listing.definitions import gist
from jumpseat.endpoints.listing.entries import Entry, Listing
from jumpseat.endpoints.listing.placement import TOOLBOX, Workspace, read_workspace
from jumpseat.endpoints.mcp.connection import AgentConnection, Begun
from jumpseat.endpoints.mcp.offers import Offers
from jumpseat.errors import JumpseatError
from jumpseat.prefix import Prefix
from jumpseat.protocol import events as ev
from jumpseat.protocol.inspect import Scope
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.settings import Settings
from jumpseat.skills.folders import Skills

MAX_CHANGES = 20  # in one notice
_MAX_ECHOED_ARGUMENTS = 2000


class Seen(NamedTuple):
    """A computer or skill as an agent was told of it."""

    say: Callable[[], str]  # Only what has changed is put into words.
    tools: tuple[object, ...] = ()


Roster = dict[tuple[str, str], Seen]  # by kind and name


@dataclass(eq=False, kw_only=True)
class Agents:
    """The open connections, and the changes that they hear of."""

    bus: Bus
    settings: LiveSettings
    actors: Actors
    computers: Computers
    catalog: Catalog
    pipeline: Pipeline
    skills: Skills
    conversations: Conversations
    open: set[ToolboxConnection] = field(default_factory=set)
    _announced: dict[str, Prefix] = field(default_factory=dict)

    def start(self) -> None:
        """Once the stored computers are there."""
        self._announced = {computer.name: computer.prefix for computer in self.computers}
        self.bus.subscribe(self._on_event)
        self.settings.on_change.append(self._settings_changed)
        self.skills.on_change = self.catalog.on_forwarded = self._changed

    async def prepare(self, scope: Scope, *, strict: bool = True) -> Workspace:
        """Checks a new connection's flags, and reads what it needs from the disk."""
        for name in scope.computers if strict else ():
            self.computers.get(name)
        await self.skills.look()
        try:
            return await asyncio.to_thread(read_workspace, scope.folder)
        except JumpseatError as error:
            if strict:
                raise
            return Workspace(warning=str(error))

    async def connect(
        self,
        name: str,
        scope: Scope,
        workspace: Workspace,
        *,
        origin: str,
        client: Client,
        pid: int | None = None,
    ) -> ToolboxConnection:
        while True:
            approval, toolsets = self.settings.current.approval, self.toolsets(scope)
            # With many computers there are thousands of definitions to write.
            listing = await asyncio.to_thread(self.listing, toolsets, scope, workspace, client)
            if approval == self.settings.current.approval:
                break
        connection = ToolboxConnection(self, name, scope, listing, origin=origin, client=client, pid=pid)
        self.open.add(connection)
        budget = self.settings.current.skill_catalog_bytes
        if menu.is_worth_telling(listing.menu, budget):
            self.bus.problem("menu", menu.why_cut(listing.menu, budget))
        elif not scope.computers:
            self.bus.problem("menu", None)
        if toolsets != self.toolsets(scope):
            connection.catch_up()
        return connection

    def toolsets(self, scope: Scope) -> list[Toolset]:
        """Of the computers in scope, without one that is still being added and may yet fail."""
        wanted = self._announced.keys() & (scope.computers or self._announced)
        return [toolset for toolset in self.catalog.toolsets() if toolset.name in wanted]

    def listing(
        self, toolsets: Sequence[Toolset], scope: Scope, workspace: Workspace, client: Client
    ) -> Listing:
        return Listing(
            self.catalog,
            self.skills,
            self.settings.current,
            toolsets=toolsets,
            scope=scope,
            workspace=workspace,
            client=client,
        )

    def _changed(self) -> None:
        for connection in self.open:
            connection.catch_up()

    def _settings_changed(self, before: Settings) -> None:
        if before.approval != self.settings.current.approval:
            for connection in self.open:
                connection.review_access(before)

    def _on_event(self, event: ev.AnyEvent) -> None:
        if isinstance(event, ev.ComputerChanged):
            prefix = self._announced.get(event.computer.name)
            if prefix is not None and prefix.text == event.computer.prefix:
                return
        if isinstance(event, ev.ComputerChanged | ev.ComputerRemoved):
            known = {
                computer.name: computer.prefix
                for computer in self.computers
                if computer.name in self._announced
                or computer.info.status == "ready"
                or computer.name == DEFAULT_COMPUTER
            }
            if known != self._announced:
                self._announced = known
                self._changed()


class ToolboxConnection(AgentConnection):
    """A few tools are listed, and the rest wait in the toolbox. `Agents.connect` makes it."""

    def __init__(
        self,
        agents: Agents,
        name: str,
        scope: Scope,
        listing: Listing,
        *,
        origin: str,
        client: Client,
        pid: int | None = None,
    ) -> None:
        name, computers = scope.name or name, scope.computers or None
        super().__init__(
            agents.pipeline, agents.actors, name, computers=computers, origin=origin, client=client, pid=pid
        )
        self._agents, self._scope, self._listing = agents, scope, listing
        self.instructions = listing.instructions
        self._told = self._telling = self._roster(listing.toolsets)
        self._notice: Notice | None = None
        self._offered = _offered(listing.toolsets)

    def tools(self) -> list[Json]:
        return self._listing.tools

    def offers(self) -> Offers:
        return Offers(self._agents.toolsets(self._scope), self.actor.last_used)

    def guard(self, call: Resolved) -> None:
        request = call.request
        if request.is_wrapped:
            toolbox = self._agents.catalog.bare[TOOLBOX]
            access, key = policy.tool_access(self._agents.settings.current, None, toolbox)
            if access == "deny":
                raise policy.denial(f"approval.{key}")
        elif call.tool.listed and request.name not in self._listing.direct:
            exact = json.dumps({"run": request.name, "arguments": request.arguments}, ensure_ascii=False)
            if len(exact) > _MAX_ECHOED_ARGUMENTS:
                exact = f'{{"run": "{request.name}", "arguments": ...}} with the same arguments'
            message = f"{request.name} is in the toolbox, and was not run."
            raise JumpseatError("unsupported", message, hint=f"Call toolbox {exact}")

    def record_conversation(self) -> Conversation:
        self.conversation = Conversation(
            self._agents.conversations, self.actor, lambda name: name in self._listing.direct
        )
        return self.conversation

    async def call(
        self, name: str, arguments: Json, progress: Progress | None = None, begun: Begun | None = None
    ) -> ToolResult:
        if self not in self._agents.open:
            self._agents.open.add(self)
            self.catch_up()
        self._agents.skills.look_soon()
        result = await super().call(name, arguments, progress, begun)
        entry = self._listing.direct.get(name)
        is_checked = entry is not None and "outputSchema" in entry.definition and not self.client.is_known
        if is_checked and _is_jumpseats_own(result):
            # A client checks structured content against the tool's schema, which knows nothing of ours.
            return replace(result, structured=None, is_error=True)
        return result

    def leave(self) -> None:
        self._withdraw()
        self._agents.open.discard(self)
        super().leave()

    def catch_up(self) -> None:
        """Keeps one notice that says all that has changed since the agent last heard."""
        self._withdraw()
        toolsets = self._agents.toolsets(self._scope)
        if (offered := _offered(toolsets)) != self._offered:
            self._offered = offered
            self.on_offers_changed()
        self._telling = self._roster(toolsets)
        if changes := _changes(self._told, self._telling):
            more = [f"And {len(changes) - MAX_CHANGES} more."] if len(changes) > MAX_CHANGES else []
            how = 'Your tool list stays as it is; toolbox {"open": NAME} shows what is new.'
            self._notice = self.actor.tell(" ".join([*changes[:MAX_CHANGES], *more, how]))

    def review_access(self, before: Settings) -> None:
        """Only a person's change of access alters the list of a connection that is open."""
        toolsets = self._agents.toolsets(self._scope)
        fresh = self._agents.listing(toolsets, self._scope, self._listing.workspace, self.client)
        if any(_was_denied(before, entry) != (entry.access == "deny") for entry in fresh.entries):
            stale, self._listing, self.instructions = self._listing, fresh, fresh.instructions
            self.actor.tell(
                "A person changed which tools you may use. List them again, or search the toolbox."
            )
            if fresh.tools != stale.tools:
                self.on_list_changed()

    def _withdraw(self) -> None:
        notice, self._notice = self._notice, None
        if notice is not None and not self.actor.withdraw(notice):
            self._told = self._telling

    def _roster(self, toolsets: Sequence[Toolset]) -> Roster:
        roster = {
            ("computer", each.name): Seen(
                partial(guide.summary, each), tools=(each.prefix, each.forwarded.tools)
            )
            for each in toolsets
        }
        skills = self._agents.skills.found.values()
        return roster | {("skill", skill.name): Seen(partial(gist, skill.description)) for skill in skills}


def _offered(toolsets: Sequence[Toolset]) -> list[object]:
    lists = (
        (each.prefix, each.forwarded.prompts, each.forwarded.resources, each.forwarded.templates)
        for each in toolsets
    )
    return [each for each in lists if any(each[1:])]


def _was_denied(before: Settings, entry: Entry) -> bool:
    return policy.denies(before, entry.toolset.prefix if entry.toolset else None, entry.tool)


def _changes(before: Roster, now: Roster) -> list[str]:
    changes = [f"The {kind} {name} was removed." for kind, name in before if (kind, name) not in now]
    for (kind, name), seen in now.items():
        if (kind, name) not in before:
            changes.append(f"There is a new {kind}, {name} ({seen.say()}).")
        elif seen.tools != before[kind, name].tools:
            changes.append(f"The tools of {name} have changed ({seen.say()}).")
    return changes


def _is_jumpseats_own(result: ToolResult) -> bool:
    keys = set(result.structured or ())
    is_refusal = result.is_error and keys >= {"code", "message", "retryable"}
    return is_refusal or keys >= {"status", "operation_id"}
