"""The running daemon as a `Source` and its `Controls`, kept connected across restarts."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import socket
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from jumpseat import clock
from jumpseat.client import launch, silence
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol import requests as rq
from jumpseat.protocol import wire
from jumpseat.protocol.changes import GetChanges, GetFile, Side
from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.events import AnyEvent, FilesChanged, ProblemChanged, TakeoverChanged
from jumpseat.protocol.records import CallDetail, LogEntry
from jumpseat.protocol.screen import Hit, Lines, ScreenUpdate
from jumpseat.protocol.source import Cancel, Listener
from jumpseat.protocol.state import MAX_LOG, State

R = TypeVar("R")
_RETRY_SECONDS = 0.5
_PULSE_SECONDS = 0.5
SILENT = "silent"  # the topic of the problem that a daemon which does not answer is
_NEWER = "The daemon is newer than this window, which cannot show all that it says. Quit, and start it again."
_STOPPED = "The daemon has stopped. Any action, or any jumpseat command, starts it again."


@dataclass(frozen=True)
class _Watch:
    request: rq.Request[None]
    shape: type
    listener: Callable[[Any], None]


class LiveSource:
    """Only a person's action starts a daemon that was stopped, so `daemon stop` holds while a TUI is open."""

    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.state = State()
        self.client = 0
        self._listeners: list[Listener] = []
        self._watches: dict[int, _Watch] = {}
        self._pending: dict[int, asyncio.Future[wire.Message]] = {}
        self._numbers = itertools.count(1)
        self._writer: asyncio.StreamWriter | None = None
        self._connecting = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._clock_offset = clock.now() - clock.steady()
        self._lines_read = 0
        self._driven: dict[str, float] = {}  # since when: the takeovers to ask the next daemon for
        self._reviver = launch.Reviver(paths)

    async def open(self) -> None:
        """Connects, starting the daemon if needed, and returns once `state` is filled in."""
        async with self._connecting:
            if self._writer is None:
                await self._attach(
                    await asyncio.to_thread(launch.dial, self.paths, self.paths.control_socket)
                )

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def now(self) -> float:
        """The daemon's time, which this machine's clock is behind after it has been set back."""
        return max(clock.steady() + self._clock_offset, self.state.time)

    def subscribe(self, listener: Listener) -> Cancel:
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener) if listener in self._listeners else None

    def watch_shell(self, shell: str, listener: Callable[[ScreenUpdate], None]) -> Cancel:
        stream = next(self._numbers)
        return self._watch(
            stream, _Watch(request=rq.WatchShell(stream, shell), shape=ScreenUpdate, listener=listener)
        )

    def watch_desktop(self, computer: str, listener: Callable[[Frame], None]) -> Cancel:
        stream = next(self._numbers)
        return self._watch(
            stream, _Watch(request=rq.WatchDesktop(stream, computer), shape=Frame, listener=listener)
        )

    async def lines(self, shell: str, start: int, count: int) -> Lines:
        return await self._exchange(rq.GetLines(shell=shell, start=start, count=count))

    async def search(self, shell: str, text: str) -> list[Hit]:
        return await self._exchange(rq.SearchShell(shell, text))

    async def call(self, id: str) -> CallDetail:
        return await self._exchange(rq.GetCall(id))

    async def blob(self, id: str) -> bytes:
        return await self._exchange(rq.GetBlob(id))

    async def changes(self) -> list[FilesChanged]:
        return await self._exchange(GetChanges())

    async def file(self, step: int, path: str, side: Side) -> bytes:
        return await self._exchange(GetFile(step=step, path=path, side=side))

    async def request(self, request: rq.Request[R]) -> R:
        if self._writer is None:
            await self.open()
        return await self._exchange(request)

    def send(self, request: rq.Request[Any]) -> None:
        if self._writer is not None:
            self._writer.write(wire.ask_line(request, None))

    def _watch(self, stream: int, watch: _Watch) -> Cancel:
        self._watches[stream] = watch
        self.send(watch.request)
        return lambda: self.send(rq.Unwatch(stream)) if self._watches.pop(stream, None) else None

    async def _exchange(self, request: rq.Request[R]) -> R:
        if self._writer is None:
            raise JumpseatError("target_unavailable", _STOPPED)
        id = next(self._numbers)
        self._pending[id] = asyncio.get_running_loop().create_future()
        try:
            self._writer.write(wire.ask_line(request, id))
            return wire.answer(request, await self._pending[id])
        finally:
            del self._pending[id]

    async def _attach(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=connection, limit=wire.MAX_LINE)
        try:
            welcome = wire.read_welcome(await self._noting_silence(reader.readline()))
            wire.check_version(welcome)
        except BaseException as error:
            writer.close()
            if isinstance(error, ConnectionError):  # it was killed before it came to this connection
                raise wire.cut_off() from None
            raise
        self.client, self._writer = welcome.client, writer
        self._start(self._read(reader, writer))
        await self._take_pulse()
        self._start(self._keep_taking_pulse(writer))
        await self._exchange(rq.Subscribe())
        if advice := wire.outdated(welcome):
            self._problem("version", advice)

    async def _keep_taking_pulse(self, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(JumpseatError):
            await asyncio.sleep(_PULSE_SECONDS)
            while self._writer is writer:
                await self._take_pulse()
                await asyncio.sleep(_PULSE_SECONDS)

    async def _take_pulse(self) -> None:
        status = await self._noting_silence(self._exchange(rq.GetStatus()))
        self._clock_offset = (status.time or clock.now()) - clock.steady()

    async def _noting_silence(self, answer: Coroutine[Any, Any, R]) -> R:
        """Waits however long it takes. While the daemon sends nothing at all, that is a problem."""
        waiting, quiet, heard = asyncio.ensure_future(answer), 0.0, self._lines_read
        try:
            # Waits are counted, not timed, so that a pause of this process is not taken for the daemon's.
            while not (await asyncio.wait([waiting], timeout=_PULSE_SECONDS))[0]:
                quiet = quiet + _PULSE_SECONDS if heard == self._lines_read else 0.0
                heard = self._lines_read
                if quiet >= silence.NOTICE_SECONDS and SILENT not in self.state.problems:
                    self._problem(SILENT, str(silence.SilentDaemonError(self.paths)))
            return waiting.result()
        finally:
            waiting.cancel()
            if self.state.problems.pop(SILENT, None):
                self._tell(ProblemChanged(SILENT, None), None)

    def _problem(self, topic: str, text: str) -> None:
        self.state.problems[topic] = text
        self._tell(ProblemChanged(topic, text), None)

    def _start(self, work: Any) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _read(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            for watch in self._watches.values():
                self.send(watch.request)
            with contextlib.suppress(ConnectionError):
                while (line := await reader.readline()).endswith(b"\n"):
                    self._lines_read += 1
                    try:
                        self._receive(wire.decoder(wire.Message).decode(line))
                    except msgspec.ValidationError:
                        self._problem("version", _NEWER)
        finally:
            self._writer = None
            writer.close()
            for future in self._pending.values():
                if not future.done():
                    future.set_exception(wire.cut_off())
        takeovers = self.state.takeovers.values()
        self._driven |= {each.computer: each.since for each in takeovers if each.driver == self.client}
        self._problem("daemon", _STOPPED)
        self._start(self._reconnect())

    async def _reconnect(self) -> None:
        while self._writer is None:
            await asyncio.sleep(_RETRY_SECONDS)
            if self._reviver.is_due():
                with contextlib.suppress(JumpseatError):
                    await self.open()
            async with self._connecting:
                if self._writer is None and (connection := launch.try_dial(self.paths.control_socket)):
                    try:
                        await self._attach(connection)
                    except (JumpseatError, ConnectionError) as error:
                        if isinstance(error, JumpseatError) and error.code == "unsupported":
                            self._problem("daemon", str(error))

    def _receive(self, message: wire.Message) -> None:
        if message.id is not None:
            if (future := self._pending.get(message.id)) and not future.done():
                future.set_result(message)
        elif message.stream == wire.EVENTS:
            event = wire.decoder(AnyEvent).decode(message.data)
            if isinstance(event, TakeoverChanged):
                self._driven.pop(event.takeover.computer, None)
            self._tell(event, self.state.apply(event))
        elif message.stream == wire.STATE:
            self.state = wire.decoder(State).decode(message.data)
            for name, takeover in self.state.takeovers.items():
                if takeover.driver is None and self._driven.get(name) == takeover.since:
                    self.send(rq.Take(name, drive=True, ask=""))
            self._tell(None, None)
            self._start(self._fetch_older(self.state))
        elif message.stream is not None and (watch := self._watches.get(message.stream)):
            _guarded(watch.listener, wire.decoder(watch.shape).decode(message.data))

    async def _fetch_older(self, state: State) -> None:
        """The state comes with the end of the log only, so that the first picture does not wait for it."""
        session, oldest = state.session, next(iter(state.log), None)
        pages: list[list[LogEntry]] = []
        with contextlib.suppress(JumpseatError):
            while (
                oldest
                and sum(map(len, pages)) < MAX_LOG
                and (page := await self._exchange(rq.GetLog(oldest)))
            ):
                pages.append(page)
                oldest = page[0].id
        if pages and state is self.state and state.session == session:
            state.log = {entry.id: entry for page in reversed(pages) for entry in page} | state.log
            self._tell(None, None)

    def _tell(self, event: AnyEvent | None, entry: LogEntry | None) -> None:
        for listener in list(self._listeners):
            _guarded(listener, event, entry)


def _guarded(listener: Callable[..., None], *values: object) -> None:
    """One listener's fault is reported, and does not cut off the others."""
    try:
        listener(*values)
    except Exception as error:
        context = {"message": "A listener failed", "exception": error}
        asyncio.get_running_loop().call_exception_handler(context)
