"""What is on its way to a shell's program: sent in order, and dropped when control changes hands."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

from jumpseat.core.actors import Actor
from jumpseat.core.computer import Computer
from jumpseat.shells.output import ShellOutput
from jumpseat.targets.base import Process
from jumpseat.terminal.keys import PASTE_END

MAX_UNREAD = 16 * 1024 * 1024
SHORT = 1024  # bytes; a password or a command, as against a long paste
_MAX_UNREAD_REPLIES = 64 * 1024
# Short input has this many pauses to be read in, so a person can hand back right after Enter.
_GRACE_PAUSES = 10
_PAUSE_SECONDS = 0.05
_STOP_OUTPUT, _START_OUTPUT = b"\x13", b"\x11"


class Input:
    """`before_keys` runs ahead of each write, and may type something of its own straight to the process."""

    def __init__(
        self,
        computer: Computer,
        shell: ShellOutput,
        process: Process,
        before_keys: Callable[[bytes], Awaitable[None]],
    ) -> None:
        self._computer, self._shell, self._process = computer, shell, process
        self._before_keys = before_keys
        self.turn = asyncio.Lock()  # Whoever has it may write to the process.
        self._queue: deque[bytes] = deque()
        self._queue_has_keys = False
        self.queued = 0  # bytes, with those that are being sent
        self._typist: asyncio.Task[None] | None = None
        self._is_preparing = False
        self._agents: set[Actor] = set()  # who wrote since the last takeover
        self._dropping: asyncio.Task[None] | None = None
        self._sent = 0  # bytes of keys since the last drop
        self._last_size = 0
        self._ending = b""  # of the last keys
        self._may_have_stopped_output = False

    async def write(self, data: bytes) -> None:
        """Waits until the program has room for it. Cancelling drops the rest."""
        async with self.turn:
            await self._send_keys(data)

    def expect_from(self, actor: Actor) -> None:
        if actor.role == "agent":
            self._agents.add(actor)

    def type(self, data: bytes) -> None:
        """Sends a person's keys without waiting."""
        self._queue_has_keys = True
        self._enqueue(data)

    def reply(self, data: bytes) -> None:
        """Sends the terminal's answer to a query."""
        if self.queued < _MAX_UNREAD_REPLIES:
            self._enqueue(data)

    def taken_over(self) -> None:
        """Drops what agents left unread. It has its turn before the person's first key, which is kept."""
        if self._agents:
            agents, self._agents = self._agents, set()
            self._dropping = self._computer.spawn(self._drop_for(agents))

    async def settle(self) -> None:
        if self._dropping is not None:
            await asyncio.wait([self._dropping])

    async def stop_typing(self) -> bool:
        """Ends the person's input at a hand-back. Returns whether some of it was never read."""
        await self.settle()
        pauses = 0
        while pauses < _GRACE_PAUSES and await self._short_input_waits():
            pauses += not self._is_preparing
            await asyncio.sleep(_PAUSE_SECONDS)
        was_cut = self._typist is not None and (self._queue_has_keys or self.queued > SHORT)
        self.close()
        async with self.turn:
            was_cut = await self._drop() or was_cut
            # What a ctrl+s holds back was printed in private too.
            terminal = await self._process.terminal() if self._may_have_stopped_output else None
            if terminal is not None and terminal.has_flow_control:
                await self._process.write(_START_OUTPUT)
            self._may_have_stopped_output = False
        return was_cut

    def close(self) -> None:
        if self._typist is not None:
            self._typist.cancel()
        self._queue.clear()
        self._typist, self.queued, self._queue_has_keys = None, 0, False

    async def _send_keys(self, data: bytes) -> None:
        self._is_preparing = True
        try:
            await self._before_keys(data)
        finally:
            self._is_preparing = False
        self._sent += len(data)
        self._last_size, self._ending = len(data), data[-len(PASTE_END) :]
        self._may_have_stopped_output |= _STOP_OUTPUT in data
        await self._process.write(data)

    def _enqueue(self, data: bytes) -> None:
        self._queue.append(data)
        self.queued += len(data)
        if self._typist is None:
            self._typist = self._computer.spawn(self._send_queue())

    async def _send_queue(self) -> None:
        while self._queue:
            async with self.turn:
                data = b"".join(self._queue)
                send = self._send_keys if self._queue_has_keys else self._process.write
                self._queue.clear()
                self._queue_has_keys = False
                await send(data)
            self.queued -= len(data)
        self._typist = None

    async def _short_input_waits(self) -> bool:
        if max(self.queued, self._last_size) > SHORT or not self._shell.is_alive:
            return False
        if self._typist is not None:
            return True
        terminal = await self._process.terminal() if self._sent else None
        return terminal is not None and terminal.has_input is not False

    async def _drop_for(self, agents: set[Actor]) -> None:
        async with self.turn:
            if not await self._drop():
                return
        info = self._shell.info
        for agent in agents:
            agent.tell(
                f"A person took over {info.computer!r} before the program in {info.id} had read all of its "
                "input. The rest was dropped, and will not run. See how far it got before you write again."
            )

    async def _drop(self) -> bool:
        if not self._sent or not self._shell.is_alive:
            return False
        # Over ssh a drop stops the programs for a moment, so it is spared where a look shows no need.
        terminal = await self._process.terminal()
        has_half_a_line = terminal is not None and terminal.reads_lines and self._ending[-1:] >= b" "
        is_empty = terminal is not None and terminal.has_input is False and self._sent <= SHORT
        dropped = (has_half_a_line or not is_empty) and await self._process.drop_input()
        if dropped and self._ending == PASTE_END and self._shell.emulator.modes.bracketed_paste:
            # Otherwise the program would take all later keys for part of the paste.
            await self._process.write(PASTE_END)
        self._sent = self._last_size = 0
        return dropped or has_half_a_line
