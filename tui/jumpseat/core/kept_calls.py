"""Keeps the calls that the next daemon can go on with: those that are held, and commands that run."""

from __future__ import annotations

import time
from collections.abc import Iterator

from jumpseat import bulk, clock
from jumpseat.core.actors import Actors, Identity
from jumpseat.core.call import Call
from jumpseat.core.ledger import Ledger
from jumpseat.core.operations import how_to_follow
from jumpseat.core.privacy import NOT_RECORDED
from jumpseat.core.resolved import CallRequest, Resolved
from jumpseat.core.resolver import Resolver
from jumpseat.protocol.records import Json, Record
from jumpseat.text import one_line


class _Kept(Record, frozen=True):
    actor: Identity
    name: str  # as the actor spelt it
    served_name: str
    started: float
    computer: str | None = None
    arguments: Json | None = None  # unless they are secret or large
    why: str | None = None
    is_held: bool = False
    is_secret: bool = False


class KeptCalls:
    def __init__(self, ledger: Ledger, actors: Actors, resolver: Resolver) -> None:
        self._ledger, self._actors, self._resolver = ledger, actors, resolver

    async def keep(self, call: Call, resolved: Resolved) -> None:
        request = resolved.request
        arguments = request.arguments
        if request.name != resolved.served_name and resolved.tool.scope == "both":
            arguments = {key: value for key, value in arguments.items() if key != "target"}
        kept = _Kept(
            actor=call.actor.identity,
            name=request.name,
            served_name=resolved.served_name,
            started=clock.now() - (time.monotonic() - call.started),
            computer=call.computer_name,
            arguments=None if call.is_secret or bulk.is_large(arguments) else arguments,
            why=None if call.is_secret else request.why,
            is_held=call.is_held,
            is_secret=call.is_secret,
        )
        self._ledger.put(f"call/{call.id}", kept)
        if not call.is_kept:
            self._keep_until_end(call)
        await self._ledger.flush()

    async def forget(self, call: Call) -> None:
        """Before a held call runs, so that it cannot be approved twice."""
        call.is_kept = False
        self._ledger.drop(f"call/{call.id}")
        await self._ledger.flush()

    def earlier(self) -> Iterator[tuple[Call, Resolved]]:
        """Each actor is told what has become of theirs."""
        for id, kept in self._ledger.all("call", _Kept).items():
            actor, resolved = self._actors.recall(kept.actor), self._resolve(kept)
            if resolved is None:
                self._ledger.drop(f"call/{id}")
                fate = "was dropped, and has not run" if kept.is_held else "has an unknown outcome"
                told = f"When Jumpseat's daemon restarted, your call {id} ({kept.name}) {fate}."
            else:
                call = Call(
                    id=id,
                    actor=actor,
                    name=kept.name,
                    runs_on=resolved.computer,
                    effect=resolved.effect,
                    takes_notices=True,
                    progress=None,
                    started=time.monotonic() - max(clock.now() - kept.started, 0),
                    is_secret=kept.is_secret,
                    is_taken_up=not kept.is_held,
                    was_held=kept.is_held,
                )
                self._keep_until_end(call)
                fate = "still waits for a person's approval" if kept.is_held else "went on"
                told = (
                    f"Your call of {kept.name} ({one_line(resolved.params.summary(), 80)}) {fate}, "
                    f"as operation {id}, though the daemon restarted. Do not run it again. "
                    + how_to_follow(call)
                )
                yield call, resolved
            if actor.role == "agent":
                actor.tell(told)

    def _keep_until_end(self, call: Call) -> None:
        call.is_kept = True
        call.ended.add_done_callback(lambda _: self._ledger.drop(f"call/{call.id}"))

    def _resolve(self, kept: _Kept) -> Resolved | None:
        if kept.arguments is None and kept.is_held:
            return None
        unshown = {"command": NOT_RECORDED if kept.is_secret else "(too long to show again)"}
        arguments = unshown if kept.arguments is None else kept.arguments
        actor = self._actors.recall(kept.actor)
        request = CallRequest(actor=actor, name=kept.served_name, arguments=arguments, why=kept.why)
        found = self._resolver.resolve(request)
        if not isinstance(found, Resolved) or (found.computer and found.computer.name) != kept.computer:
            return None
        return found
