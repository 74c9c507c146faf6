"""What a person's client can ask of the daemon. A request's class names the method and its answer's type."""

from __future__ import annotations

from typing import Generic, Literal, TypeVar

from msgspec import field

from jumpseat.protocol.desktop import AnyInput
from jumpseat.protocol.environment import pack
from jumpseat.protocol.records import (
    Approval,
    Ask,
    CallDetail,
    ComputerInfo,
    Json,
    LogEntry,
    Record,
    ShellInfo,
    ToolResult,
    Usage,
)
from jumpseat.protocol.screen import Hit, Lines
from jumpseat.protocol.state import State

R = TypeVar("R")
ComputerAction = Literal["refresh", "stop", "restart", "reset", "remove"]
AWAY_SECONDS = 600  # with no key pressed, after which a person counts as away


class Request(Record, Generic[R], frozen=True):
    pass


class DaemonStatus(Record, frozen=True):
    pid: int
    version: str
    started: float
    session: str
    computers: int
    shells: int
    agents: tuple[str, ...]
    viewers: int
    time: float = 0.0  # by the daemon's clock, which is that of every event
    asks: tuple[Ask, ...] = ()
    continues: str = ""  # a session
    waiting: dict[str, str] = {}  # why each computer whose work goes on cannot be reached


class Description(Record, frozen=True):
    info: ComputerInfo
    spec: Json  # with secret values masked
    shells: tuple[ShellInfo, ...]
    tools: tuple[str, ...]
    usage: Usage | None = None
    briefing: str = ""
    warnings: tuple[str, ...] = ()  # about its server's tools


class GetStatus(Request[DaemonStatus], frozen=True):
    pass


class GetState(Request[State], frozen=True):
    """The state with the end of the log."""


class GetLog(Request[list[LogEntry]], frozen=True):
    """Up to `limit` entries that come just before the entry `before`, oldest first."""

    before: str
    limit: int = 2000


class Subscribe(Request[None], frozen=True):
    """Starts pushes: the state, then each event. A client that falls behind gets the state again."""

    # False for a client that only reads, so that questions are not left waiting for it.
    answers_questions: bool = True
    viewer: bool = True


class Arrival(Record, frozen=True):
    entry: str | None = None  # of the log, which marks where the person left, if they have missed anything
    is_first: bool = False  # No one had watched since the daemon started.


class GetArrival(Request[Arrival], frozen=True):
    """How things stood when this viewer subscribed."""


class ComeBack(Request[Arrival], frozen=True):
    """A person is back at a TUI that stayed open."""

    left: float


class AddComputer(Request[ComputerInfo], frozen=True):
    """Answers once the computer is ready. One that cannot start is not kept."""

    spec: Json  # from `ComputerSpec.as_json`
    environment: bytes = field(default_factory=pack)  # the sender's, for the computer; never recorded


class DescribeComputer(Request[Description], frozen=True):
    name: str


class ChangeComputer(Request[ComputerInfo], frozen=True):
    name: str
    action: ComputerAction
    environment: bytes = field(default_factory=pack)  # as in `AddComputer`


class Edited(Record, frozen=True):
    info: ComputerInfo
    was_restarted: bool


class EditComputer(Request[Edited], frozen=True):
    """Gives the computer of that name a new definition. A value that is still masked stays as it is."""

    spec: Json
    environment: bytes = field(default_factory=pack)  # as in `AddComputer`


class SetPrefix(Request[ComputerInfo], frozen=True):
    name: str
    prefix: str


class CallTool(Request[ToolResult], frozen=True):
    """A call as the person, through the same pipeline as an agent's. `SERVER_LINES` may be in its `meta`."""

    tool: str
    arguments: Json = {}


class StartCall(Request[str], frozen=True):
    """Like `CallTool`, but answers at once with the call's id."""

    tool: str
    arguments: Json = {}


class GetCall(Request[CallDetail], frozen=True):
    id: str


class GetHeld(Request[Approval], frozen=True):
    """A held call with all of its arguments and preview."""

    id: str


class StopCall(Request[None], frozen=True):
    id: str


class StopRun(Request[None], frozen=True):
    id: str


class GetBlob(Request[bytes], frozen=True):
    id: str


class OpenShell(Request[ShellInfo], frozen=True):
    """A shell of the person's own. They can type in it without taking over the computer."""

    computer: str
    cols: int = 120
    rows: int = 40


class CloseShell(Request[None], frozen=True):
    shell: str


class WatchShell(Request[None], frozen=True):
    """Starts pushes of `ScreenUpdate` under the number `stream`, which the client picks."""

    stream: int
    shell: str


class WatchDesktop(Request[None], frozen=True):
    """Starts pushes of `Frame`. It never starts the desktop."""

    stream: int
    computer: str


class Unwatch(Request[None], frozen=True):
    stream: int


class GetLines(Request[Lines], frozen=True):
    shell: str
    start: int
    count: int


class SearchShell(Request[list[Hit]], frozen=True):
    shell: str
    text: str


class ShellInput(Request[None], frozen=True):
    """Bytes as a terminal would send them. Needs a takeover, unless the shell is the person's own."""

    shell: str
    data: bytes


class ResizeShell(Request[None], frozen=True):
    """Needs a takeover, unless the shell is the person's own. Hand-back restores an agent's size."""

    shell: str
    cols: int
    rows: int


class StartDesktop(Request[None], frozen=True):
    computer: str


class DesktopInput(Request[None], frozen=True):
    """Needs a takeover."""

    computer: str
    action: AnyInput


class DesktopLink(Request[str], frozen=True):
    """A signed link to the full-resolution view, from which a person can take over, drive and hand back."""

    computer: str


class Take(Request[None], frozen=True):
    """With `drive`, the takeover belongs to this client and lapses after it is gone, unless it is private."""

    computer: str
    private: bool = False
    drive: bool = False
    # The ask that the hand-back answers: by default the oldest that is open now, and with "" none.
    ask: str | None = None


class Release(Request[None], frozen=True):
    """After a private takeover the shells' screens are cleared, unless `keep_screen`."""

    computer: str
    note: str | None = None
    keep_screen: bool = False


class PauseAll(Request[None], frozen=True):
    """Holds every computer that no one holds, or hands back those that it held."""

    paused: bool


class AnswerHelp(Request[None], frozen=True):
    """Answers an ask without a takeover: by default the computer's oldest."""

    computer: str
    note: str | None = None
    ask: str | None = None


class LeaveNote(Request[None], frozen=True):
    """Sends a note to a computer's agents. It answers no ask."""

    computer: str
    note: str


class Decide(Request[None], frozen=True):
    """`always` also stores a rule that allows such calls; `arguments` replace the call's own."""

    id: str
    approve: bool
    always: bool = False
    arguments: Json | None = None
    reason: str | None = None
    environment: bytes = field(default_factory=pack)  # for an ssh computer that the call opens


class Answer(Request[None], frozen=True):
    """`text` is None to refuse. Any text accepts a "confirm" question."""

    question: str
    text: str | None


class AddBookmark(Request[None], frozen=True):
    text: str
    computer: str | None = None


class NewSession(Request[str], frozen=True):
    pass


class FlushJournal(Request[None], frozen=True):
    """Answers once all that has happened is in the session's files."""


class ReloadSettings(Request[None], frozen=True):
    pass


class Announce(Request[None], frozen=True):
    """Shows a line to everyone who is watching."""

    text: str


class DriverUrl(Request[str], frozen=True):
    """The secret URL that serves a computer as an AgentEnv driver."""

    computer: str
