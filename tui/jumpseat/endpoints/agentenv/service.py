"""The loopback server for drivers. Each computer's secret is the first part of the path."""

from __future__ import annotations

import asyncio
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from jumpseat.core.computer import Computer
from jumpseat.core.pipeline import Pipeline
from jumpseat.core.store import Store, Stored
from jumpseat.endpoints.agentenv import card, data
from jumpseat.endpoints.agentenv.driver import Driver, DriverConnection, Setup, with_applied
from jumpseat.endpoints.agentenv.extensions import methods_of
from jumpseat.endpoints.mcp.http import McpEndpoint
from jumpseat.errors import JumpseatError
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import Json
from jumpseat.webserver import WebServer, header, refuse, respond

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send

MAX_BODY = 16 * 1024 * 1024
MAX_ROLE = 200
_STATUS = {
    "invalid_argument": 400,
    "permission_denied": 403,
    "input_busy": 409,
    "limit_exceeded": 429,
    "unsupported": 501,
    "target_unavailable": 503,
    "timeout": 504,
}


class _Kept(Stored, frozen=True):
    port: int = 0
    drivers: dict[str, Setup] = {}


class Drivers:
    """A URL, and what was set through it, lasts until its computer is removed."""

    def __init__(self, file: Path, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._store = Store(file, _Kept)
        self._drivers: dict[str, Driver] = {}
        self._mcp = McpEndpoint(pipeline.background)
        self._server = WebServer(self._answer)
        self._starting = asyncio.Lock()
        self._unsubscribe = pipeline.bus.subscribe(self._on_event)

    async def listen(self) -> None:
        async with self._starting:
            if not self._server.port:
                kept = await self._store.read()
                for computer in self._pipeline.catalog.computers():
                    if setup := kept.drivers.get(computer.name):
                        self._add(computer, setup)
                await self._server.start(port=kept.port, or_any_port=True)

    async def url(self, computer: Computer) -> str:
        await self.listen()
        if computer.name not in self._drivers:
            self._add(computer, Setup(secrets.token_urlsafe(24)))
        await self._save()
        return f"{self._server.url}/{self._drivers[computer.name].setup.secret}"

    async def close(self) -> None:
        self._unsubscribe()
        await self._server.close()
        await self._mcp.close()

    def _add(self, computer: Computer, setup: Setup) -> None:
        self._drivers[computer.name] = Driver(computer, setup, self._pipeline, self._save)

    async def _save(self) -> None:
        setups = {name: driver.setup for name, driver in self._drivers.items()}
        await self._store.write(_Kept(port=self._server.port, drivers=setups))

    def _on_event(self, event: ev.AnyEvent) -> None:
        if isinstance(event, ev.ComputerRemoved) and event.name in self._drivers:
            del self._drivers[event.name]
            self._pipeline.background.spawn(self._save())

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        secret, _, rest = scope["path"][1:].partition("/")
        given = secret.encode(errors="replace")
        known = [d for d in self._drivers.values() if secrets.compare_digest(d.setup.secret.encode(), given)]
        role = (header(scope, "agentenv-role") or "").strip() or "default"
        if not known or scope["type"] != "http":
            await refuse(scope, send, 404, "No driver has this URL. `jumpseat computer url NAME` gives one.")
        elif len(role) > MAX_ROLE:
            await refuse(scope, send, 400, f"A role has at most {MAX_ROLE} characters.")
        elif f"/{rest.rstrip('/')}" == card.MCP_PATH:

            async def connect(name: str) -> DriverConnection:
                return DriverConnection(known[0], role, name)

            await self._mcp.handle(scope, receive, send, key=f"{secret} {role}", connect=connect)
        else:
            status, answer = await _route(known[0], role, scope["method"], f"/{rest}", receive)
            await respond(send, status, b"application/json", msgspec.json.encode(answer))


async def _route(driver: Driver, role: str, verb: str, path: str, receive: Receive) -> tuple[int, Json]:
    try:
        body = await _body(receive)
        if verb == "GET" and path in (card.CARD_PATH, "/"):
            if driver.spec.server is not None:
                await driver.computer.ready()
            return 200, card.card(driver, role)
        if (verb, path) == ("POST", card.DATA_PATH):
            return 200, await data.answer(driver, body)
        method = next((m for m in methods_of(driver) if (m.verb, m.path) == (verb, path)), None)
        if method is None:
            hint = f"The card at {card.CARD_PATH} lists what there is."
            return 404, _failure(JumpseatError("unsupported", f"There is no {verb} {path:.200}.", hint=hint))
        try:
            request = msgspec.json.decode(body or b"{}", type=method.shape)
        except (ValueError, RecursionError) as error:
            raise JumpseatError("invalid_argument", f"{error}.") from None
        return 200, await method.handler(driver, request)
    except JumpseatError as error:
        return _STATUS.get(error.code, 500), _failure(error)


async def _body(receive: Receive) -> bytes:
    body, more = bytearray(), True
    while more:
        message = await receive()
        body += message.get("body", b"")
        more = message.get("more_body", False)
        if len(body) > MAX_BODY:
            raise JumpseatError("limit_exceeded", "A request has at most 16 MiB.", hint="Send less at once.")
    return bytes(body)


def _failure(error: JumpseatError) -> Json:
    return {"ok": False, "error": with_applied(error.as_dict())}
