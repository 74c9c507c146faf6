"""Time from starting the TUI to its first picture, against an empty Textual application."""

from __future__ import annotations

import os
import select
import statistics
import sys
import time
from collections.abc import Mapping, Sequence

from ptyprocess import PtyProcess

from benchmarks.harness import JUMPSEAT, Report, daemon

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("nothing here")

Empty().run()
"""
PATIENCE_SECONDS = 60


def times_to(texts: Sequence[str], argv: Sequence[str], env: Mapping[str, str]) -> list[float]:
    """Seconds from starting a program in a terminal until it has written each text."""
    start = time.perf_counter()
    process = PtyProcess.spawn(list(argv), env={**env, "TERM": "xterm-256color"}, dimensions=(40, 120))
    seen, times = b"", []
    try:
        for text in texts:
            while text.encode() not in seen:
                if not select.select([process.fd], [], [], PATIENCE_SECONDS)[0]:
                    raise RuntimeError(f"{argv[0]} never showed {text!r}")
                seen += os.read(process.fd, 1 << 16)
            times.append(time.perf_counter() - start)
    finally:
        process.close(force=True)
    return times


def run(report: Report) -> None:
    with daemon() as home:
        # Both start from cached bytecode, as installed programs do, whatever this environment says.
        env = home.env | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(home.path / "bytecode")}
        # In turns, so that a change in the machine's load falls on both. The first round warms caches.
        rounds = [
            (
                *times_to(["nothing here"], [sys.executable, "-c", EMPTY_APP], env),
                *times_to(["No calls yet", "No agent is connected"], [JUMPSEAT], env),
            )
            for _ in range(1 + report.rounds(15))
        ][1:]
    empty, first, connected = map(statistics.median, zip(*rounds, strict=True))
    report.compare("first picture: every pane drawn", first, empty, peer="empty Textual app", at_most=1.5)
    report.compare("picture with the daemon's state", connected, empty, peer="empty Textual app")
