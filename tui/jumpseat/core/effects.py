"""Changes to a computer that cannot be called back once they are sent, so that a takeover waits for them."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

from jumpseat.targets.base import Process, Spawn, Target

T = TypeVar("T")


class Effects:
    """Those of one computer that are on their way."""

    def __init__(self) -> None:
        self._under_way: set[asyncio.Future[Any]] = set()

    async def carry_out(self, work: Awaitable[T], undo: Callable[[T], Awaitable[None]] | None = None) -> T:
        """`work` goes on to its end even if this is cancelled, and then `undo` gets its result."""
        task = self._track(work)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            if undo is not None:
                self._track(_undone(task, undo))
            raise

    async def landed(self) -> None:
        while self._under_way:
            await asyncio.wait(self._under_way)

    def _track(self, work: Awaitable[T]) -> asyncio.Future[T]:
        task = asyncio.ensure_future(work)
        self._under_way.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Future[Any]) -> None:
        self._under_way.discard(task)
        if not task.cancelled():
            task.exception()  # Whoever still waits reports it.


async def _undone(task: asyncio.Future[T], undo: Callable[[T], Awaitable[None]]) -> None:
    await undo(await task)


def guarded(target: Target, effects: Effects, check: Callable[[], None] = lambda: None) -> Target:
    """The target as an agent's work gets it. `check` raises when a change may not be sent."""
    return cast(Target, _Guarded(target, effects, check))


class _Guarded:
    def __init__(self, target: Target, effects: Effects, check: Callable[[], None]) -> None:
        self._target, self._effects, self._check = target, effects, check

    def __getattr__(self, name: str) -> Any:
        return getattr(self._target, name)

    async def spawn(self, spawn: Spawn) -> Process:
        self._check()
        return await self._effects.carry_out(self._target.spawn(spawn), undo=_end)

    async def write(self, path: str, data: bytes) -> int:
        self._check()
        return await self._effects.carry_out(self._target.write(path, data))


async def _end(process: Process) -> None:
    with contextlib.closing(process):
        await process.kill()
