"""A target that a guest serves. Its kinds differ only in the command that launches the guest."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import os
import signal
import socket
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import (
    Exit,
    FileInfo,
    Host,
    Process,
    Reader,
    Reading,
    Spawn,
    Stream,
    Target,
    Terminal,
    gone,
)
from jumpseat.targets.guest import wire
from jumpseat.targets.inbox import Inbox
from jumpseat.targets.multiplexer import Channel, Multiplexer
from jumpseat.targets.running import Tail
from jumpseat.targets.shipping import program
from jumpseat.text import one_line

T = TypeVar("T")

OUTPUT_WINDOW = 256 * 1024  # small enough that ctrl+c ends a flood at once
SOCKET_WINDOW = 2 * 1024 * 1024
INPUT_WINDOW = 256 * 1024
KEYS_WINDOW = 4096  # what a cancelled write to a PTY can leave queued in the guest
READ_PIECE = 1024 * 1024
START_SECONDS = 60.0
STOP_SECONDS = 8.0
_STDERR_TAIL = 4096

_MODULES = ("wire", "loop", "pumps", "files", "processes", "terminals", "usage", "server")


def guest_program() -> bytes:
    return program(Path(__file__).with_name("guest"), _MODULES)


async def to_the_end(work: Callable[..., T], *arguments: Any) -> T:
    """Runs `work` in a thread, and waits for it even when cancelled: a reset must find no file being made."""
    running = asyncio.ensure_future(asyncio.to_thread(work, *arguments))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        while not running.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([running])
        raise


@dataclass(frozen=True)
class Launch:
    """How to start a guest, and the world that it gives to its processes."""

    argv: Sequence[str]
    env: Mapping[str, str] = field(repr=False)
    launcher_env: Mapping[str, str] | None = field(default=None, repr=False)  # the daemon's by default
    program: bytes = field(default=b"", repr=False)
    inherit: bool = False  # whether `env` adds to the guest's own environment
    workdir: str | None = None
    proxy_port: int | None = None
    umask: int | None = None


_Path = Annotated[str, msgspec.Meta(max_length=4096)]


class _Facts(msgspec.Struct):
    home: _Path
    workdir: _Path
    shell: _Path
    command_shell: _Path
    python: _Path


_Count = Annotated[int, msgspec.Meta(ge=0, le=2**60)]


class _Reading(msgspec.Struct, array_like=True):
    processes: _Count
    memory: _Count
    cpu_seconds: Annotated[float, msgspec.Meta(ge=0, le=1e15)]


class _Stat(msgspec.Struct, array_like=True):
    mode: Annotated[int, msgspec.Meta(ge=0, le=0xFFFF)]
    size: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
    modified: Annotated[float, msgspec.Meta(ge=-1e19, le=1e19)]


class HostedProcess(Process):
    def __init__(self, multiplexer: Multiplexer, pty: bool) -> None:
        self._multiplexer = multiplexer
        self._pty = pty
        self.stderr: Reader
        if pty:
            self.channels = [multiplexer.channel(OUTPUT_WINDOW, KEYS_WINDOW)]
            self.channels[0].paced = True
            self.stdout = self.channels[0]
            self.stderr = nothing = Inbox()
            nothing.end()
        else:
            self.channels = [multiplexer.channel(0, INPUT_WINDOW)]
            self.channels += [multiplexer.channel(OUTPUT_WINDOW, 0) for _ in range(2)]
            self.stdout, self.stderr = self.channels[1:]
        self._input = self.channels[0]
        self._exit: asyncio.Future[Exit] = asyncio.get_running_loop().create_future()
        self._input.exit = self._exit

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
        with contextlib.suppress(JumpseatError, OSError):
            await self._multiplexer.request("kill", process=self._input.number)

    async def reads_password(self) -> bool | None:
        return await self._ask(bool, "reads_password") if self._pty else False

    async def terminal(self) -> Terminal | None:
        return await self._ask(Terminal, "terminal")

    async def printed(self) -> int:
        count = await self._ask(int, "printed")
        # With no answer, all that has come is all that will.
        return self._input.received if count is None else count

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


class HostedTarget(Target):
    noun: str  # what an error calls this guest

    def __init__(self, host: Host) -> None:
        self._host = host
        self._multiplexer: Multiplexer | None = None
        self._launcher: asyncio.subprocess.Process | None = None
        self._stderr = Tail(_STDERR_TAIL)
        self._serving = False
        self._launching = asyncio.Lock()
        self._stopping: asyncio.Task[None] | None = None
        self._listening: asyncio.Task[str] | None = None
        self._proxy: asyncio.Task[None] | None = None

    @abstractmethod
    async def _prepare(self) -> Launch:
        """Checks what is needed, and says how to launch."""

    def _failure(self, message: str, said: str) -> JumpseatError:
        """The error, with the next step, for a launch that failed with `said` on its stderr."""
        return JumpseatError("target_unavailable", message)

    async def _finish_starting(self) -> None:
        """For a guest that has just answered, before anything runs in it."""

    async def _clean_up(self) -> None:
        """Removes whatever may outlive the launcher."""

    async def start(self) -> None:
        try:
            launch = await self._prepare()
            async with asyncio.timeout(START_SECONDS):
                await self._greet(launch)
        except TimeoutError:
            await self.close()
            message = f"{self.noun} did not start within {START_SECONDS:.0f} s."
            raise self._failure(message, "") from None
        except BaseException:
            await self.close()
            raise

    async def _greet(self, launch: Launch) -> None:
        try:
            multiplexer = await self._launch(launch)
            await self._describe_world(launch)
        except (OSError, JumpseatError) as error:
            await self.close()
            said = self._last_words() or (error.strerror if isinstance(error, OSError) else None)
            said = (said or "it ended without a word").rstrip(".")
            raise self._failure(f"{self.noun} could not start: {said}.", said) from None
        await self._finish_starting()
        if multiplexer.over:
            raise gone()
        self._serving = True
        if launch.proxy_port:
            from jumpseat.targets.proxy import Proxy

            self._proxy = asyncio.create_task(Proxy(self._host.gate()).serve(self._accept))

    async def _describe_world(self, launch: Launch) -> None:
        facts = await self._guest.ask(
            _Facts,
            "hello",
            env=dict(launch.env),
            inherit=launch.inherit,
            workdir=launch.workdir,
            listen=launch.proxy_port,
            umask=launch.umask,
        )
        self.home, self.workdir = facts.home, facts.workdir
        self.shell, self.command_shell, self.python = facts.shell, facts.command_shell, facts.python

    async def _launch(self, launch: Launch) -> Multiplexer:
        loop = asyncio.get_running_loop()
        # One each way. A socket that is closed with data unread gives its peer an error instead of an end,
        # and podman does not pass that on, so a killed daemon's container would go on running.
        (to_guest, stdin), (from_guest, stdout) = socket.socketpair(), socket.socketpair()
        multiplexer = Multiplexer(self._ended)
        try:
            with stdin, stdout:
                for end in (to_guest, stdout):
                    with contextlib.suppress(OSError):
                        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1024 * 1024)
                async with self._launching:
                    if self._stopping is not None:
                        raise OSError(errno.ECANCELED, "it was stopped")
                    # From the loop's thread, because bubblewrap dies with the thread that started it.
                    self._launcher = await asyncio.create_subprocess_exec(
                        *launch.argv,
                        stdin=stdin.fileno(),
                        stdout=stdout.fileno(),
                        stderr=asyncio.subprocess.PIPE,
                        cwd="/",
                        env=launch.launcher_env,
                        start_new_session=True,
                    )
                    assert self._launcher.stderr is not None
                    self._listening = asyncio.create_task(self._stderr.follow(self._launcher.stderr))
            if launch.program:
                to_guest.setblocking(False)
                from_guest.setblocking(False)
                await loop.sock_sendall(to_guest, launch.program)
                # The receipt keeps the bootstrap from swallowing the first packet.
                if await loop.sock_recv(from_guest, 1) != b"\0":
                    raise gone()
            for end in (to_guest, from_guest):
                await loop.create_unix_connection(lambda: multiplexer, sock=end)
        except BaseException:
            multiplexer.end(None)
            to_guest.close()
            from_guest.close()
            raise
        self._multiplexer = multiplexer
        if self._stopping is not None:
            multiplexer.end(None)
        return multiplexer

    def _last_words(self) -> str:
        lines = self._stderr.text.strip().splitlines()
        return one_line(" ".join(line.strip() for line in lines[-2:]), 600)

    def _ended(self, fault: str | None) -> None:
        if self._serving:
            self._serving = False
            self._stop(at_once=fault is not None)
            self._host.lost(f"{self.noun} {fault}, and was ended." if fault else f"{self.noun} was killed.")

    def _stop(self, at_once: bool = False) -> asyncio.Task[None]:
        if self._stopping is None:
            self._stopping = asyncio.create_task(self._shut_down(at_once))
        return self._stopping

    async def close(self) -> None:
        self._serving = False
        await asyncio.shield(self._stop())

    async def _shut_down(self, at_once: bool) -> None:
        if self._proxy is not None:
            self._proxy.cancel()
            await asyncio.wait([self._proxy])
        if self._multiplexer is not None:
            self._multiplexer.end(None)
        async with self._launching:
            launcher = self._launcher
        if launcher is None or self._listening is None:
            return
        # At the end of its stream the guest ends every process, and then itself.
        try:
            async with asyncio.timeout(1 if at_once else STOP_SECONDS):
                await launcher.wait()
        except TimeoutError:
            await self._force(launcher)
        await asyncio.wait([self._listening], timeout=1)
        self._listening.cancel()
        await self._clean_up()

    async def _force(self, launcher: asyncio.subprocess.Process) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(launcher.pid, signal.SIGKILL)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(STOP_SECONDS):
                await launcher.wait()

    @property
    def _guest(self) -> Multiplexer:
        if self._multiplexer is None:
            raise gone()
        return self._multiplexer

    async def measure(self) -> Reading:
        return Reading(*msgspec.structs.astuple(await self._guest.ask(_Reading, "measure")))

    async def spawn(self, spawn: Spawn) -> Process:
        process = HostedProcess(self._guest, pty=spawn.pty is not None)
        await self._guest.request(
            "spawn",
            process.channels,
            argv=list(spawn.argv),
            cwd=spawn.cwd or "",
            env=dict(spawn.env),
            pty=spawn.pty,
            has_input=spawn.has_input,
            unchanged=dict(spawn.unchanged),
            window=OUTPUT_WINDOW,
        )
        return process

    async def _open(self, op: str, window: int, **arguments: Any) -> Channel:
        channel = self._guest.channel(window, INPUT_WINDOW)
        await self._guest.request(op, [channel], window=window, **arguments)
        return channel

    async def connect(self, address: int | str) -> Stream:
        return await self._open("connect", SOCKET_WINDOW, address=address)

    async def _accept(self) -> Stream:
        return await self._open("accept", OUTPUT_WINDOW)

    async def realpath(self, path: str) -> str:
        return await self._guest.ask(str, "realpath", path=path)

    async def stat(self, path: str) -> FileInfo:
        found = await self._guest.ask(_Stat, "stat", path=path)
        return FileInfo.of(found.mode, found.size, found.modified)

    async def listdir(self, path: str) -> list[str]:
        return await self._guest.ask(list[str], "listdir", path=path)

    async def read(self, path: str, offset: int, size: int) -> bytes:
        data = bytearray()
        while True:
            wanted = min(size - len(data), READ_PIECE)
            piece = await self._guest.request("read", path=path, offset=offset + len(data), size=wanted)
            data += piece[:wanted]
            if len(piece) < wanted or len(data) >= size:
                return bytes(data)

    async def write(self, path: str, data: bytes) -> int:
        return await self._guest.ask(int, "write", data=data, path=path)
