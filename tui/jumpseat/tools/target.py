"""`compute_target`: which computers there are, opening another, and calling for a person."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import re
from typing import Literal, Self

from msgspec.structs import replace
from pydantic import Field, model_validator

from jumpseat.away.notifier import Notifier
from jumpseat.core.asks import Asks
from jumpseat.core.bus import Bus
from jumpseat.core.call import Call
from jumpseat.core.catalog import Catalog
from jumpseat.core.computer import Computer
from jumpseat.core.computers import Computers
from jumpseat.core.live_settings import LiveSettings
from jumpseat.core.tool import Params, tool
from jumpseat.errors import JumpseatError
from jumpseat.prefix import MAX_LENGTH
from jumpseat.protocol.environment import unpack
from jumpseat.protocol.records import Ask, Json, Preview, Subject
from jumpseat.providers.base import ComputerSpec
from jumpseat.providers.kubernetes import KubernetesSpec
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.providers.ssh import SshSpec
from jumpseat.settings import Kubernetes
from jumpseat.text import counted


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

    def to_open(self, cluster: Kubernetes) -> ComputerSpec:
        """It has no prefix yet."""
        if self.kind == "local":
            message = "An agent cannot open the person's own machine."
            hint = "A person can add it with `jumpseat computer add NAME --local`."
            raise JumpseatError("permission_denied", message, hint=hint)
        if self.kind == "ssh":
            from_host = re.sub(r"[^\w-]", "-", self.host or "", flags=re.A)[:40]
            return SshSpec(name=self.name or from_host, prefix="", ssh=self.address)
        if cluster.agent_pods:
            return KubernetesSpec.for_an_agent(self.name or "sandbox", cluster)
        return SandboxSpec(name=self.name or "sandbox", prefix="")

    def summary(self) -> str:
        details: dict[str, list[str | None]] = {
            "open": [self.kind, self.name, self.address],
            "ask": [f'"{self.reason}"'],
        }
        return " ".join(filter(None, [self.op, *details.get(self.op, [])]))

    def for_rules(self) -> dict[str, str]:
        return {"command": f"ssh {self.address}"} if self.needs_approval() else {}

    def needs_approval(self) -> str | None:
        opens_ssh = self.op == "open" and self.kind == "ssh"
        return "an ssh connection would use your keys" if opens_ssh else None

    def acts_on(self) -> Subject:
        if self.op == "ask":
            return Subject(kind="person", id=self.target or "")
        return Subject(kind="person", id=self.target or None) if self.op == "wait" else Subject()

    async def preview(self, call: Call) -> Preview:
        return Preview(self.for_rules().get("command") or self.summary(), language="bash")


@tool("compute_target", TargetParams, scope="bare")
async def compute_target(
    call: Call,
    params: TargetParams,
    catalog: Catalog,
    computers: Computers,
    asks: Asks,
    bus: Bus,
    notifier: Notifier,
    settings: LiveSettings,
) -> Json:
    """list: the computers you can use as target. open: add a sandbox, or an ssh host once a person approves.
    ask: call a person, with a reason (a password, a decision). wait: block until they answer or hand back.
    """
    result: Json = {}
    shown = catalog.computers(call.actor)
    if params.op == "open":
        shown = [await _open(call, params, computers, settings.current.kubernetes)]
        call.actor.last_used = shown[0].name
        result = {"target": shown[0].name, "instructions": shown[0].briefing()}
    elif params.op == "ask":
        shown = [call.computer]
        asks.add(call, params.reason or "")
        call.actor.last_used = call.computer.name
        await asks.saved()
        result = {"status": "asked", "next": "Call op wait, which returns when the person has answered."}
        if note := notifier.word_for_agent():
            result |= {"watched": False, "note": note}
    elif params.op == "wait":
        asks.claim(call.actor)
        names = _awaited(call, catalog, asks) or {computer.name for computer in shown}
        result = await _wait(call, names, call.within_timeout(params.wait_seconds), asks, bus)
        shown = [computer for computer in catalog.computers(call.actor) if computer.name in names]
    return {**result, "count": len(shown), "targets": [_listing(computer) for computer in shown]}


def _awaited(call: Call, catalog: Catalog, asks: Asks) -> set[str]:
    """The target, or else the computer last used and any where the actor's ask is open."""
    if call.runs_on is not None:
        return {call.runs_on.name}
    asked = (ask.computer for ask in asks.open_for(call.actor))
    return set(filter(None, [catalog.last_used(call.actor), *asked]))


