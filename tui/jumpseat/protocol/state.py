"""Folds events into the state that is drawn, in the same way for the daemon, a live view and a replay."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec
from msgspec.structs import replace

from jumpseat.protocol import entries, older
from jumpseat.protocol import events as ev
from jumpseat.protocol.entries import aside
from jumpseat.protocol.records import (
    UNFINISHED,
    Approval,
    Ask,
    ComputerInfo,
    LogEntry,
    Message,
    Question,
    RunInfo,
    ShellInfo,
    Takeover,
    Tokens,
    Usage,
)

MAX_LOG = 100_000
MAX_RUNS = 50
MAX_RUN_MESSAGES = 500
LOG_SLACK = 1_000
MAX_RUNNING = 5_000
BUSY_PERCENT = 25  # of a core, from which a computer is not idle though no agent is at work on it

Attention = Literal["held call", "asks you", "needs input", "offline", "working", "busy", "idle"]
URGENT: tuple[Attention, ...] = ("held call", "asks you", "needs input")


class State(msgspec.Struct):
    """What exists at one moment. Every value in it is immutable, so copying the containers copies it."""

    session: str = ""
    continues: str = ""
    started: float = 0.0
    seq: int = 0
    time: float = 0.0
    computers: dict[str, ComputerInfo] = {}
    usage: dict[str, Usage] = {}  # of the computers that run, once they are measured
    shells: dict[str, ShellInfo] = {}
    agents: tuple[str, ...] = ()
    takeovers: dict[str, Takeover] = {}
    approvals: dict[str, Approval] = {}
    asks: dict[str, Ask] = {}  # oldest first
    questions: dict[str, Question] = {}
    frames: dict[str, ev.FrameRecorded] = {}
    runs: dict[str, RunInfo] = {}
    run_messages: dict[str, tuple[Message, ...]] = {}
    problems: dict[str, str] = {}
    log: dict[str, LogEntry] = {}  # oldest first
    in_flight: dict[str, LogEntry] = {}  # the calls that have not ended
    running: dict[str, LogEntry] = {}  # the same for commands in shells, and for clients' own tools
    tokens: Tokens = Tokens()
    last_call: dict[str, float] = {}  # when an agent's call on each computer last ended

    def apply(self, event: ev.AnyEvent) -> LogEntry | None:
        """Folds in one event, and returns the log entry that it added or changed."""
        self.seq, self.time = event.seq, event.time
        entry = self._entry_for(event)
        self._change(event)
        if entry is not None:
            self._log(entry)
        return entry

    def shells_of(self, computer: str) -> list[ShellInfo]:
        """A computer's shells, oldest first."""
        return [shell for shell in self.shells.values() if shell.computer == computer]

    def asks_of(self, computer: str) -> list[Ask]:
        """A computer's open asks, oldest first."""
        return [ask for ask in self.asks.values() if ask.computer == computer]

    def private_computers(self) -> set[str]:
        return {name for name, takeover in self.takeovers.items() if takeover.private}

    def attention(self, computer: str, now: float) -> Attention:
        """The one thing that a person most needs to know about a computer."""
        return self.attentions([computer], now)[computer]

    def attentions(self, computers: Iterable[str], now: float) -> dict[str, Attention]:
        """For many at once, at a cost that does not grow with their number times that of their shells."""
        urgent: dict[str | None, Attention] = {}  # A later line outweighs an earlier one.
        urgent |= {shell.computer: "needs input" for shell in self.shells.values() if shell.needs_input}
        urgent |= {ask.computer: "asks you" for ask in self.asks.values()}
        urgent |= {question.computer: "asks you" for question in self.questions.values()}
        urgent |= {approval.computer: "held call" for approval in self.approvals.values()}
        at_work = {entry.computer for entry in self.in_flight.values()}
        at_work |= {run.computer for run in self.runs.values() if run.status == "running"}

        def calm(name: str) -> Attention:
            info, usage = self.computers.get(name), self.usage.get(name)
            if info is None or info.status in ("disconnected", "error"):
                return "offline"
            if name in at_work or info.status == "provisioning" or now - self.last_call.get(name, 0) < 3:
                return "working"
            return "busy" if usage and usage.cpu_percent >= BUSY_PERCENT else "idle"

        return {name: urgent.get(name) or calm(name) for name in computers}

    def restated(self) -> Iterator[ev.AnyEvent]:
        """The events that make what exists now known to a new session, calls aside."""
        yield from (ev.ComputerChanged(computer) for computer in self.computers.values())
        yield from (ev.UsageMeasured(computer, usage) for computer, usage in self.usage.items())
        yield from (ev.ShellChanged(shell) for shell in self.shells.values())
        yield from (ev.TakeoverChanged(takeover) for takeover in self.takeovers.values())
        yield from (ev.QuestionAsked(question) for question in self.questions.values())
        yield from (ev.RunChanged(run) for run in self.runs.values())
        yield from (ev.HelpAsked.of(ask) for ask in self.asks.values())
        yield from (entries.restated_command(e) for e in self.running.values() if e.kind == "command")
        if self.agents:
            yield ev.AgentsChanged(self.agents)

    def _log(self, entry: LogEntry) -> None:
        self._place(entry)
        if entry.kind != "call":
            self._note_running(entry)
        elif entry.outcome in UNFINISHED:
            self.in_flight[entry.id] = entry
        elif self.in_flight.pop(entry.id, None) and entry.computer and entry.role == "agent":
            self.last_call[entry.computer] = self.time
        # Trimmed in batches: taking a dict's first key again and again costs quadratic time.
        if len(self.log) > MAX_LOG + LOG_SLACK:
            for old in list(self.log)[:LOG_SLACK]:
                del self.log[old]

    def _place(self, entry: LogEntry) -> None:
        """An entry that is recorded late, as a transcript's messages are, goes where its time puts it."""
        later = []
        if entry.time < self.time and entry.id not in self.log:
            while self.log and next(reversed(self.log.values())).time > entry.time:
                later.append(self.log.popitem())
        self.log[entry.id] = entry
        self.log.update(reversed(later))

    def _note_running(self, entry: LogEntry) -> None:
        if entry.outcome not in UNFINISHED:
            self.running.pop(entry.id, None)
            return
        self.running[entry.id] = entry
        if len(self.running) > MAX_RUNNING:
            del self.running[next(iter(self.running))]

    def _change(self, event: ev.AnyEvent) -> None:
        match event:
            case ev.SessionStarted():
                self.session, self.continues, self.started = event.session, event.continues, event.time
                self.log, self.frames, self.running, self.tokens = {}, {}, {}, Tokens()
            case ev.ComputerChanged():
                self.computers[event.computer.name] = older.with_capabilities(event.computer)
                if event.computer.status != "ready":
                    self.usage.pop(event.computer.name, None)
            case ev.UsageMeasured():
                self.usage[event.computer] = event.usage
            case ev.ComputerRemoved():
                for table in (self.computers, self.usage, self.takeovers, self.frames, self.last_call):
                    table.pop(event.name, None)
                self.asks = {key: ask for key, ask in self.asks.items() if ask.computer != event.name}
            case ev.ShellChanged():
                self.shells[event.shell.id] = event.shell
            case ev.ShellRemoved():
                self.shells.pop(event.id, None)
            case ev.AgentsChanged():
                self.agents = event.names
            case ev.CallHeld():
                self.approvals[event.approval.id] = event.approval
            case ev.CallDecided() | ev.CallFinished():
                self.approvals.pop(event.id, None)
            case ev.TakeoverChanged():
                self.takeovers[event.takeover.computer] = event.takeover
                if event.takeover.private:
                    self.usage.pop(event.takeover.computer, None)
            case ev.TakeoverEnded():
                self.takeovers.pop(event.computer, None)
                self.asks.pop(_ask_key(event.computer), None)
            case ev.HelpAsked():
                self.asks[_ask_key(event.computer, event.id)] = event.as_ask()
            case ev.HelpAnswered():
                self.asks.pop(_ask_key(event.computer, event.id), None)
            case ev.QuestionAsked():
                self.questions[event.question.id] = event.question
            case ev.QuestionClosed():
                self.questions.pop(event.id, None)
            case ev.FrameRecorded():
                self.frames[event.computer] = event
            case ev.RunChanged():
                self.runs[event.run.id] = event.run
                ended = [run.id for run in self.runs.values() if run.status != "running"]
                for old in ended[:-MAX_RUNS]:
                    del self.runs[old]
                    self.run_messages.pop(old, None)
            case ev.TokensUsed():
                self.tokens += event.tokens
            case ev.Said() if event.message.run in self.runs:
                before = self.run_messages.get(event.message.run, ())
                self.run_messages[event.message.run] = (*before[1 - MAX_RUN_MESSAGES :], event.message)
            case ev.ProblemChanged():
                if event.text is None:
                    self.problems.pop(event.topic, None)
                else:
                    self.problems[event.topic] = event.text

    def _entry_for(self, event: ev.AnyEvent) -> LogEntry | None:
        match event:
            case ev.SessionStarted() if event.continues:
                text = f"The daemon restarted. This continues session {event.continues}."
                return replace(aside(event, None, "notice", "notice", text), actor="jumpseat")
            case ev.CallStarted():
                return LogEntry(
                    id=event.id,
                    time=event.time,
                    computer=event.computer,
                    tool=event.tool,
                    actor=event.actor,
                    role=event.role,
                    summary=event.summary,
                    own_name=event.own_name,
                    acts_on=event.acts_on or older.subject_of(event),
                    why=event.why,
                )
            case ev.CallFinished() if call := self.in_flight.get(event.id):
                return replace(
                    call,
                    outcome=event.outcome,
                    duration_ms=event.duration_ms,
                    error=event.error,
                    exit_code=event.exit_code,
                    ending=event.ending,
                    summary=event.summary or call.summary,
                )
            case ev.CallHeld() if call := self.in_flight.get(event.approval.id):
                return replace(call, outcome="held", summary=event.approval.summary or call.summary)
            case ev.CallDecided() if call := self.in_flight.get(event.id):
                summary, acts_on = event.summary or call.summary, event.acts_on or call.acts_on
                return replace(call, outcome="running", summary=summary, acts_on=acts_on)
            case ev.CallTallied() | ev.CallExplained() | ev.TokensUsed():
                known = self.in_flight.get(event.id) or self.log.get(event.id)
                return known and entries.amended(known, event)
            case ev.CommandStarted():
                return entries.of_command(event)
            case ev.CommandFinished() if command := self.running.get(event.id):
                return replace(
                    command,
                    outcome="cancelled" if event.status is None else "ok",
                    duration_ms=event.duration_ms,
                    exit_code=event.status,
                )
            case ev.Said(message=message):
                if message.kind in ("tool_result", "error") and (use := self.running.get(message.id)):
                    return entries.with_result(use, message, message.time or event.time)
                if message.kind != "tool_result":
                    return self._in_session(entries.of_message(event, self.runs.get(message.run)))
            case ev.PersonReturned():
                return self._in_session(entries.of_absence(event))
            case ev.ComputerChanged(computer=info) if self._is_lost(info):
                entry = aside(event, info.name, "notice", "disconnected", info.cause or "")
                return replace(entry, actor="jumpseat", outcome="error")
            case ev.TakeoverChanged(takeover=now):
                before = self.takeovers.get(now.computer)
                if before is not None and before.private == now.private:
                    return None
                text = "took over privately" if now.private else "took over"
                return aside(event, now.computer, "takeover", "take", text)
            case ev.TakeoverEnded():
                note = f"; note: {event.note}" if event.note else ""
                return aside(event, event.computer, "takeover", "release", event.summary + note)
            case ev.Bookmarked():
                return aside(event, event.computer, "bookmark", "bookmark", event.text)
            case ev.NetworkRequest():
                text = f"{event.host}:{event.port} ({event.detail})"
                entry = aside(event, event.computer, "network", "network", text)
                return replace(
                    entry, actor="proxy", role="agent", outcome="ok" if event.allowed else "refused"
                )
            case ev.Noticed():
                entry = aside(event, event.computer, "notice", "notice", event.text)
                return replace(entry, actor="jumpseat", outcome="error" if event.level == "error" else "ok")
        return None

    def _in_session(self, entry: LogEntry) -> LogEntry:
        return replace(entry, time=min(max(entry.time, self.started), self.time))

    def _is_lost(self, now: ComputerInfo) -> bool:
        before = self.computers.get(now.name)
        return before is not None and before.status == "ready" and now.status in ("disconnected", "error")


def _ask_key(computer: str, id: str = "") -> str:
    """A recording may have asks without ids, one to a computer."""
    return id or f"on {computer}"
