"""Notes where each running computer's guest waits, and says what waits when no daemon runs."""

from __future__ import annotations

import shutil
from collections import Counter
from typing import NamedTuple

from jumpseat.core import ledger
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol.records import Record, RunInfo, ShellInfo
from jumpseat.providers.kinds import AnySpec
from jumpseat.targets import waiting
from jumpseat.targets.base import Foothold
from jumpseat.text import counted, human_duration

UNREACHED = "unreached"  # the ledger's kind for a computer whose work could not be ended


class KeptComputer(Record, frozen=True):
    spec: AnySpec  # that it was started with
    foothold: Foothold
    mounted: dict[str, tuple[int, int] | None] = {}


class _Shell(Record, frozen=True):
    info: ShellInfo


class _Call(Record, frozen=True):
    computer: str = ""
    is_held: bool = False


class _Run(Record, frozen=True):
    info: RunInfo


class Work(NamedTuple):
    """What runs on one computer."""

    computer: str
    label: str
    shells: int
    commands: int
    runs: int
    seconds_left: float | None  # if it is known to wait

    def __str__(self) -> str:
        counts = {"shell": self.shells, "command": self.commands, "run": self.runs}
        what = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        left = "" if self.seconds_left is None else f"; it waits {human_duration(self.seconds_left)} more"
        return f"{self.computer} ({self.label}): {what or 'no shell or command'}{left}"


def work(paths: Paths, *, has_daemon: bool = False) -> list[Work]:
    """That of another machine is as it was last known. This blocks."""
    lines = ledger.read(paths.ledger)
    shells = [each.info for each in ledger.values(lines, "shell", _Shell).values()]
    alive = Counter(info.computer for info in shells if info.status == "alive")
    commands = Counter(
        each.computer for each in ledger.values(lines, "call", _Call).values() if not each.is_held
    )
    runs = [each.info for each in ledger.values(lines, "run", _Run).values()]
    running = Counter(info.computer for info in runs if info.status == "running")
    found: dict[str, tuple[str, float | None]] = {}  # each one's label, and its time left
    for name, kept in ledger.values(lines, "computer", KeptComputer).items():
        if kept.foothold.is_remote:
            found[name] = (kept.spec.label, None)
        elif waiting.is_there(path := paths.sockets / kept.foothold.address):
            answer = waiting.ask(path)
            found[name] = (kept.spec.label, answer.seconds_left if answer else None)
    if has_daemon:  # A host without Python has no guest, so its work lasts only as long as the daemon.
        for name in sorted(alive + commands + running):
            found.setdefault(name, ("ssh", None))
    return [
        Work(name, label, alive[name], commands[name], running[name], left)
        for name, (label, left) in found.items()
    ]


def clear(paths: Paths) -> tuple[int, list[str]]:
    """Ends what waits on this machine, and forgets all work. Only while no daemon can run. This blocks.

    Returns how many guests it ended, and a sentence on each that is out of reach.
    """
    ended = waiting.end_all(paths.sockets)
    try:
        lines = ledger.read(paths.ledger) | ledger.read(paths.work / ledger.REMAINS)
    except JumpseatError:
        lines = {}
    shutil.rmtree(paths.work, ignore_errors=True)
    remote = [
        name
        for name, kept in ledger.values(lines, "computer", KeptComputer).items()
        if kept.foothold.is_remote
    ]
    return ended, [unreached(name) for name in (*ledger.values(lines, UNREACHED, bool), *remote)]


def unreached(computer: str) -> str:
    return f"{computer!r} could not be reached, so what runs there goes on until detach_hours have passed."
