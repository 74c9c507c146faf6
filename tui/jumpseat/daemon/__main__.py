"""The daemon's process. `client.launch` starts it, and reads how that went from its standard output."""

from __future__ import annotations

import asyncio
import contextlib
import fcntl
import gc
import json
import logging.handlers
import os
import resource
import signal
import sys
from pathlib import Path

from jumpseat.client.launch import READY, RESTART
from jumpseat.core.faults import explain
from jumpseat.paths import Paths, private_folder

_WANTED_DESCRIPTORS = 8192
_HOME_POLL_SECONDS = 2
_LOG_BYTES = 4 * 1024 * 1024


def main() -> None:
    paths = Paths(*map(Path, sys.argv[1:]))
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(RESTART, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        limit = _WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _WANTED_DESCRIPTORS)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, limit), hard))
    # Worker threads must not keep the event loop waiting for the default 5 ms at a time.
    sys.setswitchinterval(0.001)
    try:
        handler = logging.handlers.RotatingFileHandler(paths.daemon_log, maxBytes=_LOG_BYTES, backupCount=1)
        logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
        logging.raiseExceptions = False
        # Held until the process ends: a daemon that is still stopping is waited for, not raced.
        private_folder(paths.sockets)
        lock = os.open(paths.daemon_lock, os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.ftruncate(lock, 0)
        with contextlib.suppress(OSError):  # on a full disk, the handshake still gives the pid
            os.write(lock, str(os.getpid()).encode())
        # Not `asyncio.run`, which would cancel all calls after a failure, and so end their commands.
        asyncio.new_event_loop().run_until_complete(_run(paths))
    except Exception as error:
        _report(json.dumps(explain(error).as_dict()).encode())
        os._exit(1)
    # A worker thread that hangs, such as in a name lookup, must not keep the process.
    os._exit(0)


async def _run(paths: Paths) -> None:
    from jumpseat.daemon.wiring import serving

    loop, stop, restart = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, stop.set)

    def hand_over() -> None:
        restart.set()
        stop.set()

    loop.add_signal_handler(RESTART, hand_over)
    async with serving(paths) as daemon:
        gc.freeze()
        _report(READY)
        # With its home deleted, no command could reach this daemon again, not even to stop it.
        while not stop.is_set() and await asyncio.to_thread(paths.state.exists):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_HOME_POLL_SECONDS):
                    await stop.wait()
        if restart.is_set():
            try:
                await daemon.hand_over()
            finally:
                os._exit(0)


def _report(message: bytes) -> None:
    with contextlib.suppress(OSError):
        os.write(1, message)
    os.dup2(2, 1)


if __name__ == "__main__":
    main()
