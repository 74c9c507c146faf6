"""Everything that can happen, as it is sent to viewers and written to the journal.

These shapes are part of the recording format: add fields with defaults, and never rename one.
"""

from __future__ import annotations

from typing import Literal

from msgspec.structs import asdict

from jumpseat.protocol.records import (
    Approval,
    Ask,
    ComputerInfo,
    Ending,
    Json,
    Mark,
    Message,
    Outcome,
    PageEffect,
    Question,
    Record,
    Role,
    RunInfo,
    ServerLine,
    ShellInfo,
    Subject,
    Takeover,
    Tally,
    Tokens,
    ToolResult,
    Usage,
)


class Event(Record, frozen=True, kw_only=True, tag_field="type"):
    """The daemon sets `seq` and `time` (seconds since the epoch) when it publishes an event."""

    seq: int = 0
    time: float = 0.0
    # Set by the journal: how far each shell's recording had got, for those that moved since the last event.
    offsets: dict[str, int] = {}


class SessionStarted(Event, frozen=True, tag="session_started"):
    """Opens a session. Events that restate what exists already follow it."""

    session: str
    continues: str = ""  # the session of the daemon whose work this one has taken up


class ComputerChanged(Event, frozen=True, tag="computer"):
    computer: ComputerInfo


class ComputerRemoved(Event, frozen=True, tag="computer_removed"):
    name: str


class UsageMeasured(Event, frozen=True, tag="usage"):
    """It comes only when the figures have changed noticeably."""

    computer: str
    usage: Usage


class ShellChanged(Event, frozen=True, tag="shell"):
    shell: ShellInfo


class ShellRemoved(Event, frozen=True, tag="shell_removed"):
    """A closed shell is forgotten. Its recording stays."""

    id: str


class AgentsChanged(Event, frozen=True, tag="agents"):
    names: tuple[str, ...]


class CallStarted(Event, frozen=True, tag="call_started"):
    """Viewers get it without `arguments`, and ask for a call's detail when they need them."""

    id: str
    computer: str | None
    tool: str
    own_name: str
    actor: str
    role: Role
    summary: str
    arguments: Json = {}
    acts_on: Subject | None = None  # None in an older recording or an import
    why: str | None = None
    client: str | None = None  # the kind whose limits its result is fitted to; None for a script's


class CallExplained(Event, frozen=True, tag="call_explained"):
    """The agent's words that led to a call. A transcript lags, so it may come after the call's end."""

    id: str
    computer: str | None
    why: str
    led_by: str


class CallHeld(Event, frozen=True, tag="call_held"):
    approval: Approval


class CallDecided(Event, frozen=True, tag="call_decided"):
    id: str
    approved: bool
    reason: str | None = None
    # Set when the person edited the arguments.
    arguments: Json | None = None
    summary: str | None = None
    acts_on: Subject | None = None


class CallFinished(Event, frozen=True, tag="call_finished"):
    """Viewers get it without `result`."""

    id: str
    outcome: Outcome
    duration_ms: float
    error: str | None = None
    result: ToolResult | None = None
    pictures: dict[str, str] = {}
    mark: Mark | None = None
    exit_code: int | None = None  # a command's, unless it is 0
    ending: Ending | None = None
    summary: str | None = None  # where running it gave better words, such as the name of what it clicked


class TakeoverChanged(Event, frozen=True, tag="takeover"):
    takeover: Takeover


class TakeoverEnded(Event, frozen=True, tag="takeover_ended"):
    computer: str
    summary: str  # how long, and where the person acted
    note: str | None = None


class HelpAsked(Event, frozen=True, tag="help_asked"):
    """An agent calls for a person, until `HelpAnswered` has its id.

    One without an id takes the place of the computer's last such one, and a takeover's end settles it too.
    """

    computer: str
    actor: str
    reason: str
    id: str = ""
    since: float = 0.0
    where: str | None = None

    @classmethod
    def of(cls, ask: Ask) -> HelpAsked:
        return cls(**asdict(ask))

    def as_ask(self) -> Ask:
        return Ask(
            id=self.id,
            computer=self.computer,
            actor=self.actor,
            reason=self.reason,
            since=self.since or self.time,
            where=self.where,
        )


class HelpAnswered(Event, frozen=True, tag="help_answered"):
    """An ask was answered or dropped. A notice says which."""

    computer: str
    id: str = ""


class QuestionAsked(Event, frozen=True, tag="question"):
    question: Question


