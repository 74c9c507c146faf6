"""Decides from the person's rules whether an agent's call is allowed, held or denied."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from jumpseat.core.computer import Computer
from jumpseat.core.resolved import Resolved
from jumpseat.core.tool import Tool
from jumpseat.errors import JumpseatError
from jumpseat.prefix import Prefix
from jumpseat.protocol.records import Access
from jumpseat.settings import Rule, Settings

_STRICTNESS: tuple[Access, ...] = ("allow", "ask", "deny")
_BETWEEN_COMMANDS = re.compile(r"[;|\n\r`()]|(?<![<>])&|\$(?=\()")
_BEFORE_COMMAND = re.compile(r"(?:(?:do|then|else|elif|if|while|until|time|[!{]|\w+=\S*) )*")


@dataclass(frozen=True)
class Verdict:
    access: Access
    reason: str = ""
    on_arguments: bool = False


class ToolAccess(NamedTuple):
    access: Access
    key: str | None  # of `approval`, that says so


def tool_access(
    settings: Settings, prefix: Prefix | None, tool: Tool, also: Iterable[str] = ()
) -> ToolAccess:
    """What `approval.TOOL` says of a tool under any spelling. `prefix` is its computer's.

    The most specific key wins: a served name, then an own name, then the glob with the most fixed text.
    Between equals the strictest wins.
    """
    own, served = _names(prefix, tool, also)
    ranked = [
        (_specificity(key, own), _STRICTNESS.index(access), key)
        for key, access in settings.approval.items()
        if any(fnmatchcase(name, key) for name in (*own, *served))
    ]
    if not ranked:
        return ToolAccess(access="allow", key=None)
    _, strictness, key = max(ranked)
    return ToolAccess(access=_STRICTNESS[strictness], key=key)


def denies(settings: Settings, prefix: Prefix | None, tool: Tool) -> bool:
    return tool_access(settings, prefix, tool).access == "deny"


def call_access(settings: Settings, call: Resolved) -> ToolAccess:
    prefix = call.computer.prefix if call.computer else None
    return tool_access(settings, prefix, call.tool, call.params.operations())


def check_served(settings: Settings, call: Resolved) -> None:
    """Refuses an agent's call of a denied tool, before its computer is even started."""
    if call.request.actor.role == "agent" and (found := call_access(settings, call)).access == "deny":
        raise denial(f"approval.{found.key}")


def denial(rule: str) -> JumpseatError:
    hint = "Do not look for another way to do it; ask the person if you need it."
    return JumpseatError("permission_denied", f"The person's rule {rule} denies this call.", hint=hint)


async def judge(settings: Settings, call: Resolved) -> Verdict:
    """Rules on arguments go before `approval.TOOL`. Among them any denial wins, then the first match."""
    computer, matched = call.computer, call.params.for_rules()
    own, served = _names(computer.prefix if computer else None, call.tool, call.params.operations())
    rules = [
        rule
        for rule in settings.approval_rules
        if any(fnmatchcase(name, rule.tool) for name in (*own, *served))
        and fnmatchcase(computer.name if computer else "", rule.computer)
    ]
    paths = []
    if "path" in matched and any(rule.path for rule in rules):
        paths = await _spellings(computer, matched["path"])
    rules = [rule for rule in rules if _matches(rule, matched.get("command"), paths)]
    rules.sort(key=lambda rule: rule.access != "deny")
    if reason := call.params.needs_approval():
        # Only a rule that names the tool lifts an approval that the tool itself asks for.
        rules = [rule for rule in rules if rule.access != "allow" or rule.tool in (*own, *served)]
    if rules:
        return Verdict(access=rules[0].access, reason=_describe(rules[0]), on_arguments=True)
    if reason:
        return Verdict(access="ask", reason=reason, on_arguments=True)
    access, key = call_access(settings, call)
    return Verdict(access=access, reason=f"approval.{key}")


def _names(prefix: Prefix | None, tool: Tool, also: Iterable[str]) -> tuple[list[str], list[str]]:
    """A tool's own names, and those that it is served under."""
    own = [*tool.spellings, *also]
    if prefix is None or tool.scope == "bare":
        return own, []
    return own, [prefix.serve(name) for name in own]


def fixed_length(pattern: str) -> int:
    """How much of a glob is plain text."""
    return len(re.sub(r"\[.*?\]|[*?]", "", pattern))


def _specificity(key: str, own: list[str]) -> tuple[int, int]:
    fixed = fixed_length(key)
    if fixed < len(key):
        return 0, fixed
    return (1 if key in own else 2), 0


async def _spellings(computer: Computer | None, path: str) -> list[str]:
    """Where a path really leads, in each way that a pattern might name it; last, as it was given."""
    if computer is None or not computer.has("shell"):
        return [path, path]
    target = await computer.target()
    real = await target.realpath(path)
    starts = ((target.home, "~/"), (target.workdir, ""))
    short = [mark + real[len(root) + 1 :] for root, mark in starts if real.startswith(f"{root}/")]
    return [real, *short, path]


def _matches(rule: Rule, command: str | None, paths: list[str]) -> bool:
    """A rule that allows must cover all of a call. One that holds or denies need only match a part."""
    allows = rule.access == "allow"
    trusted = paths[:-1] if allows else paths
    if rule.path is not None and not any(fnmatchcase(path, rule.path) for path in trusted):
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