async def _wait(call: Call, names: set[str], seconds: float, asks: Asks, bus: Bus) -> Json:
    """It ends at each answer, since the agent may have work to do on it while it waits for another."""

    def still_open() -> list[Ask]:
        return [ask for ask in asks.open_for(call.actor) if ask.computer in names]

    def is_free() -> bool:
        return names.isdisjoint(bus.state.takeovers) and not still_open()

    ids = {ask.id for ask in still_open()}
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await bus.until(lambda: is_free() or not ids <= bus.state.asks.keys())
    if not is_free():
        unanswered = [ask.reason for ask in still_open()]
        return {"status": "waiting", "unanswered": unanswered} if unanswered else {"status": "waiting"}
    if dropped := asks.take_dropped(call.actor, names if call.runs_on else None):
        return {"status": "dropped", "unanswered": [ask.reason for ask in dropped]}
    return {"status": "ready"}


async def _open(call: Call, params: TargetParams, computers: Computers, cluster: Kubernetes) -> Computer:
    wanted, environment = params.to_open(cluster), unpack(call.approved_with or b"")
    name = wanted.name
    for computer in computers:
        if call.actor.sees(name) and computer.name == name and _serves_as(computer, wanted):
            if environment:
                await computers.give_environment(computer, environment)
            await computer.ready()
            return computer
    if call.actor.computers is not None:
        message = f"This connection is limited to {', '.join(call.actor.computers)}."
        raise JumpseatError("permission_denied", message, hint="Use one of those as the target.")
    if isinstance(wanted, KubernetesSpec):
        _check_room(computers, cluster)
    # Only a person chooses a prefix, so a name that is too long for one gives a numbered one.
    taken = {computer.prefix.text for computer in computers}
    numbered = (f"{name[: MAX_LENGTH - 5]}{n}_" for n in itertools.count(2))
    prefix = next(p for p in itertools.chain([f"{name[: MAX_LENGTH - 1]}_"], numbered) if p not in taken)
    return await computers.add(replace(wanted, prefix=prefix), environment)


def _serves_as(computer: Computer, wanted: ComputerSpec) -> bool:
    """Any sandbox does for a sandbox, but the default one that was never used gives way to a pod."""
    both_are_sandboxes = computer.has("isolation") and "isolation" in wanted.capabilities
    return computer.spec.machine == wanted.machine or (both_are_sandboxes and computer.is_stored)


def _check_room(computers: Computers, cluster: Kubernetes) -> None:
    """A stopped one counts, since any call starts it again."""
    if cluster.image is None:
        message = "Agents' sandboxes are set to be pods, but no image is set for them."
        hint = "A person can run `jumpseat config set kubernetes.image IMAGE`."
        raise JumpseatError("invalid_argument", message, hint=hint)
    opened = [each for each in computers if isinstance(each.spec, KubernetesSpec) and each.spec.is_an_agents]
    if len(opened) >= cluster.agent_pods:
        message = f"Agents have opened {counted(len(opened), 'pod')}, which is the person's limit."
        hint = "Use one that op list shows. A person can remove one, or raise kubernetes.agent_pods."
        raise JumpseatError("limit_exceeded", message, hint=hint, retryable=False)


def _listing(computer: Computer) -> Json:
    info = computer.info
    listing = {"target": info.name, "kind": info.kind, "label": info.label, "prefix": info.prefix}
    cause = {"cause": info.cause} if info.cause else {}
    held = {"control": "person"} if computer.control.hold else {}
    return {**listing, "status": info.status, **cause, **held}
