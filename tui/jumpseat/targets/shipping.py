"""Sends a program of Jumpseat's to any Python 3.9 or later, down its standard input."""

from __future__ import annotations

import functools
from pathlib import Path

# An image then needs nothing installed, and `pgrep -f` has no words to match here.
BOOTSTRAP = (
    "import os;b=b''\n"
    "while b[-1:]!=b'\\0':b+=os.read(0,65536) or os._exit(1)\n"
    "os.write(1,b'\\0');exec(b[:-1])"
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
package.server.main()
"""


@functools.cache
def program(package: Path, modules: tuple[str, ...]) -> bytes:
    """What `BOOTSTRAP` expects on its stdin. Each module may import those before it, and one is `server`."""
    sources = [(name, (package / f"{name}.py").read_text("utf-8")) for name in modules]
    return (_LOADER % (package.name, sources)).encode() + b"\0"


def python_command(python: str) -> list[str]:
    """The words that start a Python which is then sent a `program`, and answers with one zero byte."""
    return [python, "-I", "-S", "-X", "utf8", "-c", BOOTSTRAP]
