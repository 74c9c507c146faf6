"""All the runs of a daemon."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Iterable

from jumpseat.core.actors import Actor
from jumpseat.core.call import Call
from jumpseat.core.computer import Computer
from jumpseat.core.ledger import Ledger
from jumpseat.core.outputs import Outputs
from jumpseat.errors import JumpseatError, unknown
from jumpseat.protocol.records import RunInfo
from jumpseat.protocol.state import MAX_RUNS
from jumpseat.runs import harnesses
from jumpseat.runs.run import KeptRun, Run, Setup
from jumpseat.shells.search_path import SearchPath

MAX_RUNNING = 16  # on one computer


class Runs:
    def __init__(self, outputs: Outputs, ledger: Ledger) -> None:
        self._outputs, self._ledger = outputs, ledger
        self._runs: dict[str, Run] = {}

    def take_up(self, computers: Iterable[Computer]) -> None:
        by_name = {computer.name: computer for computer in computers}
        for id, kept in self._ledger.all("run", KeptRun).items():
            if computer := by_name.get(kept.info.computer):
                self._runs[id] = Run(kept.info, computer, kept.setup, self._outputs)
                self._runs[id].go_on_from(kept)
            else:
                self._ledger.drop(f"run/{id}")

    async def start(self, call: Call, name: str, prompt: str, model: str | None, workdir: str | None) -> Run:
        computer = call.computer
        harness = harnesses.choose(computer, name, model)
        target = await call.target()
        search_path = computer.part(SearchPath)
        search_path.doubt()  # The harness may be newly installed, and a run keeps its first PATH.
        program = await harnesses.locate(target, search_path, name, harness, workdir)
        self._make_room(computer.name)
        while (id := f"run-{secrets.token_hex(3)}") in self._runs:
            pass
        info = RunInfo(id=id, computer=computer.name, harness=name, actor=call.actor.name)
        setup = Setup(harness=harness, program=program, model=model, workdir=workdir)
        run = Run(info, computer, setup, self._outputs)
        run.send(call, prompt)
        self._runs[id] = run
        return run

    def send(self, run: Run, call: Call, prompt: str) -> int:
        if run.info.status != "running":
            self._make_room(run.computer.name)
        self._runs[run.info.id] = self._runs.pop(run.info.id, run)
        return run.send(call, prompt)

    def get(self, actor: Actor, id: str) -> Run:
        runs = self._runs.items()
        seen = {id: run for id, run in runs if actor.sees(run.computer.name) and not run.computer.removed}
        if id not in seen:
            raise unknown("run", id, seen, otherwise="Runs do not outlive `daemon stop` or their computer.")
        return seen[id]

    def computer_of(self, actor: Actor, id: str) -> str:
        return self.get(actor, id).computer.name

    async def stop(self, person: Actor, id: str) -> None:
        run = self.get(person, id)
        if run.info.status != "running":
            raise JumpseatError("invalid_argument", f"{id} is not running.")
        # It goes on to the end even if the person's client leaves.
        await asyncio.shield(run.computer.spawn(run.stop("A person stopped this run.")))

    async def close(self) -> None:
        await asyncio.gather(*(run.stop("The daemon stopped.") for run in self._runs.values()))

    def _make_room(self, computer: str) -> None:
        running = [run.info for run in self._runs.values() if run.info.status == "running"]
        if sum(info.computer == computer for info in running) >= MAX_RUNNING:
            message = f"{MAX_RUNNING} runs are at work on this computer already."
            raise JumpseatError("limit_exceeded", message, hint="Wait for one to finish.")
        for old in [id for id, run in self._runs.items() if run.info.status != "running"][:-MAX_RUNS]:
            del self._runs[old]
            self._ledger.drop(f"run/{old}")
