"""Which tools are built in. Everything else asks here."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Sequence

from jumpseat.core.tool import Tool
from jumpseat.protocol.records import ComputerSpec

# Each module has a tuple `TOOLS`. Their order is the order that agents see.
_FAMILIES = (
    "jumpseat.tools.target",
    "jumpseat.tools.exec",
    "jumpseat.tools.shell",
    "jumpseat.tools.files",
    "jumpseat.tools.edit",
    "jumpseat.tools.grep",
    "jumpseat.tools.view",
    "jumpseat.tools.desktop",
    "jumpseat.tools.links",
    "jumpseat.tools.workstation",
    "jumpseat.tools.runs",
    "jumpseat.endpoints.toolbox",
)


@functools.cache
def built_in() -> dict[str, Tool]:
    """Every built-in tool, by its own name."""
    return {tool.name: tool for family in _FAMILIES for tool in importlib.import_module(family).TOOLS}


@functools.cache
def bare_tools() -> dict[str, Tool]:
    """The gateway's own tools, which have no prefix."""
    return {name: tool for name, tool in built_in().items() if tool.scope != "computer"}


def tools_of(spec: ComputerSpec, forwarded: Sequence[Tool]) -> list[Tool]:
    """The tools that a computer serves under its prefix."""
    standard = [tool for tool in built_in().values() if tool.scope != "gateway" and spec.kind in tool.kinds]
    return [*(standard if spec.tools != "driver" else ()), *(forwarded if spec.tools != "standard" else ())]


def spellings(tool: Tool) -> tuple[str, ...]:
    """The own names of the tools that do the same as this one, itself included."""
    return (tool.name,) if tool.forwarded else _spellings(tool.same_as or tool.name)


@functools.cache
def _spellings(name: str) -> tuple[str, ...]:
    return (name, *(other.name for other in built_in().values() if other.same_as == name))
