"""The latest lines and messages of a computer's server, and the use of its tools. It outlives the server."""

from __future__ import annotations

import asyncio
import itertools
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from msgspec.structs import replace

from jumpseat import bulk, clock
from jumpseat.attached.output import AFTERWARDS_SECONDS, Output
from jumpseat.core.call import Call
from jumpseat.core.computer import Computer, Part
from jumpseat.core.secrets import Secrets, secrets_of_servers
from jumpseat.protocol.attached import Direction, ToolUse, Trace, Traced, WireMessage
from jumpseat.protocol.records import Json, ServerLine, Takeover, ToolResult

MAX_LINES = 2000
MAX_MESSAGES = 1000
MAX_MESSAGE_CHARACTERS = 16_000  # that are kept of one
_MAX_TEXT = 4000  # of one value in it
_MAX_DEPTH = 40
_MAX_OPEN = 1000
_MAX_TOOLS = 4000
_MAX_WARNED = 100
_TRAILING_SECONDS = 0.05  # in which a failed call's cause may still be on its way through stderr
_ANSWERS: dict[Direction, Direction] = {
    "from server": "to server",
    "to server": "from server",
    "to agent": "from agent",
}


class _About(NamedTuple):
    call: Call | None = None
    tool: str = ""  # its own name


class _Request(NamedTuple):
    about: _About
    method: str
    sent: float
    spell: int  # how many private takeovers had begun


_about: ContextVar[_About] = ContextVar("about", default=_About())  # noqa: B039


