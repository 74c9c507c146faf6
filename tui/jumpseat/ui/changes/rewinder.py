"""Undoes, restores and forks, each after the question that it deserves."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from jumpseat.protocol import changes as rq
from jumpseat.protocol.records import UNFINISHED, LogEntry
from jumpseat.protocol.source import Controls, Source
from jumpseat.text import counted, one_line
from jumpseat.ui.base_app import BaseApp


@dataclass(frozen=True, kw_only=True)
class Rewinder:
    """A replay has no `controls`, and reaches the daemon only once the person asks for one of these."""

    app: BaseApp
    source: Source
    controls: Controls | None = None
    is_live: bool = True  # The session is being recorded.
    is_own: bool = True  # It was recorded here, and is no export.

    def possible(self, call: LogEntry | None) -> dict[str, bool]:
        """Whether each action applies to a call."""
        info = self.source.state.computers.get(call.computer or "") if call else None
        if call is None or info is None or call.kind != "call" or call.outcome in UNFINISHED:
            return dict.fromkeys(("undo", "restore", "fork"), False)
        is_tracked = call.changed is not None or info.tracking is not None
        return {
            "undo": self.is_live and call.changed is not None,
            "restore": self.is_live and is_tracked,
            "fork": self.is_own and "fork" in info.capabilities,
        }

    async def undo(self, call: LogEntry | None) -> None:
        if call is not None:
            await self._rewind(rq.Rewind(call.id))

    async def restore(self, call: LogEntry | None) -> None:
        if call is not None:
            await self._rewind(rq.Rewind(call.id, call.computer))

    async def fork(self, call: LogEntry | None) -> None:
        from jumpseat.ui.dialogs import Prompt

        if call is None or (name := call.computer) is None:
            return
        text = (
            f"A new sandbox gets its own copy of the files as they were before {call.id} "
            f"({one_line(call.summary, 80)}). What is not tracked is copied as it is now. Its name:"
        )
        names = (f"{name}-{number}" for number in range(2, 1000))
        proposed = next(each for each in names if each not in self.source.state.computers)
        if new := (await self.app.push_screen_wait(Prompt(f"Fork {name}", text, proposed)) or "").strip():
            self.app.notify(f"Copying {name}…", timeout=3)
            async with self._daemon() as daemon:
                request = rq.ForkComputer(
                    name=name, new=new, before=call.id, session=self.source.state.session
                )
                info, notes = (forked := await daemon.request(request)).info, forked.notes
            self.app.notify(" ".join([f"{info.name} is ready, under the prefix {info.prefix}.", *notes]))

    async def show_left_out(self, computer: str) -> None:
        from jumpseat.ui.changes.dialogs import LeftOutDialog

        async with self._daemon() as daemon:
            found = await daemon.request(rq.ListLeftOut(computer))
            if path := await self.app.push_screen_wait(LeftOutDialog(computer, found)):
                await daemon.request(rq.SetTracked(computer, path, is_tracked=True))
                self.app.notify(f"{path} is tracked from now on.")

    async def untrack(self, computer: str, path: str) -> None:
        from jumpseat.ui.dialogs import Confirm

        text = f"{path}\n\nIts changes are then not shown, and cannot be undone."
        if await self.app.push_screen_wait(Confirm("Stop tracking", text, verb="leave it out")):
            async with self._daemon() as daemon:
                await daemon.request(rq.SetTracked(computer, path, is_tracked=False))
            self.app.notify(f"{path} is left out from now on.")

    async def _rewind(self, rewind: rq.Rewind) -> None:
        from jumpseat.ui.changes.dialogs import PlanDialog

        async with self._daemon() as daemon:
            plan = await daemon.request(rq.PlanRewind(rewind))
            if not await self.app.push_screen_wait(PlanDialog(plan)):
                return
            done = await daemon.request(rq.DoRewind(rewind, plan.token, force=bool(plan.obstacles)))
        failures = [f"{path} was not put back: {why}." for path, why in done.failed.items()]
        text = (
            f"Changed {counted(done.files, 'file')}. That is the call {done.call}, which can be undone too."
        )
        self.app.notify("\n".join([text, *failures]), severity="error" if failures else "information")

    @contextlib.asynccontextmanager
    async def _daemon(self) -> AsyncIterator[Controls]:
        if self.controls is not None:
            yield self.controls
            return
        from jumpseat.client.live import LiveSource

        daemon = LiveSource(self.app.paths)
        try:
            yield daemon
        finally:
            await daemon.close()
