"""Starts processes, and finds and ends all that they started."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import signal
import stat
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Collection
from typing import NamedTuple

from .files import refusal

# Takes argv, the folder, the environment, columns and rows. Returns the pid and the PTY's master.
OpenTerminal = Callable[[list[str], str, dict[str, str], int, int], tuple[int, int]]

_IUTF8 = 0x4000
_KILL_SECONDS = 5
_FAREWELL_SECONDS = 0.5
_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_KEYCTL = {"x86_64": 250, "aarch64": 219, "riscv64": 219}
_KEYCTL_JOIN_SESSION_KEYRING = 1


class Entry(NamedTuple):
    parent: int
    session: int
    zombie: bool


def reset_signals() -> None:
    """Ignored and blocked signals are inherited, and would break ctrl+c and ctrl+z in every shell."""
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        with contextlib.suppress(OSError, ValueError):
            signal.signal(number, signal.SIG_DFL)


def adopt_orphans() -> None:
    """Keeps even a program that daemonises among this process's descendants. Only Linux can."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def hide_descriptors() -> None:
    """Keeps the programs that a guest starts from opening its stream through /proc."""
    _prctl(_PR_SET_DUMPABLE, 0)


def leave_keyring() -> None:
    """The kernel's session keyring, where Kerberos may keep tickets, is inherited across namespaces."""
    with contextlib.suppress(ImportError, OSError, KeyError):
        import ctypes

        ctypes.CDLL(None).syscall(_KEYCTL[os.uname().machine], _KEYCTL_JOIN_SESSION_KEYRING, None)


def _prctl(option: int, value: int) -> None:
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def require_folder(path: str) -> None:
    if not stat.S_ISDIR(os.stat(path).st_mode):
        raise refusal(errno.ENOTDIR, path)
    if not os.access(path, os.X_OK):
        raise refusal(errno.EACCES, path)


def _start(
    argv: list[str], cwd: str, env: dict[str, str], fds: list[int], prepare: Callable[[], None] | None
) -> int:
    child = subprocess.Popen(
        argv,
        cwd=cwd,
        env=env,
        stdin=fds[0],
        stdout=fds[1],
        stderr=fds[2],
        start_new_session=True,
        preexec_fn=prepare,
    )
    child.returncode = 0  # The guest reaps its children itself, so Popen must not.
    return child.pid


def open_pipes(argv: list[str], cwd: str, env: dict[str, str], has_input: bool) -> tuple[int, list[int]]:
    """Returns the pid, and this side of its stdin, stdout and stderr."""
    ours: list[int] = []
    theirs: list[int] = []
    try:
        for readers, writers in ((theirs, ours), (ours, theirs), (ours, theirs)):
            read, write = os.pipe()
            readers.append(read)
            writers.append(write)
        stdin = theirs[0] if has_input else subprocess.DEVNULL
        return _start(argv, cwd, env, [stdin, *theirs[1:]], None), ours
    except BaseException:
        theirs += ours
        raise
    finally:
        for fd in theirs:
            os.close(fd)


def open_terminal(argv: list[str], cwd: str, env: dict[str, str], cols: int, rows: int) -> tuple[int, int]:
    def prepare() -> None:
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        erase_whole_characters()

    master, slave = os.openpty()
    try:
        resize(master, cols, rows)
        return _start(argv, cwd, env, [slave] * 3, prepare), master
    except BaseException:
        os.close(master)
        raise
    finally:
        os.close(slave)


def erase_whole_characters() -> None:
    """Tells the terminal on stdin that its input is UTF-8."""
    modes = termios.tcgetattr(0)
    modes[0] |= _IUTF8
    termios.tcsetattr(0, termios.TCSANOW, modes)


def resize(master: int, cols: int, rows: int) -> None:
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, cols, 0, 0))


def reads_password(master: int) -> bool:
    try:
        flags = termios.tcgetattr(master)[3]
    except (termios.error, ValueError):
        return False
    return bool(flags & termios.ICANON) and not flags & termios.ECHO


def exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return error.errno != errno.ESRCH
    return True


def table() -> dict[int, Entry]:
    """Every process that can be seen, by pid."""
    found = {}
    if sys.platform == "linux":
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb", 0) as file:
                fields = file.read(1024).rpartition(b")")[2].split()
                # A process whose first thread has ended looks like a zombie, but has more threads.
                zombie = fields[0] == b"Z" and int(fields[17]) <= 1
                found[int(name)] = Entry(parent=int(fields[1]), session=int(fields[3]), zombie=zombie)
    else:
        listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,stat="], capture_output=True).stdout
        for pid, parent, state in map(bytes.split, listing.splitlines()):
            with contextlib.suppress(OSError):
                found[int(pid)] = Entry(
                    parent=int(parent), session=os.getsid(int(pid)), zombie=state.startswith(b"Z")
                )
    return found


def _with_descendants(roots: set[int], known: dict[int, Entry]) -> set[int]:
    found = set(roots)
    while more := {pid for pid, entry in known.items() if entry.parent in found} - found:
        found |= more
    return found


def descendants() -> list[int]:
    """The live ones."""
    known = table()
    return [pid for pid in _with_descendants({os.getpid()}, known) - {os.getpid()} if not known[pid].zombie]


def _members(sessions: Collection[int], everything: bool) -> dict[int, Entry]:
    known = table()
    ours = _with_descendants({os.getpid()}, known)
    chosen = _with_descendants({pid for pid, entry in known.items() if entry.session in sessions}, known)
    if sys.platform == "linux":
        chosen &= ours  # Orphans are adopted here, so anything else only reuses a session's number.
    if everything:
        chosen |= ours
    chosen.discard(os.getpid())
    # Parents first, or a script would see its child die and run its next command.
    ordered = {}
    while tops := {pid for pid in chosen if known[pid].parent not in chosen}:
        ordered.update({pid: known[pid] for pid in tops})
        chosen -= tops
    return ordered


def _signal_all(members: dict[int, Entry], *numbers: int) -> bool:
    """Returns whether any of them was still running."""
    running = False
    for pid, entry in members.items():
        with contextlib.suppress(ProcessLookupError, PermissionError):
            for number in numbers:
                os.kill(pid, number)
            running = running or not entry.zombie
    return running


def kill(sessions: Collection[int], everything: bool = False) -> None:
    """Kills the sessions and their descendants, or every descendant, and waits until they are gone."""
    deadline = time.monotonic() + _KILL_SECONDS
    while _signal_all(_members(sessions, everything), signal.SIGKILL) and time.monotonic() < deadline:
        time.sleep(0.002)


def end_all(sessions: Collection[int]) -> None:
    """Leaves no process, after a moment in which programs can save history and remove their lock files."""
    deadline = time.monotonic() + _FAREWELL_SECONDS
    running = _signal_all(_members(sessions, True), signal.SIGHUP, signal.SIGTERM, signal.SIGCONT)
    while running and time.monotonic() < deadline:
        time.sleep(0.01)
        running = _signal_all(_members(sessions, True), 0)
    if running:
        kill(sessions, everything=True)
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def keep(serve: Callable[[], None]) -> None:
    """Serves in a child. Whichever of the two processes is killed, the other ends what was started."""
    reset_signals()
    adopt_orphans()
    guest = os.fork()
    if guest == 0:
        serve()
    os.close(0)
    os.close(1)
    signal.signal(signal.SIGTERM, lambda *_: os.kill(guest, signal.SIGKILL))
    status = os.waitpid(guest, 0)[1]
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if status:
        end_all(())
