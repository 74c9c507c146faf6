"""Holds calls until a person decides on them."""

from __future__ import annotations

import asyncio
import dataclasses
import json
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from jumpseat import clock, settings_file
from jumpseat.core import policy
from jumpseat.core.arguments import check_arguments
from jumpseat.core.bus import Bus
from jumpseat.core.call import Call
from jumpseat.core.live_settings import LiveSettings
from jumpseat.core.resolved import Refused, Resolved
from jumpseat.core.resolver import Resolver
from jumpseat.errors import JumpseatError, unknown
from jumpseat.protocol.events import CallDecided, CallHeld
from jumpseat.protocol.records import Approval, Preview
from jumpseat.protocol.requests import Decide
from jumpseat.settings import Rule
from jumpseat.text import human_duration, one_line

MAX_HELD = 100
MAX_PUBLISHED_BYTES = 32 * 1024  # of a held call, which every viewer gets
_MAX_TOLD_ARGUMENTS = 4000  # characters


@dataclass(kw_only=True)
class _Held:
    call: Call
    resolved: Resolved  # A person's edit takes its place.
    verdict: policy.Verdict
    decision: asyncio.Future[Decide]
    approval: Approval | None = None  # once its preview is ready


@dataclass(eq=False, kw_only=True)
class Approvals:
    bus: Bus
    settings: LiveSettings
    resolver: Resolver
    _held: dict[str, _Held] = field(default_factory=dict)

    async def obtain(self, call: Call, resolved: Resolved) -> Resolved:
        """Returns when the call may run, with any edits that the person made. Raises when it may not."""
        if call.actor.role == "person":
            return resolved
        verdict = await policy.judge(self.settings.current, resolved)
        if verdict.access == "deny":
            raise policy.denial(verdict.reason)
        if verdict.access == "allow" or resolved.params.only_waits():
            return resolved
        if len(self._held) >= MAX_HELD:
            message = f"{MAX_HELD} calls are waiting for a person already."
            raise JumpseatError("limit_exceeded", message, hint="Wait for their decisions.")
        held = _Held(call=call, resolved=resolved, verdict=verdict, decision=asyncio.Future())
        decision = await self._hold(held)
        if not decision.approve:
            reason = f": {decision.reason}" if decision.reason else "."
            raise JumpseatError("permission_denied", f"A person denied this call{reason}")
        call.approved_with = decision.environment if resolved.params.needs_approval() else b""
        return held.resolved

    def whole(self, id: str) -> Approval:
        if (held := self._held.get(id)) is None or held.approval is None:
            raise unknown("held call", id, self._held, otherwise="No call is waiting.")
        return held.approval

    async def decide(self, decision: Decide) -> None:
        held = self._held.get(decision.id)
        if held is None or held.decision.done():
            raise unknown("held call", decision.id, self._held, otherwise="No call is waiting.")
        edited = self._edited(held.resolved, decision) if decision.approve else None
        if decision.approve and decision.always:
            await self._remember(edited or held.resolved, held.verdict)
            if held.decision.done():
                return
        event = CallDecided(id=decision.id, approved=decision.approve, reason=decision.reason)
        if edited is not None:
            held.resolved, params = edited, edited.params
            arguments = edited.request.arguments
            event = replace(
                event, arguments=arguments, summary=one_line(params.summary()), acts_on=params.acts_on()
            )
            held.call.summary = None
            _tell_of_edit(edited)
        held.call.is_held = False
        self.bus.publish(event)
        held.decision.set_result(decision)

    async def _hold(self, held: _Held) -> Decide:
        call, resolved, settings = held.call, held.resolved, self.settings.current
        self._held[call.id] = held
        call.is_held = True
        try:
            call.answer_within(settings.approval_wait_seconds)
            await call.keep()
            preview = await _preview(call, resolved)
            held.approval = Approval(
                id=call.id,
                computer=call.computer_name,
                tool=call.name,
                actor=call.actor.name,
                summary=one_line(call.summary or resolved.params.summary()),
                arguments=resolved.request.arguments,
                reason=held.verdict.reason,
                expires=clock.now() + settings.approval_timeout_seconds,
                preview=preview,
            )
            self.bus.publish(CallHeld(_abridged(held.approval)))
            async with clock.timeout_at(held.approval.expires):
                return await held.decision
        except TimeoutError:
            waited = human_duration(settings.approval_timeout_seconds)
            message = f"This call needs a person's approval, and no one decided within {waited}."
            hint = "Ask the person, then call again."
            raise JumpseatError("permission_denied", message, hint=hint) from None
        finally:
            del self._held[call.id]
            call.drop_deadline()
            call.is_held = call.may_outlast = False

    def _edited(self, resolved: Resolved, decision: Decide) -> Resolved | None:
        """The call as the person rewrote it. A mistake is theirs to correct, and the call stays held."""
        if decision.arguments is None or decision.arguments == resolved.request.arguments:
            return None
        check_arguments(decision.arguments)
        edited = self.resolver.resolve(dataclasses.replace(resolved.request, arguments=decision.arguments))
        if isinstance(edited, Refused):
            raise edited.error
        if edited.computer is not resolved.computer:
            message = "An edit cannot move a call to another computer."
            raise JumpseatError("invalid_argument", message, hint="Deny it with a reason instead.")
        return edited

    async def _remember(self, resolved: Resolved, verdict: policy.Verdict) -> None:
        """Allows this tool on this computer or, where its arguments held it, only these arguments."""
        paths, computer = self.settings.paths, resolved.computer
        rule = Rule(
            access="allow",
            tool=policy.literal(resolved.tool.name),
            computer=computer.name if computer else "*",
        )
        if verdict.on_arguments:
            matched = resolved.params.for_rules() or {"command": ""}
            command, path = matched.get("command"), matched.get("path")
            if path is not None and computer is not None and computer.has("shell"):
                path = await (await computer.target()).realpath(path)
            rule = replace(
                rule,
                command=None if command is None else policy.literal(command.strip()),
                path=None if path is None else policy.literal(path),
            )
            await asyncio.to_thread(settings_file.add_rule, paths, rule)
        elif self._has_own_key(resolved):
            key = f"approval.{resolved.served_name}"
            await asyncio.to_thread(settings_file.set_value, paths, key, "allow")
        else:
            await asyncio.to_thread(settings_file.add_rule, paths, rule, last=True)
        await self.settings.reload()

    def _has_own_key(self, resolved: Resolved) -> bool:
        """Whether `approval.SERVED_NAME` would allow the call, and would not reach other computers."""
        if resolved.tool.scope == "bare":
            return True
        now, name = self.settings.current, resolved.served_name
        with_key = replace(now, approval={**now.approval, name: "allow"})
        return policy.call_access(with_key, resolved).access == "allow" and name != resolved.tool.name


def _tell_of_edit(edited: Resolved) -> None:
    request = edited.request
    arguments = json.dumps(request.arguments, ensure_ascii=False)
    if len(arguments) > _MAX_TOLD_ARGUMENTS:
        arguments = f"{arguments[:_MAX_TOLD_ARGUMENTS]}… (cut here: look at what it did)"
    request.actor.tell(f"A person edited the arguments of {request.name} before approving it: {arguments}")


def _abridged(approval: Approval) -> Approval:
    if len(msgspec.json.encode(approval)) <= MAX_PUBLISHED_BYTES:
        return approval
    preview = replace(approval.preview, text=approval.summary, language=None)
    return replace(approval, arguments={}, preview=preview, is_abridged=True)


async def _preview(call: Call, resolved: Resolved) -> Preview:
    observation = call.runs_on.observe() if call.runs_on else None
    try:
        preview = await resolved.params.preview(call)
    except (JumpseatError, OSError) as error:
        preview = Preview(f"As things stand this call would fail: {error}")
    return preview if observation is None or observation.is_public else Preview(resolved.params.summary())
