"""`jumpseat daemon`: start, look at and stop the session manager."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import time
from collections.abc import Sequence
from typing import TextIO

import click

from jumpseat.cli.asks import print_asks
from jumpseat.cli.connect import connect
from jumpseat.cli.output import json_option, print_json, say, whole
from jumpseat.client.connection import Connection
from jumpseat.client.silence import SilentDaemonError
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol.requests import GetStatus
from jumpseat.text import human_duration

STOP_SECONDS = 60


@click.group()
def daemon() -> None:
    """Start, look at or stop the daemon. Any command starts it."""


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
    try:
        if connection := Connection.existing(paths, quick=True):
            with connection:
                _report(connection, as_json, problems)
            return
    except SilentDaemonError as error:
        facts, lines = {"running": True, "pid": error.pid}, [str(error), *problems]
        problems = lines
    else:
        facts, lines = {"running": False, "pid": None}, ["The daemon is not running.", *problems]
    print_json({**facts, **_listed(problems)}) if as_json else say("\n".join(lines))
    raise SystemExit(1)


def _file_problems(paths: Paths) -> list[str]:
    from jumpseat import settings_file
    from jumpseat.core.computers_file import DefinitionsFile

    faults = [DefinitionsFile(paths).fault()]
    try:
        settings_file.load(paths)
    except JumpseatError as error:
        faults.append(error)
    return [f"The next daemon will not start. {fault}" for fault in faults if fault]


def _listed(problems: Sequence[str]) -> dict[str, Sequence[str]]:
    return {"problems": problems} if problems else {}


@daemon.command()
def stop() -> None:
    """End the daemon with every shell and program on its computers. Definitions and files stay."""
    say("The daemon has stopped." if stop_daemon(Paths.find()) else "The daemon is not running.")


def stop_daemon(paths: Paths) -> bool:
    """Returns once the daemon has gone. It uses no request, so it also stops a hung or newer one."""
    with (
        contextlib.suppress(FileNotFoundError, NotADirectoryError),
        open(paths.sockets / "daemon.lock") as lock,
    ):
        is_own = os.fstat(lock.fileno()).st_uid == os.getuid()
        if not is_own or _is_free(lock) or not (pid := int(lock.read() or _ask_pid(paths))):
            return False
        deadline = time.monotonic() + STOP_SECONDS
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGCONT)  # a suspended one could not act on that
            # The next daemon may take the lock at once, and then writes another pid.
            while not _is_free(lock) and os.pread(lock.fileno(), 32, 0) in (b"", b"%d" % pid):
                os.kill(pid, 0 if time.monotonic() < deadline else signal.SIGKILL)
                time.sleep(0.01)
        return True
    return False


def _is_free(lock: TextIO) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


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
    say(f"Up {up}, recording session {found.session}.")
    agents = ", ".join(found.agents) or "none"
    say(
        f"Computers: {found.computers}. Live shells: {found.shells}. TUIs: {found.viewers}. Agents: {agents}."
    )
    for problem in problems:
        say(problem)
    print_asks(found.asks)
