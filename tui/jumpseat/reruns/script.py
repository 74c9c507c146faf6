"""Which of a recording's calls are made again, and in what order."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from jumpseat.journal.compare.forms import is_tool_call
from jumpseat.journal.recording import Recording
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import LogEntry
from jumpseat.text import counted, human_duration


class Cue(NamedTuple):
    entry: LogEntry
    client: str | None
    after: tuple[str, ...]  # the calls that ended since the one before it began
    pause: float  # seconds since the last call began or ended


@dataclass
class Script:
    cues: list[Cue] = field(default_factory=list)
    hosts: dict[str, dict[str, None]] = field(default_factory=dict)  # that each computer reached
    notes: list[str] = field(default_factory=list)
    stop: str | None = None

    @property
    def computers(self) -> dict[str, LogEntry]:
        """Each one's first call."""
        first: dict[str, LogEntry] = {}
        for cue in self.cues:
            if cue.entry.computer:
                first.setdefault(cue.entry.computer, cue.entry)
        return first


def read(recording: Recording, *, past_takeovers: bool) -> Script:
    """This blocks."""
    events = [event for event in recording.events(0, recording.stored) if isinstance(event, _Telling)]
    unapproved = {event.approval.id for event in events if isinstance(event, ev.CallHeld)}
    unapproved -= {event.id for event in events if isinstance(event, ev.CallDecided) and event.approved}
    calls = [entry for entry in recording.log.values() if is_tool_call(entry)]
    left_out = {entry.id: why for entry in calls if (why := _why_not(recording, entry, unapproved))}
    wanted = {entry.id for entry in calls} - left_out.keys()
    used = {recording.log[id].computer for id in wanted}
    script, ended, latest, takeover = Script(), list[str](), 0.0, None
    for event in events:
        if isinstance(event, ev.NetworkRequest) and event.allowed:
            script.hosts.setdefault(event.computer, {})[event.host] = None
        elif isinstance(event, ev.TakeoverChanged) and not (past_takeovers or event.takeover.paused):
            takeover = takeover or (event if event.takeover.computer in used else None)
        elif isinstance(event, ev.CallFinished) and event.id in wanted:
            ended, latest = [*ended, event.id], event.time
        elif isinstance(event, ev.CallStarted) and event.id in wanted:
            if takeover is not None:
                script.stop = _stop_words(recording, takeover, len(wanted) - len(script.cues))
                break
            pause = event.time - (latest or event.time)
            script.cues.append(Cue(recording.log[event.id], event.client, tuple(ended), pause))
            ended, latest = [], event.time
    reasons = list(left_out.values())
    script.notes = [
        f"Left out: {counted(reasons.count(why), 'call')} {why}." for why in dict.fromkeys(reasons)
    ]
    if any(not event.calls for event in recording.changes if event.computer in used):
        script.notes.append("Files also changed between calls. What a person changed is not changed again.")
    return script


_Telling = (
    ev.CallStarted | ev.CallFinished | ev.CallHeld | ev.CallDecided | ev.TakeoverChanged | ev.NetworkRequest
)


def _why_not(recording: Recording, entry: LogEntry, unapproved: set[str]) -> str | None:
    if entry.role != "agent":
        return "by a person"
    if entry.outcome == "refused" or entry.id in unapproved or not entry.own_name:
        return "that did not run"
    if entry.own_name == "install_skill" or (entry.own_name == "compute_target" and entry.summary != "list"):
        return "for a person, a new computer or a skill"
    if recording.call(entry.id).arguments.keys() == {"lost"}:
        return "whose arguments were not recorded"
    return None


def _stop_words(recording: Recording, event: ev.TakeoverChanged, left: int) -> str:
    when = human_duration(event.time - recording.start)
    return (
        f"It stops at a person's takeover of {event.takeover.computer}, {when} in, "
        f"with {counted(left, 'call')} left. --past-takeovers goes on."
    )
