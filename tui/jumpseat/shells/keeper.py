"""Keeps what is stored of one shell up to date, and lets its guest forget what is safely recorded."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jumpseat.core.computer import Computer
from jumpseat.errors import JumpseatError
from jumpseat.shells.kept import Capture, KeptShell, Stamp, write_checkpoint
from jumpseat.targets.base import Process

_STAMP_SECONDS = 0.1
_STAMP_BYTES = 1 << 20  # In a flood it cannot wait, since a guest keeps only so much.
_FORGET_BYTES = 64 << 10
# These bound what the next daemon has to emulate.
_CHECKPOINT_SECONDS, _CHECKPOINT_CHARACTERS = 2, 256_000
# One at a time: a hand-back wants one of every shell, and each thread takes turns from the event loop.
_writer = ThreadPoolExecutor(1, "checkpoints")


def checkpoint_path(computer: Computer, shell: str) -> Path:
    return computer.ledger.folder / shell


class Keeper:
    """`describe` gives the shell's entry in the ledger, and `capture` its public state as it is now."""

    def __init__(
        self,
        computer: Computer,
        id: str,
        process: Process | None,
        stamp: Stamp,
        describe: Callable[[Stamp], KeptShell],
        capture: Callable[[], Capture],
    ) -> None:
        self._computer, self._id, self._process = computer, id, process
        self._describe, self._capture = describe, capture
        self._stored = self._latest = stamp
        self._forgotten = self._urged = stamp.position
        self._checkpointed = (time.monotonic(), stamp.offset)
        self._timer: asyncio.TimerHandle | None = None
        self._turn = asyncio.Lock()
        self._needed: asyncio.Task[None] | None = None
        self._is_dropped = False

    def save(self) -> None:
        if not self._is_dropped:
            self._computer.ledger.put(f"shell/{self._id}", self._describe(self._stored))

    def drop(self) -> None:
        self._is_dropped = True
        self._computer.ledger.drop(f"shell/{self._id}")
        self._computer.spawn(self._delete())

    def rested(self, stamp: Stamp) -> None:
        self._latest = stamp
        if stamp.position - self._urged > _STAMP_BYTES:
            self._store_soon()
        elif self._timer is None and stamp != self._stored:
            self._timer = asyncio.get_running_loop().call_later(_STAMP_SECONDS, self._store_soon)

    def start_afresh(self) -> None:
        """The recording from here on no longer follows from the last checkpoint."""
        self._needed = self._computer.spawn(self._store(self._latest, self._state()))

    async def ready(self) -> None:
        """Returns when output that is recorded now would be found by the next daemon."""
        if self._needed is not None:
            await asyncio.wait([needed := self._needed])
            self._needed = None if needed is self._needed else self._needed

    async def settle(self) -> None:
        await self._store(self._latest, None)

    def _state(self) -> Capture:
        state = self._capture()
        self._checkpointed = (time.monotonic(), state.transcript.end)
        return state

    def _store_soon(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        stamp, self._timer, self._urged = self._latest, None, self._latest.position
        seconds, added = time.monotonic() - self._checkpointed[0], stamp.offset - self._checkpointed[1]
        is_due = seconds > _CHECKPOINT_SECONDS and added > _CHECKPOINT_CHARACTERS
        # The cap must not delete what follows the checkpoint.
        is_due |= added > self._computer.settings.recording.shell_cap_mb * 1_000_000 / 4
        self._computer.spawn(self._store_and_forget(stamp, self._state() if is_due else None))

    async def _store_and_forget(self, stamp: Stamp, state: Capture | None) -> None:
        await self._store(stamp, state)
        if (
            self._process is not None
            and (position := self._stored.position) - self._forgotten > _FORGET_BYTES
        ):
            self._forgotten = position
            await self._process.forget(position)

    async def _store(self, stamp: Stamp, state: Capture | None) -> None:
        async with self._turn:
            with contextlib.suppress(JumpseatError):
                await self._computer.bus.journal.flush()  # Nothing here may be ahead of the recording.
                if state is not None and not self._is_dropped:
                    await self._computer.ledger.flush()  # which makes the folder
                    path = checkpoint_path(self._computer, self._id)
                    await asyncio.get_running_loop().run_in_executor(_writer, write_checkpoint, path, state)
                self._stored = stamp
                self.save()
                await self._computer.ledger.flush()

    async def _delete(self) -> None:
        async with self._turn:
            with contextlib.suppress(OSError):
                await asyncio.to_thread(checkpoint_path(self._computer, self._id).unlink)
