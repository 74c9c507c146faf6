"""One session with a forwarded server. What it declares and answers is kept as it was on the wire."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from contextvars import Context, ContextVar
from typing import Any, NamedTuple, cast

import mcp_types as types
import msgspec
from mcp import InputRequiredRoundsExceededError
from mcp.client._input_required import run_input_required_driver
from mcp.client.oauth import OAuthError
from mcp.client.session import ClientRequestContext, ClientSession
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from msgspec.structs import replace
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from jumpseat import bulk
from jumpseat.attached import offers
from jumpseat.attached.asking import Asking
from jumpseat.attached.declared import Declared
from jumpseat.attached.tap import Tap
from jumpseat.attached.tracer import Tracer
from jumpseat.attached.transports import Program, Remote
from jumpseat.core.call import Progress
from jumpseat.core.results import text_block
from jumpseat.errors import JumpseatError
from jumpseat.protocol.attached import RPC_ERROR
from jumpseat.protocol.blocks import rpc_error_text
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.text import one_line
from jumpseat.version import VERSION

MAX_LISTED = 2000  # of tools, prompts, resources and templates each
MAX_LIST_BYTES = 8 * 1024 * 1024
_CLOSE_SECONDS = 3
_OFFERS_SECONDS = 10
_SEE_WIRE = "A person can see it with `jumpseat computer logs NAME --wire`."
_UNSIGNED = "could not be signed in to"
_SIGN_IN = "A person can sign in with `jumpseat computer refresh NAME`."
_RAW: TypeAdapter[Any] = TypeAdapter(Json)
_BLOCK: TypeAdapter[Any] = TypeAdapter(types.ContentBlock)
_CHECKED_CHARACTERS = 4096
_aside: ContextVar[Json] = ContextVar("aside")  # the large fields of the result that this task waits for
_Request = types.Request[Json | None, str]


class Gone(Exception):
    """The server no longer serves. The text says how, as in "exited with status 1"."""


class _List(NamedTuple):
    method: str
    key: str  # of the items in a page
    name: str  # of what tells one from another


_TOOLS = _List("tools/list", "tools", "name")
# By their field of `Declared`, with the capability that a server needs for each.
_OFFERED: dict[str, tuple[str, _List, type[BaseModel]]] = {
    "prompts": ("prompts", _List("prompts/list", "prompts", "name"), types.Prompt),
    "resources": ("resources", _List("resources/list", "resources", "uri"), types.Resource),
    "templates": (
        "resources",
        _List("resources/templates/list", "resourceTemplates", "uriTemplate"),
        types.ResourceTemplate,
    ),
}
_CHANGED = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)


class Upstream:
    def __init__(
        self, transport: Program | Remote, tracer: Tracer, asking: Asking, list_changed: Callable[[], None]
    ) -> None:
        self._transport, self._list_changed = transport, list_changed
        self._tracer, self._asking = tracer, asking
        self.ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._opened = asyncio.Event()
        self._session: ClientSession
        self._page: Json = {}
        self._listing = asyncio.Lock()
        # The SDK's contexts must be entered and left by one task. It inherits no call from this one.
        self._task = asyncio.create_task(self._run(), context=Context())

    async def opened(self) -> Declared:
        """What the server says of itself in the handshake."""
        await self._opened.wait()
        if self.ended.done():
            raise Gone(self.ended.result())
        info, has = self._session.server_info, self._session.server_capabilities
        return Declared(
            server=info.name if info else "",
            instructions=self._session.instructions or "",
            offers=tuple(kind for kind in offers.DEFINITIONS if getattr(has, kind, None) is not None),
        )

    async def listed(self, known: Declared) -> Declared:
        """`known` with all lists read afresh. A fault in prompts or resources does not cost the tools."""
        has = self._session.server_capabilities
        has_tools = not known.offers or (has is not None and has.tools is not None)
        lists = {"tools": await self._all(_TOOLS) if has_tools else ()}
        for field, (capability, wanted, shape) in _OFFERED.items():
            if capability in known.offers:
                try:
                    async with asyncio.timeout(_OFFERS_SECONDS):
                        lists[field] = await asyncio.to_thread(_valid, await self._all(wanted), shape)
                except (Gone, TimeoutError) as error:
                    text = f"Its {field} are not served: it {str(error) or 'did not list them in time'}."
                    self._tracer.output.add("jumpseat", text, "warning")
        return replace(known, **lists)

    async def _all(self, wanted: _List) -> tuple[Json, ...]:
        found: dict[str, Json] = {}
        cursor, total = None, 0
        async with self._listing:
            for _ in range(MAX_LISTED):
                listed = (await self._read_page(wanted, cursor)).get(wanted.key)
                for item in listed if isinstance(listed, list) else ():
                    if isinstance(item, dict) and isinstance(name := item.get(wanted.name), str) and name:
                        found.setdefault(name, item)
                total += len(msgspec.json.encode(listed))
                if len(found) > MAX_LISTED or total > MAX_LIST_BYTES:
                    break
                if not isinstance(cursor := self._page.get("nextCursor"), str) or not cursor:
                    return tuple(found.values())
        raise Gone(
            f"lists more than {MAX_LISTED} {wanted.key} or pages, or more than {MAX_LIST_BYTES >> 20} MiB"
        )

    async def _read_page(self, wanted: _List, cursor: str | None) -> Json:
        self._page = {}
        try:
            if wanted is _TOOLS:  # The SDK learns from this which arguments go into headers.
                await self._session.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
            else:
                params = {"cursor": cursor} if cursor else None
                await self._session.send_request(_Request(method=wanted.method, params=params), _RAW)
        except ValidationError:
            pass  # One faulty item does not cost the others, and the checks name a tool.
        except MCPError as error:
            if wanted is _TOOLS or error.code != types.METHOD_NOT_FOUND:
                raise Gone(self._transport.trouble or f"did not list its {wanted.key}: {error}") from None
        except OAuthError as error:
            raise Gone(_reason(error)) from None
        return self._page

    async def call(self, name: str, arguments: Json, progress: Progress | None) -> ToolResult:
        is_offer = name in offers.METHODS
        method, params = (
            (name, arguments) if is_offer else ("tools/call", {"name": name, "arguments": arguments})
        )
        try:
            raw = await self._with_input(method, params, progress)
        except (ConnectionClosedError, SessionNotFoundError) as error:
            raise Gone(self.end(_reason(error))) from None
        except OAuthError as error:
            raise JumpseatError("permission_denied", f"The server {_reason(error)}.", hint=_SIGN_IN) from None
        except MCPError as error:
            sent = error.error.model_dump(exclude_none=True)
            return ToolResult([text_block(rpc_error_text(sent))], is_error=True, meta={RPC_ERROR: sent})
        except ValidationError:
            raise JumpseatError(
                "internal", "The server's answer is not a valid tool result.", hint=_SEE_WIRE
            ) from None
        if is_offer:
            return offers.as_result(method, raw)
        if "content" not in raw and raw.get("resultType", "complete") != "complete":
            raise JumpseatError("unsupported", "The server's answer is of an unknown kind.", hint=_SEE_WIRE)
        meta = {k: v for k, v in (raw.get("_meta") or {}).items() if k != types.SERVER_INFO_META_KEY}
        structured = raw.get("structuredContent")
        structured = structured if isinstance(structured, dict) else None
        return ToolResult(
            content=raw.get("content", []),
            structured=structured,
            is_error=bool(raw.get("isError")),
            meta=meta or None,
        )

    async def _with_input(self, method: str, params: Json, progress: Any) -> Json:
        """From 2026 on, a server puts its questions in a result, and is asked again with the answers."""

        async def send(responses: Any = None, state: str | None = None) -> Json | types.InputRequiredResult:
            given = {"inputResponses": responses, "requestState": state}
            more = {
                key: to_jsonable_python(value, by_alias=True, exclude_none=True)
                for key, value in given.items()
                if value
            }
            aside: Json = {}
            _aside.set(aside)
            request = _Request(method=method, params=params | more)
            raw: Json = await self._session.send_request(request, _RAW, progress_callback=progress) | aside
            if "content" in aside:
                await asyncio.to_thread(_check_blocks, aside["content"])
            is_question = raw.get("resultType") == "input_required"
            return types.InputRequiredResult.model_validate(raw) if is_question else raw

        async def answer(key: str, request: types.InputRequest) -> Any:
            context = ClientRequestContext(session=self._session, request_id=key)
            return await self._session.dispatch_input_request(context, request)

        if isinstance(first := await send(), dict):
            return first
        try:
            return await run_input_required_driver(first, dispatch=answer, retry=send)
        except InputRequiredRoundsExceededError:
            raise JumpseatError("limit_exceeded", "The server does not stop asking for input.") from None

    async def ping(self) -> None:
        """Returns once the server shows any sign of life; a refusal is one."""
        try:
            await self._session.send_request(_Request(method="ping", params=None), _RAW)
        except (ConnectionClosedError, SessionNotFoundError) as error:
            raise Gone(self.end(_reason(error))) from None
        except (MCPError, ValidationError, OAuthError):
            pass

    def end(self, reason: str = "ended") -> str:
        if not self.ended.done():
            if (trouble := self._transport.trouble) is not None:
                reason = f"{trouble}, and {reason}" if reason.startswith(_UNSIGNED) else trouble
            self.ended.set_result(self._tracer.hide(reason))
            if not self._opened.is_set():
                self._task.cancel()
            self._opened.set()
        return self.ended.result()

    async def close(self) -> None:
        self.end("was stopped")
        await asyncio.wait([self._task], timeout=_CLOSE_SECONDS)
        self._task.cancel()
        await asyncio.wait([self._task], timeout=_CLOSE_SECONDS)

    async def _run(self) -> None:
        info = types.Implementation(name="jumpseat", version=VERSION)
        reason = "ended"
        try:
            async with (
                self._transport.open(self._on_end) as (incoming, outgoing),
                ClientSession(
                    cast(Any, Tap(incoming, self._tracer, self._on_end)),
                    cast(Any, Tap(outgoing, self._tracer, self._on_end)),
                    elicitation_callback=self._asking.elicit,
                    log_level="debug",
                    client_info=info,
                    message_handler=self._on_message,
                    middleware=[self._keep_page, _set_aside],
                ) as self._session,
            ):
                await self._shake_hands()
                self._opened.set()
                await asyncio.shield(self.ended)
        except Exception as error:
            reason = _reason(error)
        finally:
            self._opened.set()
            self.end(reason)

    async def _shake_hands(self) -> None:
        """The older way goes first: some servers end at a first request that is not `initialize`."""
        try:
            await self._session.initialize()
        except ConnectionClosedError:
            raise
        except MCPError as refusal:
            with contextlib.suppress(MCPError, ValidationError):
                await self._session.discover()
                return
            raise refusal

    def _on_end(self) -> None:
        # Not from within the SDK's own read, which `end` may cancel.
        asyncio.get_running_loop().call_soon(self.end)

    async def _on_message(self, message: object) -> None:
        if isinstance(message, _CHANGED):
            self._list_changed()

    async def _keep_page(self, message: Any, call_next: Any) -> Any:
        result = await call_next(message)
        if message.method.endswith("/list"):
            self._page = result
        return result


async def _set_aside(message: Any, call_next: Any) -> Any:
    """The SDK would check and copy a large result in one turn of the event loop, so it gets an empty one."""
    result = await call_next(message)
    if message.method == "tools/call":
        for field, kind in (("content", list), ("structuredContent", dict)):
            if isinstance(result.get(field), kind) and bulk.is_large(result[field]):
                _aside.get()[field] = result[field]
                result = {**result, field: kind()}
    return result


def _valid(items: tuple[Json, ...], shape: type[BaseModel]) -> tuple[Json, ...]:
    """A client would refuse a list with a faulty item whole."""
    kept = []
    for item in items:
        with contextlib.suppress(ValidationError):
            shape.model_validate(item, by_name=False, strict=True)
            kept.append(item)
    return tuple(kept)


def _check_blocks(blocks: list[Any]) -> None:
    for block in blocks:
        _BLOCK.validate_python(_shortened(block), by_name=False)


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    return value[:_CHECKED_CHARACTERS] if isinstance(value, str) else value


def _reason(error: BaseException) -> str:
    failed = "failed"
    while isinstance(error, BaseExceptionGroup) or error.__cause__ is not None:
        failed = _UNSIGNED if isinstance(error, OAuthError) else failed
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error
    failed = _UNSIGNED if isinstance(error, OAuthError) else failed
    return f"{failed}: {one_line(str(error) or type(error).__name__, 400)}"