class Tracer(Part):
    lasts = True

    def __init__(self, computer: Computer) -> None:
        super().__init__(computer)
        self.output = Output(computer, self.hide, self._keep_line)
        self.bearer = Secrets({})  # the token that signing in gave
        self._given = computer.spec, secrets_of_servers(computer.spec)
        self.warned: deque[str] = deque(maxlen=_MAX_WARNED)
        self._numbers = itertools.count(1)
        self._lines: deque[Traced] = deque(maxlen=MAX_LINES)
        self._messages: deque[Traced] = deque(maxlen=MAX_MESSAGES)
        self._open: dict[tuple[Direction, object], _Request] = {}
        self._tools: dict[str, ToolUse] = {}
        self._grown = asyncio.Event()

    def hide(self, text: str) -> str:
        if self._given[0] is not self.computer.spec:
            self._given = self.computer.spec, secrets_of_servers(self.computer.spec)
        return self.bearer.hide(self._given[1].hide(text))

    def taken_over(self, takeover: Takeover) -> None:
        self.output.flush()

    async def drain(self) -> None:
        await asyncio.sleep(AFTERWARDS_SECONDS)

    async def trace(self, after: int, *, wait: bool) -> Trace:
        self.output.flush()
        while not (items := self._since(after)) and wait:
            self._grown.clear()
            await self._grown.wait()
        serve = self.computer.prefix.serve
        tools = tuple(replace(use, served_name=serve(name)) for name, use in self._tools.items())
        return Trace(items=tuple(items), tools=tools)

    def lines_of(self, call: str) -> list[ServerLine]:
        self.output.flush()
        return [item.line for item in self._lines if item.call == call and item.line]

    def last_errors(self, since: float, count: int) -> list[str]:
        """The end of what the server wrote to stderr."""
        self.output.end_line()
        self.output.flush()
        lines = [item.line for item in self._lines if item.time >= since] + self.output.last_lines(count)
        return [line.text for line in lines if line and line.source == "stderr"][-count:]

    async def follow(
        self, tool: str, call: Call | None, answering: Callable[[], Awaitable[ToolResult]]
    ) -> ToolResult:
        """What is sent meanwhile is about that tool. With no call it is the desktop pane's, and not kept."""
        token = _about.set(_About(call, tool))
        try:
            return await (answering() if call is None else self._during(tool, call, answering))
        finally:
            _about.reset(token)

    async def _during(
        self, tool: str, call: Call, answering: Callable[[], Awaitable[ToolResult]]
    ) -> ToolResult:
        began, has_failed = time.monotonic(), True
        with self.output.during(call):
            try:
                result = await answering()
                has_failed = result.is_error
            finally:
                if not call.is_secret:
                    self._count(tool, time.monotonic() - began, has_failed=has_failed)
            if has_failed:
                await asyncio.sleep(_TRAILING_SECONDS)
            return result

    def _count(self, tool: str, seconds: float, *, has_failed: bool) -> None:
        use = self._use_of(tool)
        self._tools[tool] = replace(
            use,
            calls=use.calls + 1,
            failures=use.failures + has_failed,
            total_ms=use.total_ms + seconds * 1000,
            longest_ms=max(use.longest_ms, seconds * 1000),
        )

    def passed(self, direction: Direction, message: Json, call: Call | None = None, tool: str = "") -> None:
        """Notes a JSON-RPC message. One on an agent's side names its call, since ids repeat among agents."""
        about = _About(call, tool) if call else _about.get() if direction == "to server" else _About()
        id, spell = (call.id if call else message.get("id")), self.computer.control.private_spells
        is_private = self.output.is_private
        if "method" in message:
            request = _Request(about, str(message["method"]), time.monotonic(), spell)
            if about.call is None and direction == "from server" and len(self.output.calls) == 1:
                request = request._replace(about=_About(self.output.calls[0]))
            if (about.tool and not about.call) or is_private:
                return
            if "id" in message:
                self._open[direction, id] = request
                if len(self._open) > _MAX_OPEN:
                    del self._open[next(iter(self._open))]
            self._keep_message(direction, message, request, None)
        elif (asked := self._open.pop((_ANSWERS[direction], id), None)) and asked.spell == spell:
            self._keep_message(direction, message, asked, (time.monotonic() - asked.sent) * 1000)

    def _keep_message(self, direction: Direction, message: Json, request: _Request, ms: float | None) -> None:
        call, tool = request.about
        result = message.get("result")
        self.output.flush()  # so that what was printed before it comes before it
        wire = WireMessage(
            direction=direction,
            method=request.method[:200],
            message=_Shortener(self).copy(message),
            size=0,
            served_name=self.computer.prefix.serve(tool) if tool else "",
            own_name=tool,
            duration_ms=ms and round(ms, 2),
            is_failure="error" in message or (isinstance(result, dict) and result.get("isError") is True),
        )
        if bulk.is_large(message):
            self.computer.spawn(self._keep_large(message, wire, call))
        else:
            self._keep_sized(replace(wire, size=len(bulk.compact(message))), call)

    async def _keep_large(self, message: Json, wire: WireMessage, call: Call | None) -> None:
        size = await asyncio.to_thread(lambda: sum(map(len, bulk.pieces(message))))
        self._keep_sized(replace(wire, size=size), call)

    def _keep_sized(self, wire: WireMessage, call: Call | None) -> None:
        self._messages.append(Traced(next(self._numbers), clock.now(), call.id if call else None, wire=wire))
        self._grown.set()
        if wire.own_name and wire.direction in ("to server", "from server"):
            use = self._use_of(wire.own_name)
            field = "sent_bytes" if wire.direction == "to server" else "received_bytes"
            self._tools[wire.own_name] = replace(use, **{field: getattr(use, field) + wire.size})

    def _use_of(self, tool: str) -> ToolUse:
        if tool not in self._tools and len(self._tools) >= _MAX_TOOLS:
            del self._tools[next(iter(self._tools))]
        return self._tools.get(tool) or ToolUse("", tool)

    def _keep_line(self, line: ServerLine, call: str | None) -> None:
        self._lines.append(Traced(next(self._numbers), clock.now(), call, line=line))
        self._grown.set()

    def _since(self, after: int) -> list[Traced]:
        fresh = (
            itertools.takewhile(lambda item: item.number > after, reversed(kept))
            for kept in (self._lines, self._messages)
        )
        return sorted(itertools.chain(*fresh), key=lambda item: item.number)


class _Shortener:
    """Copies one message, with secrets masked and a mark wherever something is left out."""

    def __init__(self, tracer: Tracer) -> None:
        self._hide, self._room = tracer.hide, MAX_MESSAGE_CHARACTERS

    def copy(self, value: Any, depth: int = 0) -> Any:
        self._room -= 8
        if isinstance(value, str):
            return self._text(value)
        if not isinstance(value, dict | list):
            return value if value is None or self._hide(str(value)) == str(value) else self._text(str(value))
        fitting = itertools.takewhile(lambda _: self._room > 0 and depth < _MAX_DEPTH, value)
        if isinstance(value, list):
            items = [self.copy(item, depth + 1) for item in fitting]
            return items + _more(len(value) - len(items))
        fields = {self._text(key): self.copy(value[key], depth + 1) for key in fitting}
        return fields | dict.fromkeys(_more(len(value) - len(fields)))

    def _text(self, text: str) -> str:
        start = bulk.shown(self._hide(text[: 4 * _MAX_TEXT]))
        self._room -= min(len(start), _MAX_TEXT)
        return start if len(start) <= _MAX_TEXT else f"{start[:_MAX_TEXT]}… ({len(text):,} characters)"


def _more(count: int) -> list[str]:
    return [f"… {count:,} more"] if count else []
