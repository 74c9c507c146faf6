"""What one computer serves."""

from __future__ import annotations

from dataclasses import dataclass, field

from jumpseat.core.computer import Computer
from jumpseat.core.tool import Tool
from jumpseat.prefix import Prefix
from jumpseat.protocol.records import Json


@dataclass(frozen=True, kw_only=True)
class Forwarded:
    """What comes from another MCP server."""

    tools: tuple[Tool, ...] = ()
    server: str = ""  # the name that it gives itself
    instructions: str = ""
    prompts: tuple[Json, ...] = ()
    resources: tuple[Json, ...] = ()
    templates: tuple[Json, ...] = ()
    changed: dict[str, str] = field(default_factory=dict)  # by tool: what differs from when it last ran


@dataclass(frozen=True, eq=False, kw_only=True)
class Toolset:
    """A change makes a new one, so a thread may read it."""

    computer: Computer
    prefix: Prefix  # the computer's, unless another is being tried
    tools: dict[str, Tool]  # by own name
    forwarded: Forwarded

    @property
    def name(self) -> str:
        return self.computer.name

    def served(self) -> dict[str, Tool]:
        return {self.prefix.serve(name): tool for name, tool in self.tools.items()}

    def built_in(self) -> list[str]:
        return [name for name, tool in self.tools.items() if not tool.forwarded]

    def rewrite(self, text: str) -> str:
        """Jumpseat's own text, with the names that this computer serves its built-in tools under."""
        return self.prefix.rewrite(text, self.built_in())
