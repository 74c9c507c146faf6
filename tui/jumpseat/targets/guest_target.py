"""A target that a guest serves, wherever that runs. One that lasts is found again when its link breaks."""

from __future__ import annotations

import asyncio
import contextlib
import time
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.targets.base import (
    Address,
    FileInfo,
    Foothold,
    Host,
    Lasting,
    Process,
    Reading,
    Spawn,
    Stream,
    Target,
    gone,
)
from jumpseat.targets.channel import Channel
from jumpseat.targets.guest import wire
from jumpseat.targets.guest_process import INPUT_WINDOW, OUTPUT_WINDOW, GuestProcess
from jumpseat.targets.multiplexer import Multiplexer
from jumpseat.targets.tether import NoGuest, OtherVersion, Tether

SOCKET_WINDOW = 2 * 1024 * 1024
READ_PIECE = 1024 * 1024
REACH_SECONDS = 5.0  # that a call goes on trying for a link that is down
RETRY_SECONDS = (0.05, 15.0)  # between attempts: at first, and at most
CLAIM_SECONDS = 120.0  # after which a kept process that nothing has taken up is ended
_GOES_ON = "Its work goes on, and Jumpseat keeps trying to connect."


@dataclass(frozen=True, kw_only=True)
class World:
    """What a guest gives to its processes."""

    env: Mapping[str, str] = field(repr=False)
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


