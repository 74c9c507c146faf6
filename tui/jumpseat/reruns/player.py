"""Makes a script's calls, each once those that had ended before it have ended again."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from jumpseat.core import clients
from jumpseat.core.actors import Actor, Actors
from jumpseat.core.call import Call
from jumpseat.core.computer import Computer
from jumpseat.core.delivery import whole
from jumpseat.core.pipeline import Pipeline
from jumpseat.journal.compare import ids
from jumpseat.journal.recording import Recording
from jumpseat.protocol.records import CallDetail, Json, LogEntry, ToolResult
from jumpseat.protocol.reruns import ACTOR
from jumpseat.reruns.script import Cue

# A call is stopped once it has taken this many times as long as it did, and this many seconds more.
PATIENCE_FACTOR, PATIENCE_SECONDS = 10, 60
_UNENDED = ("running", "held", "cancelled", "interrupted")


class _Made(NamedTuple):
    entry: LogEntry  # as it was recorded
    call: Call
    learning: asyncio.Task[None]


@dataclass(kw_only=True)
class Player:
    recording: Recording
    pipeline: Pipeline
    actors: Actors
    computers: Mapping[str, Computer]  # by the recording's names
    pause_seconds: float

    _made: dict[str, _Made] = field(default_factory=dict)
    _open: dict[str, _Made] = field(default_factory=dict)
    _ids: dict[str, str] = field(default_factory=dict)
    _agents: dict[str, Actor] = field(default_factory=dict)

    async def play(self, cues: list[Cue]) -> dict[str, str]:
        """Returns the id of each new call, by that of the recorded one."""
        try:
            for cue in cues:
                for id in cue.after:
                    await self._see_out(id)
                await asyncio.sleep(min(cue.pause, self.pause_seconds))
                self._make(cue, await asyncio.to_thread(self.recording.call, cue.entry.id))
            for id in list(self._open):
                await self._see_out(id)
        finally:
            for made in self._open.values():
                made.call.stop("The rerun")
            for actor in self._agents.values():
                actor.notices.clear()
                self.actors.disconnect(actor)
        return {id: made.call.id for id, made in self._made.items()}

    def _make(self, cue: Cue, detail: CallDetail) -> None:
        entry, actor = cue.entry, self._agent(cue)
        arguments: Json = ids.replaced(detail.arguments, self._ids)
        name, computer = entry.own_name, self.computers.get(entry.computer or "")
        if computer is not None and name not in ("toolbox", "compute_target"):
            name = computer.prefix.serve(entry.own_name)
            if entry.own_name.startswith(("compute_", "computer_")):  # The prefix now names the computer.
                arguments = {
                    key: value for key, value in arguments.items() if key not in ("target", "computer")
                }
        elif name == "toolbox":
            arguments = {key: self._renamed(value) for key, value in arguments.items()}
        if entry.acts_on.kind == "operation" and (awaited := self._made.get(entry.acts_on.id or "")):
            self.pipeline.operations.keep(awaited.call)
        call = self.pipeline.start(actor, name, arguments)
        self._ids[entry.id] = call.id
        made = _Made(entry, call, self.pipeline.background.spawn(self._learn(call, detail.result)))
        self._made[entry.id] = self._open[entry.id] = made

    async def _learn(self, call: Call, recorded: ToolResult | None) -> None:
        result = whole((await asyncio.shield(call.ended)).answer)
        if recorded is not None:
            old, new = await asyncio.to_thread(lambda: (ids.given_out(recorded), ids.given_out(result)))
            self._ids |= {id: new[place] for place, id in old.items() if place in new}

    async def _see_out(self, id: str) -> None:
        if (made := self._open.get(id)) is None:
            return
        took = (made.entry.duration_ms or 0) / 1000
        if made.entry.outcome in _UNENDED or made.entry.ending == "stopped":
            seconds = min(took, self.pause_seconds) + 1  # Someone cut it short, and may not do so again.
        else:
            seconds = took * PATIENCE_FACTOR + PATIENCE_SECONDS
        while not (await asyncio.wait([made.learning], timeout=seconds))[0]:
            if not made.call.is_held:
                made.call.stop("The rerun")
        del self._open[id]

    def _agent(self, cue: Cue) -> Actor:
        """It gets what the recorded one got, such as a screenshot of the same size."""
        name = cue.entry.actor
        if name not in self._agents:
            visible = tuple(computer.name for computer in self.computers.values())
            own = f"{ACTOR}:{name.removeprefix(f'{ACTOR}:')}"
            actor = self._agents[name] = self.actors.connect(
                own, computers=visible, origin=self.pipeline.bus.state.session
            )
            actor.client = clients.as_recorded(cue.client, name)
        return self._agents[name]

    def _renamed(self, word: object) -> object:
        """A computer, its skill or one of its tools."""
        for old, computer in self.computers.items():
            prefix = self.recording.infos[old].prefix if old in self.recording.infos else ""
            if word in (old, f"using-{old}"):
                return str(word).removesuffix(old) + computer.name
            if isinstance(word, str) and prefix and word.startswith(prefix):
                return computer.prefix.serve(word.removeprefix(prefix))
        return word
