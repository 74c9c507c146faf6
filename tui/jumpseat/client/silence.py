"""Tells a daemon that is there but does not answer from one that is not running."""

from __future__ import annotations

import contextlib

from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths

# After this long, whatever shows the daemon's health says so. A command with work to do waits longer.
NOTICE_SECONDS = 2.0
GIVE_UP_SECONDS = 15.0


class SilentDaemonError(JumpseatError):
    def __init__(self, paths: Paths) -> None:
        self.pid: int | None = None
        with contextlib.suppress(OSError, ValueError):
            self.pid = int(paths.daemon_lock.read_bytes())
        super().__init__(
            "target_unavailable",
            "The daemon does not answer: it is suspended or stuck, and records nothing meanwhile.",
            hint=f"`kill -CONT {self.pid or 'PID'}` resumes it; `jumpseat daemon restart` replaces it.",
        )
