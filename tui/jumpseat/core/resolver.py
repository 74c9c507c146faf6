"""Resolves any spelling of a call to one computer and one tool."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from jumpseat.core.actors import Actor
from jumpseat.core.arguments import check_arguments
from jumpseat.core.catalog import Catalog
from jumpseat.core.computer import Computer
from jumpseat.core.faults import explain
from jumpseat.core.resolved import WHY, CallRequest, Refused, Resolved
from jumpseat.core.tool import Params, Tool
from jumpseat.errors import JumpseatError, nearest, unknown
from jumpseat.protocol.entries import in_brief

# Names the computer that an id belongs to, and raises if the actor knows of no such id.
Locator = Callable[[Actor, str], str | None]


class Resolver:
    def __init__(self, catalog: Catalog, locators: Mapping[str, Locator]) -> None:
        """`locators` has one for each kind of `Subject` whose id is not itself a computer's name."""
        self._catalog = catalog
        self._locators = {"person": self._where_to_ask, **locators}

    def resolve(self, request: CallRequest) -> Resolved | Refused:
        actor, arguments = request.actor, dict(request.arguments)
        computer: Computer | None = None
        tool: Tool | None = None
        try:
            computer, tool = self._find(request)
            if not tool.forwarded and WHY in arguments:
                request = replace(request, why=_one_line(arguments.pop(WHY)) or request.why)
            takes_target = computer is None and tool.scope == "both"
            if takes_target and (target := arguments.pop("target", None)) not in (None, ""):
                if not isinstance(target, str):
                    raise JumpseatError("invalid_argument", "target: give a computer's name, as text.")
                computer = self._catalog.computer(actor, target)
            params = tool.parse(arguments, also=("target",) if takes_target else ())
            if inner := params.stands_for():
                name, arguments = inner
                check_arguments(arguments)
                return self.resolve(replace(request, name=name, arguments=arguments, is_wrapped=True))
            if owner := self._owner(actor, params):
                is_unprefixed = tool.scope == "prefixed" and request.name == tool.name
                if computer not in (None, owner) and not is_unprefixed:
                    raise _elsewhere(owner, computer)
                computer = owner
            if computer is None and takes_target and not params.only_waits():
                computer = self._catalog.computer(actor, None)
            if computer is not None:
                self._use(actor, computer, tool, params)
            return Resolved(request=request, computer=computer, tool=tool, params=params)
        except Exception as error:
            return Refused(request=request, error=explain(error), computer=computer, tool=tool)

    def _find(self, request: CallRequest) -> tuple[Computer | None, Tool]:
        """The tool with a served name, and the computer that its prefix names."""
        name, built_in = request.name, self._catalog.built_in
        if tool := self._catalog.bare.get(name):
            return None, tool
        unserved = None
        for toolset in self._catalog.toolsets(request.actor):
            if (own := toolset.prefix.own(name)) is not None:
                if tool := toolset.tools.get(own):
                    return toolset.computer, tool
                if (tool := built_in.get(own)) and tool.scope != "bare":
                    unserved = unserved or (toolset.computer, tool)
        if unserved is not None:
            return unserved
        if (tool := built_in.get(name)) and (key := tool.params.located_by) and request.arguments.get(key):
            return None, tool
        near = self._catalog.near(request.actor, name)
        usable = {served.name: served.tool for served in self._catalog.usable(request.actor, near)}
        # A prefix that is left out, wrong or doubled is likelier than a slip in the tool's own name.
        likely = [served for served, tool in usable.items() if name.endswith(tool.name)]
        own_names = {tool.name for tool in usable.values()}
        guess = name if likely else nearest(name, {*usable, *own_names})
        unprefixed = [served for served, tool in usable.items() if tool.name == guess and guess not in usable]
        raise unknown("tool", name, likely or usable, meant=unprefixed)

    def _owner(self, actor: Actor, params: Params) -> Computer | None:
        subject = params.acts_on()
        name = subject.id
        if name is not None and (locate := self._locators.get(subject.kind)):
            name = locate(actor, name)
        return None if name is None else self._catalog.computer(actor, name)

    def _where_to_ask(self, actor: Actor, target: str) -> str | None:
        return target or self._catalog.last_used(actor) or ""

    def _use(self, actor: Actor, computer: Computer, tool: Tool, params: Params) -> None:
        if (
            actor.client.may_drop_instructions
            and computer.name not in actor.used
            and computer.spec.shared_folders
        ):
            actor.tell(f"On {computer.name}: {computer.briefing()}")
        actor.used.add(computer.name)
        if tool.scope != "bare" and not params.only_waits():
            actor.last_used = computer.name
            if self._catalog.toolset(computer).tools.get(tool.name) is not tool:
                raise _not_served(computer, tool)


def _one_line(why: object) -> str:
    if not isinstance(why, str | None):
        raise JumpseatError("invalid_argument", "why: give one line of text, or leave it out.")
    return in_brief(why or "")


def _elsewhere(owner: Computer, named: Computer) -> JumpseatError:
    message = f"That belongs to the computer {owner.name!r}, not to {named.name!r}."
    return JumpseatError("invalid_argument", message, hint=f"Call it on {owner.name!r}.")


def _not_served(computer: Computer, tool: Tool) -> JumpseatError:
    if computer.has(tool.needs):
        reason = "serves only its driver's tools"
    elif tool.needs == "shell" and computer.spec.server:
        reason = "is an attached MCP server, and has only that server's tools"
    elif tool.needs == "shell":
        reason = "is only a VNC desktop, with no shell or files"
    elif tool.needs == "desktop":
        reason = (
            f"has no desktop ({computer.info.label}). A sandbox has one, and so has a computer with --vnc"
        )
    else:
        reason = f"is not a sandbox ({computer.info.label}), and only a sandbox has previews"
    hint = f'Use another computer, or list this one\'s tools with toolbox {{"open": "{computer.name}"}}.'
    return JumpseatError("unsupported", f"The computer {computer.name!r} {reason}.", hint=hint)
