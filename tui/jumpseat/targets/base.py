"""The small contract that every kind of computer meets. Shells and tools are written once, above it."""

from __future__ import annotations

import stat
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Access, Record

FileKind = Literal["file", "folder", "fifo", "socket", "device"]
Address = int | str | tuple[str, int]  # a port on loopback, a Unix socket's path, or a host and its port
Stamp = tuple[int, float] | None  # a file's size and time of change; None where it cannot be seen
_KINDS: dict[int, FileKind] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFIFO: "fifo",
    stat.S_IFSOCK: "socket",
}


def gone() -> JumpseatError:
    """The error of any operation on a target that is lost."""
    message = "The connection to the computer was lost, so the outcome is unknown."
    return JumpseatError("target_unavailable", message, hint="The next call connects again.")


@dataclass(frozen=True)
class Spawn:
    """A process to start, as the leader of a session of its own. `env` adds to the target's environment."""

    argv: Sequence[str]
    cwd: str | None = None  # resolved like any path; the default is the target's `workdir`
    env: Mapping[str, str] = field(default_factory=dict)
    pty: tuple[int, int] | None = None  # columns and rows; without it, three pipes
    has_input: bool = True  # False puts /dev/null in the place of the first pipe, which rg would search
    # Without a PTY: files whose change refuses the start with ESTALE, to save a `stat`'s round trip.
    unchanged: Mapping[str, Stamp] = field(default_factory=dict)
    key: str | None = None  # With one it outlives the daemon where it can, for `take_up` to find.


class Foothold(Record, frozen=True):
    """Where a guest waits, and what a later daemon must know before it has reached it. It is stored."""

    address: str  # its socket's name
    facts: tuple[str, str, str, str, str]  # home, workdir, shell, command_shell and python
    is_remote: bool = False
    pid: int = 0  # of its launcher, if that is on this machine
    proxy_port: int | None = None


@dataclass(frozen=True, kw_only=True)
class Lasting:
    """Asks for a target whose work outlives the daemon and the link."""

    sockets: Path  # a private folder
    seconds: float
    earlier: Foothold | None = None  # to go on with, in place of a new one


class Found(Record, frozen=True):
    """A process that was taken up, as it was then."""

    start: int  # where `stdout` goes on. Anything between that and the offset that was asked for is lost.
    seen: int  # how far an earlier daemon may have read
    env: dict[str, str]
    is_running: bool
    has_all_input: bool


@dataclass(frozen=True)
class Exit:
    """How a process ended. With neither field set, the target was lost and the outcome is unknown."""

    code: int | None = None
    signal: int | None = None

    @property
    def status(self) -> int | None:
        """The number that a shell would report."""
        return 128 + self.signal if self.signal is not None else self.code


@dataclass(frozen=True)
class FileInfo:
    kind: FileKind
    size: int
    mode: int
    modified: float

    @classmethod
    def of(cls, st_mode: int, size: int, modified: float) -> FileInfo:
        return cls(_KINDS.get(stat.S_IFMT(st_mode), "device"), size, stat.S_IMODE(st_mode), modified)


@dataclass(frozen=True, kw_only=True)
class Terminal:
    """A PTY at one moment."""

    foreground: int  # the process that leads the group in its foreground
    command: str  # that process's words; empty if they cannot be seen
    reads_lines: bool  # the system edits the line, and a program gets it only at Enter
    has_flow_control: bool  # ctrl+s and ctrl+q go to no program
    has_input: bool | None  # whether the program could read something now; None where the target cannot tell


class Reading(NamedTuple):
    """What a target's programs use at one moment."""

    processes: int
    memory: int  # bytes
    cpu_seconds: float  # so far. It may fall when a program ends.


class Reader(Protocol):
    async def read(self, n: int, /) -> bytes:
        """Returns up to `n` bytes as soon as there are any; empty at the end. Safe to cancel."""


class Stream(Reader, Protocol):
    """A connection to a port or socket on a target."""

    async def write(self, data: bytes, /) -> None:
        """Raises `OSError` once the other end is closed."""

    def write_eof(self) -> None: ...

    def close(self) -> None: ...


class Process(ABC):
    """A running program. Output that is not read holds the program back, so no buffer grows.

    Both readers end soon after the process itself does, having delivered all that it wrote, even while a
    background child still holds its pipes or terminal. What such a child writes later is discarded, and does
    not kill it. With a PTY everything arrives on `stdout`.
    """

    stdout: Reader
    stderr: Reader

    @abstractmethod
    async def write(self, data: bytes) -> None:
        """Waits while the program does not read. Cancelling it drops what has not been sent.

        Input for a program that has ended, or closed its stdin, is dropped without an error.
        """

    @abstractmethod
    def close_stdin(self) -> None:
        """Does nothing with a PTY, where the end of input is a key."""

    @abstractmethod
    def resize(self, cols: int, rows: int) -> None: ...

    @abstractmethod
    async def wait(self) -> Exit:
        """Safe to cancel, and to call many times."""

    @abstractmethod
    async def kill(self) -> None:
        """Ends the process and everything in its session, and returns once they are gone."""

    @abstractmethod
    async def reads_password(self) -> bool | None:
        """Whether its PTY has echo off and line editing on, or None where the target cannot tell."""

    @abstractmethod
    async def terminal(self) -> Terminal | None:
        """Its PTY, once what was written has got there. None if it has ended or the target cannot tell."""

    @property
    @abstractmethod
    def position(self) -> int:
        """How many of the bytes that it has printed `stdout` has got past."""

    async def found(self) -> Found | None:
        """None unless it was taken up, and was still there."""
        return None

    async def forget(self, offset: int) -> None:  # noqa: B027
        """What it printed before this `position` is never to be given to a later daemon."""

    @abstractmethod
    async def printed(self) -> int:
        """The `position` when `stdout` has given what is in its PTY or on its way.

        `stdout` must be read meanwhile. It ends short of that count if the target is lost.
        """

    @abstractmethod
    async def drop_input(self) -> bool:
        """Discards what was written to its PTY and not read, wherever it waits. Returns whether any did.

        Half a line that the system is still editing goes too, but may not be counted.
        """

    @abstractmethod
    def close(self) -> None:
        """Frees its descriptors or channel. Called once its output is no longer wanted, and after `kill`."""


