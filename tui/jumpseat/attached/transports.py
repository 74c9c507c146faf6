"""The two ways to reach a forwarded server: a program's pipes, or HTTP."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import partial
from typing import Any

import httpx2
from mcp.client.oauth import BrowserAuth, FileOAuthStore
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from jumpseat import clock
from jumpseat.attached.network import make_client
from jumpseat.attached.stdout import Stdout
from jumpseat.attached.tracer import Tracer
from jumpseat.core.secrets import Secrets
from jumpseat.protocol.mcp_lines import Outgoing
from jumpseat.targets.base import Nobody, Spawn, Target
from jumpseat.targets.local import LocalTarget
from jumpseat.targets.running import pieces
from jumpseat.text import without_middle

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
_LAST_LINES = 20  # of stderr, in the error that says why a program ended
_LAST_CHARACTERS = 1500
_EXIT_SECONDS = 2
_NO_SUCH_ENDPOINT = (400, 404, 405)  # how a server that speaks only SSE answers a POST
Streams = tuple[Any, Any]


class Program:
    """A server on a computer's target or, without one, on the host with `environment`."""

    def __init__(
        self,
        command: str,
        workdir: str | None,
        target: Target | None,
        environment: Mapping[str, str],
        tracer: Tracer,
    ) -> None:
        self._environment, self._tracer = environment, tracer
        self._command, self._workdir, self._target = command, workdir, target
        self.trouble: str | None = None  # why it no longer serves
        self.own_target: Target | None = None  # on the host, where nothing else runs on it

    @contextlib.asynccontextmanager
    async def open(self, ended: Callable[[], None]) -> AsyncIterator[Streams]:
        async with contextlib.AsyncExitStack() as stack:
            target, output, started = self._target, self._tracer.output, clock.now()
            if target is None:
                # Its helper ends what it started even when the daemon is killed. A lost helper ends the
                # server's output, and is noticed by that.
                target = self.own_target = LocalTarget(Nobody(), self._environment)
                stack.push_async_callback(target.close)
                await target.start()
            process = await target.spawn(Spawn([target.command_shell, "-c", self._command], self._workdir))
            stack.callback(process.close)
            stack.push_async_callback(process.kill)

            async def read_errors() -> None:
                async for piece in pieces(process.stderr):
                    output.read_errors(piece)

            errors = asyncio.create_task(read_errors())
            stack.callback(errors.cancel)

            async def read(size: int) -> bytes:
                if piece := await process.stdout.read(size):
                    return piece
                status = None
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_EXIT_SECONDS):
                        status = (await process.wait()).status
                        await asyncio.wait([errors])
                said = "\n".join(self._tracer.last_errors(started, _LAST_LINES))
                self.trouble = "ended" if status is None else f"exited with status {status}"
                if said:
                    self.trouble += (":\n" if "\n" in said else ": ") + without_middle(said, _LAST_CHARACTERS)
                ended()
                return b""

            async def reject(code: int, reason: str, id: object) -> None:
                if "larger" in reason:
                    self.trouble = f"sent a message of more than {MAX_MESSAGE_BYTES >> 20} MiB"
                    ended()

            stray = partial(output.add, "stdout")
            yield Stdout(read, MAX_MESSAGE_BYTES, reject, stray), Outgoing(process.write)


class Remote:
    """Unless its headers say who it is, a server that asks for it is signed in to through `sign_in`."""

    def __init__(
        self,
        url: str,
        headers: dict[str, str],
        environment: Mapping[str, str],
        tracer: Tracer,
        sign_in: Callable[[str], Awaitable[None]],
    ) -> None:
        self._url, self._headers, self._environment = url, headers, environment
        self._tracer, self._sign_in = tracer, sign_in
        self._status = 0  # of the latest POST
        self._bearer: str | None = None
        self.is_sse = False
        self.trouble: str | None = None

    @property
    def may_be_sse(self) -> bool:
        return not self.is_sse and self._status in _NO_SUCH_ENDPOINT

    @contextlib.asynccontextmanager
    async def open(self, ended: Callable[[], None]) -> AsyncIterator[Streams]:
        async def note(response: httpx2.Response) -> None:
            self._note(response)
            if self.is_sse and self._status >= 400 and self._status not in (401, 403):
                ended()  # The SDK sends nothing more, and would let every call wait.

        self.trouble, self._status = None, 0
        client = await asyncio.to_thread(
            self._client,
            headers=self._headers,
            auth=self._auth(),
            timeout=httpx2.Timeout(30, read=None),
            event_hooks={"response": [note]},
        )
        async with contextlib.AsyncExitStack() as stack:
            if self.is_sse:
                streams = sse_client(
                    self._url,
                    httpx_client_factory=lambda *_, **__: client,
                    max_sse_event_size=MAX_MESSAGE_BYTES,
                )
            else:
                await stack.enter_async_context(client)
                streams = streamable_http_client(
                    self._url, http_client=client, max_sse_event_size=MAX_MESSAGE_BYTES
                )
            yield await stack.enter_async_context(streams)

    def _client(self, **options: Any) -> httpx2.AsyncClient:
        return make_client(httpx2.AsyncClient, self._url, self._environment, **options)

    def _auth(self) -> BrowserAuth | None:
        if any(name.lower() == "authorization" for name in self._headers):
            return None
        store = FileOAuthStore(self._tracer.computer.folder, encryption_key=None)
        return BrowserAuth("Jumpseat", store=store, http_client_factory=self._client, open_url=self._sign_in)

    def _note(self, response: httpx2.Response) -> None:
        if (bearer := response.request.headers.get("authorization")) and bearer != self._bearer:
            self._bearer, self._tracer.bearer = bearer, Secrets({"Authorization": bearer})
        if response.request.method == "POST":
            self._status = response.status_code
            status = f"answered {response.status_code} {response.reason_phrase}"
            self.trouble = status if response.status_code >= 400 else None
