"""Answers the daemon's requests until its stream ends, and then ends every process."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import pwd
import signal
import socket
import sys
from collections import deque
from collections.abc import Callable
from functools import partial

from . import files, processes, terminals, usage, wire
from .loop import Loop
from .pumps import Pump

# How long a background child may add to the output of a process that has ended, as `> >(tee log)` does.
LATE_OUTPUT_SECONDS = 0.1
CONNECT_SECONDS = 10
_REMEMBERED_SESSIONS = 1000


class Child:
    def __init__(self, pid: int, channel: int) -> None:
        self.pid = pid
        self.channel = channel
        self.pumps: list[Pump] = []
        self.running = True


class Server:
    """Each `op_` method serves the request of that name. A process on pipes takes three channels in a row."""

    def __init__(self, open_terminal: processes.OpenTerminal) -> None:
        self._open_terminal = open_terminal
        self._loop = Loop()
        self._parser = wire.Parser(2**32)
        self._outgoing = bytearray()
        self._serving = True
        self._pumps: dict[int, Pump] = {}
        self._children: dict[int, Child] = {}  # by channel, until that is closed
        self._running: dict[int, Child] = {}  # by pid
        self._ended: deque[int] = deque(maxlen=_REMEMBERED_SESSIONS)
        self._env: dict[str, str] = {}
        self._home = self._workdir = "/"
        self._listener: socket.socket | None = None
        # Moved aside, so that nothing printed by accident can land among the packets.
        self._in, self._out = os.dup(0), os.dup(1)
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 0)
        os.dup2(null, 1)
        os.close(null)
        os.set_blocking(self._out, False)

    def run(self) -> None:
        self._loop.on_signal(signal.SIGCHLD, self._reap)
        self._loop.watch(self._in, self._receive, None)
        try:
            while self._serving:
                self._loop.turn()
                self._transmit()
        finally:
            # A number that is in use again no longer names one of our sessions.
            processes.end_all({*self._running, *(pid for pid in self._ended if not _exists(pid))})

    def _send(self, kind: int, channel: int, payload: bytes = b"") -> None:
        self._outgoing += wire.HEADER.pack(kind, channel, len(payload))
        self._outgoing += payload

    def _transmit(self) -> None:
        try:
            if self._outgoing:
                del self._outgoing[: os.write(self._out, self._outgoing)]
        except BlockingIOError:
            pass
        except OSError:
            self._serving = False
        self._loop.watch(self._out, None, self._transmit if self._outgoing else None)

    def _receive(self) -> None:
        try:
            data = os.read(self._in, 256 * 1024)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._serving = False
        for kind, channel, payload in self._parser.feed(data):
            if kind == wire.REQUEST:
                self._request(channel, payload)
            elif kind == wire.CLOSE:
                self._close(channel)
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

        def attempt() -> Callable[[], None]:
            try:
                return partial(then or self._reply, channel, work())
            except Exception as error:
                return partial(self._fail, channel, error)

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
        child.running = False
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
        folders = [*os.get_exec_path(self._env), "/bin"]
        bash = _first_program([os.path.join(folder, "bash") for folder in folders if folder.startswith("/")])
        shell = _first_program([self._env.get("SHELL") or _login_shell()]) or bash or "/bin/sh"
        self._env.setdefault("SHELL", shell)
        facts = {"home": self._home, "workdir": self._workdir, "shell": shell}
        self._reply(
            channel, {**facts, "command_shell": bash or "/bin/sh", "python": sys.executable or "python3"}
        )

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
    ) -> None:
        for path, stamp in unchanged.items():
            if _stamp(self._path(path)) != stamp:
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
        child = self._running[pid] = Child(pid, channel)
        for number, fd in enumerate(fds, channel):
            credit = window if pty or number > channel else None
            pump = Pump(self._loop, self._send, number, fd, credit, "pty" if pty else "pipe")
            child.pumps.append(pump)
            self._pumps[number], self._children[number] = pump, child
        self._reply(channel)

    def op_kill(self, channel: int, process: int) -> None:
        child = self._children.get(process)
        if child is None or (not child.running and _exists(child.pid)):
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

    def op_connect(self, channel: int, address: int | str, window: int) -> None:
        where = address if isinstance(address, int) else self._path(address)
        self._off_loop(channel, partial(_connect, where), partial(self._connected, window))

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


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return error.errno != errno.ESRCH
    return True


def _stamp(path: str) -> list[float] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return [found.st_size, found.st_mtime]


def _login_shell() -> str:
    try:
        shell = pwd.getpwuid(os.getuid()).pw_shell
    except KeyError:
        return ""
    # An engine that invents the user gives it /bin/sh, whatever else the image has.
    return "" if shell.endswith(("/sh", "/nologin", "/false")) else shell


def _first_program(paths: list[str]) -> str | None:
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def _connect(address: int | str) -> socket.socket:
    if isinstance(address, str):
        return _dial(socket.AF_UNIX, address)
    try:
        return _dial(socket.AF_INET, ("127.0.0.1", address))
    except ConnectionRefusedError as refused:
        # Servers that bind "localhost" often get only ::1.
        try:
            return _dial(socket.AF_INET6, ("::1", address))
        except OSError:
            raise refused from None


def _dial(family: int, address: str | tuple[str, int]) -> socket.socket:
    connection = socket.socket(family)
    try:
        connection.settimeout(CONNECT_SECONDS)
        connection.connect(address)
    except BaseException:
        connection.close()
        raise
    return connection


def main(open_terminal: processes.OpenTerminal = processes.open_terminal) -> None:
    processes.reset_signals()
    if os.getpid() == 1:
        processes.hide_descriptors()
        processes.leave_keyring()
    else:
        processes.adopt_orphans()
    Server(open_terminal).run()
    sys.stderr.flush()
    os._exit(0)  # without waiting for a thread that is stuck on a disk
