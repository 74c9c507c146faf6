"""The page's list: the log, with the changes between calls and the session's end."""

from __future__ import annotations

import heapq
from typing import NamedTuple

from jumpseat.journal.recording import Moment, Recording
from jumpseat.protocol.changes import author_words
from jumpseat.protocol.endings import ending_words
from jumpseat.protocol.entries import id_at
from jumpseat.protocol.failures import FAILED, has_failed_command
from jumpseat.protocol.records import Json, LogEntry
from jumpseat.text import one_line


class Row(NamedTuple):
    entry: LogEntry
    before: Moment
    after: Moment
    changes: str | None = None  # the blob of those that are no call's


def listed(recording: Recording) -> list[Row]:
    def aside(id: str, time: float, computer: str | None, word: str, text: str, changes: str | None) -> Row:
        entry = LogEntry(id, time, computer, word, "jumpseat", "person", text, "ok", "notice")
        return Row(entry, recording.at(time), recording.at(time), changes)

    logged = [Row(entry, recording.before(id), recording.after(id)) for id, entry in recording.log.items()]
    outside = [
        aside(id_at(event.seq), event.time, event.computer, "files", author_words(event, {}), event.blob)
        for event in recording.changes
        if not event.calls
    ]
    end = aside("end", recording.end, None, "end", "The recording ends.", None)
    return [*heapq.merge(logged, outside, key=lambda row: row.entry.time), end]


def as_json(recording: Recording, row: Row, moments: Json) -> Json:
    """Fields that are empty are left out."""
    entry = row.entry
    texts = {
        "id": entry.id,
        "kind": entry.message_kind or entry.kind,
        "computer": entry.computer,
        "actor": entry.actor,
        "tool": entry.tool,
        "summary": entry.summary,
        "outcome": entry.outcome,
        "ending": ending_words(entry),
        "error": entry.error,
        "why": entry.why,
        "changed": entry.changed.words if entry.changed else "files" * (row.changes is not None),
        "on": entry.acts_on.id or "shell" if entry.acts_on.kind == "shell" else entry.acts_on.kind,
        "level": "error" if entry.outcome in FAILED else "warning" * has_failed_command(entry),
    }
    fields = {key: one_line(text, 500) for key, text in texts.items() if text}
    took = {} if entry.duration_ms is None else {"ms": entry.duration_ms}
    return {**fields, "at": round(entry.time - recording.start, 3), **took, **moments}
