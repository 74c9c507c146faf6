"""What changed in tracked files, and the requests that show it and take it back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from msgspec import field

from jumpseat.errors import JumpseatError
from jumpseat.protocol.environment import pack
from jumpseat.protocol.events import FilesChanged
from jumpseat.protocol.records import ComputerInfo, LogEntry, Record
from jumpseat.protocol.requests import Request

Side = Literal["before", "after"]
Action = Literal["bring back", "revert", "merge", "delete", "stays"]
ONLY_FILES = (
    "Only tracked files come back: not processes, what is left out, or anything in the outside world."
)


def author_words(event: FilesChanged, log: Mapping[str, LogEntry]) -> str:
    """Whose doing a change is. They may hold any character."""
    if event.is_shared:
        return f"shared: {', '.join([*event.calls, *['a person'] * (event.by == 'person')])}"
    if not event.calls:
        return "by a person, in a takeover" if event.by == "person" else "from outside"
    entry = log.get(event.calls[0])
    return f"{entry.id} {entry.tool} {entry.summary}" if entry else event.calls[0]


class PlanLine(Record, frozen=True):
    """What will become of one path. One that `stays` differs, and is not put back."""

    path: str
    action: Action
    note: str = ""
    loses: bool = False  # It overwrites what a later call or someone outside did, as its note says.


class Plan(Record, frozen=True):
    """What an undo or a restore would do. With `obstacles` it is refused, unless it is forced."""

    computer: str
    title: str  # as in "undo abc-12"
    summary: str  # the call's
    lines: tuple[PlanLine, ...]  # those that matter most come first
    more: int = 0  # lines that are not listed
    files: int = 0  # how many paths would change
    obstacles: tuple[str, ...] = ()
    token: str = ""

    def check(self, *, force: bool) -> None:
        if self.obstacles and not force:
            message = " ".join(["Nothing was changed.", *self.obstacles])
            raise JumpseatError("permission_denied", message, hint="--force goes ahead all the same.")


class Rewound(Record, frozen=True):
    """An undo or a restore that was carried out. It is itself the call `call`, which can be undone."""

    call: str
    computer: str
    files: int
    failed: dict[str, str] = {}  # why, by path
    plan: Plan | None = None


class Rewind(Record, frozen=True):
    """To undo a call, or with `computer` to restore all its tracked files to before that call."""

    call: str
    computer: str | None = None
    session: str | None = None  # by default the newest that has such a call


class LeftOut(Record, frozen=True):
    path: str
    reason: str


class Forked(Record, frozen=True):
    info: ComputerInfo
    notes: tuple[str, ...] = ()  # what is not as was asked for


class CatchUp(Request[str], frozen=True):
    """Answers with the session, once what has changed so far is in its files."""


class GetChanges(Request[list[FilesChanged]], frozen=True):
    """Those of this session, oldest first."""


class GetFile(Request[bytes], frozen=True):
    """A file as it was on one side of the step of a `FilesChanged`."""

    step: int
    path: str
    side: Side


class PlanRewind(Request[Plan], frozen=True):
    rewind: Rewind


class DoRewind(Request[Rewound], frozen=True):
    """It is refused if it would no longer do what the plan with this token said. None agrees to any plan."""

    rewind: Rewind
    token: str | None
    force: bool = False


class ForkComputer(Request[Forked], frozen=True):
    name: str
    new: str
    before: str | None = None  # a call
    session: str | None = None  # as in `Rewind`
    environment: bytes = field(default_factory=pack)  # as in `AddComputer`


class ListLeftOut(Request[list[LeftOut]], frozen=True):
    computer: str


class SetTracked(Request[None], frozen=True):
    """Tracks a path that is left out, or leaves one out."""

    computer: str
    path: str
    is_tracked: bool
