"""A guest on another machine, whose link runs over one ssh session or exec stream after another."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Host, Lasting, Reader
from jumpseat.targets.guest_target import GuestTarget
from jumpseat.targets.running import PIECE
from jumpseat.targets.tether import NoGuest

ENDING_SECONDS = 10.0

Send = Callable[[bytes], None]  # It never waits, and the tether bounds what it is given.
Close = Callable[[], Awaitable[None]]


class _Carrier(asyncio.Transport):
    """A session as a transport."""

    def __init__(self, protocol: asyncio.Protocol, reader: Reader, send: Send, close: Close) -> None:
        super().__init__()
        self._protocol, self._send = protocol, send
        self._receiving = asyncio.create_task(self._receive(reader))
        self.carrying = asyncio.create_task(self._close_at_the_end(close))
        protocol.connection_made(self)

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self._send(bytes(data))

    def is_closing(self) -> bool:
        return self._receiving.done()

    def abort(self) -> None:
        self._receiving.cancel()

    async def _receive(self, reader: Reader) -> None:
        while data := await reader.read(PIECE):
            self._protocol.data_received(data)

    async def _close_at_the_end(self, close: Close) -> None:
        try:
            await asyncio.wait([self._receiving])
        finally:
            self._protocol.connection_lost(None)
            await close()


class RemoteTarget(GuestTarget):
    is_remote = True
    measuring_seconds = 10.0

    def __init__(self, host: Host, lasting: Lasting) -> None:
        super().__init__(host, lasting)
        self._carriers: set[_Carrier] = set()

    def _carry(self, protocol: asyncio.Protocol, reader: Reader, send: Send, close: Close) -> None:
        """Connects `protocol` to a session that leads to the guest."""
        self._carriers.add(carrier := _Carrier(protocol, reader, send, close))
        carrier.carrying.add_done_callback(lambda _: self._carriers.discard(carrier))

    async def _tell_guest_to_end(self) -> bool:
        """Whether it is known to have ended."""
        if self._is_gone:
            return True
        with contextlib.suppress(JumpseatError, TimeoutError):
            async with asyncio.timeout(ENDING_SECONDS):
                with contextlib.suppress(NoGuest):
                    await (self._tether or self._tie()).end_guest()
            return True
        return False

    async def _close_sessions(self) -> None:
        for carrier in self._carriers:
            carrier.abort()
        await asyncio.gather(*(carrier.carrying for carrier in self._carriers))
