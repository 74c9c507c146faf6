"""The things that the daemon owns, as its clients and the journal see them."""

from __future__ import annotations

from typing import Any, Literal

import msgspec

from jumpseat.text import counted, human_count, human_size

Json = dict[str, Any]
Role = Literal["agent", "person"]
Status = Literal["provisioning", "ready", "disconnected", "error", "stopped"]
Access = Literal["allow", "ask", "deny"]
Placement = Literal["direct", "toolbox"]
Outcome = Literal["running", "held", "ok", "error", "refused", "cancelled", "interrupted"]
Ending = Literal["timeout", "signal", "stopped", "disconnected"]  # what cut a command short
MessageKind = Literal["prompt", "text", "thinking", "tool_use", "tool_result", "error"]
Capability = Literal[
    "shell",  # It has a target: shells, commands and files. Without that it is only an MCP server.
    "desktop",  # It has a screen: one that Jumpseat runs there, or a VNC server's.
    "home",  # Jumpseat keeps its home, and a reset erases that.
    "fork",  # Its files are on this machine, where a new sandbox can be given a copy.
    "isolation",  # What runs there is confined, and may go on unattended.
    "login",  # Its shells are login shells.
    "environment",  # Its programs get the person's whole environment.
]

# "stdout" is what was no message there, and "jumpseat" what Jumpseat has to say about the server.
LineSource = Literal["stderr", "stdout", "log", "jumpseat"]

DECLINED = "declined"  # the answer to a form or link that is a no, where None is no answer at all
UNFINISHED: frozenset[Outcome] = frozenset({"running", "held"})


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """An immutable value that crosses a boundary as JSON. Unknown fields are ignored when it is read."""


class Mount(Record, frozen=True):
    host: str
    guest: str
    read_only: bool = False
    is_copy: bool = False  # A fork has its own copy of `host`, in its folder.


class Tracking(Record, frozen=True):
    """How the tracking of a computer's files stands."""

    status: Literal["scanning", "on", "stopped"]
    detail: str = ""  # how far the scan is, or why it has stopped


class ComputerInfo(Record, frozen=True):
    """A computer as it is now. It holds no secret, so it can be recorded."""

    name: str
    kind: str
    prefix: str
    label: str
    status: Status = "stopped"
    cause: str | None = None
    # "off" has a desktop that is not started; "images" shows only the pictures that its tools return.
    desktop: Literal["none", "off", "live", "images"] = "none"
    capabilities: tuple[Capability, ...] = ()
    tracking: Tracking | None = None  # None if it tracks no files, or has not started


class Usage(Record, frozen=True, gc=False, omit_defaults=False):
    """What a computer's programs use."""

    memory_bytes: int = 0
    cpu_percent: int = 0  # of one core
    processes: int = 0

    @property
    def words(self) -> str:
        """As in `1.2 GB, 104% cpu, 17 processes`."""
        processes = f"{self.processes:,} process{'' if self.processes == 1 else 'es'}"
        return f"{human_size(self.memory_bytes)}, {self.cpu_percent}% cpu, {processes}"


class ShellInfo(Record, frozen=True):
    id: str
    computer: str
    title: str
    actor: str
    cols: int
    rows: int
    status: Literal["alive", "closed", "lost"] = "alive"
    exit_code: int | None = None
    needs_input: Literal["password", "confirmation"] | None = None
    # A person opened it for themselves: they type in it without a takeover, and agents do not see it.
    personal: bool = False


class Takeover(Record, frozen=True):
    computer: str
    since: float
    private: bool = False
    # The client that drives (`Welcome.client`). None after `jumpseat take`, or once that client is gone.
    driver: int | None = None
    paused: bool = False  # by "pause all"
    then_paused: bool = False  # A person holds it, and "pause all" is in force for when they hand back.


class Question(Record, frozen=True):
    """Something that only a person can answer, such as whether to trust a host key."""

    id: str
    computer: str
    kind: Literal["confirm", "secret", "text", "form", "link", "sign_in"]
    text: str
    form: Json | None = None  # the JSON Schema of the answer, which is then JSON
    link: str = ""  # for the person to open


class Ask(Record, frozen=True):
    """An agent's call for a person. Its id is that of the call that made it."""

    id: str
    computer: str
    actor: str
    reason: str
    since: float
    where: str | None = None  # where the agent last worked: a shell's id, or "desktop"


class Mark(Record, frozen=True):
    """Where an action lands on a desktop: one point, or the path of a drag, in real screen pixels."""

    action: str
    points: tuple[tuple[int, int], ...]
    box: tuple[int, int, int, int] | None = None  # of the control there: left, top, width and height


class Preview(Record, frozen=True):
    """What a held call would do."""

    text: str = ""
    language: str | None = None  # for highlighting: "bash", "diff", "json"
    picture: str | None = None  # a blob
    mark: Mark | None = None
    picture_text: str | None = None  # a blob with the picture's `ScreenText`


class Approval(Record, frozen=True):
    """A held call, or a sandbox's connection to a `host`, which is logged as one. Its id is the call's."""

    id: str
    computer: str | None
    tool: str
    actor: str
    summary: str
    arguments: Json
    reason: str  # the rule that holds it
    expires: float
    preview: Preview = Preview()
    is_abridged: bool = False  # Its arguments and preview are too long for the state, and `GetHeld` has them.
    host: str = ""

    @property
    def who(self) -> str:
        return "a program" if self.host else self.actor

    @property
    def what(self) -> str:
        """What it wants to do, as in `call compute_exec`."""
        return f"reach {self.summary}" if self.host else f"call {self.tool}"


