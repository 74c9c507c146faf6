"""Spreads sessions over connections, since a server allows only so many on each."""

from __future__ import annotations

import asyncio
import contextlib
import errno
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

import asyncssh
from asyncssh import SSHClientConnection

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import gone

T = TypeVar("T")

SESSIONS_EACH = 10  # OpenSSH's default; a lower MaxSessions is found by being refused
MAX_CONNECTIONS = 32
WAIT_SECONDS = 30  # for a free session, once every connection is full
_RETRY_SECONDS = 5


@dataclass
class Lane:
    connection: SSHClientConnection
    sessions: int = 0
    full: bool = False


class Pool:
    def __init__(self, connect: Callable[[], Awaitable[SSHClientConnection]]) -> None:
        self._connect = connect
        self._growing = asyncio.Lock()
        self._freed = asyncio.Event()
        self.lanes: list[Lane] = []
        self.over = False

    def end(self) -> None:
        self.over = True
        self._freed.set()

    def release(self, lane: Lane) -> None:
        lane.sessions -= 1
        self._reopen(lane)

    def _reopen(self, lane: Lane) -> None:
        lane.full = False
        self._freed.set()

    def _free(self) -> Lane | None:
        if self.over:
            raise gone()
        return next((lane for lane in self.lanes if not lane.full and lane.sessions < SESSIONS_EACH), None)

    async def _take(self) -> Lane:
        deadline = asyncio.get_running_loop().time() + WAIT_SECONDS
        while (lane := self._free()) is None:
            async with self._growing:
                if self._free() is None and len(self.lanes) < MAX_CONNECTIONS:
                    self.lanes.append(Lane(await self._connect()))
            if self._free() is None and len(self.lanes) >= MAX_CONNECTIONS:
                self._freed.clear()
                try:
                    async with asyncio.timeout_at(deadline):
                        await self._freed.wait()
                except TimeoutError:
                    message = f"All {MAX_CONNECTIONS} connections to this host are full of running programs."
                    raise JumpseatError("limit_exceeded", message, hint="End some shells.") from None
        lane.sessions += 1
        return lane

    async def open(self, start: Callable[[SSHClientConnection], Awaitable[T]]) -> tuple[T, Lane]:
        """Starts a session wherever there is room. The caller releases the lane when the session closes."""
        refused_by = None
        while True:
            lane = await self._take()
            try:
                return await start(lane.connection), lane
            except asyncssh.ChannelOpenError as error:
                self.release(lane)
                if lane.connection.is_closed():
                    raise gone() from None
                # Only a refusal of the channel itself can mean "full", and not that of the very first.
                is_first = not any(other.sessions for other in self.lanes)
                if error.code > asyncssh.OPEN_RESOURCE_SHORTAGE or is_first:
                    raise OSError(errno.EACCES, f"The ssh server refused: {error.reason[:200]}") from None
                # A server frees a session a moment after it closes, so one refusal proves nothing.
                if refused_by is lane:
                    lane.full = True
                    asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._reopen, lane)
                refused_by = lane
            except BaseException:
                self.release(lane)
                raise

    @contextlib.asynccontextmanager
    async def guarded(self) -> AsyncIterator[None]:
        """Turns the errors of a lost connection into the contract's."""
        if self.over:
            raise gone()
        try:
            yield
        except asyncssh.Error as error:
            raise gone() from error
        except OSError:
            if self.over:
                raise gone() from None
            raise
