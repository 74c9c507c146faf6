"""Connects to the daemon, and starts it when there is none. It imports little, to start quickly."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths, private_folder, unwritable

READY = b"ready"
RESTART = signal.SIGUSR1  # It makes a daemon end, and leave its work to the next.
# Claude Code gives these to what it starts. Whoever has them can speak to it as its person.
CLAUDE_INBOX, CLAUDE_INBOX_TOKEN = "CLAUDE_CODE_MESSAGING_SOCKET", "CLAUDE_CODE_MESSAGING_TOKEN"
# Its parent ends at once, so the daemon is no client's child. It must not fork away by itself: on macOS a
# process that has forked without exec crashes in system libraries.
_DETACH = "import posix, sys; posix.posix_spawn(sys.argv[1], sys.argv[1:], posix.environ)"
_START_SECONDS = 120
_REVIVING_SECONDS = 60
_MAX_LOG_BYTES = 4 * 1024 * 1024


def dial(paths: Paths, address: Path) -> socket.socket:
    """A connection to one of the daemon's sockets. Many callers at once start one daemon between them."""
    if connection := try_dial(address):
        return connection
    with sole_starter(paths):
        if connection := try_dial(address):
            return connection
        spawn(paths)
    if connection := try_dial(address):
        return connection
    raise _failed(paths, "it stopped at once")


@contextlib.contextmanager
def sole_starter(paths: Paths) -> Iterator[None]:
    private_folder(paths.state)
    try:
        with open(private_folder(paths.sockets) / "start.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    except OSError as error:
        raise unwritable(Path(error.filename or paths.state), error) from error


class Reviver:
    """Says when a client is to start the next daemon unasked: after a crash, unless those keep coming."""

    def __init__(self, paths: Paths) -> None:
        self._paths, self._not_before = paths, 0.0

    def is_due(self) -> bool:
        with (
            contextlib.suppress(OSError),
            open(self._paths.sockets / "start.lock") as start,
            open(self._paths.daemon_lock) as daemon,
        ):
            has_crashed = is_free(start) and is_free(daemon) and self._paths.ledger.exists()
            if has_crashed and time.monotonic() > self._not_before:
                self._not_before = time.monotonic() + _REVIVING_SECONDS
                return True
        return False


def is_free(lock: TextIO) -> bool:
    """Whether no one holds it. Then no one can until it is closed."""
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def try_dial(address: Path, patience: float | None = None) -> socket.socket | None:
    """A connection, or None when no daemon of this user's listens there.

    With `patience`, the socket has that timeout, and a daemon whose queue is full raises TimeoutError.
    """
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(patience)
    try:
        if address.parent.stat().st_uid == os.getuid():
            connection.connect(os.fspath(address))
            return connection
    except BlockingIOError:
        connection.close()
        raise TimeoutError from None
    except OSError:
        pass
    connection.close()
    return None


def spawn(paths: Paths) -> None:
    """Only as the `sole_starter`."""
    import json
    import subprocess

    daemon = [sys.executable, "-P", "-m", "jumpseat.daemon", *map(os.fspath, paths)]
    large = paths.daemon_log.exists() and paths.daemon_log.stat().st_size > _MAX_LOG_BYTES
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | (os.O_TRUNC if large else 0)
    with open(os.open(paths.daemon_log, flags, 0o600), "ab") as log:
        try:
            # The daemon closes its standard output once it listens or has failed.
            said = subprocess.run(
                [sys.executable, "-I", "-S", "-c", _DETACH, *daemon],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd="/",
                env={
                    name: os.environ[name] for name in os.environ.keys() - {CLAUDE_INBOX, CLAUDE_INBOX_TOKEN}
                },
                start_new_session=True,
                timeout=_START_SECONDS,
            ).stdout
        except subprocess.TimeoutExpired:
            raise _failed(paths, f"it was not ready after {_START_SECONDS} s") from None
    if said.startswith(b"{"):
        raise JumpseatError.from_dict(json.loads(said))
    if said != READY:
        raise _failed(paths, "it crashed")


def _failed(paths: Paths, reason: str) -> JumpseatError:
    return JumpseatError(
        "target_unavailable",
        f"The daemon did not start: {reason}.",
        hint=f"Read {paths.daemon_log}, or run `jumpseat doctor`.",
    )
