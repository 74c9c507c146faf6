"""Making a recording's calls again."""

from __future__ import annotations

from msgspec import field

from jumpseat.protocol.environment import pack
from jumpseat.protocol.records import Record
from jumpseat.protocol.requests import Request

ACTOR = "rerun"  # how the name of each of its agents starts


class Rerun(Record, frozen=True):
    folder: str  # of the session
    mapped: dict[str, str] = {}  # computers that exist, by the recording's; each a name or a prefix
    past_takeovers: bool = False
    pause_seconds: float = 2  # the longest that is kept between two calls
    keep: bool = False  # the fresh sandboxes


class RerunPlan(Record, frozen=True):
    calls: int
    places: tuple[str, ...]  # where each computer's calls go
    touches: tuple[str, ...]  # the real things that they can reach, for which a person must consent
    notes: tuple[str, ...]  # what will not be as it was
    stop: str | None = None  # why it ends before the recording does


class Reran(Record, frozen=True):
    folder: str  # of the session that it was recorded in
    counterparts: dict[str, str]  # each new call, by the one that it repeats
    kept: tuple[str, ...]  # computers
    notes: tuple[str, ...]


class PlanRerun(Request[RerunPlan], frozen=True):
    rerun: Rerun


class DoRerun(Request[Reran], frozen=True):
    """It is refused if it would touch anything but `consented`, and ends if its client leaves."""

    rerun: Rerun
    consented: tuple[str, ...]
    environment: bytes = field(default_factory=pack)  # as in `AddComputer`
