"""Serves an `AgentConnection` through the official SDK, in every protocol revision that the SDK speaks."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import mcp_types as types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel.server import Server
from mcp.server.session import ServerSession
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ToolsListChanged,
)
from mcp.shared.exceptions import MCPError
from mcp_types.methods import serialize_server_result
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from jumpseat import bulk
from jumpseat.attached import offers
from jumpseat.core.background import Background
from jumpseat.core.call import Call
from jumpseat.endpoints.listing.definitions import wire_result
from jumpseat.endpoints.mcp import tasks
from jumpseat.endpoints.mcp.connection import AgentConnection
from jumpseat.endpoints.mcp.offers import Offers
from jumpseat.endpoints.mcp.splicing import Splices
from jumpseat.endpoints.mcp.tracing import Exchange
from jumpseat.errors import JumpseatError
from jumpseat.protocol.attached import RPC_ERROR
from jumpseat.protocol.blocks import texts_of
from jumpseat.protocol.records import Json
from jumpseat.protocol.relay import ids_of_call
from jumpseat.version import VERSION

MAX_NAMES = 64
_BATCH = 100
Connect = Callable[[str], Awaitable[AgentConnection]]  # takes the name that the client gives
Context = ServerRequestContext[Any, Any]
_PRIVATE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
_LISTS = {
    "prompts/list": ("prompts", Offers.prompts),
    "resources/list": ("resources", Offers.resources),
    "resources/templates/list": ("resourceTemplates", Offers.templates),
}


class _TaskParams(types.RequestParams):
    task_id: str


class _Agent(NamedTuple):
    connection: AgentConnection
    tasks: tasks.Tasks


class McpServer:
    """The server for one client. Without a handshake that may be several agents, told apart by name."""

    def __init__(self, background: Background, connect: Connect) -> None:
        self._background, self._connect = background, connect
        self._agents: dict[str, _Agent] = {}
        self._joining = asyncio.Lock()
        self._session: ServerSession | None = None
        self._offered: list[str] = []  # the capabilities that a session was told of
        self.splices = Splices()
        self._bus = InMemorySubscriptionBus()
        self.sdk: Server[Any] = Server(
            "jumpseat",
            version=VERSION,
            get_tool_input_schema=lambda _: None,
            on_subscriptions_listen=ListenHandler(self._bus, max_subscriptions=16),
        )
        self.sdk.middleware[:] = [self._introduce, self._mark]
        self.sdk.extensions[tasks.EXTENSION] = {}
        self.sdk.add_request_handler("tools/list", types.PaginatedRequestParams, self._list)
        self.sdk.add_request_handler("tools/call", types.CallToolRequestParams, self._call)
        for method in _LISTS:
            self.sdk.add_request_handler(method, types.PaginatedRequestParams, self._list_offered)
        self.sdk.add_request_handler(offers.GET_PROMPT, types.GetPromptRequestParams, self._fetch)
        self.sdk.add_request_handler(offers.READ_RESOURCE, types.ReadResourceRequestParams, self._fetch)
        for verb in ("get", "update", "cancel"):
            self.sdk.add_request_handler(f"tasks/{verb}", _TaskParams, self._task)

    def leave(self) -> None:
        for agent in self._agents.values():
            _leave(agent)

    async def _agent(self, ctx: Context) -> _Agent:
        name = _client_name(ctx)
        if name not in self._agents:
            async with self._joining:
                if name not in self._agents:
                    await self._join(name)
        return self._agents[name]

    async def _join(self, name: str) -> None:
        try:
            connection = await self._connect(name)
        except JumpseatError as error:
            raise MCPError(code=types.INVALID_PARAMS, message=str(error)) from None
        if len(self._agents) >= MAX_NAMES:
            _leave(self._agents.pop(next(iter(self._agents))))
        connection.on_list_changed, connection.on_offers_changed = self._list_changed, self._offers_changed
        self._agents[name] = _Agent(connection=connection, tasks=tasks.Tasks(connection))
        _ = connection.actor  # which marks the agent as connected

    def _list_changed(self) -> None:
        self._background.spawn(self._bus.publish(ToolsListChanged()))
        if self._session is not None:
            self._background.spawn(self._session.send_tool_list_changed())

    def _offers_changed(self) -> None:
        for event in (PromptsListChanged(), ResourcesListChanged()):
            self._background.spawn(self._bus.publish(event))
        if self._session is not None and "prompts" in self._offered:
            self._background.spawn(self._session.send_prompt_list_changed())
        if self._session is not None and "resources" in self._offered:
            self._background.spawn(self._session.send_resource_list_changed())

    async def _introduce(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """The SDK has one set of instructions for a server, and each agent has its own."""
        result = await call_next(ctx)
        if ctx.method not in ("initialize", "server/discover") or not isinstance(result, dict):
            return result
        agent = await self._agent(ctx)
        # A client gives its model further tools for resources, so they are declared only where there are any.
        self._offered = agent.connection.offers().kinds
        capabilities = {
            key: item for key, item in result["capabilities"].items() if key not in offers.DEFINITIONS
        }
        capabilities |= {kind: {"listChanged": True} for kind in ("tools", *self._offered)}
        if ctx.method == "initialize":
            self._session = ctx.session
            capabilities.pop("extensions", None)
        text = agent.connection.instructions
        return {**result, "capabilities": capabilities, **({"instructions": text} if text else {})}

    async def _mark(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        result = await call_next(ctx)
        return self.splices.marked(result) if isinstance(result, dict) else result

    async def _list(self, ctx: Context, _: types.PaginatedRequestParams) -> Json:
        tools = (await self._agent(ctx)).connection.tools()
        if bulk.is_large(tools):
            tools = await asyncio.to_thread(_in_revision, tools, ctx.protocol_version)
        return await self.splices.set_aside({"tools": tools, **_PRIVATE}, "tools")

    async def _call(self, ctx: Context, params: types.CallToolRequestParams) -> Json:
        agent = await self._agent(ctx)
        connection, exchange = agent.connection, Exchange(ctx, agent.connection.pipeline)
        progress = ctx.session.report_progress if ctx.meta and "progress_token" in ctx.meta else None

        def begun(call: Call) -> None:
            exchange.begun(call)
            if connection.conversation and (ids := ids_of_call(ctx.meta)):
                connection.conversation.called(ids, call)

        result = await connection.call(params.name, params.arguments or {}, progress, begun)
        if _declares_tasks(ctx) and (handle := agent.tasks.handle_for(result)):
            return exchange.answered(handle)
        # An error has no room for notices, and Claude Code and Codex show the model none of its data.
        error = (result.meta or {}).get(RPC_ERROR)
        if error and len(result.content) == 1 and not connection.client.is_known:
            raise exchange.refused(error)
        answer = exchange.answered({**wire_result(result), "resultType": "complete"})
        return await self.splices.set_aside(answer, "content", "structuredContent")

    async def _list_offered(self, ctx: Context, _: types.PaginatedRequestParams) -> Json:
        key, items_of = _LISTS[ctx.method]
        items = items_of((await self._agent(ctx)).connection.offers())
        return await self.splices.set_aside({key: items, **_PRIVATE}, key)

    async def _fetch(
        self, ctx: Context, params: types.GetPromptRequestParams | types.ReadResourceRequestParams
    ) -> Json:
        connection = (await self._agent(ctx)).connection
        exchange, offered = Exchange(ctx, connection.pipeline), connection.offers()
        try:
            if isinstance(params, types.GetPromptRequestParams):
                forwarding = offered.to_get(params.name, params.arguments)
            else:
                forwarding = offered.to_read(params.uri)
        except JumpseatError as error:
            raise MCPError(code=types.INVALID_PARAMS, message=str(error)) from None
        result = await connection.fetch(forwarding, exchange.begun)
        if result.is_error:
            own = {"code": types.INTERNAL_ERROR, "message": "\n".join(texts_of(result))}
            raise exchange.refused((result.meta or {}).get(RPC_ERROR, own))
        hints = _PRIVATE if ctx.method == offers.READ_RESOURCE else {"resultType": "complete"}
        answer = exchange.answered({**offers.as_answer(ctx.method, result), **hints})
        return await self.splices.set_aside(answer, "contents", "messages")

    async def _task(self, ctx: Context, params: _TaskParams) -> Json:
        if ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            raise MCPError(code=types.METHOD_NOT_FOUND, message="Method not found", data=ctx.method)
        if not _declares_tasks(ctx):
            needed: Json = {"requiredCapabilities": {"extensions": {tasks.EXTENSION: {}}}}
            message = f"{ctx.method} needs the extension {tasks.EXTENSION}."
            raise MCPError(code=types.MISSING_REQUIRED_CLIENT_CAPABILITY, message=message, data=needed)
        own = (await self._agent(ctx)).tasks
        handlers = {"tasks/get": own.get, "tasks/update": own.update, "tasks/cancel": own.cancel}
        try:
            answer = await handlers[ctx.method](params.task_id)
        except JumpseatError as error:
            raise MCPError(code=types.INVALID_PARAMS, message=str(error)) from None
        return await self.splices.set_aside(answer, "result")


def _in_revision(tools: list[Json], version: str) -> list[Json]:
    """Definitions with only the fields that a revision has, as the SDK gives them in a short list."""
    pages = ({"tools": tools[start : start + _BATCH], **_PRIVATE} for start in range(0, len(tools), _BATCH))
    return [tool for page in pages for tool in serialize_server_result("tools/list", version, page)["tools"]]


def _leave(agent: _Agent) -> None:
    agent.tasks.release_all()
    agent.connection.leave()


def _client_name(ctx: Context) -> str:
    if ctx.method == "initialize":
        return str((ctx.params or {})["clientInfo"]["name"])
    given = ctx.session.client_params
    return given.client_info.name if given is not None else "agent"


def _declares_tasks(ctx: Context) -> bool:
    capabilities = ctx.session.client_capabilities
    declared = capabilities is not None and tasks.EXTENSION in (capabilities.extensions or {})
    return declared and ctx.protocol_version in MODERN_PROTOCOL_VERSIONS
