"""When a replayed session began, and how much in it went wrong."""

from __future__ import annotations

import time

from textual.content import Content

from jumpseat.journal.recording import Recording
from jumpseat.protocol.failures import FAILED
from jumpseat.protocol.records import Tokens
from jumpseat.text import counted


def day(moment: float) -> str:
    """A local date and time of day, as in `Fri 25 Dec 06:02`, with the year if it is not this one."""
    try:
        then = time.localtime(moment)
        return time.strftime("%a %d %b %H:%M" if then[0] == time.localtime()[0] else "%d %b %Y %H:%M", then)
    except (OverflowError, OSError, ValueError):
        return "unknown"


def facts(recording: Recording) -> Content:
    calls = errors = 0
    for entry in recording.log.values():
        if entry.kind == "call":
            calls += 1
            errors += entry.outcome in FAILED
    parts = [Content(day(recording.start))]
    if calls:
        parts.append(Content(counted(calls, "call")))
    if errors:
        parts.append(Content.styled(counted(errors, "error"), "bold $error"))
    if recording.nonzero:
        parts.append(Content.styled(counted(len(recording.nonzero), "failed command"), "$warning"))
    if recording.tokens:
        parts.append(Content(f"tokens {sum((used for _, used in recording.tokens), Tokens()).words}"))
    return Content.styled(" · ", "$text-muted").join(parts)
