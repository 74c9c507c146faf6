"""A guest that is launched on this machine. Its kinds differ only in the command that does so."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import os
import signal
import socket
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from jumpseat.errors import JumpseatError
from jumpseat.targets import waiting
from jumpseat.targets.base import Host, Lasting, gone
from jumpseat.targets.guest_target import GuestTarget, World
from jumpseat.targets.multiplexer import Multiplexer
from jumpseat.targets.running import Tail
from jumpseat.targets.shipping import stream_pairs, widen
from jumpseat.targets.tether import NoGuest
from jumpseat.text import one_line

T = TypeVar("T")

START_SECONDS = 60.0
STOP_SECONDS = 8.0
_STDERR_TAIL = 4096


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


@dataclass(frozen=True, kw_only=True)
class Launch(World):
    """How to start a guest."""

    argv: Sequence[str]
    launcher_env: Mapping[str, str] | None = field(default=None, repr=False)  # the daemon's by default
    program: bytes = field(default=b"", repr=False)


class HostedTarget(GuestTarget):
    def __init__(self, host: Host, lasting: Lasting | None = None) -> None:
        super().__init__(host, lasting)
        self._launcher: asyncio.subprocess.Process | None = None  # unless an earlier daemon started it
        self._stderr = Tail(_STDERR_TAIL)
        self._launching = asyncio.Lock()
        self._listening: asyncio.Task[str] | None = None
        name = self.foothold.address if self.foothold else waiting.new_name()
        self._socket = lasting.sockets / name if lasting else None

    @abstractmethod
    async def _prepare(self) -> Launch:
        """Checks what is needed, and says how to launch."""

    def _outliving(self, launch: Launch, listener: int) -> Launch:
        """The launch of a guest that waits at `listener`, and does not end with the daemon."""
        return replace(launch, argv=[*launch.argv, str(listener)])

    def _failure(self, message: str, said: str) -> JumpseatError:
        """The error, with the next step, for a launch that failed with `said` on its stderr."""
        return JumpseatError("target_unavailable", message)

    async def _finish_starting(self) -> None:
        """For a guest that has just answered, before anything runs in it."""

    async def _clean_up(self) -> None:
        """Removes whatever may outlive the launcher."""

    async def _start_guest(self) -> None:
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
            pid = await self._launch(launch)
            await self._describe(launch)
        except (OSError, JumpseatError, NoGuest) as error:
            await self.close()
            said = self._last_words() or (error.strerror if isinstance(error, OSError) else None)
            said = (said or "it ended without a word").rstrip(".")
            raise self._failure(f"{self.noun} could not start: {said}.", said) from None
        await self._finish_starting()
        self._serve(self._socket.name if self._socket else "", pid, launch.proxy_port)

    async def _launch(self, launch: Launch) -> int:
        loop = asyncio.get_running_loop()
        (to_guest, stdin), (from_guest, stdout) = stream_pairs()
        with contextlib.ExitStack() as ours:
            for end in (to_guest, from_guest):
                ours.enter_context(end).setblocking(False)
            with stdin, stdout:
                launch, pid = await self._start_launcher(launch, stdin, stdout)
            if launch.program:
                await loop.sock_sendall(to_guest, launch.program)
                # The receipt keeps the bootstrap from swallowing the first packet.
                if await loop.sock_recv(from_guest, 1) != b"\0":
                    raise gone()
            if self._socket is not None:
                await self._tie().link()
            else:
                self._multiplexer = Multiplexer(self._ended)
                for end in (to_guest, from_guest):
                    await loop.create_unix_connection(lambda: self._guest, sock=end)
                ours.pop_all()
        if self._stopping is not None:
            self._guest.end(None)
        return pid

    async def _start_launcher(
        self, launch: Launch, stdin: socket.socket, stdout: socket.socket
    ) -> tuple[Launch, int]:
        async with self._launching:
            if self._stopping is not None:
                raise OSError(errno.ECANCELED, "it was stopped")
            with socket.socket(socket.AF_UNIX) as listener:
                if self._socket is not None:
                    listener.bind(str(self._socket))
                    listener.listen(16)
                    launch = self._outliving(launch, listener.fileno())
                # From the loop's thread, because bubblewrap dies with the thread that started it.
                self._launcher = await asyncio.create_subprocess_exec(
                    *launch.argv,
                    stdin=stdin.fileno(),
                    stdout=stdout.fileno(),
                    stderr=asyncio.subprocess.PIPE,
                    pass_fds=[listener.fileno()] if self._socket else [],
                    cwd="/",
                    env=launch.launcher_env,
                    start_new_session=True,
                )
            assert self._launcher.stderr is not None
            self._listening = asyncio.create_task(self._stderr.follow(self._launcher.stderr))
            return launch, self._launcher.pid

    async def _dial(self, protocol: asyncio.Protocol) -> object:
        caller = socket.socket(socket.AF_UNIX)
        try:
            caller.setblocking(False)
            widen(caller)
            caller.connect(str(self._socket))
        except OSError as error:
            caller.close()
            if isinstance(error, FileNotFoundError | ConnectionError):
                raise NoGuest from None
            raise JumpseatError("target_unavailable", f"{self.noun} takes no connection.") from None
        return await asyncio.get_running_loop().create_unix_connection(lambda: protocol, sock=caller)

    def _last_words(self) -> str:
        lines = self._stderr.text.strip().splitlines()
        return one_line(" ".join(line.strip() for line in lines[-2:]), 600)

    async def _end_guest(self, at_once: bool) -> None:
        async with self._launching:
            pid = self._launcher.pid if self._launcher else self.foothold.pid if self.foothold else None
        if pid is not None:
            # At the end of its stream, or when told, the guest ends every process, and then itself.
            try:
                async with asyncio.timeout(1 if at_once else STOP_SECONDS):
                    with contextlib.suppress(NoGuest, JumpseatError):
                        if self._socket is not None:
                            await (self._tether or self._tie()).end_guest()
                    await self._launcher_ends()
            except TimeoutError:
                await self._force(pid)
        if self._socket is not None:
            self._socket.unlink(missing_ok=True)
        if self._listening is not None:
            await asyncio.wait([self._listening], timeout=1)
            self._listening.cancel()
        if pid is not None:
            await self._clean_up()

    async def _launcher_ends(self) -> None:
        if self._launcher is not None:
            await self._launcher.wait()
        while self._launcher is None and self._socket and waiting.is_there(self._socket):
            await asyncio.sleep(0.01)

    async def _force(self, pid: int) -> None:
        await self._signal(pid, signal.SIGKILL)

    async def _signal(self, pid: int, number: int) -> bool:
        """Signals the launcher's group, and says whether that ended it."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, number)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(STOP_SECONDS):
                await self._launcher_ends()
                return True
        return False
