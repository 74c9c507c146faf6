"""An agent's connection to the whole gateway: a list that stays as it is, and notices of what changes."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from jumpseat.core import policy
from jumpseat.core.catalog import DEFAULT_COMPUTER
from jumpseat.core.clients import Client
from jumpseat.daemon.hub import Hub, Service
from jumpseat.endpoints.listing import guide, menu
from jumpseat.endpoints.listing.definitions import gist
from jumpseat.endpoints.listing.entries import Listing
from jumpseat.endpoints.listing.placement import TOOLBOX, Workspace, read_workspace
from jumpseat.endpoints.mcp.connection import Connection
from jumpseat.errors import JumpseatError
from jumpseat.protocol import events as ev
from jumpseat.protocol.inspect import Scope
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.settings import Settings
from jumpseat.skills.folders import Skills
from jumpseat.tools import registry

if TYPE_CHECKING:
    from jumpseat.core.actors import Notice
    from jumpseat.core.call import Call, Progress
    from jumpseat.core.computer import Computer

MAX_CHANGES = 20  # in one notice
_MAX_ECHOED_ARGUMENTS = 2000


class Seen(NamedTuple):
    """A computer or skill as an agent was told of it."""

    say: Callable[[], str]  # Only what has changed is put into words.
    tools: tuple[object, ...] = ()


Roster = dict[tuple[str, str], Seen]  # by kind and name


class Agents(Service):
    """The open connections, and the changes that they hear of."""

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self.open: set[AgentConnection] = set()
        self._announced = {computer.name: computer.prefix for computer in hub.computers}
        hub.subscribe(self._on_event)
        hub.service(Skills).on_change = self.changed

    async def prepare(self, scope: Scope, *, strict: bool = True) -> Workspace:
        """Checks a new connection's flags, and reads what it needs from the disk."""
        for name in scope.computers if strict else ():
            self.hub.computers.get(name)
        await self.hub.service(Skills).look()
        try:
            return await asyncio.to_thread(read_workspace, scope.folder)
        except JumpseatError as error:
            if strict:
                raise
            return Workspace(warning=str(error))

    def computers(self, scope: Scope) -> list[Computer]:
        """Those in scope, without one that is still being added and may yet fail."""
        wanted = scope.computers or self._announced
        return [c for c in self.hub.computers if c.name in wanted and c.name in self._announced]

    def changed(self) -> None:
        for connection in self.open:
            connection.catch_up()

    def settings_changed(self, before: Settings) -> None:
        if before.approval != self.hub.settings.approval:
            for connection in self.open:
                connection.review_access(before)

    def _on_event(self, event: ev.AnyEvent) -> None:
        if isinstance(event, ev.ComputerChanged | ev.ComputerRemoved):
            known = {
                computer.name: computer.prefix
                for computer in self.hub.computers
                if computer.name in self._announced
                or computer.info.status == "ready"
                or computer.name == DEFAULT_COMPUTER
            }
            if known != self._announced:
                self._announced = known
                self.changed()


class AgentConnection(Connection):
    """Make it with `open`."""

    def __init__(
        self, hub: Hub, name: str, scope: Scope, offer: Listing, *, origin: str, client: Client
    ) -> None:
        super().__init__(
            hub, scope.name or name, computers=scope.computers or None, origin=origin, client=client
        )
        self._scope, self._offer = scope, offer
        self._agents = hub.service(Agents)
        self.instructions = self._offer.instructions
        self._told = self._telling = self._roster(offer.computers)
        self._notice: Notice | None = None
        self._agents.open.add(self)
        if menu.is_worth_telling(self._offer.menu, hub.settings.skill_catalog_bytes):
            hub.problem("menu", menu.why_cut(self._offer.menu, hub.settings.skill_catalog_bytes))
        elif not scope.computers:
            hub.problem("menu", None)

    @classmethod
    async def open(
        cls, hub: Hub, name: str, scope: Scope, workspace: Workspace, *, origin: str, client: Client
    ) -> AgentConnection:
        agents = hub.service(Agents)
        while True:
            approval, computers = hub.settings.approval, agents.computers(scope)
            # With many computers there are thousands of definitions to write.
            offer = await asyncio.to_thread(Listing, hub, computers, scope, workspace, client)
            if approval == hub.settings.approval:
                break
        connection = cls(hub, name, scope, offer, origin=origin, client=client)
        if computers != agents.computers(scope):
            connection.catch_up()
        return connection

    def tools(self) -> list[Json]:
        return self._offer.tools

    def guard(self, call: Call) -> None:
        if call.wrapped:
            access, key = policy.tool_access(self.hub.settings, None, registry.bare_tools()[TOOLBOX])
            if access == "deny":
                raise policy.denial(f"approval.{key}")
        elif call.tool.listed and call.name not in self._offer.direct:
            exact = json.dumps({"run": call.name, "arguments": call.arguments}, ensure_ascii=False)
            if len(exact) > _MAX_ECHOED_ARGUMENTS:
                exact = f'{{"run": "{call.name}", "arguments": ...}} with the same arguments'
            message = f"{call.name} is in the toolbox, and was not run."
            raise JumpseatError("unsupported", message, hint=f"Call toolbox {exact}")

    async def call(self, name: str, arguments: Json, progress: Progress | None = None) -> ToolResult:
        if self not in self._agents.open:
            self._agents.open.add(self)
            self.catch_up()
        self.hub.service(Skills).look_soon()
        result = await super().call(name, arguments, progress)
        entry = self._offer.direct.get(name)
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
        self._telling = self._roster(self._agents.computers(self._scope))
        if changes := _changes(self._told, self._telling):
            more = [f"And {len(changes) - MAX_CHANGES} more."] if len(changes) > MAX_CHANGES else []
            how = 'Your tool list stays as it is; toolbox {"open": NAME} shows what is new.'
            self._notice = self.actor.tell(" ".join([*changes[:MAX_CHANGES], *more, how]))

    def review_access(self, before: Settings) -> None:
        """Only a person's change of access alters the list of a connection that is open."""
        fresh = self._make_offer()
        if any(
            (policy.tool_access(before, entry.computer, entry.tool)[0] == "deny") != (entry.access == "deny")
            for entry in fresh.entries
        ):
            stale, self._offer, self.instructions = self._offer, fresh, fresh.instructions
            self.actor.tell(
                "A person changed which tools you may use. List them again, or search the toolbox."
            )
            if fresh.tools != stale.tools:
                self.on_list_changed()

    def _make_offer(self) -> Listing:
        computers = self._agents.computers(self._scope)
        return Listing(self.hub, computers, self._scope, self._offer.workspace, self.client)

    def _withdraw(self) -> None:
        notice, self._notice = self._notice, None
        if notice is not None and not self.actor.withdraw(notice):
            self._told = self._telling

    def _roster(self, computers: Sequence[Computer]) -> Roster:
        roster = {
            ("computer", c.name): Seen(partial(guide.summary, c), (c.prefix, c.forwarded)) for c in computers
        }
        skills = self.hub.service(Skills).found.values()
        return roster | {("skill", skill.name): Seen(partial(gist, skill.description)) for skill in skills}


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
    return keys >= {"status", "operation_id"} or (
        result.is_error and keys >= {"code", "message", "retryable"}
    )
