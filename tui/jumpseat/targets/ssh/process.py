"""A program that runs in an ssh session."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import re
import signal
from collections.abc import Awaitable, Callable
from typing import cast

import asyncssh

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Exit, Process
from jumpseat.targets.guest.files import refusal
from jumpseat.targets.guest.server import LATE_OUTPUT_SECONDS
from jumpseat.targets.inbox import Inbox
from jumpseat.targets.link import gone
from jumpseat.text import one_line

WINDOW = 512 * 1024
TERMINAL_WINDOW = 96 * 1024  # smaller, so that ctrl+c ends a flood at once
_CHATTER_KEPT = 2048
# When a program ends, the server may still hold this much of its output: a window's worth and a full pipe.
_MAX_BACKLOG = WINDOW + 2 * 1024 * 1024
# A server with a backlog sends at least this much at a time.
_TRICKLE = 8 * 1024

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
        self._settling: asyncio.Task[None] | None = None
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def running(self) -> bool:
        return not self._exited.is_set()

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
            with contextlib.suppress(OSError):
                for start in range(0, len(data), 32768):
                    await self._writable.wait()
                    self._channel.write(data[start : start + 32768])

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
        """Ends the output when a background child keeps the server from doing so.

        The exit status can overtake output. But if the window stays open for two round trips and next to
        nothing comes, the server has no backlog.
        """
        limit = self._received + _MAX_BACKLOG
        await asyncio.sleep(LATE_OUTPUT_SECONDS)
        while self._received < limit:
            await self._flowing.wait()
            received, pauses = self._received, self._pauses
            for _ in range(2):
                await self._connection._make_global_request(b"keepalive@openssh.com")
            if self._received - received < _TRICKLE and self._pauses == pauses and self._flowing.is_set():
                break
        self._end_output()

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
