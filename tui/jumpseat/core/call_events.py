"""What is recorded of a call, as it starts and as it ends."""

from __future__ import annotations

import asyncio
import time

from msgspec.structs import replace

from jumpseat import bulk
from jumpseat.core.arguments import summary_of
from jumpseat.core.call import Call
from jumpseat.core.catalog import Catalog
from jumpseat.core.privacy import NOT_RECORDED
from jumpseat.core.resolved import WHY, Refused, Resolved
from jumpseat.core.secrets import secrets_of_servers
from jumpseat.protocol.blocks import gist_of_error
from jumpseat.protocol.endings import with_ending
from jumpseat.protocol.events import CallFinished, CallStarted
from jumpseat.protocol.records import Outcome, Subject, ToolResult
from jumpseat.text import one_line


def started(catalog: Catalog, call: Call, asked: Resolved | Refused) -> CallStarted:
    arguments, why, subject = asked.request.arguments, asked.request.why, Subject()
    if _is_secret(catalog, call, asked):
        summary, arguments, why = NOT_RECORDED, {}, None
    elif isinstance(asked, Resolved):
        summary, subject = asked.params.summary(), asked.params.acts_on()
    else:
        summary = summary_of({key: value for key, value in arguments.items() if not (why and key == WHY)})
    return CallStarted(
        id=call.id,
        computer=call.computer_name,
        tool=one_line(call.name, 128),
        own_name=asked.tool.name if asked.tool else "",
        actor=call.actor.name,
        role=call.actor.role,
        summary=one_line(summary),
        arguments=arguments,
        acts_on=subject,
        why=why,
        client=call.actor.client.kind,
    )


async def finished(
    catalog: Catalog, call: Call, asked: Resolved | Refused, outcome: Outcome, result: ToolResult
) -> CallFinished:
    result = await _without_secrets(catalog, call, result)
    event = CallFinished(
        id=call.id, outcome=outcome, duration_ms=round((time.monotonic() - call.started) * 1000, 2)
    )
    if _is_secret(catalog, call, asked):
        return replace(with_ending(event, result.structured), error=None)
    said = next((block["text"] for block in result.content if block.get("type") == "text"), "failed")
    event = replace(
        event,
        error=gist_of_error(said) if result.is_error else None,
        result=result,
        pictures=call.pictures,
        mark=call.mark,
        summary=call.summary and one_line(call.summary),
        exit_code=asked.tool.exit_code(result.structured) if asked.tool and outcome == "ok" else None,
    )
    return with_ending(event, result.structured)


async def _without_secrets(catalog: Catalog, call: Call, result: ToolResult) -> ToolResult:
    """A server may repeat what it was given, and a notice may hold any server's late result."""
    computers = catalog.computers() if call.notices else filter(None, [call.runs_on])
    if not (given := secrets_of_servers(*(computer.spec for computer in computers))):
        return result
    if bulk.is_large([result.content, result.structured]):
        return await asyncio.to_thread(given.hide_in_result, result)
    return given.hide_in_result(result)


def _is_secret(catalog: Catalog, call: Call, asked: Resolved | Refused) -> bool:
    """Once secret, a call stays so. A mistyped one may have been meant for any computer."""
    if call.actor.role == "person" and not call.is_secret:
        if call.runs_on is not None:
            call.is_secret = call.runs_on.control.is_private
        elif isinstance(asked, Refused):
            call.is_secret = any(each.control.is_private for each in catalog.computers())
    return call.is_secret
