"""A process that a guest runs."""

from __future__ import annotations

import asyncio
import contextlib
from typing import Any, TypeVar

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Exit, Found, Process, Reader, Terminal
from jumpseat.targets.guest import wire
from jumpseat.targets.inbox import Inbox
from jumpseat.targets.multiplexer import Multiplexer, decode

T = TypeVar("T")

OUTPUT_WINDOW = 256 * 1024  # small enough that ctrl+c ends a flood at once
INPUT_WINDOW = 256 * 1024
KEYS_WINDOW = 4096  # what a cancelled write to a PTY can leave queued in the guest


class GuestProcess(Process):
    def __init__(self, multiplexer: Multiplexer, pty: bool) -> None:
        self._multiplexer = multiplexer
        self._pty = pty
        self.stderr: Reader
        if pty:
            self.channels = [multiplexer.channel(OUTPUT_WINDOW, KEYS_WINDOW)]
            self.channels[0].paced = True
            self.stdout = self._output = self.channels[0]
            self.stderr = nothing = Inbox()
            nothing.end()
        else:
            self.channels = [multiplexer.channel(0, INPUT_WINDOW)]
            self.channels += [multiplexer.channel(OUTPUT_WINDOW, 0) for _ in range(2)]
            self.stdout, self.stderr = self._output, _ = self.channels[1:]
        self._input = self.channels[0]
        self._exit: asyncio.Future[Exit] = asyncio.get_running_loop().create_future()
        self._input.exit = self._exit
        self._finding: asyncio.Task[Found | None] | None = None

    def take_up(self, key: str, offset: int | None, repeat: bool) -> None:
        """In place of a spawn. It can be used at once, and is lost if the guest has no such process."""
        self._output.position = self._output.received = offset or 0
        arguments: dict[str, Any] = {"key": key, "offset": offset, "repeat": repeat, "window": OUTPUT_WINDOW}
        answer = (
            None if self._multiplexer.over else self._multiplexer.post("take_up", self.channels, **arguments)
        )
        self._finding = asyncio.create_task(self._find(answer))

    async def _find(self, answer: asyncio.Future[bytes] | None) -> Found | None:
        if answer is not None:
            with contextlib.suppress(JumpseatError, OSError, wire.Violation):
                return decode(await answer, Found)
        for channel in self.channels:
            channel.end()
        return None

    async def found(self) -> Found | None:
        return await asyncio.shield(self._finding) if self._finding else None

    @property
    def position(self) -> int:
        return self._output.position

    async def forget(self, offset: int) -> None:
        with contextlib.suppress(JumpseatError, OSError):
            await self._multiplexer.request("forget", process=self._input.number, offset=offset)

    async def write(self, data: bytes) -> None:
        with contextlib.suppress(BrokenPipeError):
            await self._input.write(data)

    def close_stdin(self) -> None:
        if not self._pty:
            self._input.write_eof()

    def resize(self, cols: int, rows: int) -> None:
        if self._pty and not self._input.closed:
            self._multiplexer.send(wire.RESIZE, self._input.number, wire.SIZE.pack(cols, rows))

    async def wait(self) -> Exit:
        return await asyncio.shield(self._exit)

    async def kill(self) -> None:
        """While the link is down, it does not wait."""
        if self._multiplexer.over:
            return
        killed = self._multiplexer.post("kill", process=self._input.number)
        unlinked = asyncio.ensure_future(self._multiplexer.unlinked.wait())
        try:
            await asyncio.wait([killed, unlinked], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        finally:
            unlinked.cancel()
            if not killed.cancel():
                killed.exception()

    async def reads_password(self) -> bool | None:
        return await self._ask(bool, "reads_password") if self._pty else False

    async def terminal(self) -> Terminal | None:
        return await self._ask(Terminal, "terminal")

    async def printed(self) -> int:
        count = await self._ask(int, "printed")
        # With no answer, all that has come is all that will.
        return self._output.received if count is None else count

    async def drop_input(self) -> bool:
        return bool(await self._ask(bool, "drop_input"))

    async def _ask(self, shape: type[T], op: str) -> T | None:
        """None when the process or the guest is gone."""
        try:
            return await self._multiplexer.ask(shape, op, process=self._input.number)
        except (JumpseatError, OSError):
            return None

    def close(self) -> None:
        for channel in self.channels:
            channel.close()
