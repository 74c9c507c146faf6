"""Answers a daemon's requests for as long as one may come, and then ends every process."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import signal
import socket
import sys
from collections import deque
from collections.abc import Callable
from functools import partial

from . import files, processes, terminals, usage, wire, world
from .kept import KeptPump
from .link import Link
from .loop import Loop
from .pumps import Pump
from .streams import Direct, take_standard_streams, to_nowhere

# How long a background child may add to the output of a process that has ended, as `> >(tee log)` does.
LATE_OUTPUT_SECONDS = 0.1
_REMEMBERED_SESSIONS = 1000


class Child:
    def __init__(self, pid: int, channel: int, key: str | None, env: dict[str, str]) -> None:
        self.pid, self.channel, self.key, self.env = pid, channel, key, env
        self.pumps: list[Pump] = []
        self.status: int | None = None

    @property
    def running(self) -> bool:
        return self.status is None

    @property
    def kept_pumps(self) -> list[KeptPump]:
        return [pump for pump in self.pumps if isinstance(pump, KeptPump)]


class Server:
    """Each `op_` method serves the request of that name. A process on pipes takes three channels in a row."""

    def __init__(self, open_terminal: processes.OpenTerminal, listener: int | None) -> None:
        self._open_terminal = open_terminal
        self._loop = Loop()
        self._pumps: dict[int, Pump] = {}
        self._children: dict[int, Child] = {}  # by channel, until that is closed
        self._running: dict[int, Child] = {}  # by pid
        self._unclaimed: dict[str, Child] = {}  # by key: what an earlier daemon had kept
        self._ended: deque[int] = deque(maxlen=_REMEMBERED_SESSIONS)
        self._resets = 0
        self._env: dict[str, str] = {}
        self._home = self._workdir = "/"
        self._listener: socket.socket | None = None
        self._daemon: Direct | Link
        if listener is None:
            self._daemon = Direct(self._loop, take_standard_streams(), self._receive)
        else:
            to_nowhere(0, 1)
            self._daemon = Link(self._loop, listener, self._receive)
        self._send = self._daemon.send

    def run(self) -> None:
        self._loop.on_signal(signal.SIGCHLD, self._reap)
        try:
            while not self._daemon.is_over:
                self._loop.turn()
                self._daemon.flush()
        finally:
            # A number that is in use again no longer names one of our sessions.
            processes.end_all({*self._running, *(pid for pid in self._ended if not processes.exists(pid))})

    def _receive(self, kind: int, channel: int, payload: bytes) -> None:
        if kind == wire.REQUEST:
            self._request(channel, payload)
        elif kind == wire.CLOSE:
            self._close(channel)
        elif kind == wire.RESET:
            self._reset()
        elif kind in (wire.AWAY, wire.BACK):
            for child in self._children.values():
                for kept in child.kept_pumps:
                    kept.set_away(kind == wire.AWAY)
        elif pump := self._pumps.get(channel):
            if kind == wire.DATA:
                pump.write(payload)
            elif kind == wire.CREDIT:
                pump.add_credit(*wire.COUNT.unpack(payload))
            elif kind == wire.EOF:
                pump.end_input()
            elif kind == wire.RESIZE and pump.fd >= 0:
                with contextlib.suppress(OSError):
                    processes.resize(pump.fd, *wire.SIZE.unpack(payload))

    def _reset(self) -> None:
        """Sets the kept processes aside, and ends all else that the daemon had open."""
        self._resets += 1
        for child in set(self._children.values()):
            if child.key is None:
                self._discard(child)
                continue
            if earlier := self._unclaimed.get(child.key):
                self._discard(earlier)
            self._unclaimed[child.key], child.channel = child, 0
            for kept in child.kept_pumps:
                kept.detach()
        for pump in self._pumps.values():
            if pump.kind == "socket":
                pump.release(keep_draining=False)
        self._pumps.clear()
        self._children.clear()
        if self._listener is not None:
            self._loop.watch(self._listener.fileno(), None, None)
        self._send(wire.RESET, 0)

    def _discard(self, child: Child) -> None:
        """It is killed first, or it would take the end of half its input for the end of it all."""
        child.channel = 0
        if child.running:
            processes.kill({child.pid})
        for pump in child.pumps:
            pump.release(keep_draining=not child.running)

    def _request(self, channel: int, payload: bytes) -> None:
        head, _, data = payload.partition(b"\n")
        arguments = json.loads(head)
        if data:
            arguments["data"] = data
        try:
            getattr(self, "op_" + arguments.pop("op"))(channel, **arguments)
        except Exception as error:
            self._fail(channel, error)

    def _reply(self, channel: int, value: object = None) -> None:
        payload = value if isinstance(value, bytes) else json.dumps(value).encode()
        if len(payload) > wire.MAX_PAYLOAD:
            self._fail(channel, OSError(errno.EOVERFLOW, "The answer is too long"))
        else:
            self._send(wire.REPLY, channel, payload)

    def _fail(self, channel: int, error: Exception) -> None:
        number = errno.ETIMEDOUT if isinstance(error, socket.timeout) else getattr(error, "errno", None)
        path = getattr(error, "filename", None)
        # By name, because the numbers differ between a Linux container and a macOS host.
        failure = {
            "errno": errno.errorcode.get(number or errno.EINVAL, "EIO"),
            "text": (getattr(error, "strerror", None) or str(error))[:500],
            "path": path[:4096] if isinstance(path, str) else None,
        }
        self._send(wire.FAILED, channel, json.dumps(failure).encode())

    def _off_loop(
        self, channel: int, work: Callable[[], object], then: Callable[..., None] | None = None
    ) -> None:
        """A slow disk or a full listen queue must not hold up the shells."""

        resets = self._resets

        def answer(how: Callable[..., None], outcome: object) -> None:
            if resets == self._resets:  # The next daemon has channels of the same numbers.
                how(channel, outcome)

        def attempt() -> Callable[[], None]:
            try:
                return partial(answer, then or self._reply, work())
            except Exception as error:
                return partial(answer, self._fail, error)

        self._loop.in_thread(attempt)

    def _path(self, path: str) -> str:
        return files.expand(path, self._home, self._workdir)

    def _close(self, channel: int) -> None:
        child = self._children.pop(channel, None)
        if pump := self._pumps.pop(channel, None):
            pump.release(keep_draining=child is not None and not child.running)
        self._send(wire.CLOSE, channel)

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (found := os.waitpid(-1, os.WNOHANG))[0]:
                if child := self._running.pop(found[0], None):
                    self._exited(child, os.waitstatus_to_exitcode(found[1]))

    def _exited(self, child: Child, status: int) -> None:
        child.status = status
        self._ended.append(child.pid)
        if child.channel in self._children:
            self._send(wire.EXIT, child.channel, wire.STATUS.pack(status))
        for pump in child.pumps:
            self._loop.later(LATE_OUTPUT_SECONDS, pump.finish)

    def op_hello(
        self,
        channel: int,
        env: dict[str, str],
        inherit: bool,
        workdir: str | None,
        listen: int | None,
        umask: int | None,
    ) -> None:
        if umask is not None:
            os.umask(umask)
        self._env = {**os.environ, **env} if inherit else env
        self._home = self._env.get("HOME") or os.path.expanduser("~")
        self._workdir = workdir or self._home
        if listen:
            self._listener = socket.create_server(("127.0.0.1", listen), backlog=1024)
            self._listener.setblocking(False)
        shell, command_shell = world.shells(self._env)
        self._env.setdefault("SHELL", shell)
        facts = {"home": self._home, "workdir": self._workdir, "shell": shell, "command_shell": command_shell}
        self._reply(channel, {**facts, "python": sys.executable or "python3"})

    def op_ping(self, channel: int) -> None:
        self._reply(channel)

    def op_measure(self, channel: int) -> None:
        self._off_loop(channel, usage.measure)

    def op_spawn(
        self,
        channel: int,
        argv: list[str],
        cwd: str,
        env: dict[str, str],
        pty: list[int] | None,
        has_input: bool,
        unchanged: dict[str, list[float] | None],
        window: int,
        key: str | None,
    ) -> None:
        for path, stamp in unchanged.items():
            if files.stamp(self._path(path)) != stamp:
                raise files.refusal(errno.ESTALE, path)
        cwd = self._path(cwd)
        processes.require_folder(cwd)
        cwd = os.path.realpath(cwd) if ".." in cwd.split("/") else os.path.normpath(cwd)
        if any("\0" in word for word in (*argv, *env, *env.values())):
            raise OSError(errno.EINVAL, "A command cannot hold a NUL character")
        env = {**self._env, "PWD": cwd, **({"TERM": "xterm-256color"} if pty else {}), **env}
        if pty:
            pid, master = self._open_terminal(argv, cwd, env, pty[0], pty[1])
            fds = [master]
        else:
            pid, fds = processes.open_pipes(argv, cwd, env, has_input)
        child = self._running[pid] = Child(pid, channel, key, env)
        make = Pump if key is None else KeptPump
        for number, fd in enumerate(fds, channel):
            credit = window if pty or number > channel else None
            pump = make(self._loop, self._send, number, fd, credit, "pty" if pty else "pipe")
            child.pumps.append(pump)
            self._pumps[number], self._children[number] = pump, child
        child.pumps[0].input_ends = not has_input and not pty
        self._reply(channel)

    def op_take_up(self, channel: int, key: str, offset: int | None, repeat: bool, window: int) -> None:
        """`offset` is in a terminal's output, or in both streams of a process on pipes."""
        if (child := self._unclaimed.pop(key, None)) is None:
            raise files.refusal(errno.ESRCH, key)
        child.channel, places = channel, []
        for number, pump in enumerate(child.kept_pumps, channel):
            self._pumps[number], self._children[number] = pump, child
            pump.set_away(False)
            places.append(pump.attach(self._send, number, window, offset, repeat))
        start, seen = places[0 if len(places) == 1 else 1]
        found = {"start": start, "seen": seen, "env": child.env, "is_running": child.running}
        self._reply(channel, {**found, "has_all_input": child.pumps[0].input_ends})
        if child.status is not None:
            self._send(wire.EXIT, channel, wire.STATUS.pack(child.status))
        for pump in child.kept_pumps:
            pump.resume()

    def op_forget(self, channel: int, process: int, offset: int) -> None:
        for pump in self._children[process].kept_pumps:
            pump.forget(offset)
        self._reply(channel)

    def op_discard_unclaimed(self, channel: int) -> None:
        while self._unclaimed:
            self._discard(self._unclaimed.popitem()[1])
        self._reply(channel)

    def op_kill(self, channel: int, process: int) -> None:
        child = self._children.get(process)
        if child is None or (not child.running and processes.exists(child.pid)):
            self._reply(channel)
        else:
            self._off_loop(channel, partial(processes.kill, {child.pid}), self._killed)

    def _killed(self, channel: int, _: None) -> None:
        self._reap()
        self._reply(channel)

    def op_reads_password(self, channel: int, process: int) -> None:
        pump = self._pumps.get(process)
        self._reply(channel, pump is not None and processes.reads_password(pump.fd))

    def op_terminal(self, channel: int, process: int) -> None:
        pump = self._pumps[process]
        found = terminals.describe(pump.fd)
        self._reply(channel, {**found, "has_input": found["has_input"] or pump.holds_input})

    def op_printed(self, channel: int, process: int) -> None:
        self._reply(channel, self._pumps[process].read_ahead())

    def op_drop_input(self, channel: int, process: int) -> None:
        pump = self._pumps[process]
        was_holding = pump.holds_input
        pump.drop_input()
        self._reply(channel, terminals.drop_input(pump.fd) or was_holding)

    def op_connect(self, channel: int, address: world.Address, window: int) -> None:
        where = self._path(address) if isinstance(address, str) else address
        self._off_loop(channel, partial(world.connect, where), partial(self._connected, window))

    def op_accept(self, channel: int, window: int) -> None:
        """Answers when a program next connects to the proxy's port."""
        listener = self._listener
        assert listener is not None

        def ready() -> None:
            try:
                connection = listener.accept()[0]
            except (BlockingIOError, ConnectionError):
                return
            except OSError as error:
                self._fail(channel, error)
            else:
                self._connected(window, channel, connection)
            self._loop.watch(listener.fileno(), None, None)

        self._loop.watch(listener.fileno(), ready, None)

    def _connected(self, window: int, channel: int, connection: socket.socket) -> None:
        if connection.family != socket.AF_UNIX:
            with contextlib.suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._pumps[channel] = Pump(self._loop, self._send, channel, connection.detach(), window, "socket")
        self._reply(channel)

    def op_realpath(self, channel: int, path: str) -> None:
        self._off_loop(channel, partial(os.path.realpath, self._path(path)))

    def op_stat(self, channel: int, path: str) -> None:
        def work() -> object:
            found = os.stat(self._path(path))
            return found.st_mode, found.st_size, found.st_mtime

        self._off_loop(channel, work)

    def op_listdir(self, channel: int, path: str) -> None:
        self._off_loop(channel, lambda: sorted(os.listdir(self._path(path))))

    def op_read(self, channel: int, path: str, offset: int, size: int) -> None:
        self._off_loop(channel, partial(files.read, self._path(path), offset, size))

    def op_write(self, channel: int, path: str, data: bytes = b"") -> None:
        self._off_loop(channel, partial(files.write, self._path(path), data))


def main(
    open_terminal: processes.OpenTerminal = processes.open_terminal, listener: int | None = None
) -> None:
    """A `listener`, which may also be named on the command line, makes it outlive its link."""
    processes.reset_signals()
    if os.getpid() == 1:
        processes.hide_descriptors()
        processes.leave_keyring()
    else:
        processes.adopt_orphans()
    if listener is None and sys.argv[1:]:
        listener = int(sys.argv[1])
    Server(open_terminal, listener).run()
    with contextlib.suppress(OSError):
        sys.stderr.flush()
    os._exit(0)  # without waiting for a thread that is stuck on a disk
