"""Sends a program of Jumpseat's to any Python 3.9 or later, down its standard input."""

from __future__ import annotations

import contextlib
import functools
import socket
from pathlib import Path

# An image then needs nothing installed, and `pgrep -f` has no words to match here.
BOOTSTRAP = (
    "import os;b=b''\n"
    "while b[-1:]!=b'\\0':b+=os.read(0,65536) or os._exit(1)\n"
    "os.write(1,b'\\0');exec(b[:-1])"
)
# A pod's first process, which nothing in the pod can kill. It becomes the guest, and gives up if none comes.
SLEEPER = (
    "import socket,sys;s=socket.socket(1);s.bind('\\0'+sys.argv[1]);s.listen(16);s.settimeout(86400)\n"
    "b=s.accept()[0].makefile('rb').read();sys.argv[1:]=str(s.detach()),'serve';exec(b[:-1])"
)
_LOADER = """
import sys
if sys.version_info < (3, 9):
    sys.exit("Python 3.9 or later is needed, and this is " + sys.version.split()[0])
top = %a
package = sys.modules[top] = type(sys)(top)
package.__path__ = []
for name, source in %a:
    module = sys.modules[top + "." + name] = type(sys)(top + "." + name)
    module.__package__ = top
    exec(compile(source, top + "/" + name + ".py", "exec"), module.__dict__)
    setattr(package, name, module)
module.main()
"""
GUEST = Path(__file__).with_name("guest")
_MODULES = "wire loop streams link pumps kept files processes terminals usage world server"


@functools.cache
def program(package: Path, modules: tuple[str, ...]) -> bytes:
    """What `BOOTSTRAP` reads. Each module may import those before it. The last has `main`."""
    sources = [(name, (package / f"{name}.py").read_text("utf-8")) for name in modules]
    return (_LOADER % (package.name, sources)).encode() + b"\0"


def python_command(python: str, script: str = BOOTSTRAP) -> list[str]:
    """The words that start a Python which is then sent a `program`, and answers with one zero byte."""
    return [python, "-I", "-S", "-X", "utf8", "-c", script]


def guest_program(*more: str) -> bytes:
    return program(GUEST, (*_MODULES.split(), *more))


def stream_pairs() -> list[tuple[socket.socket, socket.socket]]:
    """This side and the guest's, of its stdin and of its stdout.

    A socket that is closed with data unread gives its peer an error instead of an end, and podman does not
    pass that on. With one socket for both, a killed daemon's container would go on running.
    """
    pairs = [socket.socketpair(), socket.socketpair()]
    for end in (pairs[0][0], pairs[1][1]):
        widen(end)
    return pairs


def widen(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1024 * 1024)
