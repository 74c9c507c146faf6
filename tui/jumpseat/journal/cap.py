"""Bounds a session's events and pictures, by leaving out first what matters least."""

from __future__ import annotations

import threading
from collections.abc import Callable

from msgspec.structs import replace

from jumpseat.journal import blobs, layout
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import Preview, ToolResult
from jumpseat.text import one_line

SMALL_BODY = 2048  # bytes of a call's arguments or result that are kept even past the cap
LEFT_OUT = "Not recorded: the session's cap left this out."
_NEXT = "`jumpseat sessions new` starts another, and the setting recording.events_cap_mb changes the cap."
_NOTICES = (
    "This session has used half of its cap. To keep the rest for calls, it records no more desktop "
    f"pictures, diffs or servers' output between calls, no usage figures and no allowed network "
    f"requests. {_NEXT}",
    "This session has reached its cap. It still lists every call, but records no more pictures, "
    f"diffs, large arguments, results or messages, servers' output, network requests or messages of "
    f"runs. {_NEXT}",
)


class Cap:
    """Nothing that is written is ever removed, so a session past its cap still grows by each call's row."""

    def __init__(self, limit: float, announce: Callable[[str], None]) -> None:
        self._limit, self._announce = limit, announce
        self._used = 0
        self._counting = threading.Lock()  # Blobs are written in threads.
        self._announced = 0

    def count(self, size: int) -> None:
        with self._counting:
            self._used += size

    def has_room(self, *, for_call: bool) -> bool:
        """What belongs to no call has only the first half."""
        halves = int(min(2 * self._used / self._limit, 2))
        if halves > self._announced:
            self._announced = halves
            self._announce(_NOTICES[halves - 1])
        return halves < (2 if for_call else 1)

    def fitted(self, event: ev.AnyEvent) -> ev.AnyEvent | None:
        """As much of an event as is recorded. Whoever makes a frame has asked `has_room` already."""
        if self.has_room(for_call=not _is_routine(event)):
            return event
        match event:
            case ev.NetworkRequest() | ev.UsageMeasured() | ev.FilesChanged(calls=()) | ev.ServerSpoke():
                return None
            case ev.Said(message=message) if message.run:
                return None
            case ev.Said(message=message) if _is_large(message):
                return replace(event, message=replace(message, text=one_line(message.text)))
            case ev.CommandFinished() if event.output:
                return replace(event, output=LEFT_OUT)
            case ev.PageAffected() if _is_large(event.effects):
                return None
            case ev.CallStarted() | ev.CallDecided() if _is_large(event.arguments):
                return replace(event, arguments={"lost": LEFT_OUT})
            case ev.CallHeld(approval=approval) if _is_large(approval.preview):
                return replace(event, approval=replace(approval, preview=Preview(LEFT_OUT)))
            case ev.CallFinished(result=ToolResult() as result):
                if blobs.media_size(event) or _is_large(result):
                    marked = ToolResult([{"type": "text", "text": LEFT_OUT}], is_error=result.is_error)
                    return replace(event, result=marked)
        return event


def _is_routine(event: ev.AnyEvent) -> bool:
    match event:
        case ev.UsageMeasured() | ev.NetworkRequest(allowed=True) | ev.ServerSpoke(calls=()):
            return True
    return False


def _is_large(body: object) -> bool:
    try:
        return len(layout.encode_line(body)) > SMALL_BODY
    except (TypeError, ValueError, RecursionError):
        return True
