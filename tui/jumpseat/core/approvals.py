"""Holds calls until a person decides on them."""

from __future__ import annotations

import asyncio
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import msgspec
from msgspec.structs import replace

from jumpseat import clock, settings_file
from jumpseat.core import policy
from jumpseat.core.call import Call
from jumpseat.core.pipeline import check_arguments
from jumpseat.errors import JumpseatError, unknown
from jumpseat.protocol.environment import unpack
from jumpseat.protocol.events import CallDecided, CallHeld
from jumpseat.protocol.records import Approval, Preview
from jumpseat.protocol.requests import Decide
from jumpseat.settings import Rule
from jumpseat.text import human_duration, one_line

if TYPE_CHECKING:
    from jumpseat.daemon.hub import Hub

MAX_HELD = 100
MAX_PUBLISHED_BYTES = 32 * 1024  # of a held call, which every viewer gets
_MAX_TOLD_ARGUMENTS = 4000  # characters


@dataclass
class _Hold:
    call: Call
    verdict: policy.Verdict
    decision: asyncio.Future[Decide]
    approval: Approval | None = None  # once its preview is ready


class Approvals:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._held: dict[str, _Hold] = {}
        self._environments: WeakKeyDictionary[Call, bytes] = WeakKeyDictionary()

    async def obtain(self, call: Call) -> None:
        """Returns when the call may run, with any edits that the person made. Raises when it may not."""
        if call.actor.role == "person":
            return
        verdict = await policy.judge(call)
        if verdict.access == "deny":
            raise policy.denial(verdict.reason)
        if verdict.access == "allow" or call.params.only_waits():
            return
        if len(self._held) >= MAX_HELD:
            message = f"{MAX_HELD} calls are waiting for a person already."
            raise JumpseatError("limit_exceeded", message, hint="Wait for their decisions.")
        decision = await self._hold(call, verdict)
        if not decision.approve:
            reason = f": {decision.reason}" if decision.reason else "."
            raise JumpseatError("permission_denied", f"A person denied this call{reason}")
        if call.params.needs_approval():
            self._environments[call] = decision.environment

    def take_environment(self, call: Call) -> dict[str, str]:
        """That of the person who approved a call such as opening ssh; empty if no one had to."""
        return unpack(self._environments.pop(call, b""))

    def holds(self, call: Call) -> bool:
        return call.id in self._held and not self._held[call.id].decision.done()

    def whole(self, id: str) -> Approval:
        if (hold := self._held.get(id)) is None or hold.approval is None:
            raise unknown("held call", id, self._held, otherwise="No call is waiting.")
        return hold.approval

    async def decide(self, decision: Decide) -> None:
        hold = self._held.get(decision.id)
        if hold is None or hold.decision.done():
            raise unknown("held call", decision.id, self._held, otherwise="No call is waiting.")
        call = hold.call
        edited = self._edited(call, decision) if decision.approve else None
        if decision.approve and decision.always:
            await self._remember(edited or call, hold.verdict)
            if hold.decision.done():
                return
        if edited is not None:
            call.arguments, call.params = edited.arguments, edited.params
            summary = one_line(call.params.summary())
            self._hub.publish(CallDecided(call.id, True, decision.reason, call.arguments, summary))
            arguments = json.dumps(call.arguments, ensure_ascii=False)
            if len(arguments) > _MAX_TOLD_ARGUMENTS:
                arguments = f"{arguments[:_MAX_TOLD_ARGUMENTS]}… (cut here: look at what it did)"
            call.actor.tell(f"A person edited the arguments of {call.name} before approving it: {arguments}")
        else:
            self._hub.publish(CallDecided(call.id, decision.approve, decision.reason))
        hold.decision.set_result(decision)

    async def _hold(self, call: Call, verdict: policy.Verdict) -> Decide:
        settings = self._hub.settings
        hold = self._held[call.id] = _Hold(call, verdict, asyncio.get_running_loop().create_future())
        try:
            call.answer_within(settings.approval_wait_seconds)
            hold.approval = Approval(
                call.id,
                call.place.name if call.place else None,
                call.name,
                call.actor.name,
                one_line(call.params.summary()),
                call.arguments,
                verdict.reason,
                clock.now() + settings.approval_timeout_seconds,
                await _preview(call),
            )
            self._hub.publish(CallHeld(_abridged(hold.approval)))
            async with clock.timeout_at(hold.approval.expires):
                return await hold.decision
        except TimeoutError:
            waited = human_duration(settings.approval_timeout_seconds)
            message = f"This call needs a person's approval, and no one decided within {waited}."
            raise JumpseatError(
                "permission_denied", message, hint="Ask the person, then call again."
            ) from None
        finally:
            del self._held[call.id]
            call.drop_deadline()
            call.may_outlast = False

    def _edited(self, call: Call, decision: Decide) -> Call | None:
        """The call as the person rewrote it. A mistake is theirs to correct, and the call stays held."""
        if decision.arguments is None or decision.arguments == call.arguments:
            return None
        check_arguments(decision.arguments)
        edited = Call(self._hub, call.id, call.actor, call.name, decision.arguments)
        self._hub.catalog.resolve(edited)
        if edited.place is not call.place:
            hint = "Deny it with a reason instead."
            raise JumpseatError(
                "invalid_argument", "An edit cannot move a call to another computer.", hint=hint
            )
        return edited

    async def _remember(self, call: Call, verdict: policy.Verdict) -> None:
        """Allows this tool on this computer or, where its arguments held it, only these arguments."""
        paths = self._hub.paths
        rule = Rule("allow", policy.literal(call.tool.name), call.place.name if call.place else "*")
        if verdict.on_arguments:
            subjects = call.params.subjects() or {"command": ""}
            command, path = subjects.get("command"), subjects.get("path")
            if path is not None and call.place is not None and call.place.spec.kind != "mcp":
                path = await (await call.target()).realpath(path)
            rule = replace(
                rule,
                command=None if command is None else policy.literal(command.strip()),
                path=None if path is None else policy.literal(path),
            )
            await asyncio.to_thread(settings_file.add_rule, paths, rule)
        elif self._has_own_key(call):
            await asyncio.to_thread(settings_file.set_value, paths, f"approval.{call.served_name}", "allow")
        else:
            await asyncio.to_thread(settings_file.add_rule, paths, rule, last=True)
        await self._hub.reload_settings()

    def _has_own_key(self, call: Call) -> bool:
        """Whether `approval.SERVED_NAME` would allow the call, and would not reach other computers."""
        if call.tool.scope == "gateway":
            return True
        settings = self._hub.settings
        settings = replace(settings, approval={**settings.approval, call.served_name: "allow"})
        access, _ = policy.tool_access(settings, call.place, call.tool, call.params.operations())
        return access == "allow" and call.served_name != call.tool.name


def _abridged(approval: Approval) -> Approval:
    if len(msgspec.json.encode(approval)) <= MAX_PUBLISHED_BYTES:
        return approval
    preview = replace(approval.preview, text=approval.summary, language=None)
    return replace(approval, arguments={}, preview=preview, is_abridged=True)


async def _preview(call: Call) -> Preview:
    observation = call.place.observe() if call.place else None
    try:
        preview = await call.params.preview(call)
    except (JumpseatError, OSError) as error:
        preview = Preview(f"As things stand this call would fail: {error}")
    return preview if observation is None or observation.is_public else Preview(call.params.summary())
