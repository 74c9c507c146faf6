"""The log's entries for what is not a call, and what later events add to an entry."""

from __future__ import annotations

from typing import Literal

from msgspec.structs import replace

from jumpseat.protocol import events as ev
from jumpseat.protocol.records import LogEntry, Message, MessageKind, Outcome, RunInfo, Subject, Tokens
from jumpseat.text import one_line

MAX_SUMMARY = 400
AWAY = "away"  # the `tool` of the entry that marks where a person left
# The kinds of message that are somebody's own words, and the verb for each.
WORDS: dict[MessageKind | None, str] = {"prompt": "asked", "text": "said", "thinking": "thought"}
Amendment = ev.CallTallied | ev.CallExplained | ev.TokensUsed


def id_at(seq: int) -> str:
    """That of an entry whose event names none."""
    return f"e-{seq}"


def aside(
    event: ev.Event,
    computer: str | None,
    kind: Literal["takeover", "network", "notice", "bookmark"],
    word: str,
    text: str,
) -> LogEntry:
    return LogEntry(
        id=id_at(event.seq),
        time=event.time,
        computer=computer,
        tool=word,
        actor="person",
        role="person",
        summary=text,
        outcome="ok",
        kind=kind,
    )


def of_absence(event: ev.PersonReturned) -> LogEntry:
    entry = aside(event, None, "notice", AWAY, "you left here")
    return replace(entry, time=event.left, duration_ms=(event.time - event.left) * 1000)


def of_command(event: ev.CommandStarted) -> LogEntry:
    return LogEntry(
        id=event.id,
        time=event.time,
        computer=event.computer,
        tool=event.acts_on.id or "",
        actor=event.actor,
        role=event.role,
        summary=one_line(event.text, MAX_SUMMARY),
        kind="command",
        acts_on=event.acts_on,
    )


def restated_command(entry: LogEntry) -> ev.CommandStarted:
    return ev.CommandStarted(
        id=entry.id,
        computer=entry.computer or "",
        acts_on=entry.acts_on,
        actor=entry.actor,
        role=entry.role,
        text=entry.summary,
    )


def of_message(event: ev.Said, run: RunInfo | None) -> LogEntry:
    message = event.message
    outcome: Outcome = "error" if message.kind == "error" else "ok"
    actor = message.actor or (run.harness if run else "agent")
    return LogEntry(
        id=message.id or id_at(event.seq),
        time=message.time or event.time,
        computer=run.computer if run else message.computer,
        tool=message.tool or message.kind,
        actor=actor,
        role="person" if actor == "person" else "agent",
        summary=in_brief(message.text),
        outcome="running" if message.kind == "tool_use" and message.id else outcome,
        kind="message",
        message_kind=message.kind,
        acts_on=Subject(kind="run", id=message.run) if message.run else Subject(),
    )


def with_result(use: LogEntry, result: Message, time: float) -> LogEntry:
    """The entry of a client's own tool, once that has answered."""
    has_failed = result.kind == "error" and not result.exit_code
    return replace(
        use,
        outcome="cancelled" if result.is_missing else "error" if has_failed else "ok",
        duration_ms=round(max(0, time - use.time) * 1000, 2),
        error=in_brief(result.text) if has_failed else None,
        exit_code=result.exit_code or None,
    )


def amended(entry: LogEntry, event: Amendment) -> LogEntry:
    match event:
        case ev.CallTallied():
            return replace(entry, changed=event.changed)
        case ev.CallExplained():
            return replace(entry, why=entry.why or event.why, led_by=event.led_by)
        case ev.TokensUsed():
            return replace(entry, tokens=(entry.tokens or Tokens()) + event.tokens)


def in_brief(text: str) -> str:
    brief = " ".join(text[: 2 * MAX_SUMMARY].split())
    return one_line(brief + "…" * (len(text) > 2 * MAX_SUMMARY), MAX_SUMMARY)
