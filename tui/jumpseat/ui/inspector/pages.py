"""The inspector's pages as text: one tool, what agents read, the checks, and two prefixes compared."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterable, Sequence

from textual.content import Content

from jumpseat.protocol.inspect import Finding, Inspection, ToolInfo
from jumpseat.text import counted, one_line, printable
from jumpseat.ui.highlight import MAX_SHOWN_CHARACTERS, as_json, code

ACCESS_STYLES = {"allow": "$text-muted", "ask": "$warning", "deny": "$error"}
_MAX_DIFFED_LINES = 2_000


def tool_page(tool: ToolInfo, findings: Iterable[Finding]) -> Content:
    rule = f"approval.{tool.access_key}" if tool.access_key else "default"
    facts = {
        "Served as": Content.styled(one_line(tool.name), "bold"),
        "Own name": Content(one_line(tool.own_name)),
        "Origin": Content(tool.origin + (", read-only" if tool.read_only else "")),
        "Placement": Content.assemble(tool.placement, (one_line(f"  ({tool.placed_by})"), "$text-muted")),
        "Access": Content.assemble(tool.access, (one_line(f"  ({rule})"), "$text-muted")),
        "Size": Content(f"{tool.size:,} bytes"),
    }
    lines = [Content.assemble((f"{key:<11}", "$primary"), value) for key, value in facts.items()]
    shown = ("name", "description", "inputSchema")
    rest = {key: value for key, value in tool.definition.items() if key not in shown}
    return _sections(
        ("", Content("\n").join(lines)),
        ("Checks", _findings([finding for finding in findings if finding.tool == tool.name])),
        ("Description" + (", with rewritten names marked" if tool.rewritten else ""), _description(tool)),
        ("Schema", as_json(tool.schema)),
        ("Also sent", as_json(rest) if rest else Content()),
    )


def text_page(inspection: Inspection, computer: str | None) -> Content:
    menu = inspection.menu
    size = f"{len(menu.text.encode()):,} of {menu.budget:,} bytes"
    if cut := menu_cut(inspection):
        size += f"; {cut}"
    sections = []
    for guide in inspection.guides:
        if guide.computer == computer:
            sections.append((f"Instructions for {computer}", code(guide.instructions)))
            sections.append((f"Skill {guide.skill_name}", code(guide.skill, "markdown")))
    opening = inspection.instructions.removesuffix(menu.text).rstrip()
    return _sections(
        *sections, ("The server's instructions", code(opening)), (f"Menu ({size})", code(menu.text))
    )


def menu_cut(inspection: Inspection) -> str:
    """How the menu was cut to fit, or nothing."""
    menu = inspection.menu
    counts = {"shortened": menu.shortened, "left out": menu.left_out}
    cuts = [f"{count} {how}" for how, count in counts.items() if count]
    return f"menu cut: {', '.join(cuts)}" if cuts else ""


def checks_page(inspection: Inspection) -> Content:
    passed = Content.assemble(
        (f"✓ No problem in {counted(len(inspection.tools), 'tool')}.\n\n", "$success"),
        "Checked: name collisions, names over 64 characters as a client spells them, characters that model "
        "APIs refuse, doubled prefixes, text that names a tool which is not served, and schemas.",
    )
    hint = Content.styled("`jumpseat tools --check` runs the same checks in CI.", "$text-muted")
    return Content("\n\n").join([_findings(inspection.findings) or passed, hint])


def comparison_page(inspection: Inspection, ours: str, theirs: str) -> Content:
    left = {tool.own_name: _shape(tool) for tool in inspection.tools if tool.computer == ours}
    right = {tool.own_name: _shape(tool) for tool in inspection.tools if tool.computer == theirs}
    diffs = {name: difference(left[name], right[name], ours, theirs) for name in left if name in right}
    same = [name for name, diff in diffs.items() if not diff]
    lists = {
        f"Only on {ours}": [name for name in left if name not in right],
        f"Only on {theirs}": [name for name in right if name not in left],
        "The same but for the prefix": same,
    }
    sections = []
    for title, names in lists.items():
        sections.append((f"{title} ({len(names)})", Content(printable(", ".join(names)) or "none")))
    sections += [(f"{name} differs", code(diff, "diff")) for name, diff in diffs.items() if diff]
    return _sections(*sections)


def difference(before: object, after: object, before_name: str, after_name: str) -> str:
    """A unified diff of two values as JSON, with text broken at its line ends. Empty if they are equal."""
    if before == after:
        return ""
    texts = (json.dumps(value, indent=1, ensure_ascii=False, sort_keys=True) for value in (before, after))
    old, new = (text.replace("\\n", "\\n\n  ").split("\n")[:_MAX_DIFFED_LINES] for text in texts)
    lines = difflib.unified_diff(old, new, before_name, after_name, n=2, lineterm="")
    return "\n".join(lines) or f"They differ after line {_MAX_DIFFED_LINES:,}."


def _shape(tool: ToolInfo) -> object:
    """What is left of a tool once its prefix is taken out."""
    prefix, description = tool.name.removesuffix(tool.own_name), tool.description
    for start, _ in sorted(tool.rewritten, reverse=True):
        description = description[:start] + description[start:].removeprefix(prefix)
    settings = {"access": tool.access, "placement": tool.placement}
    return {**tool.definition, "name": tool.own_name, "description": description, **settings}


def _description(tool: ToolInfo) -> Content:
    text = tool.description[:MAX_SHOWN_CHARACTERS]
    pieces, done = [], 0
    for start, end in sorted(tool.rewritten):
        pieces.append(Content(printable(text[done:start])))
        pieces.append(Content.styled(printable(text[start:end]), "bold underline $accent"))
        done = end
    return Content.assemble(*pieces, printable(text[done:]))


def _findings(findings: Sequence[Finding]) -> Content:
    signs = {"error": ("✗ error", "$error"), "warning": ("! warning", "$warning")}
    return Content("\n").join(
        Content.assemble(
            signs[finding.severity], (f" {finding.check}: ", "$text-muted"), one_line(finding.message, 1000)
        )
        for finding in findings
    )


def _sections(*sections: tuple[str, Content]) -> Content:
    return Content("\n\n").join(
        Content.assemble((one_line(title) + "\n", "bold $text-muted") if title else "", body)
        for title, body in sections
        if body
    )
