"""Decides from the person's rules whether an agent's call is allowed, held or denied."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Access
from jumpseat.settings import Rule, Settings
from jumpseat.tools import registry

if TYPE_CHECKING:
    from jumpseat.core.call import Call
    from jumpseat.core.computer import Computer
    from jumpseat.core.tool import Tool

_STRICTNESS: tuple[Access, ...] = ("allow", "ask", "deny")
_BETWEEN_COMMANDS = re.compile(r"[;|\n\r`()]|(?<![<>])&|\$(?=\()")
_BEFORE_COMMAND = re.compile(r"(?:(?:do|then|else|elif|if|while|until|time|[!{]|\w+=\S*) )*")


@dataclass(frozen=True)
class Verdict:
    access: Access
    reason: str = ""
    on_arguments: bool = False


def tool_access(
    settings: Settings, computer: Computer | None, tool: Tool, also: Iterable[str] = ()
) -> tuple[Access, str | None]:
    """What `approval.TOOL` says of a tool under any spelling, and the key that says it.

    The most specific key wins: a served name, then an own name, then the glob with the most fixed text.
    Between equals the strictest wins.
    """
    own, served = _names(computer, tool, also)
    ranked = [
        (_specificity(key, own), _STRICTNESS.index(access), key)
        for key, access in settings.approval.items()
        if any(fnmatchcase(name, key) for name in (*own, *served))
    ]
    if not ranked:
        return "allow", None
    _, strictness, key = max(ranked)
    return _STRICTNESS[strictness], key


def check_served(call: Call) -> None:
    """Refuses an agent's call of a denied tool, before its computer is even started."""
    if call.actor.role == "agent":
        access, key = tool_access(call.hub.settings, call.place, call.tool, call.params.operations())
        if access == "deny":
            raise denial(f"approval.{key}")


def denial(rule: str) -> JumpseatError:
    hint = "Do not look for another way to do it; ask the person if you need it."
    return JumpseatError("permission_denied", f"The person's rule {rule} denies this call.", hint=hint)


async def judge(call: Call) -> Verdict:
    """Rules on arguments go before `approval.TOOL`. Among them any denial wins, then the first match."""
    settings, also = call.hub.settings, call.params.operations()
    own, served = _names(call.place, call.tool, also)
    rules = [
        rule
        for rule in settings.approval_rules
        if any(fnmatchcase(name, rule.tool) for name in (*own, *served))
        and fnmatchcase(call.place.name if call.place else "", rule.computer)
    ]
    subjects = call.params.subjects()
    paths = (
        await _spellings(call, subjects["path"]) if "path" in subjects and any(r.path for r in rules) else []
    )
    rules = [rule for rule in rules if _matches(rule, subjects.get("command"), paths)]
    rules.sort(key=lambda rule: rule.access != "deny")
    if reason := call.params.needs_approval():
        # Only a rule that names the tool lifts an approval that the tool itself asks for.
        rules = [rule for rule in rules if rule.access != "allow" or rule.tool in (*own, *served)]
    if rules:
        return Verdict(rules[0].access, _describe(rules[0]), on_arguments=True)
    if reason:
        return Verdict("ask", reason, on_arguments=True)
    access, key = tool_access(settings, call.place, call.tool, also)
    return Verdict(access, f"approval.{key}")


def _names(computer: Computer | None, tool: Tool, also: Iterable[str]) -> tuple[list[str], list[str]]:
    own = [*registry.spellings(tool), *also]
    prefixed = computer is not None and tool.scope != "gateway"
    return own, [computer.prefix.serve(name) for name in own] if computer and prefixed else []


def fixed_length(pattern: str) -> int:
    """How much of a glob is plain text."""
    return len(re.sub(r"\[.*?\]|[*?]", "", pattern))


def _specificity(key: str, own: list[str]) -> tuple[int, int]:
    fixed = fixed_length(key)
    if fixed < len(key):
        return 0, fixed
    return (1 if key in own else 2), 0


async def _spellings(call: Call, path: str) -> list[str]:
    """Where a path really leads, in each way that a pattern might name it; last, as it was given."""
    if call.place is None or call.place.spec.kind == "mcp":
        return [path, path]
    target = await call.target()
    real = await target.realpath(path)
    starts = ((target.home, "~/"), (target.workdir, ""))
    short = [mark + real[len(root) + 1 :] for root, mark in starts if real.startswith(f"{root}/")]
    return [real, *short, path]


def _matches(rule: Rule, command: str | None, paths: list[str]) -> bool:
    """A rule that allows must cover all of a call. One that holds or denies need only match a part."""
    allows = rule.access == "allow"
    if rule.path is not None and not any(
        fnmatchcase(p, rule.path) for p in (paths[:-1] if allows else paths)
    ):
        return False
    if rule.command is None:
        return True
    if command is None:
        return rule.command == ""
    whole = command.strip()
    pieces = set(_BETWEEN_COMMANDS.split(whole.replace("\\\n", "")))
    parts = {_spaced(piece) for piece in pieces if piece.strip()} or {whole}
    pattern = _spaced(rule.command)
    if allows:
        return rule.command == literal(whole) or all(fnmatchcase(part, pattern) for part in parts)
    bare = {_BEFORE_COMMAND.sub("", part, count=1) for part in parts}
    return any(fnmatchcase(part, pattern) for part in (_spaced(whole), *parts, *bare))


def _spaced(text: str) -> str:
    """With one plain space between words, also where a pattern was copied with no-break ones."""
    return " ".join(text.split())


def literal(text: str) -> str:
    """The pattern that matches `text` and nothing else."""
    return re.sub(r"([*?[])", r"[\1]", text)


def _describe(rule: Rule) -> str:
    given = {"tool": rule.tool, "computer": rule.computer, "command": rule.command, "path": rule.path}
    named = [f"{key} {value!r}" for key, value in given.items() if value not in (None, "*")]
    return f"approval_rules ({', '.join(named) or 'every call'})"
