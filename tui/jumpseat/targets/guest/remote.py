"""Runs in an ssh session or a pod's exec, and hands its stdin and stdout to a guest which outlives it."""

from __future__ import annotations

import contextlib
import os
import socket
import stat
import sys
import time

from . import processes, server, wire
from .streams import to_nowhere

_WAKING_SECONDS = 30


def main() -> None:
    """Its arguments are the name of the guest's socket, and a job.

    A name that starts with @ needs no file, which a pod may have no place for. The jobs are to "find" the
    guest, to "start" one first, or to "wake" one that is a pod's first process, which then has to "serve".
    """
    name, job = sys.argv[1:]
    if job == "serve":
        return server.main(listener=int(name))
    address = "\0" + name if name.startswith("@") else os.path.join(_own_folder(), name)
    if job == "start":
        _start(address)
    elif job == "wake":
        _wake(address)
    processes.hide_descriptors()
    with socket.socket(socket.AF_UNIX) as guest:
        try:
            guest.connect(address)
        except (FileNotFoundError, ConnectionRefusedError):
            _remove(address)
            os.write(1, wire.NO_GUEST)
            return None
        os.write(1, wire.GUEST_FOUND)
        socket.send_fds(guest, [b"\0"], [0, 1])
        with contextlib.suppress(OSError):
            guest.recv(1)  # until it has done with them
    return None


def _own_folder() -> str:
    """Not in the home, which may be on a network, nor in a folder that goes when the login ends."""
    folder = f"/tmp/jumpseat-{os.getuid()}"
    with contextlib.suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    found = os.lstat(folder)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        sys.exit(f"{folder} is not a folder of this user's alone")
    return folder


def _remove(address: str) -> None:
    with contextlib.suppress(OSError, ValueError):
        os.unlink(address)


def _start(address: str) -> None:
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen(16)
        if os.fork():
            return
        os.setsid()
        to_nowhere(0, 1, 2)
        try:
            processes.keep(lambda: server.main(listener=listener.fileno()))
            _remove(address)
        finally:
            os._exit(0)


def _wake(address: str) -> None:
    """Passes this very program on to `shipping.SLEEPER`, which may not be listening yet."""
    deadline = time.monotonic() + _WAKING_SECONDS
    with socket.socket(socket.AF_UNIX) as sleeper:
        while sleeper.connect_ex(address) and time.monotonic() < deadline:
            time.sleep(0.02)
        sleeper.sendall(sys.modules["__main__"].b)  # where `shipping.BOOTSTRAP` has left it
