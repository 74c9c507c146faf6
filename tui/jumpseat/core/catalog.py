"""Resolves any spelling of a call to one computer and one tool."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from jumpseat.core import policy
from jumpseat.errors import JumpseatError, unknown
from jumpseat.tools import registry

if TYPE_CHECKING:
    from jumpseat.core.actors import Actor
    from jumpseat.core.call import Call
    from jumpseat.core.computer import Computer
    from jumpseat.core.tool import Tool
    from jumpseat.daemon.hub import Hub

DEFAULT_COMPUTER = "sandbox"
_LOCATING = ("computer", "run_id")  # arguments for which `Params.locate` always names a computer


def listed(computers: Iterable[Computer]) -> list[tuple[str, Computer | None, Tool]]:
    """Each listed tool by served name: the gateway's own, then each computer's."""
    bare = registry.bare_tools()
    offered: list[tuple[str, Computer | None, Tool]] = [(name, None, tool) for name, tool in bare.items()]
    for computer in computers:
        offered += [
            (name, computer, tool) for name, tool in computer.served().items() if bare.get(name) is not tool
        ]
    return [(name, place, tool) for name, place, tool in offered if tool.listed]


class Catalog:
    """What a caller cannot see does not exist for it: no error or suggestion gives it away."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    def computers(self, actor: Actor) -> list[Computer]:
        return [computer for computer in self._hub.computers if actor.sees(computer.name)]

    def served(self, actor: Actor) -> Iterator[tuple[str, Computer | None, Tool]]:
        """Each listed tool that `actor` may use."""
        bare = registry.bare_tools()
        for name, place, tool in listed(self.computers(actor)):
            hidden = (
                actor.role == "agent" and policy.tool_access(self._hub.settings, place, tool)[0] == "deny"
            )
            if not hidden and (place is None or name not in bare):
                yield name, place, tool

    def find(self, actor: Actor, name: str) -> tuple[Computer | None, Tool]:
        """The tool with a served name. One of the gateway's own comes without a computer."""
        if tool := registry.bare_tools().get(name):
            return None, tool
        unserved = None
        for computer in self.computers(actor):
            if (own := computer.prefix.own(name)) is not None:
                if tool := computer.tools.get(own):
                    return computer, tool
                if (tool := registry.built_in().get(own)) and tool.scope != "gateway":
                    unserved = unserved or (computer, tool)
        if unserved is None:
            raise self._unknown_tool(actor, name)
        return unserved

    def computer(self, actor: Actor, target: str | None) -> Computer:
        """The computer that a `target` argument names."""
        visible = {computer.name: computer for computer in self.computers(actor)}
        if not target:
            return self._default(actor, visible)
        kind, _, name = target.rpartition(":")
        found = visible.get(name)
        if found is None and target == "sandbox":
            found = next((computer for computer in visible.values() if computer.spec.kind == target), None)
        if found is None or kind not in ("", found.spec.kind):
            valid = [f"{c.spec.kind}:{c.name}" if kind else c.name for c in visible.values()]
            raise unknown(
                "computer", target, valid, otherwise="A person adds one with `jumpseat computer add`."
            )
        return found

    def last_used(self, actor: Actor) -> str | None:
        """The computer that the caller last worked on, if it is still there."""
        return actor.last_used if actor.last_used in self._hub.state.computers else None

    def resolve(self, call: Call) -> None:
        """Fills in a call's computer, tool and parameters, as far as it gets before it raises."""
        call.place, call.tool = self._find_or_route(call)
        tool, arguments = call.tool, dict(call.arguments)
        takes_target = call.place is None and tool.scope == "both"
        if takes_target and (target := arguments.pop("target", None)) not in (None, ""):
            if not isinstance(target, str):
                raise JumpseatError("invalid_argument", "target: give a computer's name, as text.")
            call.place = self.computer(call.actor, target)
        call.params = tool.parse(arguments, also=("target",) if takes_target else ())
        if inner := call.params.stands_for():
            del call.tool, call.params
            (call.name, call.arguments), call.wrapped = inner, True
            self.resolve(call)
            return
        if (owner := call.params.locate(self._hub, call.actor)) is not None:
            is_unprefixed = tool.scope == "computer" and call.name == tool.name
            if call.place is not None and call.place.name != owner and not is_unprefixed:
                message = f"That belongs to the computer {owner!r}, not to {call.place.name!r}."
                raise JumpseatError("invalid_argument", message, hint=f"Call it on {owner!r}.")
            call.place = self.computer(call.actor, owner)
        if call.place is None and takes_target and not call.params.only_waits():
            call.place = self.computer(call.actor, None)
        if call.place is not None:
            call.actor.used.add(call.place.name)
            needs_it = tool.scope != "gateway" and not call.params.only_waits()
            if needs_it:
                call.actor.last_used = call.place.name
            if needs_it and call.place.tools.get(tool.name) is not tool:
                raise _not_served(call.place, tool)

    def _find_or_route(self, call: Call) -> tuple[Computer | None, Tool]:
        """A tool that is served only under prefixes needs none when an argument says where it runs."""
        try:
            return self.find(call.actor, call.name)
        except JumpseatError:
            tool = registry.built_in().get(call.name)
            fields = tool.params.model_fields if tool else ()
            if tool and any(call.arguments.get(name) for name in _LOCATING if name in fields):
                return None, tool
            raise

    def _default(self, actor: Actor, visible: dict[str, Computer]) -> Computer:
        chosen = self._hub.settings.default_computer
        unprefixed = [name for name, computer in visible.items() if not computer.prefix.text]
        for name in (*unprefixed, chosen or DEFAULT_COMPUTER, *(actor.computers or ())):
            if name in visible:
                return visible[name]
        hint = f"Give a target: {', '.join(visible)}." if visible else "Add one with `jumpseat computer add`."
        cause = ": the setting default_computer names none that is here" if chosen else ""
        raise JumpseatError("invalid_argument", f"There is no default computer{cause}.", hint=hint)

    def _unknown_tool(self, actor: Actor, name: str) -> JumpseatError:
        served = {served: tool for served, _, tool in self.served(actor)}
        # A prefix that is left out, wrong or doubled is likelier than a slip in the tool's own name.
        meant = [served for served, tool in served.items() if name.endswith(tool.name)]
        return unknown("tool", name, meant or served)


def _not_served(computer: Computer, tool: Tool) -> JumpseatError:
    if computer.spec.kind in tool.kinds:
        reason = "serves only its driver's tools"
    elif tool.kinds == {"sandbox"}:
        reason = f"is not a sandbox ({computer.info.label}), and only a sandbox has a desktop and previews"
    else:
        reason = "is an attached MCP server, and has only that server's tools"
    hint = f'Use another computer, or list this one\'s tools with toolbox {{"open": "{computer.name}"}}.'
    return JumpseatError("unsupported", f"The computer {computer.name!r} {reason}.", hint=hint)
