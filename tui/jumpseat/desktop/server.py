"""Starts the X server: at once, or when a program first connects to its socket."""

from __future__ import annotations

import asyncio

from jumpseat.desktop.programs import Program
from jumpseat.providers.base import DesktopSetup
from jumpseat.targets.base import Target

KEY = "x-server"
# It holds the socket, says so, and becomes Xvfb at the first connection. An Xvfb that knows socket activation
# inherits the socket and answers that connection; any other makes its own, and the first program must retry.
_DOORBELL = """
import _socket, os, select, sys
path, program = sys.argv[1:3]
bell = _socket.socket(_socket.AF_UNIX)
bell.bind(path)
bell.listen(128)
os.write(1, b"?")
select.select([bell], [], [])
os.dup2(bell.detach(), 3)
if b"sd_listen_fds" in open(program, "rb").read():
    os.set_inheritable(3, True)
    os.environ.update(LISTEN_FDS="1", LISTEN_PID=str(os.getpid()))
else:
    os.close(3)
os.execv(program, sys.argv[2:])
"""
_SCRIPT = """
socket=$1; shift
server=$(command -v Xvfb) && mkdir -p "${socket%/*}" && rm -f "$socket" || exit 127
if [ -n "$1" ]; then doorbell=$1; shift; exec "$0" -I -S -c "$doorbell" "$socket" "$server" "$@"; fi
shift; exec "$server" "$@"
"""
_GREETING_SECONDS = 5


def socket_path(setup: DesktopSetup) -> str:
    return f"/tmp/.X11-unix/X{setup.display[1:]}"


async def start(target: Target, setup: DesktopSetup, *, on_demand: bool) -> Program:
    """The server writes a line once it takes connections. `on_demand`, its socket exists on return."""
    width, height = setup.size
    words = [setup.display, "-screen", "0", f"{width}x{height}x24", "-dpi", "96"]
    # "local" is the abstract socket, which a sandbox on the host's network would share with the host.
    words += ["-nolisten", "tcp", "-nolisten", "local", "-noreset", "-nocursor", "-s", "0", "-displayfd", "1"]
    program = await Program.start(
        target, KEY, _SCRIPT, socket_path(setup), _DOORBELL if on_demand else "", *words
    )
    if on_demand:
        try:
            async with asyncio.timeout(_GREETING_SECONDS):
                await program.process.stdout.read(1)
        except TimeoutError:
            pass
        except BaseException:
            await program.stop()
            raise
    return program


async def is_up(program: Program) -> bool:
    """Waits until the server takes connections, or has ended."""
    while data := await program.process.stdout.read(64):
        if b"\n" in data:
            return True
    return False
