"""Requests about the daemon, its state and its recording."""

from __future__ import annotations

import os
from dataclasses import dataclass

from jumpseat import clock
from jumpseat.away.presence import Presence
from jumpseat.core.bus import Bus
from jumpseat.core.computers import Computers
from jumpseat.core.live_settings import LiveSettings
from jumpseat.core.questions import Questions
from jumpseat.core.sessions import Sessions
from jumpseat.endpoints.control.peer import Peer, handles, snapshot
from jumpseat.protocol import requests as rq
from jumpseat.protocol.events import Bookmarked, Noticed
from jumpseat.protocol.records import LogEntry
from jumpseat.protocol.state import State
from jumpseat.text import one_line
from jumpseat.version import VERSION

MAX_PAGE = 5000


@dataclass(kw_only=True)
class SessionRequests:
    bus: Bus
    computers: Computers
    sessions: Sessions
    settings: LiveSettings
    questions: Questions
    presence: Presence
    started: float

    @handles(rq.GetStatus)
    async def status(self, peer: Peer, _: rq.GetStatus) -> rq.DaemonStatus:
        state = self.bus.state
        return rq.DaemonStatus(
            pid=os.getpid(),
            version=VERSION,
            started=self.started,
            session=state.session,
            computers=len(state.computers),
            shells=sum(shell.status == "alive" for shell in state.shells.values()),
            agents=state.agents,
            asks=tuple(state.asks.values()),
            viewers=self.presence.viewers,
            time=clock.now(),
            continues=state.continues,
            waiting={
                each.name: each.info.cause for each in self.computers if each.is_away and each.info.cause
            },
        )

    @handles(rq.GetState)
    async def state(self, peer: Peer, _: rq.GetState) -> State:
        return snapshot(self.bus.state)

    @handles(rq.GetLog)
    async def log(self, peer: Peer, request: rq.GetLog) -> list[LogEntry]:
        log = self.bus.state.log
        if request.before not in log:
            return []
        ids = list(log)
        end = ids.index(request.before)
        return [log[id] for id in ids[max(0, end - min(request.limit, MAX_PAGE)) : end]]

    @handles(rq.Subscribe)
    async def subscribe(self, peer: Peer, request: rq.Subscribe) -> None:
        if request.answers_questions:
            self.questions.person_came(peer.number)
        if request.viewer:
            self.presence.came(peer.number)
        peer.subscribe()

    @handles(rq.GetArrival)
    async def arrival(self, peer: Peer, _: rq.GetArrival) -> rq.Arrival:
        return self.presence.arrival_of(peer.number)

    @handles(rq.ComeBack)
    async def come_back(self, peer: Peer, request: rq.ComeBack) -> rq.Arrival:
        return self.presence.returned(request.left)

    @handles(rq.Unwatch)
    async def unwatch(self, peer: Peer, request: rq.Unwatch) -> None:
        peer.stop_stream(request.stream)

    @handles(rq.GetBlob)
    async def blob(self, peer: Peer, request: rq.GetBlob) -> bytes:
        return await self.bus.journal.blob(request.id)

    @handles(rq.AddBookmark)
    async def bookmark(self, peer: Peer, request: rq.AddBookmark) -> None:
        self.bus.publish(Bookmarked(one_line(request.text), computer=request.computer))

    @handles(rq.Announce)
    async def announce(self, peer: Peer, request: rq.Announce) -> None:
        self.bus.publish(Noticed(one_line(request.text, 500)))

    @handles(rq.NewSession)
    async def new_session(self, peer: Peer, _: rq.NewSession) -> str:
        return await self.sessions.begin_next()

    @handles(rq.FlushJournal)
    async def flush(self, peer: Peer, _: rq.FlushJournal) -> None:
        await self.bus.journal.flush()

    @handles(rq.ReloadSettings)
    async def reload(self, peer: Peer, _: rq.ReloadSettings) -> None:
        await self.settings.reload()
