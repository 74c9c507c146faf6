"""The daemon's centre: it holds the parts, and numbers and hands out what happens."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, TypeVar

from msgspec.structs import replace

from jumpseat import clock, settings_file
from jumpseat.core import privacy
from jumpseat.core.actors import Actors
from jumpseat.core.approvals import Approvals
from jumpseat.core.asks import Asks
from jumpseat.core.catalog import Catalog
from jumpseat.core.computers import Computers
from jumpseat.core.operations import Operations
from jumpseat.core.outputs import Outputs
from jumpseat.core.pipeline import Pipeline
from jumpseat.core.questions import Questions
from jumpseat.core.takeovers import Takeovers
from jumpseat.errors import JumpseatError
from jumpseat.journal import sessions
from jumpseat.journal.writer import Journal
from jumpseat.paths import Paths
from jumpseat.protocol import events as ev
from jumpseat.protocol.state import State
from jumpseat.settings import Settings
from jumpseat.shells.manager import Shells
from jumpseat.targets import factory

_SETTINGS_POLL_SECONDS = 1
_RETENTION_SECONDS = 3600
_log = logging.getLogger(__name__)
T = TypeVar("T")


class Service:
    """Something that the daemon has one of, made at first use, such as the server for links."""

    def __init__(self, hub: Hub) -> None:
        self.hub = hub

    def settings_changed(self, before: Settings) -> None:
        """`hub.settings` has new values."""

    async def close(self) -> None:
        """The daemon is stopping."""


S = TypeVar("S", bound=Service)


class Hub:
    journal: Journal

    def __init__(self, paths: Paths, settings: Settings) -> None:
        self.paths = paths
        self.settings = settings
        self._reloading = asyncio.Lock()  # or an earlier reading could end last, and undo a later one
        self.started = clock.now()
        self.state = State()
        self.actors = Actors(self)
        self.computers = Computers(self)
        self.shells = Shells(self)
        self.catalog = Catalog(self)
        self.pipeline = Pipeline(self)
        self.outputs = Outputs(paths.state)
        self.operations = Operations(self.outputs)
        self.approvals = Approvals(self)
        self.takeovers = Takeovers(self)
        self.questions = Questions(self)
        self.asks = Asks(self)
        self._listeners: list[Callable[[ev.AnyEvent], None]] = []
        self._services: dict[type[Service], Service] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, paths: Paths) -> AsyncIterator[Hub]:
        """A running hub. When it closes, every process that it started has ended."""
        hub = cls(paths, await asyncio.to_thread(settings_file.load, paths))
        definitions = await hub.computers.read()  # first, so that a start that fails leaves no empty session
        hub.journal = await hub._open_journal()
        try:
            hub.publish(ev.SessionStarted(hub.journal.session))
            await factory.sweep(paths, hub.settings)
            hub.computers.load(definitions)
            await hub.shells.load()
            await hub.asks.load()
            hub.spawn(hub._watch_settings())
            hub.spawn(hub._apply_retention())
            yield hub
        finally:
            await hub._close()

    def publish(self, event: ev.AnyEvent) -> None:
        """Numbers an event, records it, folds it into the state and tells the listeners."""
        event = replace(event, seq=self.state.seq + 1, time=clock.now())
        if (forms := privacy.screened(event, self.state)) is None:
            return
        event, recorded = forms
        self.journal.record(recorded)
        self.state.apply(event)
        for listener in list(self._listeners):
            listener(event)

    def subscribe(self, listener: Callable[[ev.AnyEvent], None]) -> Callable[[], None]:
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    async def until(self, condition: Callable[[], object]) -> None:
        """Waits for a condition on the state."""
        changed = asyncio.Event()
        cancel = self.subscribe(lambda _: changed.set())
        try:
            while not condition():
                await changed.wait()
                changed.clear()
        finally:
            cancel()

    def service(self, kind: type[S]) -> S:
        if kind not in self._services:
            self._services[kind] = kind(self)
        service = self._services[kind]
        assert isinstance(service, kind)
        return service

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Runs background work, which is cancelled when the daemon stops and whose faults are logged."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)
        return task

    def problem(self, topic: str, text: str | None) -> None:
        if self.state.problems.get(topic) != text:
            self.publish(ev.ProblemChanged(topic, text))

    async def reload_settings(self) -> None:
        """Takes up the settings file. While it has a mistake, the last good settings stay in force."""
        try:
            async with self._reloading:
                settings = await asyncio.to_thread(settings_file.load, self.paths)
        except JumpseatError as error:
            self.problem("settings", f"{error} The earlier settings stay in force.")
            raise
        self.problem("settings", None)
        before, self.settings = self.settings, settings
        if settings != before:
            for service in list(self._services.values()):
                service.settings_changed(before)

    async def new_session(self) -> str:
        """Goes on in a new recording, which starts with everything that exists now."""
        fresh = await self._open_journal()
        old, self.journal = self.journal, fresh
        restated, held = list(self.state.restated()), list(self.state.approvals.values())
        self.publish(ev.SessionStarted(fresh.session))
        self.shells.record_afresh()
        for event in restated:
            self.publish(event)
        for call in self.pipeline.calls.values():
            self.pipeline.announce(call)
        for approval in held:
            self.publish(ev.CallHeld(approval))
        self.problem("journal", None)
        await old.close()
        return fresh.session

    async def _open_journal(self) -> Journal:
        return await Journal.open(
            self.paths.recordings,
            shell_cap=self.settings.recording.shell_cap_mb * 1_000_000,
            events_cap=self.settings.recording.events_cap_mb * 1_000_000,
            on_problem=lambda text: self.problem("journal", text),
            on_capped=lambda text: self.publish(ev.Noticed(text, "warning")),
        )

    async def _watch_settings(self) -> None:
        seen: object = ()
        while True:
            await asyncio.sleep(_SETTINGS_POLL_SECONDS)
            try:
                found = await asyncio.to_thread(self.paths.settings.stat)
                stamp = (found.st_mtime_ns, found.st_size, found.st_ino)
            except OSError:
                stamp = None
            if stamp != seen:
                seen = stamp
                with contextlib.suppress(JumpseatError):
                    await self.reload_settings()

    async def _apply_retention(self) -> None:
        while True:
            await asyncio.to_thread(sessions.apply_retention, self.paths.recordings, self.settings.recording)
            await asyncio.sleep(_RETENTION_SECONDS)

    def _task_ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, JumpseatError):
            _log.error("Background work failed", exc_info=error)

    async def _close(self) -> None:
        await self.pipeline.close()
        for service in reversed(list(self._services.values())):
            try:
                await service.close()
            except Exception:
                _log.exception("%s did not close cleanly", type(service).__name__)
        self.outputs.close()
        await self.computers.close()
        await self.shells.close()
        await self.asks.saved()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.journal.close()
