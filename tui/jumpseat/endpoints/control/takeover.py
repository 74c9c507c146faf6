"""Requests that take control and hand it back."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from jumpseat.core.asks import Asks
from jumpseat.core.computer import Computer
from jumpseat.core.computers import Computers
from jumpseat.core.takeovers import MAX_NOTE, Takeovers, check_note
from jumpseat.endpoints.control.peer import Peer, handles
from jumpseat.protocol import requests as rq
from jumpseat.text import one_line


@dataclass(kw_only=True)
class TakeoverRequests:
    computers: Computers
    takeovers: Takeovers
    asks: Asks

    @handles(rq.Take)
    async def take(self, peer: Peer, request: rq.Take) -> None:
        computer = self.computers.get(request.computer)
        self.takeovers.take(computer, private=request.private, driver=peer.number if request.drive else None)
        self.asks.taken_over(computer.name, request.ask)
        await self.takeovers.settle(computer)

    @handles(rq.Release)
    async def release(self, peer: Peer, request: rq.Release) -> None:
        computer = self.computers.get(request.computer)
        await self.takeovers.hand_back(computer, note=request.note, keep_screen=request.keep_screen)

    @handles(rq.PauseAll)
    async def pause(self, peer: Peer, request: rq.PauseAll) -> None:
        if request.paused:
            self.takeovers.pause(self.computers, True)
            await asyncio.gather(*map(self.takeovers.settle, self.computers))
        else:
            await self.takeovers.resume(self.computers)

    @handles(rq.AnswerHelp)
    async def answer_help(self, peer: Peer, request: rq.AnswerHelp) -> None:
        check_note(request.note)
        computer = self.computers.get(request.computer)
        if id := request.ask or next((ask.id for ask in computer.bus.state.asks_of(computer.name)), None):
            self.asks.answer(id, request.note)
            await self.asks.saved()
        elif request.note:
            _pass_on(computer, request.note)

    @handles(rq.LeaveNote)
    async def leave_note(self, peer: Peer, request: rq.LeaveNote) -> None:
        check_note(request.note)
        _pass_on(self.computers.get(request.computer), request.note)


def _pass_on(computer: Computer, note: str) -> None:
    note = one_line(note, MAX_NOTE)
    computer.actors.tell_users_of(
        computer.name, f"A person is watching {computer.name!r}. Their note: {note}"
    )
    computer.notify(f"Note to the agent: {note}", "info")
