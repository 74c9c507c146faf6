"""Finds a server's MCP address, and its card if it is an AgentEnv driver."""

from __future__ import annotations

import asyncio
import codecs
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
import msgspec

from jumpseat.attached.network import make_client
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json

CARD_PATH = "/.well-known/agent-env.json"
MAX_CARD_BYTES = 1024 * 1024
_CARD_SECONDS = 15


class Address(NamedTuple):
    url: str
    card: Json | None = None
    card_url: str | None = None


async def locate(url: str, headers: dict[str, str], environment: Mapping[str, str]) -> Address:
    """`url` is an MCP endpoint, a card, or the root that a card is under."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError
    except ValueError:
        hint = "Give one such as http://127.0.0.1:8000/mcp, or use --mcp-command for a program."
        raise JumpseatError("invalid_argument", "--mcp takes an http or https URL.", hint=hint) from None
    path = parts.path.rstrip("/")
    root = path.removesuffix(CARD_PATH).removesuffix("/mcp")
    card_url = parts._replace(path=root + CARD_PATH).geturl()
    card, problem = await _fetch(card_url, headers, environment)
    if card is None and path.endswith(CARD_PATH):
        hint = "Check the URL, and any --header that it needs."
        raise JumpseatError("target_unavailable", f"The card cannot be read: {problem}.", hint=hint)
    if card is None:
        return Address(url)
    if not path.endswith("/mcp"):
        url = parts._replace(path=_mcp_path(card, root)).geturl()
    return Address(url=url, card=card, card_url=card_url)


def _mcp_path(card: Json, root: str) -> str:
    """Only a path is taken from a card, so that it cannot send the person's headers to another host."""
    interfaces = card.get("additionalInterfaces")
    for interface in interfaces if isinstance(interfaces, list) else ():
        if isinstance(interface, dict) and interface.get("transport") == "mcp" and interface.get("url"):
            try:
                given = urlsplit(str(interface["url"]))
            except ValueError:
                message, hint = "The card's MCP address is not a URL.", "Give the server's /mcp URL itself."
                raise JumpseatError("target_unavailable", message, hint=hint) from None
            return given.path if given.netloc else f"{root}/{given.path.lstrip('/')}"
    return f"{root}/mcp"


async def _fetch(
    url: str, headers: dict[str, str], environment: Mapping[str, str]
) -> tuple[Json | None, str]:
    client = await asyncio.to_thread(make_client, httpx.AsyncClient, url, environment, headers=headers)
    try:
        async with (
            asyncio.timeout(_CARD_SECONDS),
            client,
            client.stream("GET", url, timeout=None) as response,
        ):
            if response.status_code != 200:
                return None, f"the server answered {response.status_code} {response.reason_phrase}"
            if "event-stream" in response.headers.get("content-type", ""):
                return None, "it is a stream"
            body = bytearray()
            async for piece in response.aiter_bytes():
                body += piece
                if len(body) > MAX_CARD_BYTES:
                    return None, "it is larger than 1 MiB"
        card = msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8))
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        return None, str(error) or "the server did not answer"
    except (ValueError, RecursionError):
        return None, "it is not JSON"
    return (card, "") if isinstance(card, dict) and "name" in card else (None, "it is not an AgentEnv card")
