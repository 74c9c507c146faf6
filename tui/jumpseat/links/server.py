"""Signed links that expire, served apart from every endpoint that controls anything."""

from __future__ import annotations

import asyncio
import math
import secrets
import time
from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from jumpseat.core.background import Background
from jumpseat.core.bus import Bus
from jumpseat.core.computer import Computer
from jumpseat.core.live_settings import LiveSettings
from jumpseat.errors import JumpseatError
from jumpseat.links.link import Kind, Link
from jumpseat.links.refusals import Cause
from jumpseat.links.router import FOLDER, PARAMETER, LinkRouter
from jumpseat.links.signing import Claim, Signer
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import Role
from jumpseat.settings import Settings
from jumpseat.webserver import WebServer

if TYPE_CHECKING:
    from starlette.types import ASGIApp

MAX_LINKS = 256
MAX_ENDED = 1024  # links whose cause of ending is remembered
MAX_PREVIEW_PORTS = 64
RESERVE = 32  # more of each, which only a person can have
_FAREWELL_SECONDS = 0.2  # for open connections to say why they end
_URL_SIGNS = "/%:@!$&'()*+,;=?"


class Links:
    def __init__(self, bus: Bus, background: Background, settings: LiveSettings) -> None:
        self._background, self._settings = background, settings
        self._signer = Signer()
        self._links: dict[str, Link] = {}
        self._ended: dict[str, Cause] = {}
        self._shared: WebServer | None = None
        self._ports: dict[str, WebServer] = {}  # by link; kept after its end, to say that it has ended
        self._listening = asyncio.Lock()
        bus.subscribe(self._on_event)
        settings.on_change.append(self._settings_changed)

    async def publish(
        self,
        app: ASGIApp,
        *,
        computer: Computer,
        expires_in: float,
        role: Role = "agent",
        while_private: bool = False,
        kind: Kind = "page",
        path: str = "/",
        release: Callable[[], None] | None = None,
    ) -> str:
        """A URL that serves `app`, which sees paths from its own root. `release` is called at its end.

        Open connections are cut when it expires, when the computer stops (a download needs none), and when a
        private takeover begins, unless `while_private`. `role` is that of whoever asked for it.
        """
        expires = math.ceil(time.time() + expires_in)
        reserve = RESERVE if role == "person" else 0
        link = Link(
            id=secrets.token_hex(8),
            kind=kind,
            app=app,
            computer=computer,
            expires=expires,
            while_private=while_private,
            release=release,
        )
        try:
            async with self._listening:
                self._end_expired()
                if len(self._links) >= MAX_LINKS + reserve:
                    raise _too_many(f"{len(self._links)} links")
                base = await self._base(link, reserve)
                self._links[link.id] = link
        except BaseException:
            link.end("stopped")
            raise
        link.timer = asyncio.get_running_loop().call_later(expires_in, self._end, link, "expired")
        token = self._signer.sign(Claim(link.id, expires))
        if kind != "preview":
            return f"{base}{FOLDER}/{token}{quote(path)}"
        address, mark, fragment = path.partition("#")
        query = f"{'&' if '?' in address else '?'}{PARAMETER}={token}"
        return f"{base}{quote(address, _URL_SIGNS)}{query}{mark}{quote(fragment, _URL_SIGNS)}"

    def _settings_changed(self, before: Settings) -> None:
        if before.links != self._settings.current.links:
            self._background.spawn(self.close("settings"))

    async def close(self, cause: Cause = "shutdown") -> None:
        """Ends every link. The next one starts listening again."""
        async with self._listening:
            for link in list(self._links.values()):
                self._end(link, cause)
            servers, self._shared, self._ports = [self._shared, *self._ports.values()], None, {}
            for server in filter(None, servers):
                await server.close(patience=_FAREWELL_SECONDS)

    async def _base(self, link: Link, reserve: int) -> str:
        """A preview is an agent's code in the person's browser, so it gets an origin of its own if it can."""
        settings = self._settings.current.links
        public = (settings.public_url or "").rstrip("/")
        if link.kind == "preview" and not public and not settings.port:
            return (await self._own_port(link, reserve)).url
        if self._shared is None:
            router = LinkRouter(self._signer, links=self._links, ended=self._ended)
            server = WebServer(router, same_origin=False)
            if public:
                name = _host_of(public)
                router.is_https = public.startswith("https:")
                router.host_for = name if "*" in name else None
            await server.start(settings.host, settings.port)
            self._shared = server
        if public:
            # The names of links that have ended stay too, up to a bound, so that they can say so.
            if len(self._shared.hosts) > 4 * MAX_LINKS:
                self._shared.hosts = {_host_of(public).replace("*", id) for id in self._links}
            self._shared.hosts.add(_host_of(public).replace("*", link.id))
        return public.replace("*", link.id) or self._shared.url

    async def _own_port(self, link: Link, reserve: int) -> WebServer:
        ended = [id for id in self._ports if id not in self._links]
        if (live := len(self._ports) - len(ended)) >= MAX_PREVIEW_PORTS + reserve:
            raise _too_many(f"{live} previews")
        if ended and len(self._ports) >= MAX_PREVIEW_PORTS:
            await self._ports.pop(ended[0]).close()
        router = LinkRouter(self._signer, links=self._links, ended=self._ended, only=link.id)
        server = WebServer(router, same_origin=False)
        await server.start(self._settings.current.links.host)
        self._ports[link.id], link.has_own_port = server, True
        return server

    def _end(self, link: Link, cause: Cause) -> None:
        if self._links.pop(link.id, None):
            self._ended[link.id] = cause
            if len(self._ended) > MAX_ENDED:
                del self._ended[next(iter(self._ended))]
            link.end(cause)

    def _end_expired(self) -> None:
        """A link's timer stands still while the machine sleeps, and its token goes by the wall clock."""
        for link in list(self._links.values()):
            if time.time() >= link.expires:
                self._end(link, "expired")

    def _on_event(self, event: ev.AnyEvent) -> None:
        if isinstance(event, ev.TakeoverChanged | ev.ComputerChanged | ev.ComputerRemoved):
            for link in list(self._links.values()):
                if isinstance(event, ev.ComputerRemoved) and event.name == link.computer.name:
                    self._end(link, "removed")
                elif link.kind != "download" and link.computer.info.status != "ready":
                    self._end(link, "stopped")
                elif link.is_withheld:
                    link.cut()


def _too_many(what: str) -> JumpseatError:
    hint = "Use one that you have, or wait for one to expire."
    return JumpseatError("limit_exceeded", f"{what} are live already.", hint=hint)


def _host_of(public_url: str) -> str:
    try:
        url = urlsplit(public_url)
        if url.scheme in ("http", "https") and url.hostname and public_url.endswith(f"//{url.netloc}"):
            return url.hostname
    except ValueError:
        pass
    raise JumpseatError(
        "invalid_argument",
        f"The setting links.public_url, {public_url!r}, is not an origin such as https://links.example.org.",
        hint="A person corrects it with `jumpseat config set`; it can have no path.",
    )
