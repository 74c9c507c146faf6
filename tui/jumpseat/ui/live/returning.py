"""Greets a person who comes back: with what they have missed, and after a restart with the last session."""

from __future__ import annotations

import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING

from jumpseat.protocol import requests as rq
from jumpseat.protocol.source import Controls
from jumpseat.text import counted, one_line
from jumpseat.ui.base_app import app_of
from jumpseat.ui.workspace.banner import Line
from jumpseat.ui.workspace.view import Workspace

if TYPE_CHECKING:
    from jumpseat.journal.sessions import Summary

SHOWN_SECONDS = 120  # from the person's next key


class Returning:
    """Its lines stay in the banner until the person looks at them, or has been back for a while."""

    def __init__(self, workspace: Workspace, controls: Controls) -> None:
        self._workspace, self._controls = workspace, controls
        self._client: tuple[str, int] | None = None
        self._mark: str | None = None
        self._missed = ""
        self._last_session: Summary | None = None
        self._last_input = workspace.source.now()
        self._shown_since: float | None = None

    @property
    def has_news(self) -> bool:
        return bool(self._missed or self._last_session)

    def state_replaced(self) -> None:
        """By a new connection, or because the rest of the log has come."""
        self._workspace.run_worker(self._catch_up, group="returning", exclusive=True)  # type: ignore[arg-type]

    def person_acted(self) -> None:
        now = self._workspace.source.now()
        left, self._last_input = self._last_input, now
        if now - left >= rq.AWAY_SECONDS and "daemon" not in self._workspace.source.state.problems:
            self._workspace.run_worker(self._come_back(left))
        elif self.has_news:
            self._shown_since = self._shown_since or time.monotonic()
            if time.monotonic() - self._shown_since > SHOWN_SECONDS:
                self._mark, self._missed, self._last_session = None, "", None
                self._show()

    async def open(self) -> None:
        workspace = self._workspace
        if self._missed:
            mark, self._mark, self._missed = self._mark, None, ""
            self._show()
            workspace.show(call=mark)
            await workspace.open_details()
        elif session := self._last_session:
            from jumpseat.ui.replay.screen import ReplayScreen

            self._last_session = None
            self._show()
            workspace.app.push_screen(ReplayScreen(Path(session.path), at=session.duration))

    async def _catch_up(self) -> None:
        client = (self._workspace.source.state.session, self._controls.client)
        if self._client != client:
            arrival = await self._controls.request(rq.GetArrival())
            if arrival.is_first:
                from jumpseat.journal.sessions import last_at_work

                root = app_of(self._workspace).paths.recordings
                self._last_session = await asyncio.to_thread(last_at_work, root)
            self._client, self._mark, self._shown_since = client, arrival.entry, None
        await self._sum_up()

    async def _come_back(self, left: float) -> None:
        self._mark, self._shown_since = (await self._controls.request(rq.ComeBack(left))).entry, None
        await self._sum_up()

    async def _sum_up(self) -> None:
        source, missed = self._workspace.source, ""
        if mark := source.state.log.get(self._mark or ""):
            from jumpseat.ui.calls.absence import sum_up

            absence = await sum_up(source, mark, is_live=True)
            missed = f"↩ AWAY {absence.length}: {absence.headline}"
        self._missed = missed if self._mark else ""
        self._show()

    def _show(self) -> None:
        lines = [Line("primary", self._missed, {"session.catch_up": "sum up"})] if self._missed else []
        if session := self._last_session:
            prompt = f" “{one_line(session.prompt, 60)}”" if session.prompt else ""
            errors = f", {counted(session.errors, 'error')}" if session.errors else ""
            text = f"↩ LAST SESSION: {counted(session.calls, 'call')}{errors}{prompt}"
            lines.append(Line("primary", text, {} if lines else {"session.catch_up": "replay"}))
        if lines != self._workspace.banner.greetings:
            self._workspace.banner.greetings = lines
            self._workspace.redraw()
