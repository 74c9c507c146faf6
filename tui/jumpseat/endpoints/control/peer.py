"""One client of the control socket: answers its requests, and pushes what happens."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from functools import partial
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from jumpseat.core.background import Background
from jumpseat.core.bus import Bus
from jumpseat.core.faults import explain
from jumpseat.errors import JumpseatError
from jumpseat.protocol import events as ev
from jumpseat.protocol import wire
from jumpseat.protocol.records import Message
from jumpseat.protocol.requests import Request
from jumpseat.protocol.state import State
from jumpseat.version import VERSION

MAX_REQUESTS = 256  # in flight for one client
MAX_STREAMS = 512
MAX_UNSENT_EVENTS = 1024 * 1024  # bytes; a client further behind gets the state afresh
_FIRST_LOG_ENTRIES = 500
_FIRST_RUN_CHARACTERS = 2_000_000  # of all runs' messages
_MESSAGE_OVERHEAD = 50

Handler = Callable[..., Awaitable[Any]]
Handlers = dict[str, tuple[type[Request[Any]], Handler]]  # by the request's name
H = TypeVar("H", bound=Handler)
_answers: dict[Handler, type[Request[Any]]] = {}


def handles(kind: type[Request[Any]]) -> Callable[[H], H]:
    """Marks the method that answers one kind of request. Handlers start in the order of arrival."""

    def mark(method: H) -> H:
        _answers[method] = kind
        return method

    return mark


def handlers_of(groups: Iterable[object]) -> Handlers:
    return {
        kind.__name__: (kind, partial(method, group))
        for group in groups
        for method, kind in _answers.items()
        if method in vars(type(group)).values()
    }


def snapshot(state: State) -> State:
    """The state with only the end of its log, and of each run's messages."""
    newest = list(itertools.islice(reversed(state.log.values()), _FIRST_LOG_ENTRIES))
    share = _FIRST_RUN_CHARACTERS // max(len(state.run_messages), 1)
    messages = {run: _latest(said, share) for run, said in state.run_messages.items()}
    return replace(state, log={entry.id: entry for entry in reversed(newest)}, run_messages=messages)


def _latest(messages: tuple[Message, ...], characters: int) -> tuple[Message, ...]:
    totals = itertools.accumulate(len(message.text) + _MESSAGE_OVERHEAD for message in reversed(messages))
    count = sum(total <= characters for total in totals)
    return messages[len(messages) - count :]


class Peer:
    """One connected client. However slowly it reads, it holds up nothing but its own streams."""

    def __init__(
        self, number: int, writer: asyncio.StreamWriter, handlers: Handlers, bus: Bus, background: Background
    ) -> None:
        self._handlers, self._bus, self._background = handlers, bus, background
        self.number = number
        self._writer = writer
        self._requests: set[asyncio.Task[None]] = set()
        self._room = asyncio.Semaphore(MAX_REQUESTS)
        self._streams: dict[int, asyncio.Task[None]] = {}
        self._unsubscribe: Callable[[], None] | None = None
        self._unsent: list[bytes] = []

    async def push(self, stream: int, value: object) -> None:
        """Sends one value of a stream, and waits until the client has room for another."""
        self._write(wire.message_line(value, stream=stream))
        await self._writer.drain()

    def start_stream(self, stream: int, work: Coroutine[Any, Any, None]) -> None:
        """Runs `work`, which pushes, until the client unwatches the stream or leaves."""
        self.stop_stream(stream)
        if len(self._streams) >= MAX_STREAMS:
            work.close()
            raise JumpseatError("limit_exceeded", f"One client watches at most {MAX_STREAMS} things.")
        self._streams[stream] = self._background.spawn(_until_disconnected(work))

    def stop_stream(self, stream: int) -> None:
        if task := self._streams.pop(stream, None):
            task.cancel()

    def subscribe(self) -> None:
        self._stop_events()
        self._write(wire.message_line(snapshot(self._bus.state), stream=wire.STATE))
        self._unsubscribe = self._bus.subscribe(self._on_event)

    async def serve(self, reader: asyncio.StreamReader) -> None:
        welcome = wire.Welcome(protocol=wire.PROTOCOL, version=VERSION, pid=os.getpid(), client=self.number)
        self._write(wire.encode(welcome) + b"\n")
        try:
            with contextlib.suppress(ConnectionError, ValueError, RecursionError):
                while line := await reader.readline():
                    ask = wire.decoder(wire.Ask).decode(line)
                    await self._room.acquire()
                    task = asyncio.create_task(self._answer(ask))
                    self._requests.add(task)
                    task.add_done_callback(self._requests.discard)
            # What was sent just before leaving, such as a last key, still gets its turn.
            await asyncio.sleep(0)
        finally:
            self._stop_events()
            for task in (*self._requests, *self._streams.values()):
                task.cancel()
            self.hang_up()

    def hang_up(self) -> None:
        self._writer.transport.abort()

    async def _answer(self, ask: wire.Ask) -> None:
        try:
            line = await self._run(ask)
            if ask.id is not None:
                self._write(line)
                with contextlib.suppress(ConnectionError):
                    await self._writer.drain()
        finally:
            self._room.release()

    async def _run(self, ask: wire.Ask) -> bytes:
        try:
            if ask.method not in self._handlers:
                raise wire.mismatch(f"is older than this client, and cannot do {ask.method:.80}", VERSION)
            kind, handler = self._handlers[ask.method]
            try:
                request = wire.decoder(kind).decode(ask.params)
            except (msgspec.DecodeError, RecursionError) as error:
                raise JumpseatError("invalid_argument", f"{ask.method}: {error}.") from None
            return wire.message_line(await handler(self, request), id=ask.id)
        except Exception as error:
            return wire.encode(wire.Message(ask.id, error=explain(error).as_dict())) + b"\n"

    def _on_event(self, event: ev.AnyEvent) -> None:
        if self._writer.transport.get_write_buffer_size() > MAX_UNSENT_EVENTS:
            self._stop_events()
            self._streams[wire.STATE] = self._background.spawn(_until_disconnected(self._catch_up()))
            return
        if isinstance(event, ev.CallStarted):
            event = replace(event, arguments={})
        elif isinstance(event, ev.CallFinished):
            event = replace(event, result=None)
        if not self._unsent:
            asyncio.get_running_loop().call_later(0.01, self._write, b"")
        self._unsent.append(wire.message_line(event, stream=wire.EVENTS))

    def _write(self, line: bytes) -> None:
        """Events wait a moment to be sent together, but always go before whatever follows them."""
        data, self._unsent = b"".join([*self._unsent, line]), []
        if data and not self._writer.transport.is_closing():
            self._writer.write(data)

    async def _catch_up(self) -> None:
        await self._writer.drain()
        self.subscribe()

    def _stop_events(self) -> None:
        if self._unsubscribe is not None:
            self._unsubscribe()
            self._unsubscribe = None


async def _until_disconnected(work: Coroutine[Any, Any, None]) -> None:
    with contextlib.suppress(ConnectionError):
        await work
