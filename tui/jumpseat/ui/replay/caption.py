"""The top line of a replay: its session, then the chosen call or how much went wrong in all."""

from __future__ import annotations

import time

from textual.content import Content

from jumpseat.journal.recording import Recording
from jumpseat.journal.sessions import title_of
from jumpseat.protocol.failures import FAILED
from jumpseat.protocol.records import CallDetail, LogEntry, Tokens
from jumpseat.text import counted, one_line
from jumpseat.ui.calls.columns import tool_word
from jumpseat.ui.marks import reason_of


def day(moment: float) -> str:
    """A local date and time of day, as in `Fri 25 Dec 06:02`, with the year if it is not this one."""
    try:
        then = time.localtime(moment)
        return time.strftime("%a %d %b %H:%M" if then[0] == time.localtime()[0] else "%d %b %Y %H:%M", then)
    except (OverflowError, OSError, ValueError):
        return "unknown"


class Caption:
    """It reads the session's folder, so it is made off the event loop."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._name = Content.styled(one_line(title_of(recording.folder, recording.name), 24), "bold")
        self._facts = _facts(recording)
        self._cause = ("", "")  # a failed command's id, and the last line that it printed

    def note_cause(self, detail: CallDetail) -> None:
        said = (detail.result and detail.result.structured) or {}
        if text := str(said.get("stderr") or said.get("stdout") or detail.output).strip():
            self._cause = detail.entry.id, text.splitlines()[-1]

    def at(self, entry: LogEntry | None, gap: str | None, *, is_before: bool) -> Content:
        """`gap` is why nothing is recorded of this moment."""
        if gap:
            words = Content.styled(f" ░ NOT RECORDED: {one_line(gap)} ", "bold reverse $warning")
        elif entry is not None and entry.kind in ("call", "command"):
            words = Content.styled("before " if is_before else "after ", "bold") + self._about(entry)
        else:
            words = self._facts
        return Content("  ").join([self._name, words])

    def _about(self, entry: LogEntry) -> Content:
        is_call = entry.kind == "call"
        tool = one_line(f"{entry.computer or ''} {tool_word(entry)}".lstrip())
        name = tool if is_call else one_line(entry.summary, 30)
        if entry.error:
            return Content.assemble(f"{name} ", (one_line(reason_of(entry), 400), "$error"))
        if (status := self._recording.nonzero.get(entry.id)) is not None:
            cause = f": {self._cause[1]}" if self._cause[0] == entry.id else ""
            return Content.assemble(f"{name} ", (one_line(f"exit {status}{cause}", 400), "$warning"))
        return Content.assemble(f"{name} ", (one_line(entry.summary) * is_call, "$text-muted"))


def _facts(recording: Recording) -> Content:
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
