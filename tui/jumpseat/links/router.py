"""Decides which link a request belongs to, from the token in its path, its query or its cookie."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from jumpseat.links.link import Link
from jumpseat.links.refusals import Cause, refuse_for
from jumpseat.links.signing import Signer
from jumpseat.webserver import header, refuse

if TYPE_CHECKING:
    from starlette.types import Message, Receive, Scope, Send

FOLDER = "/_jumpseat"
PARAMETER = "jumpseat_link"
_IN_PATH = re.compile(rf"{FOLDER}/([^/]*)(/.*)", re.DOTALL)


def cookies(scope: Scope) -> list[tuple[str, str]]:
    pairs = (pair.strip().partition("=") for pair in (header(scope, "cookie") or "").split(";"))
    return [(name, value) for name, _, value in pairs if name]


class LinkRouter:
    """The application of one listener.

    A previewed page asks for `/src/main.js` with no token, so the first request of a preview sets a cookie.
    """

    def __init__(
        self,
        signer: Signer,
        *,
        links: Mapping[str, Link],
        ended: Mapping[str, Cause],
        only: str | None = None,
    ) -> None:
        self._signer, self._links, self._ended, self._only = signer, links, ended, only
        # Browsers share a host's cookies among its ports.
        self._cookie = f"{PARAMETER}_{only}" if only else PARAMETER
        self.host_for: str | None = None  # a name with `*`, which stands for a link's id
        self.is_https = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fields = scope["query_string"].decode("latin-1").split("&")
        given = [field.partition("=")[2] for field in fields if field.startswith(f"{PARAMETER}=")]
        if in_path := _IN_PATH.fullmatch(scope["path"]):
            token = in_path[1]
        elif given:
            token = given[-1]
        elif self._is_own_page(scope):
            token = dict(cookies(scope)).get(self._cookie, "")
        else:
            return await refuse(scope, send, 403, "Another site may not use this link.")
        claim = self._signer.verify(token)
        if claim is None or not self._is_served_here(claim.id, scope):
            return await refuse_for("invalid", scope, send)
        if (link := self._links.get(claim.id)) is None or time.time() >= claim.expires:
            return await refuse_for(self._ended.get(claim.id, "expired"), scope, send)
        if (link.kind == "preview") == bool(in_path) or link.has_own_port != bool(self._only):
            return await refuse_for("invalid", scope, send)
        if in_path:
            scope = {**scope, "path": in_path[2], "raw_path": None}
        elif header(scope, "service-worker"):
            # One would stay in the browser, and see the links that later open at this origin.
            return await refuse(scope, send, 403, "A preview cannot install a service worker.")
        elif given:
            rest = "&".join(field for field in fields if not field.startswith(f"{PARAMETER}="))
            scope = {**scope, "query_string": rest.encode("latin-1")}
            send = self._setting_cookie(send, token, claim.expires)
        return await link.serve(scope, receive, send)

    def _is_served_here(self, id: str, scope: Scope) -> bool:
        if self.host_for is not None:
            return (header(scope, "host") or "").lower().partition(":")[0] == self.host_for.replace("*", id)
        return self._only in (None, id)

    @staticmethod
    def _is_own_page(scope: Scope) -> bool:
        """A browser sends the cookie with a request from any page on this host, other previews included."""
        if (site := header(scope, "sec-fetch-site")) is not None:
            # A link that was clicked on another site may redirect. That site cannot read the page it opens.
            opens_page = header(scope, "sec-fetch-dest") == "document" and scope.get("method") == "GET"
            return opens_page or site in ("same-origin", "none")
        origin = header(scope, "origin")
        hosts = (header(scope, "host"), header(scope, "x-forwarded-host"))
        return origin is None or origin.partition("://")[2] in hosts

    def _setting_cookie(self, send: Send, token: str, expires: int) -> Send:
        # It outlasts the link a little, so that the refusal can say that it expired.
        age = round(expires - time.time()) + 3600
        cookie = f"{self._cookie}={token}; Path=/; Max-Age={age}; HttpOnly; SameSite=Lax"
        cookie += "; Secure" * self.is_https

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message["headers"], (b"set-cookie", cookie.encode())]}
            await send(message)

        return sending