class GuestTarget(Target):
    noun: str  # what an error calls this guest
    is_remote = False  # The link to it can break while it runs.

    def __init__(self, host: Host, lasting: Lasting | None) -> None:
        self._host, self._lasting = host, lasting
        self._multiplexer: Multiplexer | None = None
        self._tether: Tether | None = None
        self._serving = False
        self._stopping: asyncio.Task[None] | None = None
        self._proxy: asyncio.Task[None] | None = None
        self._linking: asyncio.Task[None] | None = None
        self._discarding: asyncio.TimerHandle | None = None
        self._link_failure: JumpseatError | None = None
        self._wanted, self._tried = asyncio.Event(), asyncio.Event()
        self._linger = lasting.seconds if lasting else 0.0
        self._is_gone = False  # It is known to have ended, or to be about to.
        self._why_gone = "was killed."
        self._why_broken = "The connection broke."
        self.foothold = lasting.earlier if lasting else None

    @abstractmethod
    async def _start_guest(self) -> None:
        """Ends with `_serve`."""

    @abstractmethod
    async def _dial(self, protocol: asyncio.Protocol) -> object:
        """Connects to a guest that lasts."""

    @abstractmethod
    async def _end_guest(self, at_once: bool) -> None: ...

    async def start(self) -> None:
        if (earlier := self.foothold) is None:
            return await self._start_guest()
        self._tie()
        self.home, self.workdir, self.shell, self.command_shell, self.python = earlier.facts
        self._serve(earlier.address, earlier.pid, earlier.proxy_port)
        self._linking = asyncio.create_task(self._link_again())
        return None

    def _tie(self) -> Tether:
        self._multiplexer = Multiplexer(self._ended)
        self._tether = Tether(self._multiplexer, self._dial, self._broke, resumes=self.is_remote)
        return self._tether

    async def _describe(self, world: World) -> None:
        facts = await self._guest.ask(
            _Facts,
            "hello",
            env=dict(world.env),
            inherit=world.inherit,
            workdir=world.workdir,
            listen=world.proxy_port,
            umask=world.umask,
        )
        self.home, self.workdir = facts.home, facts.workdir
        self.shell, self.command_shell, self.python = facts.shell, facts.command_shell, facts.python

    def _serve(self, address: str, pid: int, proxy_port: int | None) -> None:
        if self._guest.over:
            raise gone()
        self._serving = True
        if self._lasting is not None:
            facts = (self.home, self.workdir, self.shell, self.command_shell, self.python)
            self.foothold = Foothold(address, facts, self.is_remote, pid, proxy_port)
        if proxy_port:
            from jumpseat.targets.proxy import Proxy

            self._proxy = asyncio.create_task(Proxy(self._host.gate()).serve(self._accept))

    def linger(self, seconds: float) -> None:
        self._linger = seconds
        if self._tether is not None:
            self._guest.send(wire.LINGER, 0, b"%f" % seconds)

    def take_up(self, key: str, *, pty: bool, offset: int | None = 0, repeat: bool = True) -> Process | None:
        if self._lasting is None or self._lasting.earlier is None:
            return None
        process = GuestProcess(self._guest, pty)
        process.take_up(key, offset, repeat)
        return process

    async def reach(self) -> None:
        deadline = time.monotonic() + REACH_SECONDS
        while self._linking is not None and not self._linking.done():
            self._wanted.set()
            await self._tried.wait()
            failure = self._link_failure
            if failure is not None and (not failure.retryable or time.monotonic() > deadline):
                raise failure
            await asyncio.sleep(0 if failure is None else 0.2)

    def _broke(self) -> None:
        if not (self.is_remote and self._serving):
            self._guest.end(None)
        elif self._linking is None or self._linking.done():
            self._host.away(f"{self._why_broken} {_GOES_ON}")
            self._linking = asyncio.create_task(self._link_again())

    async def _link_again(self) -> None:
        pause, began = RETRY_SECONDS[0], time.time()
        try:
            while not await self._try_to_link():
                failure = self._link_failure
                if failure is not None and time.time() - began > self._linger:
                    return self._give_up(f"was out of reach for longer than detach_hours. {failure.message}")
                if failure is not None:
                    self._host.away(str(failure))
                self._end_attempt()
                # A login that is refused again and again would get the account locked.
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(
                        pause if failure is None or failure.retryable else self._linger
                    ):
                        await self._wanted.wait()
                pause = min(2 * pause, RETRY_SECONDS[1])
        finally:
            self._end_attempt()
        return None

    def _give_up(self, why: str) -> None:
        self._is_gone, self._why_gone = True, why
        self._guest.end(None)

    def _end_attempt(self) -> None:
        self._wanted.clear()
        self._tried.set()
        self._tried = asyncio.Event()

    async def _try_to_link(self) -> bool:
        """Whether that settled it, one way or the other."""
        assert self._tether is not None
        self._link_failure = None
        try:
            await self._tether.link()
        except NoGuest as none:
            self._give_up(none.args[0] if none.args else "had ended when Jumpseat came back to it.")
        except OtherVersion as other:
            self._link_failure = _other_version(self.noun, other.args[0])
        except JumpseatError as error:
            is_refused = error.code == "permission_denied"
            hint = (
                f"{error.hint or ''} Its work waits, and the next call tries again."
                if is_refused
                else _GOES_ON
            )
            self._link_failure = JumpseatError(
                "target_unavailable", error.message, hint=hint.strip(), retryable=not is_refused
            )
        if self._tether.is_linked and self._serving:
            self._discarding = self._discarding or asyncio.get_running_loop().call_later(
                CLAIM_SECONDS, lambda: self._guest.post("discard_unclaimed").cancel()
            )
            self._host.back()
        return self._tether.is_linked or self._guest.over

    def _ended(self, fault: str | None) -> None:
        if self._serving:
            self._serving = False
            self._stop(at_once=fault is not None)
            self._host.lost(
                f"{self.noun} {fault}, and was ended." if fault else f"{self.noun} {self._why_gone}"
            )

    def _stop(self, at_once: bool = False) -> asyncio.Task[None]:
        if self._stopping is None:
            self._stopping = asyncio.create_task(self._shut_down(at_once))
        return self._stopping

    async def close(self) -> None:
        self._serving = False
        await asyncio.shield(self._stop())

    async def _shut_down(self, at_once: bool) -> None:
        if self._discarding is not None:
            self._discarding.cancel()
        for task in filter(None, (self._proxy, self._linking)):
            task.cancel()
            await asyncio.wait([task])
        if self._multiplexer is not None:
            self._multiplexer.end(None)
        await self._end_guest(at_once)

    @property
    def _guest(self) -> Multiplexer:
        if self._multiplexer is None:
            raise gone()
        return self._multiplexer

    async def measure(self) -> Reading:
        return Reading(*msgspec.structs.astuple(await self._guest.ask(_Reading, "measure")))

    async def spawn(self, spawn: Spawn) -> Process:
        process = GuestProcess(self._guest, pty=spawn.pty is not None)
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
            key=spawn.key if self._lasting else None,
        )
        return process

    async def _open(self, op: str, window: int, **arguments: Any) -> Channel:
        channel = self._guest.channel(window, INPUT_WINDOW)
        await self._guest.request(op, [channel], window=window, **arguments)
        return channel

    async def connect(self, address: Address) -> Stream:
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


def _other_version(noun: str, version: int) -> JumpseatError:
    return JumpseatError(
        "unsupported",
        f"{noun} speaks protocol {version}, and this daemon {wire.VERSION}. Its work is left running.",
        hint="The release that started it can take it up, and `jumpseat computer restart` ends it.",
        retryable=False,
    )
