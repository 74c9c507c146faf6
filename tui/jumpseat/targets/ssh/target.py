"""An ssh host without Python: sessions for processes, SFTP for files, and a keeper that ends them."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import errno
import os
import re
from collections.abc import AsyncIterator, Coroutine, Mapping
from pathlib import Path
from typing import Any, TypeVar

import asyncssh
from asyncssh import SSHClientConnection

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import Address, FileInfo, Process, Reading, Spawn, Stream, Target, gone
from jumpseat.targets.guest import usage
from jumpseat.targets.guest.files import expand, refusal
from jumpseat.targets.ssh import launch
from jumpseat.targets.ssh.files import Files
from jumpseat.targets.ssh.login import Route
from jumpseat.targets.ssh.pool import Lane, Pool
from jumpseat.targets.ssh.process import SshProcess
from jumpseat.text import one_line

T = TypeVar("T")

LOGIN_SCRIPT_SECONDS = 60  # for a login shell to get as far as running a command
KEEPER_SECONDS = 60
CLOSE_SECONDS = 10
_MAX_ANSWER = 64 * 1024


class SshStream:
    def __init__(self, reader: asyncssh.SSHReader[bytes], writer: asyncssh.SSHWriter[bytes]) -> None:
        self._reader, self._writer = reader, writer

    async def read(self, n: int, /) -> bytes:
        try:
            return await self._reader.read(n)
        except (asyncssh.Error, OSError):
            return b""

    async def write(self, data: bytes, /) -> None:
        try:
            self._writer.write(data)
            await self._writer.drain()
        except asyncssh.Error:
            raise BrokenPipeError(errno.EPIPE, "The other end is closed") from None

    def write_eof(self) -> None:
        with contextlib.suppress(OSError):
            self._writer.write_eof()

    def close(self) -> None:
        self._writer.close()


class SshTarget(Target):
    measuring_seconds = 10.0
    caveat = (
        "If the connection to it drops or Jumpseat restarts, its shells and running commands end. Only what "
        "runs under nohup, setsid or tmux goes on, so start a long job that way, with its output in a file."
    )

    def __init__(self, route: Route, first: SSHClientConnection, variables: Mapping[str, str]) -> None:
        """`first` is a connection that `route` has made, and `variables` are for the host's programs."""
        self._destination, self._host, self._variables = route.destination, route.host, variables
        self._route, route.lost = route, self._lost
        self._pool = Pool(self._route.connect)
        self._pool.lanes.append(Lane(first))
        self._mark = os.urandom(12).hex()
        self._keeper: SshProcess | None = None
        self._keeper_lock = asyncio.Lock()
        self._files: Files | None = None
        self._processes: set[SshProcess] = set()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._closing: asyncio.Task[None] | None = None
        self._serving = False
        self.home = self.workdir = "/"

    async def start(self) -> None:
        try:
            await self._start_sftp()
            await self._start_keeper()
            if self._pool.over:
                raise gone()
        except BaseException:
            await self.close()
            raise
        self._serving = True

    async def _start_sftp(self) -> None:
        async def start(connection: SSHClientConnection) -> asyncssh.SFTPClient:
            async with asyncio.timeout(LOGIN_SCRIPT_SECONDS):
                return await connection.start_sftp_client()

        try:
            sftp, _ = await self._pool.open(start)
        except (OSError, asyncssh.Error) as error:
            raise JumpseatError(
                "target_unavailable",
                f"{self._destination.address} does not serve SFTP ({one_line(str(error)) or 'no answer'}).",
                hint="Turn on its sftp subsystem, and check that its login scripts print nothing.",
            ) from None
        self._files = Files(sftp, self._call)
        self._task(self._needs(sftp.wait_closed(), "The SFTP server ended."))

    async def _start_keeper(self) -> None:
        code = await asyncio.to_thread(Path(__file__).with_name("keeper.sh").read_bytes)
        try:
            async with self._pool.guarded():
                self._keeper = await self._launch(Spawn(["sh", "-s"], cwd="/"), mark=None)
        except OSError as error:
            message = f"{self._destination.address} cannot run commands: {error.strerror}."
            raise JumpseatError("target_unavailable", message, hint="It needs a POSIX sh.") from None
        await self._keeper.write(f"mark={self._mark}\n".encode() + code)
        self._task(self._needs(self._keeper.wait(), "Jumpseat's shell on the host ended."))
        facts = (await self._call("facts")).split("\t")
        if len(facts) != 3:
            message = f"The sh of {self._destination.address} gave an odd answer."
            raise JumpseatError("target_unavailable", message)
        self.home, self.shell, self.command_shell = facts
        self.workdir = self.home

    def _task(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    async def _needs(self, ending: Coroutine[Any, Any, object], cause: str) -> None:
        await ending
        self._lost(cause)

    def _lost(self, cause: str) -> None:
        self._pool.end()
        if self._serving:
            self._serving = False
            self._closing = asyncio.create_task(self._shut_down(tidy=False))
            self._host.lost(cause)

    async def close(self) -> None:
        if self._closing is None:
            tidy, self._serving = self._serving, False
            self._closing = asyncio.create_task(self._shut_down(tidy))
        await asyncio.shield(self._closing)

    async def _shut_down(self, tidy: bool) -> None:
        self._pool.end()
        if tidy:
            running = " ".join(str(each.pid) for each in self._processes if each.running and each.pid)
            with contextlib.suppress(JumpseatError, TimeoutError):
                async with asyncio.timeout(CLOSE_SECONDS):
                    await self._call(f"end_everything {running}")
        await self._route.close()

    async def _call(self, command: str) -> str:
        """Runs a function of keeper.sh. Shielded, since an answer left unread would go to the next caller."""
        return await asyncio.shield(self._task(self._exchange(command)))

    async def _exchange(self, command: str) -> str:
        assert self._keeper is not None
        async with self._keeper_lock:
            answer = b""
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(KEEPER_SECONDS):
                    await self._keeper.write(f"{command}; echo\n".encode(errors="surrogateescape"))
                    while len(answer) < _MAX_ANSWER and (data := await self._keeper.stdout.read(4096)):
                        answer += data
                        if answer.endswith(b"\n"):
                            return answer[:-1].decode(errors="surrogateescape")
        self._lost("Jumpseat's shell on the host stopped answering.")
        raise gone()

    def _path(self, path: str) -> str:
        return expand(path, self.home, self.workdir)

    async def _launch(self, spawn: Spawn, mark: str | None) -> SshProcess:
        token, cwd = os.urandom(8).hex(), self._path(spawn.cwd or "")
        code = launch.script(spawn, cwd, token, mark)
        command = launch.as_command(code) if spawn.pty else launch.FROM_STDIN

        async def start(connection: SSHClientConnection) -> SshProcess:
            process = SshProcess(token, spawn.pty is not None, self._call)
            await process.open(connection, command, spawn.pty)
            return process

        checking = self._task(self._require_unchanged(spawn))  # while the session opens
        process, lane = await self._pool.open(start)
        process.closed.add_done_callback(lambda _: self._pool.release(lane))
        if mark is not None:
            self._processes.add(process)
            process.closed.add_done_callback(lambda _: self._processes.discard(process))
        try:
            async with asyncio.timeout(LOGIN_SCRIPT_SECONDS):
                await checking
                if not spawn.pty:
                    await process.write(launch.as_line(code))
                await process.started(cwd, spawn.argv[0])
        except BaseException as error:
            process.close()
            if isinstance(error, TimeoutError):
                raise OSError(errno.ETIMEDOUT, "The login shell did not get as far as the command") from None
            raise
        return process

    async def _require_unchanged(self, spawn: Spawn) -> None:
        stamps = await asyncio.gather(*map(self.stamp, spawn.unchanged))
        for (path, expected), stamp in zip(spawn.unchanged.items(), stamps, strict=True):
            if stamp != expected:
                raise refusal(errno.ESTALE, path)

    async def measure(self) -> Reading:
        assert self._keeper is not None
        await self._call("measure")
        said, line = b"", re.compile(rf"{self._mark} (\d{{1,9}})((?:\t *\d+ +[\d:.-]+)*)\s*?\n".encode())
        while not (found := line.search(said)):
            if not (data := await self._keeper.stderr.read(_MAX_ANSWER)):
                raise gone()
            said = said[-_MAX_ANSWER:] + data
        try:
            return Reading(int(found[1]), *usage.add_up(found[2].decode().split("\t")[1:]))
        except (ValueError, IndexError):
            raise JumpseatError("unsupported", "The host's ps prints times in an unknown form.") from None

    async def spawn(self, spawn: Spawn) -> Process:
        spawn = dataclasses.replace(spawn, env={**self._variables, **spawn.env})
        async with self._pool.guarded():
            launching = self._task(self._launch(spawn, self._mark))
            try:
                return await asyncio.shield(launching)
            except asyncio.CancelledError:
                self._task(self._undo(launching))
                raise

    async def _undo(self, launching: asyncio.Task[SshProcess]) -> None:
        process = await launching
        await process.kill()
        process.close()

    async def connect(self, address: Address) -> Stream:
        if isinstance(address, int) and not 0 < address < 65536:
            raise OSError(errno.EINVAL, "Not a port")
        async with self._pool.guarded():
            connection = self._pool.lanes[0].connection
            places = [("127.0.0.1", address), ("::1", address)] if isinstance(address, int) else [address]
            for place in places:
                try:
                    if isinstance(place, str):
                        return SshStream(*await connection.open_unix_connection(self._path(place)))
                    return SshStream(*await connection.open_connection(*place))
                except asyncssh.ChannelOpenError as error:
                    if error.code == asyncssh.OPEN_ADMINISTRATIVELY_PROHIBITED:
                        raise OSError(errno.EACCES, "The ssh server does not allow forwarding") from None
            raise refusal(errno.ECONNREFUSED, str(address))

    @contextlib.asynccontextmanager
    async def _sftp(self) -> AsyncIterator[Files]:
        async with self._pool.guarded():
            assert self._files is not None
            yield self._files

    async def realpath(self, path: str) -> str:
        async with self._sftp() as files:
            return await files.realpath(self._path(path))

    async def stat(self, path: str) -> FileInfo:
        async with self._sftp() as files:
            return await files.stat(self._path(path))

    async def listdir(self, path: str) -> list[str]:
        async with self._sftp() as files:
            return await files.listdir(self._path(path))

    async def read(self, path: str, offset: int, size: int) -> bytes:
        async with self._sftp() as files:
            return await files.read(self._path(path), offset, size)

    async def write(self, path: str, data: bytes) -> int:
        async with self._sftp() as files:
            return await files.write(self._path(path), data)
