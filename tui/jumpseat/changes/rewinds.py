"""Carries out an undo or a restore, as a call of the person's that can itself be undone."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from jumpseat import clock
from jumpseat.changes.announcer import listing
from jumpseat.changes.moments import FoundCall, find_call
from jumpseat.changes.part import TrackedFiles
from jumpseat.changes.previews import Prepared, Preparer
from jumpseat.changes.scanner import Storage
from jumpseat.core.bus import Bus
from jumpseat.core.computer import Computer
from jumpseat.core.computers import Computers
from jumpseat.core.results import json_result
from jumpseat.errors import JumpseatError
from jumpseat.journal.files.store import Put
from jumpseat.protocol.changes import Plan, Rewind, Rewound
from jumpseat.protocol.events import CallFinished, CallStarted
from jumpseat.protocol.records import Json, Subject
from jumpseat.text import counted, one_line

CALLS_END_SECONDS = 2.0  # that running calls get, before they count as an obstacle
MAX_FAILURES = 100  # that are named
_WORDS = {"added": "brought back", "modified": "changed", "deleted": "deleted"}
T = TypeVar("T")


async def tracked_files(computer: Computer) -> TrackedFiles:
    """Starts the computer, and refuses one that tracks nothing."""
    if computer.spec.tracked(computer.folder) is None:
        message = f"No files are tracked on {computer.name!r}."
        raise JumpseatError("unsupported", message, hint="`jumpseat computer add` takes --track PATH.")
    check_public(computer)
    await computer.ready()
    if (files := computer.find(TrackedFiles)) is None:
        raise computer.unavailable("was lost as soon as it started")
    return files


def check_public(computer: Computer) -> None:
    if computer.control.is_private:
        message = f"{computer.name!r} is in a private takeover, in which its files are not read."
        raise JumpseatError("input_busy", message, hint="Hand it back first.")


async def outcome_of(task: asyncio.Task[T], computer: Computer) -> T:
    """It goes on if the client leaves."""
    await asyncio.wait([task])
    if task.cancelled():
        raise computer.unavailable("stopped meanwhile. An undo that had begun is finished at its next start")
    return task.result()


@dataclass(frozen=True, kw_only=True)
class Rewinds:
    bus: Bus
    computers: Computers
    storage: Storage
    new_id: Callable[[], str]  # for a call

    async def plan(self, rewind: Rewind) -> Plan:
        call, files = await self._locate(rewind)

        async def prepare() -> Plan:
            await self._let_calls_end(files)
            async with files.turn:
                return (await self._prepare(rewind, call, files)).plan

        return await outcome_of(files.run(prepare()), files.computer)

    async def do(self, rewind: Rewind, token: str | None, force: bool) -> Rewound:
        call, files = await self._locate(rewind)

        async def do() -> Rewound:
            with files.closed_to_agents():
                await self._let_calls_end(files)
                async with files.turn:
                    plan, puts, merged = await self._prepare(rewind, call, files)
                    _check(plan, token, force)
                    if not puts:
                        return Rewound(call="", computer=plan.computer, files=0, plan=plan)
                    title = f"{plan.title} ({one_line(plan.summary, 120)})"
                    await asyncio.to_thread(self.storage.store.intend, plan.computer, title, puts, merged)
                    done, news = await self._carry_out(
                        files, title, puts, {"call": rewind.call, "force": force}
                    )
                    files.computer.actors.tell_users_of(plan.computer, news)
                    return replace(done, plan=plan)

        return await outcome_of(files.run(do()), files.computer)

    async def finish_interrupted(self, files: TrackedFiles) -> None:
        """For whoever has the turn."""
        title, puts = await asyncio.to_thread(self.storage.store.intended, files.computer.name)
        if puts:
            with files.closed_to_agents():
                done, news = await self._carry_out(files, title, puts, {"was_interrupted": True})
            files.tell_later_agents(news)
            files.computer.notify(
                f"Finished what was cut short: {title}. It is the call {done.call}.", "info"
            )

    async def _locate(self, rewind: Rewind) -> tuple[FoundCall, TrackedFiles]:
        call = await find_call(self.bus.state, self.storage.recordings, rewind.call, rewind.session)
        if call.is_running:
            raise JumpseatError(
                "input_busy", f"{rewind.call} has not ended.", hint="Stop it, or wait for it."
            )
        if (name := rewind.computer or call.entry.computer) is None:
            raise JumpseatError(
                "invalid_argument", f"{rewind.call} ran on no computer, so it changed no file."
            )
        return call, await tracked_files(self.computers.get(name))

    async def _let_calls_end(self, files: TrackedFiles) -> None:
        running = files.changing_calls
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(CALLS_END_SECONDS):
                await self.bus.until(lambda: self.bus.state.in_flight.keys().isdisjoint(running))

    def _running(self, files: TrackedFiles) -> list[str]:
        """Those that have only just begun are left to the next check."""
        state = self.bus.state
        calls = [state.in_flight[id] for id in files.changing_calls if id in state.in_flight]
        return [
            f"{call.id} is still running, and may change files meanwhile: {one_line(call.summary, 80)}"
            for call in calls
            if files.is_closed_to_agents or clock.now() - call.time > CALLS_END_SECONDS
        ]

    async def _prepare(self, rewind: Rewind, call: FoundCall, files: TrackedFiles) -> Prepared:
        check_public(files.computer)
        await files.look(is_thorough=True)
        name, roots = files.computer.name, files.scanner.scope.roots
        preparer = Preparer(store=self.storage.store, computer=name, roots=roots, call=call)
        prepared = await asyncio.to_thread(preparer.restore if rewind.computer else preparer.undo)
        obstacles = (*prepared.plan.obstacles, *self._running(files))
        return prepared._replace(plan=replace(prepared.plan, obstacles=obstacles))

    async def _carry_out(
        self, files: TrackedFiles, title: str, puts: list[Put], arguments: Json
    ) -> tuple[Rewound, str]:
        """Returns what agents are to be told too."""
        id, name, began = self.new_id(), files.computer.name, time.monotonic()
        tool, _, summary = title.partition(" ")
        self.bus.publish(
            CallStarted(
                id=id,
                computer=name,
                tool=tool,
                own_name="",
                actor="person",
                role="person",
                summary=summary,
                arguments=arguments,
                acts_on=Subject(),
            )
        )
        ending = CallFinished(
            id=id, outcome="interrupted", duration_ms=0, error="interrupted: It was cut short."
        )
        try:
            failed = await files.put(puts)
            look = await files.look(call=id, only=[put.path for put in puts if put.path not in failed])
            await asyncio.to_thread(self.storage.store.intend, name, "", [], {})
            named = dict(list(failed.items())[:MAX_FAILURES])
            changed = {file.path: _WORDS[file.change] for file in look.changes.files}
            done = Rewound(call=id, computer=name, files=len(changed) + look.changes.more, failed=named)
            error = f"{counted(len(failed), 'path')} could not be put back." if failed else None
            result = json_result({"files": done.files, "failed": named})
            ending = replace(ending, outcome="error" if failed else "ok", error=error, result=result)
        finally:
            self.bus.publish(replace(ending, duration_ms=round((time.monotonic() - began) * 1000, 2)))
        news = (
            f"A person put files back on {name!r}, to {title}. Files: {listing(changed) or 'none'}. "
            "Processes, shells and files that are not tracked are as they were. "
            "Read a file again before you edit it."
        )
        return done, news


def _check(plan: Plan, token: str | None, force: bool) -> None:
    plan.check(force=force)
    if token not in (None, plan.token):
        message = "Nothing was changed: the files have changed since the preview."
        raise JumpseatError("input_busy", message, hint="Try again, to see what would happen now.")
