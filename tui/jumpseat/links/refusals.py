"""Why a link does not serve: in words for a person, and by a name that a page's script can act on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from jumpseat.webserver import respond

if TYPE_CHECKING:
    from starlette.types import Scope, Send

Cause = Literal["invalid", "expired", "stopped", "removed", "settings", "shutdown", "private", "crowded"]
PRIVATE = "A person has private control of this computer. Try again after they hand it back."
_RETRY_SECONDS = b"2"
_ANSWERS: dict[Cause, tuple[int, str]] = {
    "invalid": (
        403,
        "This link is not valid. It may be cut short, or older than the daemon. Ask for a new one.",
    ),
    "expired": (410, "This link has expired. Ask for a new one."),
    "stopped": (410, "This link ended when its computer was stopped, reset or removed. Ask for a new one."),
    "removed": (410, "This link ended when its computer was removed."),
    "settings": (410, "This link ended when the settings for links changed. Ask for a new one."),
    "shutdown": (410, "This link ended when the daemon stopped. Ask for a new one."),
    "private": (423, PRIVATE),
    "crowded": (403, "This link takes no more viewers. Close one of them."),
}


async def refuse_for(cause: Cause, scope: Scope, send: Send, *, retry: bool = False) -> None:
    """Answers a request, or closes a WebSocket. With `retry` a browser keeps asking by itself."""
    if scope["type"] == "websocket":
        await send({"type": "websocket.close", "code": 1008, "reason": cause})
        return
    status, text = _ANSWERS[cause]
    headers = [(b"jumpseat-cause", cause.encode()), (b"cache-control", b"no-store")]
    if retry:
        headers.append((b"refresh", _RETRY_SECONDS))
    await respond(send, status, b"text/plain; charset=utf-8", f"{text}\n".encode(), *headers)
