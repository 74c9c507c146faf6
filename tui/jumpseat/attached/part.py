"""A computer's forwarded server: started with it, watched, and started again when it breaks."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from jumpseat.attached import screens
from jumpseat.attached.declared import Declared
from jumpseat.attached.tracer import Tracer
from jumpseat.core.call import Call
from jumpseat.core.computer import Computer, Part
from jumpseat.core.meter import Meter
from jumpseat.errors import JumpseatError
from jumpseat.lazy import preload
from jumpseat.protocol.blocks import gist_of_error
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.targets.base import Target

if TYPE_CHECKING:
    from jumpseat.attached.asking import Asking
    from jumpseat.attached.transports import Program, Remote
    from jumpseat.attached.upstream import Upstream

START_SECONDS = 120
SLOW_SECONDS = 10  # into a call, when the server is first pinged
SILENT_SECONDS = 15  # without an answer to that, when its computer is marked
HUNG_SECONDS = 600  # when it is given up: a server with one thread is silent while it works
_log = logging.getLogger(__name__)
# Gets what the server declares, and False if it was listed only because the server announced a change.
OnListed = Callable[[Computer, Declared, bool], Awaitable[None]]


class ForwardedServer(Part):
    """A broken driver is replaced by itself, so that the shells of its sandbox live on."""

    def __init__(self, computer: Computer, on_listed: OnListed) -> None:
        super().__init__(computer)
        self.declared = Declared()
        self.tracer = computer.part(Tracer)
        self._asking: Asking
        self._on_listed = on_listed
        self._is_whole = not computer.has("shell")  # The computer is nothing but this server.
        self._target: Target | None = None
        self._upstream: Upstream | None = None
        self._turn = asyncio.Lock()
        self._calls = 0
        self._watching: asyncio.Task[None] | None = None
        self._relisting: asyncio.Task[None] | None = None
        self._is_stale = self._is_closed = False
        self._noun = "The MCP server" if self._is_whole else "The driver"

    @property
    def tool_names(self) -> set[str]:
        return {tool["name"] for tool in self.declared.tools}

    async def start(self, target: Target | None) -> None:
        self._target = target
        await self._drop()
        await self._connected()

    async def call(self, name: str, arguments: Json, call: Call | None = None) -> ToolResult:
        """Calls a tool by its own name: for a call of the pipeline, or outside it."""
        upstream = await self._connected()
        from jumpseat.attached.upstream import Gone

        self._calls += 1
        if self._watching is None or self._watching.done():
            self._watching = self.computer.spawn(self._watch(upstream))
        try:
            answering = partial(upstream.call, name, arguments, call.progress if call else None)
            return await self.tracer.follow(name, call, answering)
        except Gone as gone:
            self._broke(upstream)
            ending = _sentence(f"{self._noun} of {self.computer.name!r} {gone}")
            message, hint = f"{ending}The outcome of this call is unknown.", "The next call starts it again."
            raise JumpseatError("target_unavailable", message, hint=hint, retryable=False) from None
        finally:
            self._calls -= 1

    async def refresh(self) -> None:
        from jumpseat.attached.upstream import Gone

        if (upstream := self._upstream) is not None:
            with contextlib.suppress(Gone, TimeoutError):
                async with self._asking.timeout(SILENT_SECONDS):
                    await self._list(upstream, self.declared)
                return
        await self.computer.ready()
        if not self._is_closed:
            await self.start(self._target)

    async def close(self) -> None:
        self._is_closed = True
        await self._drop()

    async def _drop(self) -> None:
        upstream, self._upstream = self._upstream, None
        for task in filter(None, (self._watching, self._relisting)):
            task.cancel()
        self._watching = self._relisting = None
        if upstream is not None:
            await upstream.close()

    async def _connected(self) -> Upstream:
        async with self._turn:
            if self._is_closed:
                raise JumpseatError("target_unavailable", f"{self._noun} was stopped.", hint="Call again.")
            if self._upstream is None or self._upstream.ended.done():
                await self._drop()
                try:
                    await self._connect()
                except BaseException:
                    await self._drop()
                    raise
            assert self._upstream is not None
            return self._upstream

    async def _connect(self) -> None:
        await preload("jumpseat.attached.upstream")
        from jumpseat.attached import card, transports
        from jumpseat.attached.asking import Asking
        from jumpseat.attached.upstream import Gone

        server = self.computer.spec.server
        environment = {**self.computer.environment, **self.computer.spec.env}
        assert server is not None
        address, self._asking = card.Address(""), Asking(self.computer, self.tracer)
        transport: Program | Remote
        if server.url:
            address = await card.locate(server.url, server.headers, environment)
            sign_in = self._asking.sign_in
            transport = transports.Remote(address.url, server.headers, environment, self.tracer, sign_in)
        else:
            transport = transports.Program(
                server.command, server.workdir, self._target, environment, self.tracer
            )
        try:
            async with self._asking.timeout(START_SECONDS):
                upstream, known = await self._open(transport)
                await self._list(upstream, replace(known, card=address.card, card_url=address.card_url))
        except (Gone, TimeoutError) as error:
            reason = str(error) or f"did not answer within {START_SECONDS} s"
            hint = "Check the URL and any --header." if server.url else "Check that it speaks MCP on stdio."
            message = _sentence(f"{self._noun} {reason}").rstrip()
            raise JumpseatError("target_unavailable", message, hint=hint) from None
        upstream.ended.add_done_callback(lambda _: self._broke(upstream))
        self.computer.update(cause=None)
        if isinstance(transport, transports.Program):
            await Meter.start(self.computer, transport.own_target)
        screens.connected(self.computer, self.call, self.tool_names)

    async def _open(self, transport: Program | Remote) -> tuple[Upstream, Declared]:
        """As MCP has it, a URL that takes no POST is tried as SSE. Failing that, the first cause counts."""
        from jumpseat.attached.transports import Remote
        from jumpseat.attached.upstream import Gone, Upstream

        upstream = self._upstream = Upstream(transport, self.tracer, self._asking, self._list_changed)
        try:
            return upstream, await upstream.opened()
        except Gone:
            if isinstance(transport, Remote) and transport.may_be_sse:
                await upstream.close()
                transport.is_sse = True
                with contextlib.suppress(Gone):
                    return await self._open(transport)
            raise

    async def _list(self, upstream: Upstream, known: Declared, *, is_asked: bool = True) -> None:
        declared = await upstream.listed(known)
        await self._on_listed(self.computer, declared, is_asked)
        self.declared = declared

    def _list_changed(self) -> None:
        self._is_stale = True
        if self._upstream is not None and (self._relisting is None or self._relisting.done()):
            self._relisting = self.computer.spawn(self._relist(self._upstream))

    async def _relist(self, upstream: Upstream) -> None:
        from jumpseat.attached.upstream import Gone

        while self._is_stale:
            async with self._turn:
                self._is_stale = False
            try:
                await self._list(upstream, self.declared, is_asked=False)
            except (Gone, JumpseatError) as error:
                _log.warning("The new tools of %s are not served: %s", self.computer.name, error)
            await asyncio.sleep(1)

    async def _watch(self, upstream: Upstream) -> None:
        """A slow call is no fault. A server that answers nothing at all is."""
        from jumpseat.attached.upstream import Gone

        computer = self.computer
        while self._calls:
            await asyncio.sleep(SLOW_SECONDS)
            if not self._calls:
                return
            ping = asyncio.create_task(upstream.ping())
            try:
                if not await self._is_answered(ping):
                    cause = f"{self._noun} does not answer. `jumpseat computer refresh` starts it again."
                    computer.update(cause=cause, status="error" if self._is_whole else computer.info.status)
                    async with asyncio.timeout(HUNG_SECONDS):
                        await ping
                    computer.update(cause=None, status="ready")
                ping.result()
            except (Gone, TimeoutError):
                upstream.end(f"did not answer for {HUNG_SECONDS} s")
                return
            finally:
                ping.cancel()

    async def _is_answered(self, ping: asyncio.Task[None]) -> bool:
        with contextlib.suppress(TimeoutError):
            async with self._asking.timeout(SILENT_SECONDS):
                await asyncio.wait([ping])
        return ping.done()

    def _broke(self, upstream: Upstream) -> None:
        # A sandbox that is lost takes its driver along, and has the better cause.
        if upstream is self._upstream and self in self.computer.parts():
            cause = gist_of_error(_sentence(f"{self._noun} {upstream.ended.result()}").rstrip(), 2000)
            if self._is_whole:
                self.computer.lose(cause, "error")
            self.computer.update(cause=cause)


def _sentence(text: str) -> str:
    """With a full stop and a space after it. Several lines are a program's output, and get a line end."""
    return f"{text}\n" if "\n" in text else f"{text.rstrip('.')}. "
