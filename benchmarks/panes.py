"""The interface on a PTY: how soon a key's echo is painted, and how often a changing desktop is."""

from __future__ import annotations

import json
import os
import re
import select
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ptyprocess import PtyProcess

from benchmarks.harness import JUMPSEAT, Report, daemon

COLS, ROWS = 120, 40
KEYS = "αβγδεζηθικλμνξοπρστυφχψω"  # nothing else on the screen looks like these
KEY_GAP_SECONDS = 0.04  # a fast typist, and longer than a frame, so that no frame timer is waited for
PAGE = """<body style="margin:0;font:20px sans-serif"><div id=t></div><script>
t.innerHTML = "<p>The quick brown fox jumps over the lazy dog. Pack my box with five dozen jugs.".repeat(60);
let n = 0;
setInterval(() => {
  document.body.style.background = `hsl(${n += 7}, 70%, 80%)`;
  t.style.transform = `translateY(${-n % 200}px)`;
}, 1000 / 30);
</script>"""


class Terminal:
    """Only reads what a program paints, so that no terminal's own cost is counted."""

    def __init__(self, process: PtyProcess) -> None:
        self._fd = process.fd

    def type(self, text: str) -> None:
        os.write(self._fd, text.encode())

    def read(self, seconds: float, until: str | None = None) -> bytes:
        output, deadline = bytearray(), time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self._fd], [], [], left)[0]:
                output += os.read(self._fd, 1 << 16)
                if until and until.encode() in output:
                    return bytes(output)
        if until:
            raise RuntimeError(f"{until!r} was never painted")
        return bytes(output)

    def echo_time(self, key: str) -> float:
        start = time.perf_counter()
        self.type(key)
        self.read(10, until=key)
        taken = time.perf_counter() - start
        self.read(KEY_GAP_SECONDS)
        return taken


@contextmanager
def terminal(argv: Sequence[str], env: Mapping[str, str]) -> Iterator[Terminal]:
    env = {**env, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
    process = PtyProcess.spawn(argv, env=env, dimensions=(ROWS, COLS))
    try:
        yield Terminal(process)
    finally:
        process.close()


def run(report: Report) -> None:
    if report.wants("key to echo"):
        key_to_echo(report)
    if report.wants("frames"):
        frames(report)


def key_to_echo(report: Report) -> None:
    """Both take keys in turn, so that a busy moment slows them alike."""
    with daemon() as home:
        home.run("computer", "add", "box", "--local")
        home.run("call", "box_compute_shell", json.dumps({"op": "open", "command": "echo READY; cat"}))
        bare = [sys.executable, str(Path(__file__).with_name("_bare_widget.py"))]
        with terminal([JUMPSEAT, "watch", "box"], home.env) as ours, terminal(bare, home.env) as theirs:
            times: dict[Terminal, list[float]] = {ours: [], theirs: []}
            for each in times:
                each.read(60, until="READY")
            ours.type("t")
            ours.read(2)
            for _ in range(report.rounds(10)):
                for key in KEYS:
                    for each, taken in times.items():
                        taken.append(each.echo_time(key))
                for each in times:
                    each.type("\x15")  # erases the line, so that the keys are new to the screen again
                    each.read(0.1)
    medians = [statistics.median(taken) for taken in times.values()]
    report.compare("key to echo in the TUI, median", *medians, peer="bare Textual widget", at_most=2)


def frames(report: Report) -> None:
    seconds = report.rounds(10)
    with daemon('graphics = "blocks"') as home:
        home.run("computer", "add", "desk", "--sandbox", "--network", "none")
        home.run("call", "desk_compute_write_file", json.dumps({"path": "/tmp/page.html", "content": PAGE}))
        page = {"action": "open_url", "url": "file:///tmp/page.html"}
        home.run("call", "desk_compute_computer", json.dumps(page))
        with terminal([JUMPSEAT, "watch", "desk"], home.env) as ours:
            ours.read(60, until="▀")
            ours.read(2)
            painted = ours.read(seconds)
    # Each frame changes every row of the page, so a row is painted once for each frame.
    rows = Counter(re.findall(rb"(\x1b\[\d+;\d+H)[^H]*?\xe2\x96\x80", painted))
    rate = max(rows.values(), default=0) / seconds
    report.measure("changing 1280x800 desktop in half blocks", rate, unit="frames/s", at_least=10)
