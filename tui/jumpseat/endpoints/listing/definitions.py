"""A tool's definition and result as they are on the MCP wire."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import msgspec

from jumpseat.attached.declared import ForwardedTool
from jumpseat.core.resolved import WHY
from jumpseat.core.tool import Tool
from jumpseat.core.toolset import Toolset
from jumpseat.protocol.records import Json, ToolResult

_TARGET = {"type": "string", "description": "Computer; omit for the default"}
_WHY = {"type": "string", "description": "Your reason, in one line, for the person watching"}


def definition(name: str, toolset: Toolset | None, tool: Tool) -> Json:
    """`tool` under its served name. A bare one comes without a toolset."""
    if isinstance(tool, ForwardedTool):
        return {**tool.declared, "name": name}
    schema = tool.schema
    if toolset is not None:
        schema = _within(schema, lambda text: _rewritten(text, toolset))
    elif tool.scope == "both":
        schema = {**schema, "properties": {**schema.get("properties", {}), "target": _TARGET}}
    if not tool.read_only:
        schema = {**schema, "properties": {**schema.get("properties", {}), WHY: _WHY}}
    hints = {"annotations": {"readOnlyHint": True}} if tool.read_only else {}
    return {"name": name, "description": description(toolset, tool), "inputSchema": schema, **hints}


def description(toolset: Toolset | None, tool: Tool) -> str:
    """What a tool says of itself as it is served. Only Jumpseat's own text gets served names."""
    if toolset is None or tool.forwarded:
        return tool.describe(None)
    return _rewritten(tool.describe(toolset.computer.spec), toolset)


def wire_result(result: ToolResult) -> Json:
    optional = {"structuredContent": result.structured, "_meta": result.meta}
    given = {key: value for key, value in optional.items() if value is not None}
    return {"content": result.content, **given, "isError": result.is_error}


def size(value: object) -> int:
    """Its bytes on the wire."""
    return len(msgspec.json.encode(value))


def gist(description: str, limit: int = 160) -> str:
    """A description's first sentence, on one line of at most `limit` bytes."""
    sentence, stop, _ = " ".join(description[:4096].split()).partition(". ")
    return clip(sentence + stop.strip(), limit)


def clip(text: str, limit: int) -> str:
    """`text` in at most `limit` bytes, with a mark where it was cut."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return text
    kept = data[: max(limit - 3, 0)].decode(errors="ignore")
    return f"{kept.rpartition(' ')[0] or kept}…" if kept else ""


def _rewritten(text: str, toolset: Toolset) -> str:
    return toolset.rewrite(text) if "_" in text else text


def _within(schema: Any, rewrite: Callable[[str], str]) -> Any:
    """Only a schema's descriptions are text: its names and values stay as they are."""
    if not isinstance(schema, dict):
        return schema
    return {
        key: rewrite(value) if key == "description" and isinstance(value, str) else _within(value, rewrite)
        for key, value in schema.items()
    }
