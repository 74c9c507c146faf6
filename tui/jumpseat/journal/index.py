"""Keeps a recording's index up to date in the background."""

from __future__ import annotations

import asyncio
import contextlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from jumpseat.journal import indexer
from jumpseat.journal.casts import CastHeader
from jumpseat.journal.player import Player
from jumpseat.journal.recording import Recording
from jumpseat.journal.survey import Survey, survey

# Less output than this is indexed in a thread. More goes to a process, which cannot slow the interface down.
IN_THREAD_BYTES = 256 << 10
_MAX_REPORT = 256 << 20


class Index:
    """`progress` runs from 0 to 1, and is None once there is nothing left to do."""

    def __init__(self, recording: Recording) -> None:
        self.progress: float | None = 0.0
        self._recording = recording
        self._temporary: tempfile.TemporaryDirectory[str] | None = None
        if (cache := indexer.cache_folder(recording.folder)) is None:
            self._temporary = tempfile.TemporaryDirectory(prefix="jumpseat-", ignore_cleanup_errors=True)
            cache = Path(self._temporary.name)
        self.cache = cache
        self._missing: list[str] = []
        for shell in recording.shells:
            casts = recording.casts(shell)
            found = indexer.finished(cache, shell, casts) if casts else Survey()
            if found:
                recording.add_survey(shell, found)
            else:
                self._missing.append(shell)
        if not self._missing:
            self.progress = None

    def player(self, shell: str, *, whole: bool) -> Player:
        casts = self._recording.casts(shell)
        return Player(casts, indexer.keyframes_of(self.cache, shell, casts) if casts else None, whole=whole)

    def survey_now(self) -> None:
        """Finds the session's true end, its gaps and its damage, without making keyframes."""
        for shell in self._missing:
            self._recording.add_survey(shell, survey(self._recording.casts(shell)))

    async def build(self, on_change: Callable[[], None], first: list[str]) -> None:
        """Indexes what is not indexed yet, beginning with the shells in `first`."""
        if self.progress is None:
            return

        def report(progress: indexer.Progress) -> None:
            for shell, found in progress.surveys.items():
                self._recording.add_survey(shell, found)
            self.progress = progress.fraction
            on_change()

        shells = {s: self._recording.casts(s) for s in sorted(self._missing, key=lambda s: s not in first)}
        headers = {shell: _bare(casts[0].header) for shell, casts in shells.items()}
        job = indexer.Job(session=str(self._recording.folder), cache=str(self.cache), shells=headers)
        if sum(size for casts in shells.values() for _, size, _ in indexer.stamp(casts)) < IN_THREAD_BYTES:
            reports: list[indexer.Progress] = []
            await asyncio.to_thread(indexer.run, job, reports.append)
            report(reports[0])
        elif not await _run_apart(job, report):
            self._recording.note("The index could not be built, so seeking is slow.")
            await asyncio.to_thread(self.survey_now)
        self.progress, self._missing = None, []
        on_change()

    def close(self) -> None:
        if self._temporary is not None:
            self._temporary.cleanup()


def _bare(header: CastHeader) -> CastHeader:
    return msgspec.structs.replace(header, jumpseat=msgspec.structs.replace(header.jumpseat, screen=""))


async def _run_apart(job: indexer.Job, report: Callable[[indexer.Progress], None]) -> bool:
    pipe = asyncio.subprocess.PIPE
    try:
        # -P: the current folder may be a recording from anyone, and must not supply modules.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", indexer.__name__),
            stdin=pipe,
            stdout=pipe,
            stderr=asyncio.subprocess.DEVNULL,
            limit=_MAX_REPORT,
        )
    except OSError:
        return False
    assert process.stdin and process.stdout
    try:
        process.stdin.write(msgspec.json.encode(job))
        process.stdin.close()
        async for line in process.stdout:
            with contextlib.suppress(ValueError):
                report(msgspec.json.decode(line, type=indexer.Progress))
        return await process.wait() == 0
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
