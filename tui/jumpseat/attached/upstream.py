"""One session with a forwarded server. What it declares and answers is kept as it was on the wire."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import mcp_types as types
import msgspec
from mcp.client.session import ClientSession
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import TypeAdapter, ValidationError

from jumpseat import bulk
from jumpseat.attached.declared import RPC_ERROR
from jumpseat.attached.transports import Program, Remote
from jumpseat.core.call import Progress
from jumpseat.core.results import text_block
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.text import one_line
from jumpseat.version import VERSION

MAX_TOOLS = 2000
MAX_LIST_BYTES = 8 * 1024 * 1024
_CLOSE_SECONDS = 3
_RAW: TypeAdapter[Any] = TypeAdapter(Json)
_BLOCK: TypeAdapter[Any] = TypeAdapter(types.ContentBlock)
_CHECKED_CHARACTERS = 4096
_aside: ContextVar[Json] = ContextVar("aside")  # the large fields of the result that this task waits for
_Request = types.Request[Json | None, str]


class Gone(Exception):
    """The server no longer serves. The text says how, as in "exited with status 1"."""


class Upstream:
    def __init__(self, transport: Program | Remote, list_changed: Callable[[], None]) -> None:
        self._transport, self._list_changed = transport, list_changed
        self.ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._opened = asyncio.Event()
        self._session: ClientSession
        self._page: Json = {}
        self._listing = asyncio.Lock()
        # The SDK's contexts must be entered and left by one task.
        self._task = asyncio.create_task(self._run())

    async def opened(self) -> tuple[str, str]:
        """The server's name and instructions, once it has answered the handshake."""
        await self._opened.wait()
        if self.ended.done():
            raise Gone(self.ended.result())
        info = self._session.server_info
        return info.name if info else "", self._session.instructions or ""

    async def tools(self) -> tuple[Json, ...]:
        found: dict[str, Json] = {}
        cursor, total = None, 0
        async with self._listing:
            for _ in range(MAX_TOOLS):
                self._page = {}
                try:
                    await self._session.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
                except ValidationError:
                    pass  # One faulty tool does not cost the others, and the checks name it.
                except MCPError as error:
                    raise Gone(self._transport.trouble or f"did not list its tools: {error}") from None
                listed = self._page.get("tools")
                for tool in listed if isinstance(listed, list) else ():
                    if isinstance(tool, dict) and isinstance(tool.get("name"), str) and tool["name"]:
                        found.setdefault(tool["name"], tool)
                total += len(msgspec.json.encode(listed))
                if len(found) > MAX_TOOLS or total > MAX_LIST_BYTES:
                    break
                if not isinstance(cursor := self._page.get("nextCursor"), str) or not cursor:
                    return tuple(found.values())
        raise Gone(f"lists more than {MAX_TOOLS} tools or pages, or more than {MAX_LIST_BYTES >> 20} MiB")

    async def call(self, name: str, arguments: Json, progress: Progress | None) -> ToolResult:
        request = _Request(method="tools/call", params={"name": name, "arguments": arguments})
        callback: Any = progress
        aside: Json = {}
        _aside.set(aside)
        try:
            raw = await self._session.send_request(request, _RAW, progress_callback=callback) | aside
            if "content" in aside:
                await asyncio.to_thread(_check_blocks, aside["content"])
        except (ConnectionClosedError, SessionNotFoundError) as error:
            raise Gone(self.end(_reason(error))) from None
        except MCPError as error:
            said = text_block(f"MCP error {error.error.code}: {error.error.message}")
            return ToolResult(
                content=[said],
                structured=None,
                is_error=True,
                meta={RPC_ERROR: error.error.model_dump(exclude_none=True)},
            )
        except ValidationError:
            raise JumpseatError("internal", "The server's answer is not a valid tool result.") from None
        if "content" not in raw and raw.get("resultType", "complete") != "complete":
            raise JumpseatError("unsupported", "The server asks for more input, which is not forwarded.")
        meta = {k: v for k, v in (raw.get("_meta") or {}).items() if k != types.SERVER_INFO_META_KEY}
        structured = raw.get("structuredContent")
        structured = structured if isinstance(structured, dict) else None
        return ToolResult(
            content=raw.get("content", []),
            structured=structured,
            is_error=bool(raw.get("isError")),
            meta=meta or None,
        )

    async def ping(self) -> None:
        """Returns once the server shows any sign of life; a refusal is one."""
        try:
            await self._session.send_request(_Request(method="ping", params=None), _RAW)
        except (ConnectionClosedError, SessionNotFoundError) as error:
            raise Gone(self.end(_reason(error))) from None
        except (MCPError, ValidationError):
            pass

    def end(self, reason: str = "ended") -> str:
        if not self.ended.done():
            self.ended.set_result(self._transport.trouble or reason)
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
                self._transport.open(self._on_end) as streams,
                ClientSession(
                    *streams,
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
        if isinstance(message, types.ToolListChangedNotification):
            self._list_changed()

    async def _keep_page(self, message: Any, call_next: Any) -> Any:
        result = await call_next(message)
        if message.method == "tools/list":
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


def _check_blocks(blocks: list[Any]) -> None:
    for block in blocks:
        _BLOCK.validate_python(_shortened(block), by_name=False)


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    return value[:_CHECKED_CHARACTERS] if isinstance(value, str) else value


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup) or error.__cause__ is not None:
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error
    return f"failed: {one_line(str(error) or type(error).__name__, 400)}"
