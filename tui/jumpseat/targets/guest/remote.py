"""Runs in an ssh session, and hands that session's stdin and stdout to a guest which outlives it."""

from __future__ import annotations

import contextlib
import os
import socket
import stat
import sys

from . import processes, server, wire
from .streams import to_nowhere


def main() -> None:
    """Its arguments are the name of the guest's socket, and "start" or "find"."""
    name, job = sys.argv[1:]
    path = os.path.join(_own_folder(), name)
    if job == "start":
        _start(path)
    with socket.socket(socket.AF_UNIX) as guest:
        try:
            guest.connect(path)
        except (FileNotFoundError, ConnectionRefusedError):
            with contextlib.suppress(OSError):
                os.unlink(path)
            os.write(1, wire.NO_GUEST)
            return
        os.write(1, wire.GUEST_FOUND)
        socket.send_fds(guest, [b"\0"], [0, 1])
        with contextlib.suppress(OSError):
            guest.recv(1)  # until it has done with them


def _own_folder() -> str:
    """Not in the home, which may be on a network, nor in a folder that goes when the login ends."""
    folder = f"/tmp/jumpseat-{os.getuid()}"
    with contextlib.suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    found = os.lstat(folder)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        sys.exit(f"{folder} is not a folder of this user's alone")
    return folder


def _start(path: str) -> None:
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen(16)
        if os.fork():
            return
        os.setsid()
        to_nowhere(0, 1, 2)
        try:
            processes.keep(lambda: server.main(listener=listener.fileno()))
            os.unlink(path)
        finally:
            os._exit(0)