class QuestionClosed(Event, frozen=True, tag="question_closed"):
    """The answer is never part of an event."""

    id: str


class NetworkRequest(Event, frozen=True, tag="network"):
    """A sandbox asked its proxy for a connection."""

    computer: str
    host: str
    port: int
    allowed: bool
    detail: str  # the address it resolved to, or why it was refused


class FrameRecorded(Event, frozen=True, tag="frame"):
    """A desktop's picture, for replay. `width` and `height` are the real screen's."""

    computer: str
    blob: str  # empty where the session's cap left the picture out
    width: int
    height: int
    pointer: tuple[int, int] | None = None
    mark: Mark | None = None
    # The calls whose "before" or "after" picture this is. A click is answered without waiting for them.
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    seen_by: tuple[str, ...] = ()  # the calls that returned it as their screenshot
    text: str | None = None  # a blob with its `ScreenText`, as JSON


class PageAffected(Event, frozen=True, tag="page_effects"):
    """What followed from a call in the browser. It may come after the call's end, and more than once."""

    id: str  # the call's
    computer: str
    effects: tuple[PageEffect, ...]


class ServerSpoke(Event, frozen=True, tag="server_output"):
    """What an attached server printed or logged. It may come after its calls' end."""

    computer: str
    lines: tuple[ServerLine, ...]
    calls: tuple[str, ...] = ()  # all that it was working on


class FilesChanged(Event, frozen=True, tag="files_changed"):
    """Tracked files were found changed: by `calls`, from outside any, or by a person who had control."""

    computer: str
    by: Literal["call", "outside", "person"]
    calls: tuple[str, ...] = ()  # all that were running
    blob: str = ""  # a `ChangeSet` as JSON; empty where the session's cap or a full disk left it out
    step: int = 0  # under which this machine's store has the whole files

    @property
    def is_shared(self) -> bool:
        return len(self.calls) + (self.by == "person") > 1


class CallTallied(Event, frozen=True, tag="call_tallied"):
    """All that a call has changed so far. It may come after the call's end, as for a download."""

    id: str
    computer: str
    changed: Tally


class RunChanged(Event, frozen=True, tag="run"):
    run: RunInfo


class Said(Event, frozen=True, tag="message"):
    message: Message


class RunSpoke(Said, frozen=True, tag="run_message"):
    """The name that a run's message has in an older recording."""


class TokensUsed(Event, frozen=True, tag="tokens"):
    id: str  # of the prompt that was being answered, if that is known
    tokens: Tokens
    computer: str | None = None


class CommandStarted(Event, frozen=True, tag="command_started"):
    """A command that was typed at a shell's prompt."""

    id: str
    computer: str
    acts_on: Subject
    actor: str  # who last wrote to the shell
    role: Role
    text: str


class CommandFinished(Event, frozen=True, tag="command_finished"):
    id: str
    computer: str
    duration_ms: float
    status: int | None = None  # None if the shell did not say
    output: str = ""  # its end, as text


class PersonReturned(Event, frozen=True, tag="returned"):
    """No one had watched since `left`, and agents were at work meanwhile."""

    left: float


class Bookmarked(Event, frozen=True, tag="bookmark"):
    text: str
    computer: str | None = None


class Noticed(Event, frozen=True, tag="notice"):
    """Something that the person should know, for the log."""

    text: str
    level: Literal["info", "warning", "error"] = "info"
    computer: str | None = None


class ProblemChanged(Event, frozen=True, tag="problem"):
    """A lasting fault, such as a full disk or a broken settings file, began or (without `text`) ended."""

    topic: str
    text: str | None = None


AnyEvent = (
    SessionStarted
    | ComputerChanged
    | ComputerRemoved
    | UsageMeasured
    | ShellChanged
    | ShellRemoved
    | AgentsChanged
    | CallStarted
    | CallExplained
    | CallHeld
    | CallDecided
    | CallFinished
    | TakeoverChanged
    | TakeoverEnded
    | HelpAsked
    | HelpAnswered
    | QuestionAsked
    | QuestionClosed
    | NetworkRequest
    | FrameRecorded
    | PageAffected
    | ServerSpoke
    | FilesChanged
    | CallTallied
    | RunChanged
    | Said
    | RunSpoke
    | TokensUsed
    | CommandStarted
    | CommandFinished
    | PersonReturned
    | Bookmarked
    | Noticed
    | ProblemChanged
)
