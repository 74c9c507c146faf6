"""Sums up what happened while a person was away."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from textual.content import Content

from jumpseat.protocol import failures
from jumpseat.protocol.endings import ending_words
from jumpseat.protocol.needs import needs
from jumpseat.protocol.records import LogEntry
from jumpseat.protocol.source import Source
from jumpseat.text import counted, one_line, whole_seconds
from jumpseat.ui.calls.description import Description, titled
from jumpseat.ui.changes.history import change_set
from jumpseat.ui.marks import clock, reason_of

MAX_LINES = 12  # of each list
MAX_CHANGE_SETS = 300  # that are read, the newest


class Absence(NamedTuple):
    """Each list holds lines of text, the oldest first."""

    mark: LogEntry
    calls: int
    waiting: list[str]
    prompts: list[str]
    failures: list[str]
    files: list[str]
    has_more_files: bool
    hosts: list[str]
    last_words: str

    @property
    def length(self) -> str:
        return whole_seconds((self.mark.duration_ms or 0) / 1000)

    @property
    def headline(self) -> str:
        counts = {
            "prompt": len(self.prompts),
            "call": self.calls,
            "failure": len(self.failures),
            "file": len(self.files),
            "host": len(self.hosts),
        }
        parts = [
            "over " * (noun == "file" and self.has_more_files) + counted(count, noun)
            for noun, count in counts.items()
            if count
        ]
        if self.waiting:
            parts.append(f"{len(self.waiting)} waiting")
        return ", ".join(parts) or "only words"

    def described(self) -> Description:
        head = Content.assemble(
            (f"Away for {self.length}", "bold"),
            (f" from {clock(self.mark.time)}\n", "$text-muted"),
            self.headline,
        )
        lists = {
            "Waiting for you": (self.waiting, "$warning"),
            "Prompts": (self.prompts, ""),
            "Last words": ([self.last_words] * bool(self.last_words), "italic"),
            "Failures": (self.failures, "$error"),
            "Files": (self.files, ""),
            "Hosts": (self.hosts, ""),
        }
        sections = (titled(title, _listed(*lines)) for title, lines in lists.items() if lines[0])
        body = Content("\n\n").join(sections)
        return Description(head=head, body=body, text=f"{head.plain}\n\n{body.plain}")


async def sum_up(source: Source, mark: LogEntry, *, is_live: bool) -> Absence:
    """For the log's entry that marks where they left."""
    start, end = mark.time, mark.time + (mark.duration_ms or 0) / 1000
    entries = [entry for entry in source.state.log.values() if start <= entry.time <= end]
    events = [event for event in await source.changes() if start <= event.time <= end]
    files: dict[str, str] = {}
    has_more_files = len(events) > MAX_CHANGE_SETS
    for event in events[-MAX_CHANGE_SETS:]:
        changes = await change_set(source, event.blob)
        has_more_files |= bool(changes.more)
        for file in changes.files:
            if not file.is_in_git:
                where = f"{event.computer} {file.path}"
                is_new = files.get(where) == "added" and file.change == "modified"
                files[where] = "added" if is_new else file.change
    said = [entry for entry in entries if entry.message_kind == "text"]
    return Absence(
        mark=mark,
        calls=sum(entry.kind == "call" and entry.role == "agent" for entry in entries),
        waiting=[need.text for need in needs(source.state)] if is_live else [],
        prompts=[f"{clock(e.time)} {e.summary}" for e in entries if e.message_kind == "prompt"],
        failures=list(_failures(entries)),
        files=[f"{change:<8} {where}" for where, change in files.items()],
        has_more_files=has_more_files,
        hosts=_hosts(entries),
        last_words=f"{said[-1].actor} said “{said[-1].summary}”" if said else "",
    )


def _failures(entries: list[LogEntry]) -> Iterator[str]:
    for entry in entries:
        if entry.kind != "network" and failures.went_wrong(entry) and not failures.is_minor(entry):
            why = reason_of(entry) or ending_words(entry) or entry.outcome
            yield f"{clock(entry.time)} {entry.computer or entry.actor} {one_line(entry.summary, 80)}: {why}"


def _hosts(entries: list[LogEntry]) -> list[str]:
    requests = (entry for entry in entries if entry.kind == "network")
    counts = Counter(e.summary.partition(" ")[0] + " (refused)" * (e.outcome != "ok") for e in requests)
    return [f"{host}  {counted(count, 'connection')}" for host, count in counts.items()]


def _listed(lines: list[str], style: str) -> Content:
    earlier = len(lines) - MAX_LINES
    more = [Content.styled(f"… {earlier:,} earlier", "$text-muted")] if earlier > 0 else []
    return Content("\n").join([*more, *(Content.styled(one_line(x, 500), style) for x in lines[-MAX_LINES:])])
