"""The agent's side of the wire, for a request that goes on to an attached server."""

from __future__ import annotations

from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from jumpseat.attached.tracer import Tracer
from jumpseat.core.call import Call
from jumpseat.core.pipeline import Pipeline
from jumpseat.protocol.records import Json


class Exchange:
    """One request and its answer. For any other call it does nothing."""

    def __init__(self, ctx: ServerRequestContext[Any, Any], pipeline: Pipeline) -> None:
        self._ctx, self._pipeline = ctx, pipeline
        self._traced: tuple[Tracer, Call] | None = None

    def begun(self, call: Call) -> None:
        if call.runs_on is not None and (tool := self._pipeline.tool_of(call)) and tool.forwarded:
            tracer = call.runs_on.part(Tracer)
            self._traced = tracer, call
            request = self._message(method=self._ctx.method, params=dict(self._ctx.params or {}))
            tracer.passed("from agent", request, call, tool.name)

    def answered(self, result: Json) -> Json:
        self._reply(result=result)
        return result

    def refused(self, error: Json) -> MCPError:
        self._reply(error=error)
        return MCPError.from_error_data(types.ErrorData.model_validate(error))

    def _reply(self, **body: Json) -> None:
        if self._traced is not None:
            tracer, call = self._traced
            tracer.passed("to agent", self._message(**body), call)

    def _message(self, **fields: object) -> Json:
        return {"jsonrpc": "2.0", "id": self._ctx.request_id, **fields}
