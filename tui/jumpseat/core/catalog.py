"""Which tools each computer serves, and under which names."""

from __future__ import annotations

import heapq
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from jumpseat.core import policy
from jumpseat.core.actors import Actor
from jumpseat.core.computer import Computer
from jumpseat.core.live_settings import LiveSettings
from jumpseat.core.tool import Tool
from jumpseat.core.toolset import Forwarded, Toolset
from jumpseat.errors import JumpseatError, unknown
from jumpseat.prefix import Prefix
from jumpseat.providers.base import ComputerSpec

DEFAULT_COMPUTER = "sandbox"
_MAX_GUESSED_FROM = 100
_MAX_NAMED = 20


class Served(NamedTuple):
    name: str
    toolset: Toolset | None  # None for a bare tool
    tool: Tool

    @property
    def prefix(self) -> Prefix | None:
        return self.toolset.prefix if self.toolset else None


class Catalog:
    """What an actor cannot see does not exist for it: no error or suggestion gives it away."""

    def __init__(self, settings: LiveSettings) -> None:
        self._settings = settings
        self.built_in: dict[str, Tool] = {}  # by own name, in the order that agents see
        self.bare: dict[str, Tool] = {}  # those of them that are served with no prefix
        self._toolsets: dict[str, Toolset] = {}
        self.on_forwarded: Callable[[], None] = lambda: None

    def register(self, tools: Sequence[Tool]) -> None:
        for tool in tools:
            alike = [
                each.name for each in tools if (each.same_as or each.name) == (tool.same_as or tool.name)
            ]
            alike.remove(tool.name)
            self.built_in[tool.name] = replace(tool, other_spellings=tuple(alike))
        self.bare = {name: tool for name, tool in self.built_in.items() if tool.scope != "prefixed"}

    def serve(self, computer: Computer, forwarded: Forwarded | None = None) -> None:
        """Takes up a computer's definition. `check_names` has passed it."""
        if forwarded is None:
            forwarded = self.toolset(computer).forwarded
        self._toolsets[computer.name] = self._make(computer, forwarded)

    def forward(self, computer: Computer, forwarded: Forwarded) -> None:
        """Serves what a computer's server declares."""
        if self.has(computer):
            self.check_names(computer.spec, forwarded.tools)
            self.serve(computer, forwarded)
            self.on_forwarded()

    def withdraw(self, computer: Computer) -> None:
        del self._toolsets[computer.name]

    def has(self, computer: Computer) -> bool:
        return computer.name in self._toolsets and self._toolsets[computer.name].computer is computer

    def toolset(self, computer: Computer) -> Toolset:
        """One that is not served, or is no longer, has only the built-in tools."""
        if self.has(computer):
            return self._toolsets[computer.name]
        return self._make(computer, Forwarded())

    def toolsets(self, actor: Actor | None = None) -> list[Toolset]:
        return [each for each in list(self._toolsets.values()) if actor is None or actor.sees(each.name)]

    def computers(self, actor: Actor | None = None) -> list[Computer]:
        return [toolset.computer for toolset in self.toolsets(actor)]

    def listed(self, toolsets: Iterable[Toolset]) -> list[Served]:
        """Each listed tool: the bare ones, then each computer's."""
        everything = [Served(name=name, toolset=None, tool=tool) for name, tool in self.bare.items()]
        for toolset in toolsets:
            everything += [
                Served(name=name, toolset=toolset, tool=tool)
                for name, tool in toolset.served().items()
                if self.bare.get(name) is not tool
            ]
        return [served for served in everything if served.tool.listed]

    def near(self, actor: Actor, name: str) -> list[Toolset]:
        """The few computers on which to look for what a wrong tool name was meant to be."""
        toolsets = self.toolsets(actor)

        def distance(toolset: Toolset) -> tuple[bool, int, bool]:
            shared = sum(takewhile(bool, map(operator.eq, name, toolset.prefix.text)))
            return toolset.name != actor.last_used, -shared, not toolset.forwarded.tools

        chosen = set(heapq.nsmallest(_MAX_GUESSED_FROM, toolsets, key=distance))
        return [each for each in toolsets if each in chosen]

    def usable(self, actor: Actor, among: Iterable[Toolset] | None = None) -> Iterator[Served]:
        """Each listed tool that `actor` may use."""
        for served in self.listed(self.toolsets(actor) if among is None else among):
            is_shadowed = served.toolset is not None and served.name in self.bare
            is_denied = actor.role == "agent" and policy.denies(
                self._settings.current, served.prefix, served.tool
            )
            if not is_shadowed and not is_denied:
                yield served

    def computer(self, actor: Actor, target: str | None) -> Computer:
        """The computer that a `target` argument names, as NAME or KIND:NAME."""
        visible = {computer.name: computer for computer in self.computers(actor)}
        if not target:
            return self._default(actor, visible)
        if found := visible.get(target.removeprefix(":")):
            return found
        spelt_out = {f"{computer.info.kind}:{name}": computer for name, computer in visible.items()}
        for name, computer in spelt_out.items():
            # With no computer of the default's name, that word stands for the first of the kind.
            if name == target or (target == DEFAULT_COMPUTER and name.startswith(f"{target}:")):
                return computer
        valid = spelt_out if target.rpartition(":")[0] else visible
        raise unknown("computer", target, valid, otherwise="A person adds one with `jumpseat computer add`.")

    def last_used(self, actor: Actor) -> str | None:
        """The computer that the actor last worked on, if it is still there."""
        return actor.last_used if actor.last_used in self._toolsets else None

    def check_names(self, spec: ComputerSpec, forwarded: Sequence[Tool]) -> None:
        """Refuses a bad prefix, or a definition under which two tools would be served by one name."""
        prefix = Prefix(spec.prefix)
        owners: dict[str, str] = {}
        for other in self.toolsets():
            if other.name.casefold() == spec.name.casefold():
                continue
            if other.prefix == prefix:
                message = f"The computer {other.name!r} has the prefix {prefix.text!r} already."
                raise JumpseatError("invalid_argument", message, hint="Pick another with --prefix.")
            # Two served names can be equal only if one prefix starts with the other.
            if other.prefix.text.startswith(prefix.text) or other.prefix.own(prefix.text):
                owners |= dict.fromkeys(other.served(), f"the computer {other.name!r}")
        owners |= dict.fromkeys(self.bare, "Jumpseat itself")
        for tool in self._tools_of(spec, forwarded):
            name = prefix.serve(tool.name)
            if name in owners and self.bare.get(name) is not tool:
                message = f"{name!r} would be served twice: {owners[name]} has it already."
                hint = "Pick another --prefix, or serve one kind of tool with --tools standard or driver."
                raise JumpseatError("invalid_argument", message, hint=hint)
            owners[name] = "this computer"

    def _make(self, computer: Computer, forwarded: Forwarded) -> Toolset:
        tools = {tool.name: tool for tool in self._tools_of(computer.spec, forwarded.tools)}
        return Toolset(computer=computer, prefix=computer.prefix, tools=tools, forwarded=forwarded)

    def _tools_of(self, spec: ComputerSpec, forwarded: Sequence[Tool]) -> Iterator[Tool]:
        if spec.tools != "driver":
            prefixed = (tool for tool in self.built_in.values() if tool.scope != "bare")
            yield from (tool for tool in prefixed if tool.needs in spec.capabilities)
        if spec.tools != "standard":
            yield from forwarded

    def _default(self, actor: Actor, visible: dict[str, Computer]) -> Computer:
        chosen = self._settings.current.default_computer
        unprefixed = [name for name, computer in visible.items() if not computer.prefix.text]
        for name in (*unprefixed, chosen or DEFAULT_COMPUTER, *(actor.computers or ())):
            if name in visible:
                return visible[name]
        names = ", ".join(list(visible)[:_MAX_NAMED]) + " and more" * (len(visible) > _MAX_NAMED)
        hint = f"Give a target: {names}." if visible else "Add one with `jumpseat computer add`."
        cause = ": the setting default_computer names none that is here" if chosen else ""
        raise JumpseatError("invalid_argument", f"There is no default computer{cause}.", hint=hint)
