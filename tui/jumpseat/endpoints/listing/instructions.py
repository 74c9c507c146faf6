"""A connection's instructions, with what matters most first, within what its client passes on."""

from __future__ import annotations

from collections.abc import Sequence

from jumpseat.core.toolset import Toolset
from jumpseat.endpoints.listing import guide, menu
from jumpseat.endpoints.listing.definitions import clip
from jumpseat.protocol.inspect import Menu
from jumpseat.settings import Settings

_OPENING = (
    "Jumpseat gives you computers. A person may watch, and may take one over: calls that could change it "
    "then fail with input_busy until it is handed back. Any result can carry notices, in `notices` or as "
    "further text, such as the late result of a slow call or a person's note. Read them: each comes once."
)
_TOOLBOX = (
    'The toolbox holds what is below. toolbox {"open": NAME} gives a skill, a computer\'s tools or one '
    'tool\'s schema; {"run": TOOL, "arguments": {...}} calls a tool; {"search": WORDS} finds one.'
)
_ANY_PREFIX = (
    "Each computer's tools are served under its prefix. Where a description names a tool of the same "
    "computer without it, call it with it. Names inside arguments stay as they are."
)
_SHORTEST_GUIDE = 200  # bytes
_GAP = "\n\n"


def compose(
    toolsets: Sequence[Toolset],
    servers: Sequence[Toolset],
    items: Sequence[menu.Item],
    settings: Settings,
    limit: int,
) -> tuple[str, Menu]:
    """The text in at most `limit` bytes, and the menu in it.

    `servers` are those of `toolsets` that have forwarded tools in the list.
    """
    rules = [rule for server in servers if (rule := guide.prefix_rule(server))]
    if _bytes(rules) > limit // 4:
        rules = [_ANY_PREFIX]
    first = [*rules, _OPENING, *([_TOOLBOX] if items else [])]
    room = limit - _bytes(first)

    guides = {guide.skill_of(server).name: guide.about(server) for server in servers}
    for toolset in toolsets:
        if toolset not in servers and (briefing := toolset.computer.briefing()):
            guides[guide.skill_of(toolset).name] = f"On {toolset.name}: {briefing}"
    for_guides = min(_bytes(list(guides.values())), room // 4)
    budget = min(settings.skill_catalog_bytes, room - for_guides - len(_GAP))
    fitted = menu.fit(items, budget, settings.skill_description_bytes)
    last = _fit_guides(guides, room - _bytes([fitted.text]), has_toolbox=bool(items))
    return _GAP.join(filter(None, [*first, fitted.text, *last])), fitted


def _fit_guides(guides: dict[str, str], room: int, *, has_toolbox: bool) -> list[str]:
    """Each gets an equal share, and what a short one leaves goes to the longer ones."""
    fitted = {}
    for done, skill in enumerate(sorted(guides, key=lambda skill: len(guides[skill]))):
        share = min(max(room // (len(guides) - done), _SHORTEST_GUIDE), room)
        text = guides[skill]
        if _bytes([text]) > share:
            pointer = f' Read the rest with toolbox {{"open": "{skill}"}}.' if has_toolbox else ""
            text = clip(text, share - _bytes([pointer])) + pointer if share >= _SHORTEST_GUIDE else ""
        fitted[skill] = text
        room -= _bytes([text]) if text else 0
    return [fitted[skill] for skill in guides]


def _bytes(paragraphs: Sequence[str]) -> int:
    return sum(len(f"{paragraph}{_GAP}".encode(errors="replace")) for paragraph in paragraphs)
