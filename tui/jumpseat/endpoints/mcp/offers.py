"""The prompts and resources of attached servers, as one agent is served them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jumpseat.attached.offers import GET_PROMPT, READ_RESOURCE
from jumpseat.core import policy
from jumpseat.core.toolset import Toolset
from jumpseat.errors import JumpseatError, unknown
from jumpseat.protocol.records import Json

_QUALIFIED = re.compile(r"jumpseat://([\w-]+)/(.+)", re.DOTALL)


class Forwarding(NamedTuple):
    """The call that a request stands for."""

    tool: str
    arguments: Json


class Offers:
    """A prompt's name gets its computer's prefix. A URI stays as it is, since results link to it.

    One that several servers list is served as `jumpseat://COMPUTER/URI`.
    """

    def __init__(self, toolsets: Sequence[Toolset], last_used: str | None = None) -> None:
        self._prompting = [each for each in toolsets if _serves(each, GET_PROMPT)]
        self._holding = [each for each in toolsets if _serves(each, READ_RESOURCE)]
        self._last_used = last_used

    @property
    def kinds(self) -> list[str]:
        return ["prompts"] * bool(self._prompting) + ["resources"] * bool(self._holding)

    def prompts(self) -> list[Json]:
        return [
            {**prompt, "name": each.prefix.serve(prompt["name"])}
            for each in self._prompting
            for prompt in each.forwarded.prompts
        ]

    def resources(self) -> list[Json]:
        return _apart([(each, item) for each in self._holding for item in each.forwarded.resources], "uri")

    def templates(self) -> list[Json]:
        listed = [(each, item) for each in self._holding for item in each.forwarded.templates]
        return _apart(listed, "uriTemplate")

    def to_get(self, name: str, arguments: Json | None) -> Forwarding:
        for each in self._prompting:
            if any(prompt["name"] == each.prefix.own(name) for prompt in each.forwarded.prompts):
                given = {"name": each.prefix.own(name), **({"arguments": arguments} if arguments else {})}
                return Forwarding(each.prefix.serve(GET_PROMPT), given)
        served = (prompt["name"] for prompt in self.prompts())
        raise unknown("prompt", name, served, otherwise="No attached server has prompts.")

    def to_read(self, uri: str) -> Forwarding:
        """From the server that fits it best, and among equals from the one that was called last."""
        servers = self._holding
        if (found := _QUALIFIED.fullmatch(uri)) and (named := [s for s in servers if s.name == found[1]]):
            servers, uri = named, found[2]
        fits = {each: (_fit(each, uri), each.name == self._last_used) for each in servers}
        best = [each for each in servers if fits[each] == max(fits.values())]
        if not best:
            raise JumpseatError("invalid_argument", "No attached server has resources.")
        if len(best) > 1:
            hint = f"Write jumpseat://COMPUTER/ before it, with one of {', '.join(s.name for s in best)}."
            raise JumpseatError("invalid_argument", "It is not clear whose resource that is.", hint=hint)
        return Forwarding(best[0].prefix.serve(READ_RESOURCE), {"uri": uri})


def _serves(toolset: Toolset, method: str) -> bool:
    tool = toolset.tools.get(method)
    return tool is not None and not policy.denies(toolset.computer.settings, toolset.prefix, tool)


def _apart(listed: list[tuple[Toolset, Json]], key: str) -> list[Json]:
    counts = Counter(item[key] for _, item in listed)
    return [
        item if counts[item[key]] == 1 else {**item, key: f"jumpseat://{each.name}/{item[key]}"}
        for each, item in listed
    ]


def _fit(toolset: Toolset, uri: str) -> int:
    """How much of the URI the server has listed."""
    if any(item["uri"] == uri for item in toolset.forwarded.resources):
        return len(uri) + 1
    starts = (item["uriTemplate"].partition("{")[0] for item in toolset.forwarded.templates)
    return max((len(start) for start in starts if uri.startswith(start)), default=0)
