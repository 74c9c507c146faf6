"""The screens of a recording at one moment, as plain text."""

from __future__ import annotations

import contextlib

from jumpseat.errors import unknown
from jumpseat.journal.index import Index
from jumpseat.journal.recording import Recording
from jumpseat.protocol.records import Record


class ShellScreen(Record, frozen=True):
    shell: str
    computer: str
    title: str
    cols: int
    rows: int
    lines: list[str]
    gap: str | None = None  # why the shell was not being recorded just then


def screens(recording: Recording, at: float | None = None, shell: str | None = None) -> list[ShellScreen]:
    """Each shell that had been opened by `at` seconds after the start, or only `shell`."""
    if shell is not None and shell not in recording.shells:
        raise unknown("shell", shell, recording.shells, otherwise="This recording has no shells.")
    with contextlib.closing(Index(recording)) as index:
        index.survey_now()
        moment = recording.since_start(at)
        found = []
        for id, info in recording.shells.items():
            if id == shell or (shell is None and recording.opened[id] <= moment.time):
                emulator = index.player(id, whole=False).go(recording.reach(id, moment))
                gap = recording.gap_at(moment.time, info.computer, id)
                screen = ShellScreen(
                    shell=id,
                    computer=info.computer,
                    title=info.title,
                    cols=emulator.cols,
                    rows=emulator.rows,
                    lines=emulator.text(),
                    gap=gap,
                )
                found.append(screen)
        return found
