"""Waits at a socket on a container's behalf, since an engine passes only one stream to what it runs.

Its arguments are the socket's descriptor, and the command that starts the guest.
"""

from __future__ import annotations

import contextlib
import os
import socket
import subprocess
import sys

from jumpseat.targets.guest import wire
from jumpseat.targets.guest.link import Link
from jumpseat.targets.guest.loop import Loop
from jumpseat.targets.guest.streams import Direct
from jumpseat.targets.shipping import guest_program, stream_pairs

_MAX_UNSENT = 4 * 1024 * 1024
_ENDING_SECONDS = 30


def main() -> int:
    (to_guest, stdin), (from_guest, stdout) = stream_pairs()
    with stdin, stdout:
        engine = subprocess.Popen(sys.argv[2:], stdin=stdin.fileno(), stdout=stdout.fileno())
    with to_guest, contextlib.suppress(OSError, wire.Violation):
        try:
            to_guest.sendall(guest_program())
            if from_guest.recv(1) == b"\0":
                _relay(int(sys.argv[1]), [os.dup(from_guest.fileno()), os.dup(to_guest.fileno())])
        finally:
            to_guest.shutdown(socket.SHUT_WR)
    try:
        return engine.wait(_ENDING_SECONDS)
    except subprocess.TimeoutExpired:
        engine.kill()
        return 1


def _relay(listener: int, fds: list[int]) -> None:
    loop = Loop()
    guest: Direct = Direct(loop, fds, lambda *packet: link.send(*packet), wire.MAX_PAYLOAD)
    link = Link(loop, listener, guest.send)
    while not (link.is_over or guest.is_over):
        loop.turn()
        link.flush()
        guest.flush()
        guest.stream.listen(link.unsent < _MAX_UNSENT)


if __name__ == "__main__":
    sys.exit(main())
