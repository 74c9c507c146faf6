"""`compute_target`: which computers there are, opening another, and calling for a person."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import re
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from jumpseat.core.tool import Params, tool
from jumpseat.errors import JumpseatError
from jumpseat.prefix import MAX_LENGTH
from jumpseat.protocol.records import Ask, ComputerSpec, Json, Preview

if TYPE_CHECKING:
    from jumpseat.core.actors import Actor
    from jumpseat.core.call import Call
    from jumpseat.core.computer import Computer
    from jumpseat.daemon.hub import Hub


class TargetParams(Params):
    op: Literal["list", "open", "ask", "wait"] = "list"
    kind: Literal["sandbox", "ssh", "local"] | None = None
    name: str | None = None
    host: str | None = Field(None, description="HOST[:PORT]")
    username: str | None = None
    reason: str | None = None
    target: str | None = None
    wait_seconds: float = Field(50, ge=0, le=3600)

    @model_validator(mode="after")
    def _fits_op(self) -> Self:
        if self.op == "open" and self.kind == "ssh" and not self.host:
            raise ValueError("opening an ssh computer needs a host")
        if self.op == "open" and self.host and self.kind != "ssh":
            raise ValueError("a host needs kind ssh")
        if self.op == "ask" and not (self.reason or "").strip():
            raise ValueError("ask needs a reason, which the person reads")
        return self

    @property
    def address(self) -> str:
        return "@".join(filter(None, [self.username, self.host]))

    def summary(self) -> str:
        details: dict[str, list[str | None]] = {
            "open": [self.kind, self.name, self.address],
            "ask": [f'"{self.reason}"'],
        }
        return " ".join(filter(None, [self.op, *details.get(self.op, [])]))

    def subjects(self) -> dict[str, str]:
        return {"command": f"ssh {self.address}"} if self.needs_approval() else {}

    def needs_approval(self) -> str | None:
        opens_ssh = self.op == "open" and self.kind == "ssh"
        return "an ssh connection would use your keys" if opens_ssh else None

    def locate(self, hub: Hub, actor: Actor) -> str | None:
        if self.op == "ask" or (self.op == "wait" and self.target):
            return hub.catalog.computer(actor, self.target or hub.catalog.last_used(actor)).name
        return None

    async def preview(self, call: Call) -> Preview:
        return Preview(self.subjects().get("command") or self.summary(), "bash")


@tool("compute_target", TargetParams, scope="gateway")
async def compute_target(call: Call, params: TargetParams) -> Json:
    """list: the computers you can use as target. open: add a sandbox, or an ssh host once a person approves.
    ask: call a person, with a reason (a password, a decision). wait: block until they answer or hand back.
    """
    hub = call.hub
    result: Json = {}
    computers = hub.catalog.computers(call.actor)
    if params.op == "open":
        computers = [await _open(call, params)]
        call.actor.last_used = computers[0].name
        result = {"target": computers[0].name}
    elif params.op == "ask":
        computers = [call.computer]
        hub.asks.add(call, params.reason or "")
        call.actor.last_used = call.computer.name
        await hub.asks.saved()
        result = {"status": "asked", "next": "Call op wait, which returns when the person has answered."}
    elif params.op == "wait":
        hub.asks.claim(call.actor)
        names = _awaited(call) or {computer.name for computer in computers}
        result = await _wait(call, names, call.within_timeout(params.wait_seconds))
        computers = [computer for computer in hub.catalog.computers(call.actor) if computer.name in names]
    return {**result, "count": len(computers), "targets": [_listing(computer) for computer in computers]}


def _awaited(call: Call) -> set[str]:
    """The target, or else the computer last used and any where the caller's ask is open."""
    if call.place is not None:
        return {call.place.name}
    asked = (ask.computer for ask in call.hub.asks.open_for(call.actor))
    return set(filter(None, [call.hub.catalog.last_used(call.actor), *asked]))


async def _wait(call: Call, names: set[str], seconds: float) -> Json:
    """It ends at each answer, since the agent may have work to do on it while it waits for another."""
    hub = call.hub

    def still_open() -> list[Ask]:
        return [ask for ask in hub.asks.open_for(call.actor) if ask.computer in names]

    def is_free() -> bool:
        return names.isdisjoint(hub.state.takeovers) and not still_open()

    ids = {ask.id for ask in still_open()}
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await hub.until(lambda: is_free() or not ids <= hub.state.asks.keys())
    if not is_free():
        unanswered = [ask.reason for ask in still_open()]
        return {"status": "waiting", "unanswered": unanswered} if unanswered else {"status": "waiting"}
    if dropped := hub.asks.take_dropped(call.actor, names if call.place else None):
        return {"status": "dropped", "unanswered": [ask.reason for ask in dropped]}
    return {"status": "ready"}


async def _open(call: Call, params: TargetParams) -> Computer:
    hub, kind = call.hub, params.kind or "sandbox"
    if kind == "local":
        hint = "A person can add it with `jumpseat computer add NAME --local`."
        raise JumpseatError("permission_denied", "An agent cannot open the person's own machine.", hint=hint)
    name = params.name or (
        re.sub(r"[^\w-]", "-", params.host or "", flags=re.A)[:40] if kind == "ssh" else kind
    )
    environment = hub.approvals.take_environment(call)
    for computer in hub.catalog.computers(call.actor):
        if (
            computer.name == name
            and computer.spec.kind == kind
            and computer.spec.ssh in (None, params.address)
        ):
            if environment:
                await hub.computers.give_environment(computer, environment)
            await computer.ready()
            return computer
    if call.actor.computers is not None:
        message = f"This connection is limited to {', '.join(call.actor.computers)}."
        raise JumpseatError("permission_denied", message, hint="Use one of those as the target.")
    # Only a person chooses a prefix, so a name that is too long for one gives a numbered one.
    taken = {computer.prefix.text for computer in hub.computers}
    numbered = (f"{name[: MAX_LENGTH - 5]}{n}_" for n in itertools.count(2))
    prefix = next(p for p in itertools.chain([f"{name[: MAX_LENGTH - 1]}_"], numbered) if p not in taken)
    spec = ComputerSpec(name, kind, prefix, ssh=params.address if kind == "ssh" else None)
    return await hub.computers.add(spec, environment)


def _listing(computer: Computer) -> Json:
    info = computer.info
    listing = {"target": info.name, "kind": info.kind, "label": info.label, "prefix": info.prefix}
    cause = {"cause": info.cause} if info.cause else {}
    held = {"control": "person"} if computer.hub.takeovers.get(info.name) else {}
    return {**listing, "status": info.status, **cause, **held}


TOOLS = (compute_target,)
