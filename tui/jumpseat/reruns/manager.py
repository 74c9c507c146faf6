"""Plans a rerun, and carries it out in a session of its own."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from jumpseat.changes.manager import Changes
from jumpseat.core.actors import Actors
from jumpseat.core.computer import Computer
from jumpseat.core.computers import Computers
from jumpseat.core.pipeline import Pipeline
from jumpseat.core.sessions import Sessions
from jumpseat.errors import JumpseatError
from jumpseat.journal.recording import Recording
from jumpseat.protocol.events import Noticed
from jumpseat.protocol.reruns import Reran, Rerun, RerunPlan
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.reruns import script
from jumpseat.reruns.places import Place, Planner
from jumpseat.reruns.player import Player
from jumpseat.text import one_line


class _Prepared(NamedTuple):
    recording: Recording
    script: script.Script
    places: list[Place]

    @property
    def plan(self) -> RerunPlan:
        return RerunPlan(
            calls=len(self.script.cues),
            places=tuple(place.words for place in self.places),
            touches=tuple(touch for place in self.places for touch in place.touches),
            notes=tuple(self.script.notes),
            stop=self.script.stop,
        )


@dataclass(frozen=True, kw_only=True)
class Reruns:
    pipeline: Pipeline
    actors: Actors
    computers: Computers
    sessions: Sessions
    changes: Changes
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # Each has a session to itself.

    async def plan(self, rerun: Rerun) -> RerunPlan:
        return (await self._prepare(rerun)).plan

    async def run(self, rerun: Rerun, consented: tuple[str, ...], environment: Mapping[str, str]) -> Reran:
        async with self._turn:
            prepared = await self._prepare(rerun)
            if not set(prepared.plan.touches) <= set(consented):
                message = "It would now touch more than was listed, so nothing was run."
                raise JumpseatError("permission_denied", message, hint="Run it again.")
            fresh: list[Computer] = []
            try:
                return await self._run(rerun, prepared, environment, fresh)
            finally:
                if not rerun.keep:
                    await asyncio.shield(self.pipeline.background.spawn(self._remove(fresh)))

    async def _prepare(self, rerun: Rerun) -> _Prepared:
        with contextlib.suppress(JumpseatError):
            await self.pipeline.bus.journal.flush()
        computers = {computer.name: computer for computer in self.computers}

        def prepare() -> _Prepared:
            recording = Recording(Path(rerun.folder))
            found = script.read(recording, past_takeovers=rerun.past_takeovers)
            if not found.cues:
                hint = found.stop or "`jumpseat sessions` shows which sessions have calls."
                raise JumpseatError(
                    "invalid_argument", "There is no call of an agent's to make again.", hint=hint
                )
            planner = Planner(
                recording=recording, script=found, computers=computers, store=self.changes.store
            )
            return _Prepared(recording, found, planner.places(rerun.mapped))

        return await asyncio.to_thread(prepare)

    async def _run(
        self, rerun: Rerun, prepared: _Prepared, environment: Mapping[str, str], fresh: list[Computer]
    ) -> Reran:
        bus = self.pipeline.bus
        if any(entry.kind in ("call", "message") for entry in bus.state.log.values()):
            await self.sessions.begin_next()
        journal = bus.journal
        bus.publish(Noticed(f"A rerun of {one_line(prepared.recording.name, 80)} begins."))
        computers, notes = {}, []
        for place in prepared.places:
            if place.origin is None or not isinstance(place.spec, SandboxSpec):
                computers[place.old] = self.computers.get(place.spec.name)
            else:
                computers[place.old], more = await self.changes.forks.rebuild(
                    place.spec, place.origin, environment
                )
                fresh.append(computers[place.old])
                notes += [f"{place.old}: {note}" for note in more]
        player = Player(
            recording=prepared.recording,
            pipeline=self.pipeline,
            actors=self.actors,
            computers=computers,
            pause_seconds=rerun.pause_seconds,
        )
        counterparts = await player.play(prepared.script.cues)
        for computer in computers.values():
            await computer.catch_up()
        await journal.flush()
        if bus.journal is not journal:
            message = "A new session was started during the rerun, so it cannot be compared."
            raise JumpseatError("cancelled", message, hint="Run it again.")
        kept = tuple(computer.name for computer in fresh if rerun.keep)
        return Reran(folder=str(journal.folder), counterparts=counterparts, kept=kept, notes=tuple(notes))

    async def _remove(self, computers: list[Computer]) -> None:
        for computer in computers:
            with contextlib.suppress(JumpseatError):  # A person has removed it.
                await self.computers.remove(computer)
