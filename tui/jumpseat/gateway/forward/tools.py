"""A tool of another MCP server, which is renamed and otherwise left as that server declared it."""

from __future__ import annotations

import itertools
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from jumpseat.protocol.records import Json, Preview
from jumpseat.tools.base import Params, Tool

if TYPE_CHECKING:
    from jumpseat.daemon.calls import Call

# In a result's `meta`: the server answered with this JSON-RPC error, which the agent gets as one too.
RPC_ERROR = "jumpseat/rpcError"


class ForwardedParams(Params):
    """Arguments that only their own server can judge."""

    arguments: Json

    def summary(self) -> str:
        return " ".join(f"{key}={value!r:.80}" for key, value in itertools.islice(self.arguments.items(), 8))

    def subjects(self) -> dict[str, str]:
        given = {key: self.arguments.get(key) for key in ("command", "path")}
        return {key: value for key, value in given.items() if isinstance(value, str)}

    async def preview(self, call: Call) -> Preview:
        return Preview(json.dumps(self.arguments, indent=2, ensure_ascii=False), "json")


@dataclass(frozen=True)
class ForwardedTool(Tool):
    declared: Json = field(default_factory=dict, hash=False)

    @cached_property
    def schema(self) -> Json:
        schema = self.declared.get("inputSchema")
        return schema if isinstance(schema, dict) else {}

    def parse(self, arguments: Json, also: tuple[str, ...] = ()) -> Params:
        return ForwardedParams.model_construct(arguments=arguments)
