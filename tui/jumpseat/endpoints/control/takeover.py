"""Requests that take control and hand it back."""

from __future__ import annotations

import asyncio

from jumpseat.core.takeovers import MAX_NOTE, check_note
from jumpseat.daemon.hub import Hub
from jumpseat.endpoints.control.server import Peer, handles
from jumpseat.protocol import requests as rq
from jumpseat.protocol.events import Noticed
from jumpseat.text import one_line


@handles(rq.Take)
async def _take(peer: Peer, request: rq.Take) -> None:
    computer = peer.hub.computers.get(request.computer)
    peer.hub.takeovers.take(computer, private=request.private, driver=peer.number if request.drive else None)
    peer.hub.asks.taken_over(computer.name, request.ask)
    await peer.hub.takeovers.settle(computer)


@handles(rq.Release)
async def _release(peer: Peer, request: rq.Release) -> None:
    computer = peer.hub.computers.get(request.computer)
    await peer.hub.takeovers.hand_back(computer, note=request.note, keep_screen=request.keep_screen)


@handles(rq.PauseAll)
async def _pause(peer: Peer, request: rq.PauseAll) -> None:
    peer.hub.takeovers.pause_all(request.paused)
    if request.paused:
        await asyncio.gather(*map(peer.hub.takeovers.settle, peer.hub.computers))


@handles(rq.AnswerHelp)
async def _answer_help(peer: Peer, request: rq.AnswerHelp) -> None:
    check_note(request.note)
    name = peer.hub.computers.get(request.computer).name
    if id := request.ask or next((ask.id for ask in peer.hub.state.asks_of(name)), None):
        peer.hub.asks.answer(id, request.note)
        await peer.hub.asks.saved()
    elif request.note:
        _pass_on(peer.hub, name, request.note)


@handles(rq.LeaveNote)
async def _leave_note(peer: Peer, request: rq.LeaveNote) -> None:
    check_note(request.note)
    _pass_on(peer.hub, peer.hub.computers.get(request.computer).name, request.note)


def _pass_on(hub: Hub, computer: str, note: str) -> None:
    note = one_line(note, MAX_NOTE)
    hub.actors.tell_users_of(computer, f"A person is watching {computer!r}. Their note: {note}")
    hub.publish(Noticed(f"Note to the agent: {note}", computer=computer))
