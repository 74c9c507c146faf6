"""Another MCP server, which has its own tools and no shell or files."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from typing import Self

from msgspec.structs import replace

from jumpseat.providers.base import HIDDEN, ComputerSpec, Flag, Server, invalid


def _headers(given: Sequence[str]) -> dict[str, str]:
    headers = {}
    for text in given:
        if not (found := re.fullmatch(r"\s*([\w-]+)\s*:[ \t]*([ -~]*)", text, re.ASCII)):
            hint = "Write it as 'Name: value', as in 'Authorization: Bearer TOKEN'."
            raise invalid("A header is not well formed.", hint)
        headers[found[1]] = found[2].strip()
    return headers


class McpSpec(ComputerSpec, frozen=True, kw_only=True, tag="mcp"):
    mcp_url: str | None = None
    mcp_headers: dict[str, str] = {}
    mcp_command: str | None = None
    workdir: str | None = None  # where `mcp_command` starts

    flags = (
        Flag(
            option="--mcp",
            field="mcp_url",
            metavar="URL",
            help="An MCP server, or an AgentEnv card.",
            chooses_kind=True,
        ),
        Flag(
            option="--mcp-command",
            field="mcp_command",
            metavar="CMD",
            help="An MCP server to start on this machine.",
            chooses_kind=True,
        ),
        Flag(
            option="--header",
            field="mcp_headers",
            metavar="'NAME: VALUE'",
            help="Sent to --mcp.",
            repeats=True,
            parse=_headers,
            spell=": ".join,
            is_ignored_elsewhere=True,
        ),
    )
    always_has = ()
    secret_fields = ("mcp_headers", *ComputerSpec.secret_fields)

    @property
    def label(self) -> str:
        return "MCP server"

    @property
    def server(self) -> Server:
        """`${NAME}` in the URL is that `--env` value, so that a key in it need not be shown."""
        url = self.mcp_url and re.sub(
            r"\$\{(\w+)\}", lambda found: self.env.get(found[1], found[0]), self.mcp_url
        )
        return Server(url=url, headers=self.mcp_headers, command=self.mcp_command or "", workdir=self.workdir)

    def facts(self) -> dict[str, object]:
        headers = ", ".join(f"{name}: {HIDDEN}" for name in self.mcp_headers)
        return {"command": self.mcp_command, "folder": self.workdir, "headers": headers, **super().facts()}

    def completed(self, given: Collection[str]) -> Self:
        if "mcp_command" in given and "mcp_url" in given:
            raise invalid("A server has a URL or a command.", "Give one of --mcp and --mcp-command.")
        if "mcp_command" in given:
            return replace(self, mcp_url=None, workdir=os.getcwd())
        return replace(self, mcp_command=None, workdir=None) if "mcp_url" in given else self
