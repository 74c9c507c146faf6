"""The two ways to reach a forwarded server: a program's pipes, or HTTP."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client

from jumpseat.attached.network import make_client
from jumpseat.protocol.mcp_lines import Incoming, Outgoing
from jumpseat.targets.base import Nobody, Spawn, Target
from jumpseat.targets.local import LocalTarget
from jumpseat.targets.running import Tail
from jumpseat.text import one_line

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
_KEPT_ERROR_BYTES = 600
_EXIT_SECONDS = 2
_log = logging.getLogger(__name__)
Streams = tuple[Any, Any]


class Program:
    """A server on a computer's target or, without one, on the host with `environment`."""

    def __init__(
        self, command: str, workdir: str | None, target: Target | None, environment: Mapping[str, str]
    ) -> None:
        self._environment = environment
        self._command, self._workdir, self._target = command, workdir, target
        self._errors = Tail(_KEPT_ERROR_BYTES)
        self.trouble: str | None = None  # why it no longer serves
        self.own_target: Target | None = None  # on the host, where nothing else runs on it

    @contextlib.asynccontextmanager
    async def open(self, ended: Callable[[], None]) -> AsyncIterator[Streams]:
        async with contextlib.AsyncExitStack() as stack:
            target = self._target
            if target is None:
                # Its helper ends what it started even when the daemon is killed. A lost helper ends the
                # server's output, and is noticed by that.
                target = self.own_target = LocalTarget(Nobody(), self._environment)
                stack.push_async_callback(target.close)
                await target.start()
            process = await target.spawn(Spawn([target.command_shell, "-c", self._command], self._workdir))
            stack.callback(process.close)
            stack.push_async_callback(process.kill)

            errors = asyncio.create_task(self._errors.follow(process.stderr))
            stack.callback(errors.cancel)

            async def read(size: int) -> bytes:
                if piece := await process.stdout.read(size):
                    return piece
                status = None
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_EXIT_SECONDS):
                        status = (await process.wait()).status
                        await asyncio.wait([errors])
                said = one_line(self._errors.text.strip(), _KEPT_ERROR_BYTES)
                self.trouble = "ended" if status is None else f"exited with status {status}"
                self.trouble += f": {said}" if said else ""
                ended()
                return b""

            async def reject(code: int, reason: str, id: object) -> None:
                # Many servers print a banner among their messages.
                _log.debug("A line from a forwarded server was skipped. %s", reason)
                if "larger" in reason:
                    self.trouble = f"sent a message of more than {MAX_MESSAGE_BYTES >> 20} MiB"
                    ended()

            yield Incoming(read, MAX_MESSAGE_BYTES, reject), Outgoing(process.write)


class Remote:
    def __init__(self, url: str, headers: dict[str, str], environment: Mapping[str, str]) -> None:
        self._url, self._headers, self._environment = url, headers, environment
        self.trouble: str | None = None

    @contextlib.asynccontextmanager
    async def open(self, ended: Callable[[], None]) -> AsyncIterator[Streams]:
        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                status = f"answered {response.status_code} {response.reason_phrase}"
                self.trouble = status if response.status_code >= 400 else None

        client = await asyncio.to_thread(
            make_client,
            httpx2.AsyncClient,
            self._url,
            self._environment,
            headers=self._headers,
            timeout=httpx2.Timeout(30, read=None),
            event_hooks={"response": [note]},
        )
        transport = streamable_http_client(
            self._url, http_client=client, max_sse_event_size=MAX_MESSAGE_BYTES
        )
        async with client, transport as (incoming, outgoing):
            yield incoming, outgoing
