"""Requests about the daemon, its state and its recording."""

from __future__ import annotations

import os

from jumpseat import clock
from jumpseat.endpoints.control.server import Control, Peer, handles, snapshot
from jumpseat.protocol import requests as rq
from jumpseat.protocol.events import Bookmarked, Noticed
from jumpseat.protocol.records import LogEntry
from jumpseat.protocol.state import State
from jumpseat.text import one_line
from jumpseat.version import VERSION

MAX_PAGE = 5000


@handles(rq.GetStatus)
async def _status(peer: Peer, _: rq.GetStatus) -> rq.DaemonStatus:
    state = peer.hub.state
    return rq.DaemonStatus(
        pid=os.getpid(),
        version=VERSION,
        started=peer.hub.started,
        session=state.session,
        computers=len(state.computers),
        shells=sum(shell.status == "alive" for shell in state.shells.values()),
        agents=state.agents,
        asks=tuple(state.asks.values()),
        viewers=sum(other.is_viewer for other in peer.hub.service(Control).peers),
        time=clock.now(),
    )


@handles(rq.GetState)
async def _state(peer: Peer, _: rq.GetState) -> State:
    return snapshot(peer.hub.state)


@handles(rq.GetLog)
async def _log(peer: Peer, request: rq.GetLog) -> list[LogEntry]:
    log = peer.hub.state.log
    if request.before not in log:
        return []
    ids = list(log)
    end = ids.index(request.before)
    return [log[id] for id in ids[max(0, end - min(request.limit, MAX_PAGE)) : end]]


@handles(rq.Subscribe)
async def _subscribe(peer: Peer, request: rq.Subscribe) -> None:
    peer.is_viewer = request.viewer
    if request.answers_questions:
        peer.hub.questions.person_came(peer.number)
    peer.subscribe()


@handles(rq.Unwatch)
async def _unwatch(peer: Peer, request: rq.Unwatch) -> None:
    peer.stop_stream(request.stream)


@handles(rq.GetBlob)
async def _blob(peer: Peer, request: rq.GetBlob) -> bytes:
    return await peer.hub.journal.blob(request.id)


@handles(rq.AddBookmark)
async def _bookmark(peer: Peer, request: rq.AddBookmark) -> None:
    peer.hub.publish(Bookmarked(one_line(request.text), request.computer))


@handles(rq.Announce)
async def _announce(peer: Peer, request: rq.Announce) -> None:
    peer.hub.publish(Noticed(one_line(request.text, 500)))


@handles(rq.NewSession)
async def _new_session(peer: Peer, _: rq.NewSession) -> str:
    return await peer.hub.new_session()


@handles(rq.FlushJournal)
async def _flush(peer: Peer, _: rq.FlushJournal) -> None:
    await peer.hub.journal.flush()


@handles(rq.ReloadSettings)
async def _reload(peer: Peer, _: rq.ReloadSettings) -> None:
    await peer.hub.reload_settings()