class Gate(Protocol):
    """The person's say in which hosts a sandbox's proxy connects to."""

    def access(self, host: str) -> Access: ...

    async def approval(self, host: str, port: int) -> str | None:
        """Waits for the person. Returns why the host is refused, or None."""

    def passed(self, host: str, port: int, detail: str) -> None:
        """`detail` is the address that answered, or why none did."""

    def refused(self, host: str, port: int, why: str, *, by_rule: bool) -> None: ...


class Host(Protocol):
    """What a target may ask of the daemon."""

    async def ask(self, kind: Literal["confirm", "secret", "text"], text: str) -> str | None:
        """Puts a question to the person. None is a refusal; with no one to ask it raises `JumpseatError`."""

    def lost(self, cause: str) -> None:
        """The target is gone for a reason other than `close`. The daemon makes a new one at the next call."""

    def away(self, cause: str) -> None:
        """Its link is down, and its work goes on. `back` or `lost` follows."""

    def back(self) -> None:
        """It has reached its guest again, or an earlier daemon's for the first time."""

    def progress(self, text: str) -> None:
        """What a start that takes a while is waiting for."""

    def warn(self, text: str) -> None:
        """For the person's log."""

    def gate(self) -> Gate: ...


class Nobody:
    """The host of a target that is no computer's, and so has nothing to ask or report."""

    async def ask(self, kind: str, text: str) -> None:
        return None

    def lost(self, cause: str) -> None:
        pass

    def away(self, cause: str) -> None:
        pass

    def back(self) -> None:
        pass

    def progress(self, text: str) -> None:
        pass

    def warn(self, text: str) -> None:
        pass

    def gate(self) -> Gate:
        raise JumpseatError("unsupported", "Only a computer has a proxy.")


class Target(ABC):
    """One life of a computer, from `start` to `close`.

    Paths are the target's own: `~` is its `home`, and relative ones start at its `workdir`. File operations,
    `spawn` and `connect` raise `OSError` with an errno for what the system refuses, and `JumpseatError`
    (`target_unavailable`) when the target is lost. No method blocks the event loop or hangs on a FIFO.
    """

    home: str
    workdir: str  # the first mount, else `home`
    shell: str  # the user's interactive shell
    command_shell: str  # bash where there is one, else sh
    python = "python3"  # for Jumpseat's own scripts, which must not depend on a project's choice of one
    measuring_seconds = 3.0  # how often `measure` is cheap enough
    foothold: Foothold | None = None  # once it has started, if it outlives the daemon
    caveat = ""  # for agents, if it was asked to and cannot
    is_out_of_reach = False  # after `close`, if that could not tell it to end
    is_to_be_erased = False  # before `close`, which then need not save what it holds

    @abstractmethod
    async def start(self) -> None:
        """Raises `JumpseatError` with the cause and the next step. It does not wait for an earlier guest."""

    def linger(self, seconds: float) -> None:  # noqa: B027
        """How long its work waits for a daemon or a link. Until this is called, it does not."""

    async def reach(self) -> None:  # noqa: B027
        """Tries for a link that is down, and raises why there is none."""

    def take_up(self, key: str, *, pty: bool, offset: int | None = 0, repeat: bool = True) -> Process | None:
        """What an earlier daemon spawned with `key`, with its output from `offset`, or else from now on.

        Without `repeat`, all that may have been read before is left out.
        """
        return None

    @abstractmethod
    async def close(self) -> None:
        """Ends every process that was started through this target. Safe to call at any time, and twice."""

    async def renew_environment(self) -> None:  # noqa: B027
        """The environment that it was made with has changed. Only a local target passes that to programs."""

    @abstractmethod
    async def measure(self) -> Reading:
        """Of all that was started through this target. It holds up nothing else, however long it takes."""

    @abstractmethod
    async def spawn(self, spawn: Spawn) -> Process: ...

    @abstractmethod
    async def connect(self, address: Address) -> Stream: ...

    @abstractmethod
    async def realpath(self, path: str) -> str:
        """The absolute path with symlinks resolved, as far as it exists."""

    @abstractmethod
    async def stat(self, path: str) -> FileInfo:
        """Follows symlinks."""

    async def stamp(self, path: str) -> Stamp:
        try:
            found = await self.stat(path)
        except OSError:
            return None
        return found.size, found.modified

    @abstractmethod
    async def listdir(self, path: str) -> list[str]: ...

    @abstractmethod
    async def read(self, path: str, offset: int, size: int) -> bytes:
        """Reads from a regular file; fewer than `size` bytes only at its end."""

    @abstractmethod
    async def write(self, path: str, data: bytes) -> int:
        """Replaces a regular file atomically, through symlinks and keeping its mode. Makes parent folders.

        Returns how many other hard links it had, which keep the old content.
        """
