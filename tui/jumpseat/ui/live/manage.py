"""Changes to computers, shells, runs and calls, each after the question that it deserves."""

from __future__ import annotations

import asyncio
import os
from typing import TYPE_CHECKING, NamedTuple

from jumpseat.protocol import requests as rq
from jumpseat.protocol.source import Controls
from jumpseat.ui.workspace.view import Workspace

if TYPE_CHECKING:
    from jumpseat.providers.base import ComputerSpec

_DONE = {
    "refresh": "is ready",
    "stop": "was stopped, until its next use",
    "restart": "was restarted",
    "reset": "was reset",
    "remove": "was removed",
}


class Stoppable(NamedTuple):
    """Something that can be stopped, in the words that ask whether to."""

    verb: str
    what: str
    consequence: str
    request: rq.Request[None]


class Manage:
    def __init__(self, workspace: Workspace, controls: Controls) -> None:
        self.workspace, self.controls = workspace, controls

    async def _agreed(self, verb: str, what: str, consequence: str) -> bool:
        from jumpseat.ui.dialogs import Confirm

        dialog = Confirm(f"{verb.capitalize()} {what}", consequence, verb=f"{verb} it", danger=True)
        return bool(await self.workspace.app.push_screen_wait(dialog))

    async def add_computer(self) -> None:
        from jumpseat.ui.live.add_computer import AddComputerDialog

        dialog = AddComputerDialog(self.workspace.source, self.controls)
        if spec := await self.workspace.app.push_screen_wait(dialog):
            self.workspace.pick(spec.name)
            await self._warn_about(spec)

    async def edit_computer(self, name: str) -> None:
        from jumpseat.providers.kinds import read_spec
        from jumpseat.ui.live.edit_computer import EditComputerDialog

        spec = read_spec((await self.controls.request(rq.DescribeComputer(name))).spec)
        if answer := await self.workspace.app.push_screen_wait(EditComputerDialog(self.controls, spec)):
            spec, done = answer
            self.workspace.notify(f"{name} was changed{' and restarted' * done.was_restarted}.", timeout=3)
            await self._warn_about(spec)

    async def _warn_about(self, spec: ComputerSpec) -> None:
        for warning in await asyncio.to_thread(spec.warnings, os.environ):
            self.workspace.notify(warning, title=spec.name, severity="warning", timeout=30)

    async def change_computer(self, name: str, action: rq.ComputerAction) -> None:
        capabilities = self.workspace.source.state.computers[name].capabilities
        erases = "home" in capabilities and action in ("reset", "remove")
        ends = "Its shells end" if "shell" in capabilities else "Its connection ends"
        files = ", and all files in its home are erased." if erases else ". No file is touched."
        if action == "refresh" or await self._agreed(action, name, ends + files):
            await self.controls.request(rq.ChangeComputer(name, action))
            self.workspace.notify(f"{name} {_DONE[action]}.", timeout=3)

    async def set_prefix(self, name: str) -> None:
        from jumpseat.ui.dialogs import Prompt

        text = "Up to 16 letters, digits, _ or -, or nothing. Agents then find its tools under the new names."
        dialog = Prompt(f"Prefix of {name}", text, self.workspace.source.state.computers[name].prefix)
        if (prefix := await self.workspace.app.push_screen_wait(dialog)) is not None:
            await self.controls.request(rq.SetPrefix(name=name, prefix=prefix.strip()))

    def running_call(self) -> Stoppable | None:
        """The call under the log's cursor if it runs, else the selected computer's oldest that does."""
        workspace = self.workspace
        running = [call for call in workspace.source.state.in_flight.values() if call.outcome == "running"]
        pinned = workspace.log_panel.calls.pinned
        for call in running:
            if call.id == pinned or (not pinned and call.computer == workspace.computer):
                text = f"{call.tool} {call.summary}\n\nThe agent is told that a person stopped it."
                request = rq.StopCall(call.id)
                return Stoppable(verb="stop", what="this call", consequence=text, request=request)
        return None

    def shown_run(self) -> Stoppable | None:
        tab = self.workspace.tab
        run = self.workspace.source.state.runs.get(tab.id) if tab and tab.kind == "run" else None
        if run is None or run.status != "running":
            return None
        text = f"{run.harness} is ended in the middle of its turn."
        return Stoppable(verb="stop", what=run.id, consequence=text, request=rq.StopRun(run.id))

    def shown_shell(self) -> Stoppable | None:
        tab = self.workspace.tab
        shell = self.workspace.source.state.shells.get(tab.id) if tab and tab.kind == "shell" else None
        if shell is None:
            return None
        text = f"{shell.actor} opened it. All that runs in it is ended." if shell.status == "alive" else ""
        return Stoppable(verb="close", what=shell.id, consequence=text, request=rq.CloseShell(shell.id))

    async def stop(self, stoppable: Stoppable | None) -> None:
        if stoppable is not None:
            verb, what, consequence, request = stoppable
            if not consequence or await self._agreed(verb, what, consequence):
                await self.controls.request(request)

    async def bookmark(self) -> None:
        from jumpseat.ui.dialogs import Prompt

        computer = self.workspace.computer
        dialog = Prompt("Bookmark this moment", "A replay can jump to it.", placeholder="What happened?")
        if (text := await self.workspace.app.push_screen_wait(dialog)) is not None:
            await self.controls.request(rq.AddBookmark(text=text.strip() or "bookmark", computer=computer))
