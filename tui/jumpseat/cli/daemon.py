"""`jumpseat daemon`: start, look at and stop the session manager."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import time
from typing import TextIO

import click

from jumpseat.cli.connect import connect
from jumpseat.cli.output import json_option, print_json, say, whole
from jumpseat.paths import Paths
from jumpseat.protocol.client import Connection
from jumpseat.protocol.requests import GetStatus
from jumpseat.text import human_duration

_STOP_SECONDS = 60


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
    """Say whether the daemon is running. The exit status is 1 when it is not."""
    if (connection := Connection.existing(Paths.find())) is None:
        print_json({"running": False, "pid": None}) if as_json else say("The daemon is not running.")
        raise SystemExit(1)
    with connection:
        _report(connection, as_json)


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
        deadline = time.monotonic() + _STOP_SECONDS
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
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


def _report(connection: Connection, as_json: bool) -> None:
    found = connection.request(GetStatus())
    if as_json:
        print_json({"running": True, **whole(found)})  # type: ignore[dict-item]
        return
    say(f"The daemon is running: pid {found.pid}, version {found.version}.")
    say(f"Up {human_duration(time.time() - found.started)}, recording session {found.session}.")
    agents = ", ".join(found.agents) or "none"
    say(
        f"Computers: {found.computers}. Live shells: {found.shells}. TUIs: {found.viewers}. Agents: {agents}."
    )
