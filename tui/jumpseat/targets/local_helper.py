"""The guest of a local computer, with ptyprocess for its terminals and a keeper that outlives it."""

from __future__ import annotations

import errno
import os
import shutil
import signal

from jumpseat.targets.guest import processes, server
from jumpseat.targets.guest.files import refusal


def open_terminal(argv: list[str], cwd: str, env: dict[str, str], cols: int, rows: int) -> tuple[int, int]:
    from ptyprocess import PtyProcess

    def prepare() -> None:
        # Not through `cwd=`: if that fails, ptyprocess lets the forked child run on as a second guest.
        os.chdir(cwd)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        processes.erase_whole_characters()

    name = os.path.join(cwd, argv[0]) if "/" in argv[0] else argv[0]
    program = shutil.which(name, path=env.get("PATH"))
    if program is None:
        raise refusal(errno.EACCES if "/" in name and os.path.exists(name) else errno.ENOENT, argv[0])
    child = PtyProcess.spawn([program, *argv[1:]], env=env, preexec_fn=prepare, dimensions=(rows, cols))
    # Its own `close`, which garbage collection also calls, sleeps and then signals the child.
    master = os.dup(child.fd)
    child.fileobj.close()
    child.closed = True
    return child.pid, master


if __name__ == "__main__":
    processes.keep(lambda: server.main(open_terminal))
    os._exit(0)
