"""Writes docs/tools.md from the tools' declarations. A test checks that the page is up to date."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from jumpseat.core.tool import Tool
from jumpseat.daemon.wiring import built_in_tools
from jumpseat.protocol.records import Json

PAGE = Path(__file__).resolve().parents[1] / "docs" / "tools.md"
_INTRODUCTION = """\
# Tools

Generated from the tools' declarations by `scripts/tool_reference.py`. The descriptions are those that
agents read. How they behave is in [shells](shells.md), [compute](compute.md) and [desktop](desktop.md), and
how results and failures look is in [agents](agents.md). Each that is not read-only also takes
[`why`](conversation.md#what-is-recorded), one line for the person who watches.
"""
_SECTIONS = {
    "bare": ("With no prefix", "These belong to no one computer."),
    "both": ("By `target` or under a prefix", "With no prefix, each also takes `target`, a computer's name."),
    "prefixed": ("Under a prefix", "A computer with the prefix `desk_` serves `desk_computer_click`."),
}
_NEEDS = {"desktop": " Needs a desktop.", "isolation": " Sandboxes only."}


def render() -> str:
    parts = [_INTRODUCTION]
    for scope, (heading, text) in _SECTIONS.items():
        parts.append(f"## {heading}\n\n{text}\n")
        parts += [_tool(tool) for tool in built_in_tools().values() if tool.scope == scope and tool.listed]
    return "\n".join(parts)


def _tool(tool: Tool) -> str:
    facts = " Read-only." * tool.read_only + _NEEDS.get(tool.needs, "")
    rows = [
        f"| `{name}` | {_kind(schema)} | {_default(tool, name, schema)} "
        f"| {_cell(schema.get('description', ''))} |"
        for name, schema in tool.schema.get("properties", {}).items()
    ]
    table = ["", "| Parameter | Type | Default | |", "|---|---|---|---|", *rows] if rows else []
    return "\n".join([f"### {tool.name}", "", _cell(tool.description) + facts, *table, ""])


def _kind(schema: Json) -> str:
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "anyOf" in schema:
        return " or ".join(map(_kind, schema["anyOf"]))
    if "items" in schema:
        return f"list of {_kind(schema['items'])}"
    bounds = [f"{sign} {schema[key]}" for key, sign in (("minimum", "≥"), ("maximum", "≤")) if key in schema]
    return " ".join([schema.get("type", "any"), ", ".join(bounds)]).strip()


def _default(tool: Tool, name: str, schema: Json) -> str:
    if name in tool.schema.get("required", ()):
        return "required"
    return f"`{json.dumps(schema['default'])}`" if "default" in schema else ""


def _cell(text: str) -> str:
    return "".join(f"\\{character}" if character in "\\|*<" else character for character in text)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    PAGE.write_text(render())
