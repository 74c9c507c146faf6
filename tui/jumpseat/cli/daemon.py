"""`jumpseat daemon`: start, look at, restart and stop the session manager."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TextIO

import click

from jumpseat.cli.asks import print_asks
from jumpseat.cli.connect import connect
from jumpseat.cli.output import confirm, json_option, print_json, say, whole
from jumpseat.client import launch
from jumpseat.client.connection import Connection
from jumpseat.client.silence import SilentDaemonError
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol import wire
from jumpseat.protocol.requests import GetStatus
from jumpseat.text import human_duration

if TYPE_CHECKING:
    from jumpseat.core.footholds import Work

STOP_SECONDS = 60
RESTART_SECONDS = 15  # after which it is killed, which loses no work either


@click.group()
def daemon() -> None:
    """Start, look at, restart or stop the daemon. Any command starts it."""


@daemon.command()
@json_option
def start(as_json: bool) -> None:
    """Start the daemon, unless it is running."""
    with connect() as connection:
        _report(connection, as_json)


@daemon.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether the daemon is running. The exit status is 1 when it is not, or does not answer."""
    paths = Paths.find()
    problems = _file_problems(paths)
    facts: dict[str, object]
    try:
        if connection := Connection.existing(paths, quick=True):
            with connection:
                _report(connection, as_json, [*problems, *filter(None, [wire.outdated(connection.welcome)])])
            return
    except SilentDaemonError as error:
        facts, lines = {"running": True, "pid": error.pid}, [str(error), *problems]
        problems = lines
    else:
        facts, lines = {"running": False, "pid": None}, ["The daemon is not running.", *problems]
        if work := _work(paths):
            facts["waiting"] = {each.computer: str(each) for each in work}
            lines += ["Work waits for it. Any command takes it up, and `jumpseat daemon stop` ends it."]
            lines += [f"  {each}" for each in work]
    print_json({**facts, **_listed(problems)}) if as_json else say("\n".join(lines))
    raise SystemExit(1)


def _file_problems(paths: Paths) -> list[str]:
    from jumpseat import settings_file
    from jumpseat.core import ledger
    from jumpseat.core.computers_file import DefinitionsFile

    faults = [DefinitionsFile(paths).fault()]
    try:
        settings_file.load(paths)
        ledger.read(paths.ledger)
    except JumpseatError as error:
        faults.append(error)
    return [f"The next daemon will not start. {fault}" for fault in faults if fault]


def _listed(problems: Sequence[str]) -> dict[str, Sequence[str]]:
    return {"problems": problems} if problems else {}


def _work(paths: Paths, *, has_daemon: bool = False) -> list[Work]:
    from jumpseat.core import footholds

    with contextlib.suppress(JumpseatError):
        return footholds.work(paths, has_daemon=has_daemon)
    return []


@daemon.command()
@click.option("--yes", is_flag=True, help="Do not ask, even if the running daemon cannot hand its work on.")
@json_option
def restart(yes: bool, as_json: bool) -> None:
    """Replace the daemon, as after an upgrade. Shells, commands, runs, desktops and takeovers go on."""
    paths = Paths.find()
    if problems := _file_problems(paths):
        raise JumpseatError("invalid_argument", problems[0], hint="The daemon was not restarted.")
    how: tuple[int, float] = (launch.RESTART, RESTART_SECONDS)
    if not paths.ledger.exists() and (connection := Connection.existing(paths)):
        connection.close()
        confirm("This daemon cannot hand its work on, so its shells and programs will end. Restart it?", yes)
        how = (signal.SIGTERM, STOP_SECONDS)
    # The next one is to be this release's, with this terminal's environment.
    with launch.sole_starter(paths):
        _end_process(paths, *how)
        launch.spawn(paths)
    with connect() as connection:
        _report(connection, as_json)


@daemon.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
def stop(yes: bool) -> None:
    """End the daemon, and all that runs or waits on its computers. Definitions and files stay."""
    paths = Paths.find()
    with _own_lock(paths) as lock:
        has_daemon = lock is not None and not launch.is_free(lock)
    if not yes and sys.stdin.isatty() and (work := _work(paths, has_daemon=has_daemon)):
        confirm("\n".join(["This ends all that runs on:", *(f"  {each}" for each in work), "Stop?"]), yes)
    say("\n".join(stop_daemon(paths)))


def stop_daemon(paths: Paths) -> list[str]:
    """Returns what to say, once the daemon and all its work have gone."""
    from jumpseat.core import footholds

    was_running = _end_process(paths, signal.SIGTERM, STOP_SECONDS)
    # Only a daemon can log in to a host. It also records what was printed meanwhile.
    if was_waiting := bool(_work(paths)):
        with contextlib.suppress(JumpseatError):
            Connection.open(paths).close()
            _end_process(paths, signal.SIGTERM, STOP_SECONDS)
    ended, unreached = 0, list[str]()
    with _own_lock(paths) as lock:
        if lock is not None and launch.is_free(lock):  # Holding it keeps the next daemon waiting.
            ended, unreached = footholds.clear(paths)
    if was_running:
        return ["The daemon has stopped.", *unreached]
    return [
        "The work that waited has ended." if was_waiting or ended else "The daemon is not running.",
        *unreached,
    ]


def _end_process(paths: Paths, number: int, seconds: float) -> bool:
    """Returns once the daemon has gone. It uses no request, so it also ends a hung or newer one."""
    with _own_lock(paths) as lock:
        if lock is None or launch.is_free(lock) or not (pid := int(lock.read() or _ask_pid(paths))):
            return False
        deadline = time.monotonic() + seconds
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
            os.kill(pid, signal.SIGCONT)  # a suspended one could not act on that
            # The next daemon may take the lock at once, and then writes another pid.
            while not launch.is_free(lock) and os.pread(lock.fileno(), 32, 0) in (b"", b"%d" % pid):
                os.kill(pid, 0 if time.monotonic() < deadline else signal.SIGKILL)
                time.sleep(0.01)
        return True


@contextlib.contextmanager
def _own_lock(paths: Paths) -> Iterator[TextIO | None]:
    with contextlib.ExitStack() as stack:
        lock = None
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            lock = stack.enter_context(open(paths.daemon_lock))
        yield lock if lock and os.fstat(lock.fileno()).st_uid == os.getuid() else None


def _ask_pid(paths: Paths) -> int:
    if (connection := Connection.existing(paths)) is None:
        return 0
    with connection:
        return connection.welcome.pid


def _report(connection: Connection, as_json: bool, problems: Sequence[str] = ()) -> None:
    found = connection.request(GetStatus())
    if as_json:
        print_json({"running": True, **whole(found), **_listed(problems)})  # type: ignore[dict-item]
        return
    say(f"The daemon is running: pid {found.pid}, version {found.version}.")
    up = human_duration((found.time or time.time()) - found.started)
    continues = f", which continues {found.continues}" if found.continues else ""
    say(f"Up {up}, recording session {found.session}{continues}.")
    agents = ", ".join(found.agents) or "none"
    say(
        f"Computers: {found.computers}. Live shells: {found.shells}. TUIs: {found.viewers}. Agents: {agents}."
    )
    for name, cause in found.waiting.items():
        say(f"{name} waits: {cause}")
    for problem in problems:
        say(problem)
    print_asks(found.asks)
