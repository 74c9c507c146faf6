"""A program that runs in an ssh session."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import os
import re
import signal
from collections.abc import Awaitable, Callable
from typing import cast

import asyncssh

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Exit, Process, Terminal, gone
from jumpseat.targets.guest.files import refusal
from jumpseat.targets.guest.server import LATE_OUTPUT_SECONDS
from jumpseat.targets.inbox import Inbox
from jumpseat.text import one_line

WINDOW = 512 * 1024
TERMINAL_WINDOW = 96 * 1024  # smaller, so that ctrl+c ends a flood at once
_CHATTER_KEPT = 2048
_IUTF8 = 42
# When a program ends, the server may still hold this much of its output: a window's worth and a full pipe.
_MAX_BACKLOG = WINDOW + 2 * 1024 * 1024
# A server with a backlog sends at least this much at a time.
_TRICKLE = 8 * 1024
# The same two for a running program's PTY, which the server reads 4 KiB at a time.
_MAX_TERMINAL_BACKLOG = TERMINAL_WINDOW + 160 * 1024
_TERMINAL_TRICKLE = 1024

_TERMINAL = re.compile(r"(?P<foreground>\d{1,9})\t(?P<input>\w*)\t(?P<modes>[^\t]+)\t(?P<command>.*)")

Keeper = Callable[[str], Awaitable[str]]


class SshProcess(Process, asyncssh.SSHClientSession[bytes]):
    """The methods from `connection_made` on are called by asyncssh."""

    stdout: Inbox
    stderr: Inbox

    def __init__(self, token: str, pty: bool, keeper: Keeper) -> None:
        self.stdout, self.stderr = Inbox(self._consumed), Inbox(self._consumed)
        self.pid: int | None = None
        self._tty = ""
        self._pty, self._keeper = pty, keeper
        self.window = TERMINAL_WINDOW if pty else WINDOW
        self._pattern = re.compile(rb"<%s (\w{1,9}) ([\w/]{0,64})>" % token.encode())
        self._chatter = {self.stdout: b""} if pty else {self.stdout: b"", self.stderr: b""}
        self._report: tuple[str, str] | None = None
        self._reported = asyncio.Event()
        self._exit = Exit()
        self._exited = asyncio.Event()
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._writable = asyncio.Event()
        self._writable.set()
        self._write_lock = asyncio.Lock()
        self._received = self._pauses = 0
        self._may_be_sending = False
        self._dropping: asyncio.Task[bool] | None = None
        self._settling: asyncio.Task[None] | None = None
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def running(self) -> bool:
        return not self._exited.is_set()

    async def open(
        self, connection: asyncssh.SSHClientConnection, command: str, size: tuple[int, int] | None
    ) -> None:
        await connection.create_session(
            lambda: self,
            command,
            request_pty="force" if size else False,
            term_type="xterm-256color",
            term_size=size,
            term_modes={_IUTF8: 1},
            window=self.window,
        )

    async def started(self, cwd: str, program: str) -> None:
        """Waits for the report of `launch.script`, and raises what it says went wrong."""
        await self._reported.wait()
        if self._report is None:
            if self._connection.is_closed():
                raise gone()
            said = one_line(b" ".join(self._chatter.values()).decode(errors="replace").strip(), 300)
            raise OSError(errno.EIO, f"The login shell did not run sh ({said or 'it said nothing'})")
        if self.pid is None:
            number = {"ENOENT": errno.ENOENT, "ENOTDIR": errno.ENOTDIR}.get(self._report[0], errno.EACCES)
            raise refusal(number, cwd if self._report[1] == "cwd" else program)

    async def write(self, data: bytes) -> None:
        async with self._write_lock:
            if self._dropping is not None and not self._dropping.done():
                await asyncio.wait([self._dropping])
            with contextlib.suppress(OSError):
                for start in range(0, len(data), 32768):
                    await self._writable.wait()
                    self._may_be_sending = True
                    self._channel.write(data[start : start + 32768])

    def send(self, data: bytes) -> None:
        """For a caller that bounds what is on its way by itself."""
        with contextlib.suppress(OSError):
            self._channel.write(data)

    def close_stdin(self) -> None:
        if not self._pty:
            with contextlib.suppress(OSError):
                self._channel.write_eof()

    def resize(self, cols: int, rows: int) -> None:
        if self._pty and not self.closed.done():
            self._channel.change_terminal_size(cols, rows)

    async def wait(self) -> Exit:
        await self._exited.wait()
        return self._exit

    async def kill(self) -> None:
        # Not by the protocol's signal request, which reaches one process group and is dropped for root.
        if self.pid is not None:
            with contextlib.suppress(JumpseatError):
                await self._keeper(f"{'kill_running' if self.running else 'kill_left'} {self.pid}")

    async def reads_password(self) -> bool | None:
        if not self._pty or not self.running:
            return False
        try:
            modes = (await self._keeper(f"terminal_modes '{self._tty}'")).split()
        except JumpseatError:
            return None
        return ("icanon" in modes and "-echo" in modes) if modes else None

    async def terminal(self) -> Terminal | None:
        if self._may_be_sending:
            # The keeper may be on another connection, and so overtake the input.
            self._may_be_sending = False
            await self._round_trip()
        try:
            answer = await self._keeper(f"describe_terminal {self.pid} '{self._tty}'") if self.running else ""
        except JumpseatError:
            return None
        if (found := _TERMINAL.fullmatch(answer)) is None:
            return None
        modes = found["modes"].split()
        return Terminal(
            foreground=int(found["foreground"]),
            command=found["command"].strip(),
            reads_lines="icanon" in modes,
            has_flow_control="ixon" in modes,
            has_input={"yes": True, "no": False}.get(found["input"]),
        )

    @property
    def position(self) -> int:
        return self._received - len(self.stdout)

    async def printed(self) -> int:
        # The server sends what it read in one turn after that turn's answer, hence one more round trip.
        await self._backlog_arrives(self._received + _MAX_TERMINAL_BACKLOG, _TERMINAL_TRICKLE, trips=3)
        return self._received

    async def drop_input(self) -> bool:
        # It goes on to its end, since the programs are stopped meanwhile.
        async with self._write_lock:
            if self._dropping is None or self._dropping.done():
                self._dropping = asyncio.create_task(self._read_input_away())
        return await asyncio.shield(self._dropping)

    async def _read_input_away(self) -> bool:
        """The server holds megabytes and cannot be told to drop them, so the keeper reads up to a mark."""
        mark = os.urandom(12).hex()
        try:
            if not self.running or await self._keeper(f"hold_terminal {self.pid} '{self._tty}'") != "held":
                return False
            with contextlib.suppress(OSError):
                self._channel.write(f"{mark}\n".encode())
            await self._round_trip()
            count = (await self._keeper(f"empty_terminal {self.pid} '{self._tty}' {mark}")).strip()
        except JumpseatError:
            return False
        return count.isdecimal() and count != str(len(mark) + 1)

    def close(self) -> None:
        self._end_output()
        self.stdout.clear()
        self.stderr.clear()
        # Otherwise the channel stays until the server closes it, so a background child can go on writing.
        if self.running or self._pty:
            self._channel.abort()

    def _end_output(self) -> None:
        self.stdout.end()
        self.stderr.end()
        self._consumed(0)

    def _consumed(self, count: int) -> None:
        if not self._flowing.is_set() and (self.stdout.ended or not self._is_full()):
            self._flowing.set()
            self._channel.resume_reading()

    def _is_full(self) -> bool:
        return max(len(self.stdout), len(self.stderr)) >= self.window // 2

    def _ended(self, exit: Exit) -> None:
        self._exit = exit
        self._exited.set()
        self._writable.set()
        if not self.stdout.ended:
            self._settling = asyncio.create_task(self._settle())

    async def _settle(self) -> None:
        """Ends the output when a background child keeps the server from doing so."""
        # The exit status can overtake output.
        limit = self._received + _MAX_BACKLOG
        await asyncio.sleep(LATE_OUTPUT_SECONDS)
        await self._backlog_arrives(limit, _TRICKLE, trips=2)
        self._end_output()

    async def _backlog_arrives(self, limit: int, trickle: int, trips: int) -> None:
        """If the window stays open for some round trips and next to nothing comes, the server has no backlog.

        Nor has it any of the old one once `limit` bytes have come, so a flood does not keep this waiting.
        """
        while self._received < limit and not self.stdout.ended:
            await self._flowing.wait()
            received, pauses = self._received, self._pauses
            for _ in range(trips):
                await self._round_trip()
            if self._received - received < trickle and self._pauses == pauses and self._flowing.is_set():
                break

    async def _round_trip(self) -> None:
        await self._connection._make_global_request(b"keepalive@openssh.com")

    def connection_made(self, chan: asyncssh.SSHClientChannel[bytes]) -> None:
        self._channel = chan
        self._connection = cast(asyncssh.SSHClientConnection, chan.get_connection())

    def data_received(self, data: bytes, datatype: int | None) -> None:
        inbox = self.stdout if datatype is None or self._pty else self.stderr
        if inbox in self._chatter:
            data = self._after_report(inbox, self._chatter[inbox] + data)
        self._received += len(data)
        inbox.feed(data)
        if self._is_full() and not inbox.ended:
            self._pauses += 1
            self._flowing.clear()
            self._channel.pause_reading()

    def _after_report(self, inbox: Inbox, data: bytes) -> bytes:
        found = self._pattern.search(data)
        if found is None:
            self._chatter[inbox] = data[-_CHATTER_KEPT:]
            return b""
        del self._chatter[inbox]
        if self._report is None:
            self._report = (found[1].decode(), found[2].decode())
            if found[1].isdigit() and int(found[1]) > 1:
                self.pid, self._tty = int(found[1]), found[2].decode()
            self._reported.set()
        return data[found.end() :]

    def eof_received(self) -> bool:
        self._end_output()
        return True

    def exit_status_received(self, status: int) -> None:
        self._ended(Exit(code=status))

    def exit_signal_received(self, name: str, core_dumped: bool, msg: str, lang: str) -> None:
        number = signal.Signals.__members__.get(f"SIG{name}")
        self._ended(Exit(signal=int(number)) if number else Exit(code=255))

    def pause_writing(self) -> None:
        if self.running:
            self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._end_output()
        for event in (self._reported, self._exited, self._writable):
            event.set()
        if self._settling is not None:
            self._settling.cancel()
        self.closed.set_result(None)
