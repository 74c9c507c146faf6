"""A screenshot of a VNC desktop that has just changed, beside vncdotool's on a connection that it keeps."""

from __future__ import annotations

import statistics
import subprocess
import time
from collections.abc import Callable

from benchmarks.harness import Report, daemon, need, peer, scratch, timed
from support.vnc import Vnc

# It saves a PNG for each line that it reads.
_VNCDOTOOL = """
import sys
from vncdotool import api
with api.connect(sys.argv[1]) as client:
    for line in sys.stdin:
        client.captureScreen(sys.argv[2])
        print(flush=True)
api.shutdown()
"""


def run(report: Report) -> None:
    python = peer("vncdotool/bin/python")
    for kind, program in (("tiger", "Xtigervnc"), ("x11vnc", "x11vnc")):
        need(program)
        with scratch() as folder, Vnc(kind, folder, size=(1280, 800)) as server, daemon() as home:
            home.run("computer", "add", "box", "--vnc", server.address, "--prefix", "")
            argv = [python, "-c", _VNCDOTOOL, f"127.0.0.1::{server.port}", folder / "shot.png"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            with home.mcp() as agent, subprocess.Popen(argv, **pipes) as tool:
                shots = (
                    lambda agent=agent: agent.call("compute_computer", action="screenshot"),
                    lambda tool=tool: tool.stdin.write(b"\n") and tool.stdout.readline(),
                )
                ours, theirs = (_after_changes(server, shot, report.rounds(30)) for shot in shots)
        report.compare(f"a screenshot, {program}", ours, theirs, peer="vncdotool", at_most=1)


def _after_changes(server: Vnc, shot: Callable[[], object], rounds: int) -> float:
    """Nearly the whole screen changes colour before each."""
    times = []
    for number in range(rounds + 2):
        server.run(need("xdotool"), "key", "F3" if number % 2 else "F2").wait()
        time.sleep(0.15)
        times.append(timed(shot))
    return statistics.median(times[2:])
