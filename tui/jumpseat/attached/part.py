"""A computer's forwarded server: started with it, watched, and started again when it breaks."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from typing import TYPE_CHECKING

from msgspec.structs import replace

from jumpseat.attached import declared as relayed
from jumpseat.attached.declared import Declared, ForwardedParams, ForwardedTool
from jumpseat.core.computer import Computer, Part
from jumpseat.endpoints.mcp.agents import Agents
from jumpseat.errors import JumpseatError
from jumpseat.lazy import preload
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.targets.base import Target

if TYPE_CHECKING:
    from jumpseat.attached.upstream import Upstream
    from jumpseat.core.call import Call, Progress
    from jumpseat.daemon.hub import Hub

START_SECONDS = 120
SLOW_SECONDS = 10  # into a call, when the server is first pinged
SILENT_SECONDS = 15  # without an answer to that, when its computer is marked
HUNG_SECONDS = 600  # when it is given up: a server with one thread is silent while it works
_log = logging.getLogger(__name__)


class Forwarded(Part):
    """A broken driver is replaced by itself, so that the shells of its sandbox live on."""

    def __init__(self, computer: Computer) -> None:
        super().__init__(computer)
        self._target: Target | None = None
        self._upstream: Upstream | None = None
        self._turn = asyncio.Lock()
        self._calls = 0
        self._watching: asyncio.Task[None] | None = None
        self._relisting: asyncio.Task[None] | None = None
        self._is_stale = self._is_closed = False
        self._noun = "The MCP server" if computer.spec.kind == "mcp" else "The driver"

    @property
    def declared(self) -> Declared:
        return relayed.declared_by(self.computer)

    async def start(self, target: Target | None) -> None:
        self._target = target
        await self._drop()
        await self._connected()

    async def call(self, name: str, arguments: Json, progress: Progress | None = None) -> ToolResult:
        """Calls a tool by its own name, outside the pipeline."""
        upstream = await self._connected()
        from jumpseat.attached.upstream import Gone

        self._calls += 1
        if self._watching is None or self._watching.done():
            self._watching = self.computer.hub.spawn(self._watch(upstream))
        try:
            return await upstream.call(name, arguments, progress)
        except Gone as gone:
            self._broke(upstream)
            message = f"{self._noun} of {self.computer.name!r} {gone}. The outcome of this call is unknown."
            hint = "The next call starts it again."
            raise JumpseatError("target_unavailable", message, hint=hint, retryable=False) from None
        finally:
            self._calls -= 1

    async def refresh(self) -> None:
        from jumpseat.attached.upstream import Gone

        if (upstream := self._upstream) is not None:
            with contextlib.suppress(Gone, TimeoutError):
                async with asyncio.timeout(SILENT_SECONDS):
                    await self._list(upstream, self.declared)
                return
        await self.computer.ready()
        await self.computer.part(Forwarded).start(self._target)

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
        from jumpseat.attached import screens as drivers
        from jumpseat.attached.upstream import Gone, Upstream

        spec, environment, address = self.computer.spec, self.computer.environment, card.Address("")
        transport: transports.Program | transports.Remote
        if spec.mcp_url:
            address = await card.locate(spec.mcp_url, spec.mcp_headers, environment)
            transport = transports.Remote(address.url, spec.mcp_headers, environment)
        else:
            command = spec.mcp_command or spec.driver or ""
            transport = transports.Program(command, spec.workdir, self._target, environment)
        upstream = self._upstream = Upstream(transport, self._list_changed)
        try:
            async with asyncio.timeout(START_SECONDS):
                server, instructions = await upstream.opened()
                await self._list(upstream, Declared((), server, instructions, address.card, address.card_url))
        except (Gone, TimeoutError) as error:
            reason = str(error) or f"did not answer within {START_SECONDS} s"
            hint = "Check the URL and any --header." if spec.mcp_url else "Check that it speaks MCP on stdio."
            raise JumpseatError(
                "target_unavailable", f"{self._noun} {reason.rstrip('.')}.", hint=hint
            ) from None
        upstream.ended.add_done_callback(lambda _: self._broke(upstream))
        self.computer.update(cause=None)
        drivers.attached(self.computer, self.call)

    async def _list(self, upstream: Upstream, rest: Declared) -> None:
        _serve(self.computer, replace(rest, tools=await upstream.tools()))
        await relayed.save(self.computer)

    def _list_changed(self) -> None:
        self._is_stale = True
        if self._upstream is not None and (self._relisting is None or self._relisting.done()):
            self._relisting = self.computer.hub.spawn(self._relist(self._upstream))

    async def _relist(self, upstream: Upstream) -> None:
        from jumpseat.attached.upstream import Gone

        while self._is_stale:
            async with self._turn:
                self._is_stale = False
            try:
                await self._list(upstream, self.declared)
            except (Gone, JumpseatError) as error:
                _log.warning("The new tools of %s are not served: %s", self.computer.name, error)
            await asyncio.sleep(1)

    async def _watch(self, upstream: Upstream) -> None:
        """A slow call is no fault. A server that answers nothing at all is."""
        from jumpseat.attached.upstream import Gone

        computer, is_whole = self.computer, self.computer.spec.kind == "mcp"
        while self._calls:
            await asyncio.sleep(SLOW_SECONDS)
            ping = asyncio.create_task(upstream.ping())
            try:
                if not (await asyncio.wait([ping], timeout=SILENT_SECONDS))[0]:
                    cause = f"{self._noun} does not answer. `jumpseat computer refresh` starts it again."
                    computer.update(cause=cause, **({"status": "error"} if is_whole else {}))
                    async with asyncio.timeout(HUNG_SECONDS):
                        await ping
                    computer.update(cause=None, status="ready")
                ping.result()
            except (Gone, TimeoutError):
                upstream.end(f"did not answer for {HUNG_SECONDS} s")
                return
            finally:
                ping.cancel()

    def _broke(self, upstream: Upstream) -> None:
        # A sandbox that is lost takes its driver along, and has the better cause.
        if upstream is self._upstream and self in self.computer.parts():
            cause = f"{self._noun} {upstream.ended.result().rstrip('.')}."
            if self.computer.spec.kind == "mcp":
                self.computer.lose(cause, "error")
            self.computer.update(cause=cause)


async def restore(hub: Hub) -> None:
    """Serves the tools that each server declared when it last ran, without starting it."""
    for computer in hub.computers:
        if computer.spec.has_server:
            try:
                _serve(computer, await relayed.load(computer))
            except JumpseatError as error:
                _log.warning("The tools of %s are unknown until it starts: %s", computer.name, error)


def _serve(computer: Computer, declared: Declared) -> None:
    if declared.tools != relayed.declared_by(computer).tools:
        computer.hub.computers.set_forwarded(computer, [_tool(tool) for tool in declared.tools])
    relayed.remember(computer, declared)
    computer.hub.service(Agents).changed()


def _tool(declared: Json) -> ForwardedTool:
    hints, description = declared.get("annotations"), declared.get("description")
    return ForwardedTool(
        declared["name"],
        description if isinstance(description, str) else "",
        ForwardedParams,
        _handle,
        read_only=isinstance(hints, dict) and hints.get("readOnlyHint") is True,
        kinds=frozenset({"local", "ssh", "sandbox", "mcp"}),
        forwarded=True,
        declared=declared,
    )


async def _handle(call: Call, params: ForwardedParams) -> ToolResult:
    from jumpseat.attached import screens as drivers

    async def run(arguments: Json) -> ToolResult:
        return await call.computer.part(Forwarded).call(call.tool.name, arguments, call.progress)

    # A takeover cancels what could still change the computer.
    with contextlib.nullcontext() if call.tool.read_only else call.giving_input():
        return await drivers.through(call, run)
