"""Translates headers between the person's browser and a previewed server, which believes it is local."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from jumpseat.links.router import PARAMETER, cookies
from jumpseat.webserver import header

if TYPE_CHECKING:
    from starlette.types import Scope

MAX_COOKIES = 256

Headers = list[tuple[bytes, bytes]]
_HOP_BY_HOP = frozenset(
    {
        b"connection",
        b"keep-alive",
        b"proxy-authorization",
        b"te",
        b"trailer",
        b"transfer-encoding",
        b"upgrade",
    }
)
_REWRITTEN = frozenset({b"host", b"cookie", b"origin", b"referer", b"expect", b"forwarded"})
# These would act on the person's other sites at this host, or outlast the link.
_OVERREACHING = frozenset({b"clear-site-data", b"strict-transport-security", b"alt-svc"})


class Translator:
    def __init__(self, port: int) -> None:
        self._host = f"localhost:{port}"
        self._own_url = re.compile(rb"https?://(localhost|127\.0\.0\.1|\[::1\]|0\.0\.0\.0):%d(/+|$)" % port)
        # A browser sends every cookie of the host, those of the person's other local programs included.
        # So the server gets back only what it set itself.
        self._cookies: dict[tuple[str, str], None] = {}

    def request(self, scope: Scope) -> Headers:
        dropped = _HOP_BY_HOP | _REWRITTEN
        passed: Headers = [
            (name, value)
            for name, value in scope["headers"]
            if name not in dropped and not name.startswith((b"x-forwarded-", b"sec-websocket-"))
        ]
        added = {
            "host": self._host,
            "cookie": "; ".join("=".join(pair) for pair in cookies(scope) if pair in self._cookies),
            "origin": self._as_local(scope, header(scope, "origin") or ""),
            "referer": self._as_local(scope, header(scope, "referer") or ""),
        }
        return passed + [(name.encode(), value.encode("latin-1")) for name, value in added.items() if value]

    def response(self, headers: Iterable[tuple[bytes, bytes]]) -> Headers:
        passed = []
        for name, value in ((name.lower(), value) for name, value in headers):
            if name == b"location" and (own := self._own_url.match(value)):
                value = b"/" + value[own.end() :]
            elif name == b"set-cookie":
                key, _, content = value.decode("latin-1").partition(";")[0].partition("=")
                if PARAMETER in key + content:
                    continue
                self._cookies[key.strip(), content.strip()] = None
                if len(self._cookies) > MAX_COOKIES:
                    del self._cookies[next(iter(self._cookies))]
                value = re.sub(rb"(?i);\s*domain\s*=[^;]*", b"", value)
            if name not in _HOP_BY_HOP and name not in _OVERREACHING:
                passed.append((name, value))
        return passed

    def _as_local(self, scope: Scope, url: str) -> str:
        host, slash, rest = url.partition("://")[2].partition("/")
        if host not in (header(scope, "host"), header(scope, "x-forwarded-host")):
            return url
        return f"http://{self._host}{slash}{re.sub(f'[?&]{PARAMETER}=[^&]*', '', rest)}"
