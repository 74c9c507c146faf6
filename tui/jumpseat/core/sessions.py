"""Begins each recording, and deletes those that are past their time."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from jumpseat.core.bus import Bus
from jumpseat.core.ledger import Ledger
from jumpseat.core.live_settings import LiveSettings
from jumpseat.journal.sessions import apply_retention
from jumpseat.journal.writer import Journal
from jumpseat.protocol.events import CallHeld, Noticed, SessionStarted

_RETENTION_SECONDS = 3600


class Sessions:
    def __init__(
        self,
        folder: Path,
        settings: LiveSettings,
        bus: Bus,
        ledger: Ledger,
        announcers: Sequence[Callable[[], None]],
    ) -> None:
        """Each of `announcers` journals its calls in flight once more."""
        self._folder, self._settings, self._bus, self._announcers = folder, settings, bus, announcers
        self._ledger = ledger

    async def begin_first(self) -> None:
        self._bus.journal = await self._open_journal()
        earlier = self._ledger.all("session", str).get("latest", "")
        self._bus.publish(SessionStarted(self._bus.journal.session, continues=earlier))
        self._ledger.put("session/latest", self._bus.journal.session)

    async def begin_next(self) -> str:
        """Goes on in a new recording, which starts with everything that exists now."""
        bus, fresh = self._bus, await self._open_journal()
        old, bus.journal = bus.journal, fresh
        restated, held = list(bus.state.restated()), list(bus.state.approvals.values())
        for event in (SessionStarted(fresh.session), *restated):
            bus.publish(event)
        self._ledger.put("session/latest", fresh.session)
        for announce in self._announcers:
            announce()
        for approval in held:
            bus.publish(CallHeld(approval))
        bus.problem("journal", None)
        await old.close()
        return fresh.session

    async def keep_deleting_old(self, then: Callable[[], None]) -> None:
        """`then` runs in a thread after each round, to free the stored files that no session needs."""
        while True:
            await asyncio.to_thread(apply_retention, self._folder, self._settings.current.recording)
            await asyncio.to_thread(then)
            await asyncio.sleep(_RETENTION_SECONDS)

    async def _open_journal(self) -> Journal:
        caps = self._settings.current.recording
        return await Journal.open(
            self._folder,
            shell_cap=caps.shell_cap_mb * 1_000_000,
            events_cap=caps.events_cap_mb * 1_000_000,
            on_problem=lambda text: self._bus.problem("journal", text),
            on_capped=lambda text: self._bus.publish(Noticed(text=text, level="warning")),
        )
