"""Moves a process's output to its shell, without letting a flood crowd out other work."""

from __future__ import annotations

import asyncio
import codecs
import time
from collections.abc import Awaitable, Callable

from jumpseat.shells import marks
from jumpseat.targets.base import Process, Reader
from jumpseat.terminal.emulator import Emulator

# The emulator skips all but the last screenful of each batch, so large batches are far cheaper. But all that
# has been read must be shown before the effect of a ctrl+c is, so a batch is sized by what the last one cost.
_SMALLEST_BATCH = 8 * 1024
_LARGEST_BATCH = 256 * 1024
_BATCH_SECONDS = 0.02
# Once someone else has had to wait, batches stay small for a while: their next call or key is not far off.
_SLICE = 16 * 1024
_CAREFUL_SECONDS = 10
TURN_SECONDS = 0.003
_LONG_TURN_SECONDS = 0.0003
_REST_PER_TURN = 5
_ROUNDS_BETWEEN_TURNS = 8


class _Rests:
    """Spaces out the long turns of all shells, so that many floods take no more of the loop than one."""

    def __init__(self) -> None:
        self._until = 0.0

    def after(self, spent: float) -> float:
        now = time.monotonic()
        self._until = max(self._until, now) + _REST_PER_TURN * spent
        return self._until - now


_rests = _Rests()


class Tally:
    """A reader that knows how much of it `pump` has shown: all that it gave, when it is asked for more."""

    def __init__(self, process: Process, on_progress: Callable[[], None]) -> None:
        self._process, self._on_progress = process, on_progress
        self.shown = 0
        self.seen_before = 0  # how far an earlier daemon may have got

    @property
    def is_repeating(self) -> bool:
        return self._process.position <= self.seen_before

    async def read(self, n: int, /) -> bytes:
        self.shown = self._process.position
        self._on_progress()
        old = self.seen_before - self.shown
        return await self._process.stdout.read(min(n, old) if old > 0 else n)


def feed_for_a_turn(emulator: Emulator, text: str) -> tuple[int, str]:
    """Feeds as much of `text` as fits in one turn of the loop; returns how much that was, and the answers."""
    deadline = time.monotonic() + TURN_SECONDS
    taken, answers = 0, ""
    for position, more in emulator.steps(text):
        taken, answers = position, answers + more
        if time.monotonic() >= deadline:
            break
    return taken, answers


async def pump(
    reader: Reader,
    show: Callable[[str], int],
    drained: Callable[[], Awaitable[None]],
    others_are_waiting: Callable[[], bool],
    rested: Callable[[], None] = lambda: None,
) -> None:
    """Returns at the end of the output. `show` says how many characters it took, and gets whole marks.

    `rested` is called whenever every byte that was read has been shown.
    """
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    ended, size, careful_until, held = False, _SMALLEST_BATCH, 0.0, ""
    while not ended:
        data = await reader.read(min(size, _SLICE) if time.monotonic() < careful_until else size)
        ended, cost = not data, 0.0
        text = held + decoder.decode(data, final=ended)
        whole = len(text) - (0 if ended else marks.unfinished(text))
        text, held = text[:whole], text[whole:]
        while text:
            began = time.thread_time()
            text = text[show(text) :]
            spent = time.thread_time() - began
            cost += spent
            await drained()
            if spent < _LONG_TURN_SECONDS:
                await asyncio.sleep(0)
            elif await _someone_comes(others_are_waiting):
                careful_until = time.monotonic() + _CAREFUL_SECONDS
                await asyncio.sleep(_rests.after(spent))
        if not held and not decoder.getstate()[0]:
            rested()
        if cost:
            size = min(max(int(len(data) * _BATCH_SECONDS / cost), _SMALLEST_BATCH), _LARGEST_BATCH)


async def _someone_comes(others_are_waiting: Callable[[], bool]) -> bool:
    """Lets the loop go round a few times: a request takes several from its socket to its handler."""
    for _ in range(_ROUNDS_BETWEEN_TURNS):
        if others_are_waiting():
            return True
        await asyncio.sleep(0)
    return False
