"""Where a call or its result is not what a server has declared."""

from __future__ import annotations

from collections.abc import Iterator

from jumpseat import bulk, validating
from jumpseat.attached.declared import ForwardedTool
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.text import one_line

MAX_NAMED = 3  # faults in one warning


def broken(tool: ForwardedTool, arguments: Json, result: ToolResult) -> list[str]:
    """A sentence for each. It takes a while, so run it in a thread."""
    found = [*_breaches("The arguments break the inputSchema", arguments, tool.declared.get("inputSchema"))]
    if isinstance(schema := tool.declared.get("outputSchema"), dict) and not result.is_error:
        if result.structured is None:
            found.append("The result has no structuredContent, though the tool has an outputSchema.")
        else:
            found += _breaches("The result breaks the outputSchema", result.structured, schema)
    if tool.needs_tasks:
        found.append("The tool requires tasks, and Jumpseat calls it without one.")
    return found


def _breaches(opening: str, value: Json, schema: object) -> Iterator[str]:
    if isinstance(schema, dict) and not bulk.is_large(value) and (faults := validating.faults(value, schema)):
        named = [_where(fault) + one_line(fault.message) for fault in faults[:MAX_NAMED]]
        more = f"; and {len(faults) - MAX_NAMED} more" if len(faults) > MAX_NAMED else ""
        yield f"{opening}: {'; '.join(named)}{more}."


def _where(fault: validating.Fault) -> str:
    return f"{one_line(fault.json_path.removeprefix('$.'), 100)}: " if fault.path else ""
