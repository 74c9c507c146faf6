"""What agents are sent, as the inspector and `jumpseat tools` ask for it."""

from __future__ import annotations

from typing import Literal

from jumpseat.protocol.records import Access, Json, Placement, Record
from jumpseat.protocol.requests import Request

Spans = tuple[tuple[int, int], ...]
Check = Literal[
    "collision",
    "length",
    "characters",
    "doubled",
    "mention",
    "schema",
    "menu",
    "skill",
    "workspace",
    "changed",
    "tasks",
]


class Scope(Record, frozen=True):
    """The flags of one agent's connection."""

    computers: tuple[str, ...] = ()  # none is all of them
    prefixed: bool = False
    placement: dict[str, Placement] = {}
    folder: str | None = None  # where the search for a workspace's `.jumpseat.toml` starts
    name: str | None = None  # in the log; the default is the name that the client gives
    script: bool = False  # No model reads the results, so nothing is cut or scaled for one.


class ToolInfo(Record, frozen=True):
    name: str  # as it is served
    own_name: str
    computer: str | None  # None for a bare tool
    origin: Literal["built-in", "forwarded"]
    placement: Placement
    access: Access
    size: int  # of its definition, in bytes
    definition: Json  # exactly as an agent gets it
    read_only: bool = False
    rewritten: Spans = ()  # where its description holds names that were given the prefix
    placed_by: str = "default"
    access_key: str | None = None  # the key under `approval` that decides

    @property
    def description(self) -> str:
        return str(self.definition.get("description", ""))

    @property
    def schema(self) -> Json:
        schema: Json = self.definition.get("inputSchema", {})
        return schema


class Menu(Record, frozen=True):
    """The toolbox's part of the instructions, and what was cut to fit `budget` bytes."""

    text: str
    budget: int
    shortened: int = 0  # entries with less of their description than the settings allow
    left_out: int = 0


class Guide(Record, frozen=True):
    """What an agent reads about one computer."""

    computer: str
    prefix: str
    instructions: str
    skill_name: str
    skill: str


class Finding(Record, frozen=True):
    check: Check
    severity: Literal["error", "warning"]
    message: str
    tool: str | None = None
    computer: str | None = None


class Inspection(Record, frozen=True):
    tools: tuple[ToolInfo, ...]  # with those that are denied, which an agent does not see
    instructions: str
    menu: Menu
    guides: tuple[Guide, ...]
    findings: tuple[Finding, ...]
    list_bytes: int  # of the answer to `tools/list`


class Inspect(Request[Inspection], frozen=True):
    """All that a new connection with `scope` would be sent. It starts no computer and changes nothing.

    `prefixes` holds, by computer, prefixes to try in place of the real ones. `server` is the name that a
    client knows Jumpseat by, and puts in front of each tool's.
    """

    scope: Scope = Scope()
    prefixes: dict[str, str] = {}
    server: str = "jumpseat"


class Guess(Record, frozen=True):
    name: str
    reason: str


class GuessTool(Request[list[Guess]], frozen=True):
    """What an agent probably meant by a name that no tool has, likeliest first."""

    name: str
    arguments: Json = {}


class HttpEndpoint(Record, frozen=True):
    url: str
    token: str


class OpenHttp(Request[HttpEndpoint], frozen=True):
    """Serves MCP over HTTP from now on, at the same address after each restart."""

    new_token: bool = False
