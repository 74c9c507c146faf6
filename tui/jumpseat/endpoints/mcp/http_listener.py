"""MCP's HTTP address: it asks for the token, and reads a connection's flags from the URL."""

from __future__ import annotations

import asyncio
import hmac
import secrets
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

import msgspec

from jumpseat.core.background import Background
from jumpseat.core.clients import SCRIPT, recognise
from jumpseat.core.store import Store, Stored
from jumpseat.endpoints.mcp.agents import Agents
from jumpseat.endpoints.mcp.connection import AgentConnection
from jumpseat.errors import JumpseatError, unknown
from jumpseat.lazy import preload
from jumpseat.protocol.inspect import HttpEndpoint, Scope
from jumpseat.settings import Settings
from jumpseat.webserver import WebServer, header, refuse

if TYPE_CHECKING:
    from starlette import types as asgi

    from jumpseat.endpoints.mcp.http import McpEndpoint

PATH = "/mcp"
_FLAGS = ("computer", "prefixed", "tool-placement", "name", "script")
_TIMEOUT_SECONDS = 60  # how long Claude Code waits for an answer over HTTP


class _Saved(Stored, frozen=True):
    token: str = ""
    port: int = 0


class HttpListener:
    """Nothing listens until a person asks for the address. It then stays the same across restarts."""

    def __init__(self, file: Path, agents: Agents, background: Background) -> None:
        self._agents, self._background = agents, background
        self._bus, self._settings = agents.bus, agents.settings
        self._settings.on_change.append(self._settings_changed)
        self._store = Store(file, _Saved)
        self._token = ""
        self._server: WebServer | None = None
        self._endpoint: McpEndpoint | None = None
        self._turn = asyncio.Lock()

    async def reopen(self) -> None:
        """Listens if a person has asked for that before."""
        try:
            if (await self._store.read()).token:
                await self.open()
        except JumpseatError as error:
            self._bus.problem("http", f"Agents cannot connect over HTTP. {error}")

    async def open(self, *, new_token: bool = False) -> HttpEndpoint:
        async with self._turn:
            saved, wanted = await self._store.read(), self._settings.current.http.port
            if new_token or (self._server is not None and wanted not in (0, self._server.port)):
                await self.close()
            self._token = saved.token if saved.token and not new_token else secrets.token_urlsafe(32)
            if self._server is None:
                server = WebServer(self._serve)
                try:
                    await server.start(port=wanted or saved.port)
                except JumpseatError as error:
                    hint = "Free it, or run `jumpseat config set http.port PORT` and `mcp-config` again."
                    raise JumpseatError(error.code, error.message, hint=hint) from None
                self._server = server
            if (now := _Saved(token=self._token, port=self._server.port)) != saved:
                await self._store.write(now)
            self._bus.problem("http", None)
            return HttpEndpoint(url=self._server.url + PATH, token=self._token)

    def _settings_changed(self, before: Settings) -> None:
        if before.http != self._settings.current.http:
            self._background.spawn(self.reopen())

    async def close(self) -> None:
        server, endpoint, self._server, self._endpoint = self._server, self._endpoint, None, None
        if server is not None:
            await server.close()
        if endpoint is not None:
            await endpoint.close()

    async def _serve(self, request: asgi.Scope, receive: asgi.Receive, send: asgi.Send) -> None:
        scheme, _, token = (header(request, "authorization") or "").partition(" ")
        is_right = hmac.compare_digest(token.strip().encode(), self._token.encode())
        if scheme.lower() != "bearer" or not is_right:
            text = "The token is missing or wrong. `jumpseat mcp-config CLIENT --http` prints the settings."
            return await refuse(request, send, 401, text)
        if request["type"] != "http" or request["path"].rstrip("/") != PATH:
            return await refuse(request, send, 404, f"MCP is served at {PATH}.")
        query = request["query_string"].decode("latin-1")
        try:
            scope = _scope(query)
        except JumpseatError as error:
            return await refuse(request, send, 400, str(error))

        async def connect(name: str) -> AgentConnection:
            workspace = await self._agents.prepare(scope)
            client = SCRIPT if scope.script else recognise(name, timeout_seconds=_TIMEOUT_SECONDS)
            return await self._agents.connect(name, scope, workspace, origin="http", client=client)

        await preload("jumpseat.endpoints.mcp.http")
        from jumpseat.endpoints.mcp.http import McpEndpoint

        self._endpoint = self._endpoint or McpEndpoint(self._background)
        return await self._endpoint.handle(request, receive, send, key=query, connect=connect)


def _scope(query: str) -> Scope:
    given: dict[str, list[str]] = {flag: [] for flag in _FLAGS}
    for flag, value in parse_qsl(query, keep_blank_values=True):
        if flag not in given:
            raise unknown("URL parameter", flag, _FLAGS)
        given[flag].append(value)
    fields = {
        "computers": given["computer"],
        "prefixed": any(value not in ("0", "false") for value in given["prefixed"]),
        "script": any(value not in ("0", "false") for value in given["script"]),
        "placement": dict(value.rpartition("=")[::2] for value in given["tool-placement"]),
        "name": next(iter(given["name"]), None),
    }
    try:
        return msgspec.convert(fields, Scope)
    except msgspec.ValidationError:
        raise JumpseatError(
            "invalid_argument", "Write tool-placement as TOOL=toolbox or TOOL=direct."
        ) from None
