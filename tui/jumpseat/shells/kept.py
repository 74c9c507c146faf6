"""How a shell is stored for the next daemon, and built up again.

Its state is a checkpoint, followed by whatever the recording holds after that. The ledger adds which byte of
the program's output a place in the transcript stands for. So the next daemon knows how much of what the guest
gives it again is recorded already.
"""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from jumpseat.core.actors import Identity
from jumpseat.errors import JumpseatError
from jumpseat.journal import casts
from jumpseat.journal.player import joined
from jumpseat.paths import replacing
from jumpseat.protocol.records import Record, ShellInfo
from jumpseat.shells.commands import CommandsSoFar
from jumpseat.shells.transcript import Transcript
from jumpseat.terminal.emulator import Emulator


class Stamp(Record, frozen=True):
    """A moment at which all that had been read was shown."""

    position: int = 0  # in the program's output
    offset: int = 0  # in the transcript
    commands: CommandsSoFar = CommandsSoFar()


class KeptShell(Record, frozen=True):
    info: ShellInfo
    token: str  # of its marks, and its process's key
    session: str  # that it began in, for as long as it has no checkpoint
    own_size: tuple[int, int]
    stamp: Stamp = Stamp()
    readers: tuple[tuple[Identity, int], ...] = ()
    forgetting: tuple[int, ...] = ()


class _Checkpoint(msgspec.Struct):
    version: Literal[1]
    session: str
    place: casts.Place
    size: tuple[int, int]
    snapshot: bytes
    repaint: str  # for a release that cannot read the snapshot
    start: int
    text: str


class Rebuilt(NamedTuple):
    kept: KeptShell
    emulator: Emulator
    transcript: Transcript
    # Characters that follow the stamp and are shown already. None if the recording does not say.
    shown: int | None


class Capture(NamedTuple):
    """A copy of a shell's public state, and where its recording had got to."""

    session: str
    place: casts.Place
    emulator: Emulator
    transcript: Transcript


def write_checkpoint(path: Path, capture: Capture) -> None:
    """This blocks."""
    session, place, emulator, transcript = capture
    checkpoint = _Checkpoint(
        version=1,
        session=session,
        place=place,
        size=(emulator.cols, emulator.rows),
        snapshot=emulator.snapshot(),
        repaint=emulator.repaint(),
        start=transcript.start,
        text=transcript.slice(transcript.start, transcript.end),
    )
    with contextlib.suppress(OSError), replacing(path) as file:
        file.write(msgspec.msgpack.encode(checkpoint))


def rebuild(kept: KeptShell, path: Path, recordings: Path, scrollback: int) -> Rebuilt:
    """This blocks."""
    info, place, session = kept.info, None, kept.session
    emulator, transcript = Emulator(info.cols, info.rows, scrollback=scrollback), Transcript()
    with contextlib.suppress(OSError, ValueError):
        checkpoint = msgspec.msgpack.decode(path.read_bytes(), type=_Checkpoint)
        place, session = checkpoint.place, checkpoint.session
        emulator, transcript = _emulator(checkpoint, scrollback), Transcript(checkpoint.start)
        transcript.append(checkpoint.text)
    files = casts.find_casts(recordings / session, info.id)
    is_whole = bool(files)
    for step in joined(casts.steps(files, place)):
        if step.fresh is not None:
            is_whole &= step.place.offset == 0 and place is None
            emulator = Emulator(
                step.fresh.header.term.cols, step.fresh.header.term.rows, scrollback=scrollback
            )
        if step.code == "o":
            emulator.feed(step.data)
            transcript.append("" if step.fresh else step.data)
        elif step.code == "r" and (size := casts.parse_size(step.data)):
            emulator.resize(*size)
        elif step.code == casts.DAMAGED:
            is_whole &= step.data == "torn"
    shown = transcript.end - kept.stamp.offset
    transcript.renumber(max(-shown, 0))
    return Rebuilt(kept, emulator, transcript, shown if is_whole and shown >= 0 else None)


def _emulator(checkpoint: _Checkpoint, scrollback: int) -> Emulator:
    with contextlib.suppress(JumpseatError):
        return Emulator.restore(checkpoint.snapshot)
    emulator = Emulator(*checkpoint.size, scrollback=scrollback)
    emulator.feed(checkpoint.repaint)
    return emulator
