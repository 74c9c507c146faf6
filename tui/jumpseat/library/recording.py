"""Reads a recording's calls and screens, with no daemon."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from msgspec.structs import asdict

from jumpseat.errors import JumpseatError, unknown
from jumpseat.journal import blobs, dump, imports, recording, sessions
from jumpseat.library.values import Call, to_result
from jumpseat.paths import Paths


class Recording:
    """A session as it was when it was opened. Get one from `open_recording`."""

    def __init__(self, path: Path) -> None:
        with contextlib.ExitStack() as stack:
            opened = stack.enter_context(imports.opened(path))
            self._recording = recording.Recording(opened.folder)
            self._skipped = opened.notices
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Removes the temporary copy that an imported file needs."""
        self._cleanup.close()

    @property
    def started(self) -> float:
        """In seconds since the epoch."""
        return self._recording.start

    @property
    def shells(self) -> list[str]:
        """The shells' ids, oldest first."""
        return list(self._recording.shells)

    @property
    def notices(self) -> list[str]:
        """What was damaged or missing in what has been read."""
        return [*self._skipped, *self._recording.notices]

    def calls(self) -> Iterator[Call]:
        """Every call, in the order in which they began."""
        for entry in self._recording.log.values():
            if entry.kind == "call":
                detail = self._recording.call(entry.id)
                yield Call(
                    id=entry.id,
                    at=entry.time - self.started,
                    duration=None if entry.duration_ms is None else entry.duration_ms / 1000,
                    computer=entry.computer,
                    tool=entry.tool,
                    actor=entry.actor,
                    outcome=entry.outcome,
                    arguments=detail.arguments,
                    result=to_result(detail.result, self._blob) if detail.result else None,
                    ending=entry.ending,
                    effects=tuple(map(asdict, detail.effects)),
                    why=entry.why,
                )

    def screen(self, shell: str | None = None, *, at: float | None = None) -> list[str]:
        """A shell's rows of text, `at` seconds in or at the end. With no `shell`, the newest one's."""
        if not self.shells:
            raise unknown("shell", shell or "", (), otherwise="This recording has no shells.")
        return dump.screens(self._recording, at, shell or self.shells[-1])[0].lines

    def _blob(self, id: str) -> bytes | None:
        try:
            return blobs.get(self._recording.folder, id)
        except JumpseatError as error:
            self._recording.note(error.message)
            return None


def open_recording(
    session: str | os.PathLike[str] = "latest", *, home: str | os.PathLike[str] | None = None
) -> Recording:
    """Opens a session by id, or any folder or file that `jumpseat replay` takes."""
    return Recording(sessions.find(Paths.find(home).recordings, session))
