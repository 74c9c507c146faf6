"""What another MCP server declared. Its tools are renamed and nothing else, and are kept across restarts."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from pydantic import ValidationError

from jumpseat.core.store import Stored
from jumpseat.core.tool import Params, Tool
from jumpseat.protocol.records import Json, Subject
from jumpseat.text import one_line

# With any other at the top of a schema, only a validator could say whether a further key is allowed.
_PLAIN_KEYWORDS = {"type", "properties", "additionalProperties", "required", "title", "description"}
_PLAIN_KEYWORDS |= {"$schema", "$defs", "definitions"}
_STRICTEST_REVISION = "2025-11-25"  # The next one takes more kinds of schema.


class ForwardedParams(Params):
    """Arguments that only their own server can judge."""

    arguments: Json

    def as_given(self) -> Json:
        return self.arguments

    def acts_on(self) -> Subject:
        """If the server has a screen at all, that is where its work shows."""
        return Subject(kind="desktop")

    def for_rules(self) -> dict[str, str]:
        given = {key: self.arguments.get(key) for key in ("command", "path")}
        return {key: value for key, value in given.items() if isinstance(value, str)}


@dataclass(frozen=True, kw_only=True)
class ForwardedTool(Tool):
    declared: Json = field(default_factory=dict, hash=False)

    @cached_property
    def schema(self) -> Json:
        schema = self.declared.get("inputSchema")
        return schema if isinstance(schema, dict) else {}

    @cached_property
    def fault(self) -> str | None:
        """Why MCP cannot carry this definition. A list with it in would be refused whole.

        Preload `mcp_types.methods` first, unless the SDK is loaded.
        """
        from mcp_types.methods import serialize_server_result

        try:
            serialize_server_result("tools/list", _STRICTEST_REVISION, {"tools": [self.declared]})
        except ValidationError as error:
            problem = error.errors()[0]
            return one_line(f"its {'.'.join(map(str, problem['loc'][2:]))} is not valid ({problem['msg']})")
        return None

    @property
    def needs_tasks(self) -> bool:
        execution = self.declared.get("execution")
        return isinstance(execution, dict) and execution.get("taskSupport") == "required"

    def result_takes(self, key: str) -> bool:
        schema = self.declared.get("outputSchema")
        if not isinstance(schema, dict):
            return True
        is_open = schema.get("additionalProperties", True) in (True, {})
        properties = schema.get("properties")
        is_taken = isinstance(properties, dict) and key in properties
        return is_open and not is_taken and schema.keys() <= _PLAIN_KEYWORDS

    def parse(self, arguments: Json, also: tuple[str, ...] = ()) -> Params:
        return ForwardedParams.model_construct(arguments=arguments)


class Declared(Stored, frozen=True):
    tools: tuple[Json, ...] = ()  # as they were on the wire, under their own names
    server: str = ""  # the name that the server gives itself
    instructions: str = ""
    card: Json | None = None  # of an AgentEnv driver
    card_url: str | None = None
    offers: tuple[str, ...] = ()  # "prompts" and "resources", if it has them
    prompts: tuple[Json, ...] = ()
    resources: tuple[Json, ...] = ()
    templates: tuple[Json, ...] = ()


def changed_fields(before: Json, now: Json) -> str:
    """As in `description, inputSchema`."""
    return one_line(", ".join(key for key in before | now if before.get(key) != now.get(key)))