class Subject(Record, frozen=True, gc=False):
    """What a call acts on. "person" is a call for one, or a wait for one."""

    kind: Literal["computer", "desktop", "shell", "run", "operation", "output", "person"] = "computer"
    id: str | None = None  # None where the call names none, as when it opens a shell


class Tally(Record, frozen=True, gc=False):
    """How many files changed, and how many of their lines were added and removed."""

    files: int = 0
    added: int = 0
    removed: int = 0
    git: bool = False  # Something in a `.git` folder changed too, which the numbers leave out.
    is_shared: bool = False  # Another call, or a person, was at work at the same time.

    @property
    def words(self) -> str:
        """As in `6 files +6 -6`."""
        files = counted(self.files, "file") if self.files else ""
        parts = (files, _lines(self.added, self.removed), ".git" * self.git, "shared" * self.is_shared)
        return " ".join(filter(None, parts))


class FileChange(Record, frozen=True):
    path: str  # as the computer shows it
    change: Literal["added", "modified", "deleted"]
    added: int = 0
    removed: int = 0
    diff: str = ""  # the hunks of a unified diff
    note: str = ""  # what a diff cannot say, such as a new mode

    @property
    def is_in_git(self) -> bool:
        return "/.git/" in self.path

    @property
    def facts(self) -> str:
        return "  ".join(filter(None, (_lines(self.added, self.removed), self.note)))


def _lines(added: int, removed: int) -> str:
    return f"+{added} -{removed}" if added or removed else ""


class ChangeSet(Record, frozen=True):
    """The files that were found changed at one look."""

    files: tuple[FileChange, ...] = ()
    more: int = 0  # that are not listed
    problem: str = ""  # why the list cannot be read


class Tokens(Record, frozen=True, gc=False):
    """What a model read and wrote, as its client reports it. `cached` is a part of `input`."""

    input: int = 0
    cached: int = 0
    output: int = 0

    def __add__(self, other: Tokens) -> Tokens:
        return Tokens(self.input + other.input, self.cached + other.cached, self.output + other.output)

    @property
    def words(self) -> str:
        """As in `12.3k in, 450 out`."""
        return f"{human_count(self.input)} in, {human_count(self.output)} out"


class Message(Record, frozen=True):
    """A part of a conversation: with the client that calls Jumpseat, or with the coding agent of a `run`."""

    kind: MessageKind
    text: str
    id: str = ""  # of its entry in the log. A tool's result or error has that of its use.
    actor: str = ""
    computer: str | None = None  # set if the agent has only this one
    run: str = ""
    time: float = 0.0  # when it was said, if that was before it was recorded
    tool: str = ""
    exit_code: int | None = None  # of a tool's command, unless it is 0
    is_missing: bool = False  # It stands for a result that never came.


class LogEntry(Record, frozen=True):
    """One line of the log: a call, or something else that belongs between the calls."""

    id: str
    time: float
    computer: str | None
    tool: str  # the served name; for the other kinds a word such as "take" or "release"
    actor: str
    role: Role
    summary: str
    outcome: Outcome = "running"
    kind: Literal["call", "takeover", "network", "notice", "bookmark", "message", "command"] = "call"
    own_name: str = ""  # the tool's name without a prefix; empty when the name did not resolve
    duration_ms: float | None = None
    error: str | None = None  # "code: message"
    exit_code: int | None = None  # a command's; a call has it only if it is not 0
    ending: Ending | None = None
    acts_on: Subject = Subject()
    changed: Tally | None = None
    why: str | None = None  # a call's reason, in its agent's words
    led_by: str | None = None  # the id of the message that came before a call
    message_kind: MessageKind | None = None
    tokens: Tokens | None = None  # used in answer to a prompt


class ToolResult(Record, frozen=True):
    """What a call answers.

    `content` holds MCP content blocks as they are on the wire. In the journal and in `CallDetail`, a block's
    base64 `data` is replaced by `blob`, the id of its bytes.
    """

    content: list[Json] = []
    structured: Json | None = None
    is_error: bool = False
    meta: Json | None = None


class PageEffect(Record, frozen=True):
    """Something that followed from a call in the browser."""

    kind: Literal["navigation", "dialog", "tab", "download", "console_error", "failed_request"]
    text: str  # a URL, a message or a path
    detail: str = ""  # a title, a dialog's kind, where an error was raised, or why a request failed


class ServerLine(Record, frozen=True, gc=False):
    """A line from an attached server, or about it."""

    source: LineSource
    text: str
    level: str = ""

    @property
    def label(self) -> str:
        """As in `stderr` or `log error`."""
        return (
            (self.level or self.source)
            if self.source == "jumpseat"
            else f"{self.source} {self.level}".strip()
        )


class CallDetail(Record, frozen=True):
    """All that is known of one call."""

    entry: LogEntry
    arguments: Json = {}
    result: ToolResult | None = None
    pictures: dict[str, str] = {}  # blobs by label: "before", "after", "attachment"
    mark: Mark | None = None
    output: str = ""  # the latest output of a call that is still running, or the last of a shell's command
    texts: dict[str, str] = {}  # blobs with the `ScreenText` of `pictures`, by the same labels
    effects: tuple[PageEffect, ...] = ()
    changes: tuple[str, ...] = ()  # blobs, each with a `ChangeSet`
    messages: tuple[Message, ...] = ()  # an entry's own, with the result of a tool's use
    lines: tuple[ServerLine, ...] = ()  # the last that its server said meanwhile


class RunInfo(Record, frozen=True):
    """A conversation with a coding agent that runs on a computer."""

    id: str
    computer: str
    harness: str
    actor: str
    status: Literal["running", "idle", "failed", "stopped"] = "running"
    turns: int = 0
