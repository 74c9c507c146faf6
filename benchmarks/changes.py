"""What tracking files costs, beside a shadow git repository that takes a snapshot at each call."""

from __future__ import annotations

import itertools
import json
import os
import random
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.harness import Home, Report, daemon, median_time, need, scratch, timed

FILES = 10_000
COMMANDS = {"that changes nothing": "true", "that edits a file": "echo {} >> src/p0/m0/f0.py"}


class Figures(NamedTuple):
    first_scan: float
    gains: dict[str, float]  # by command
    undo: float
    memory: float


def run(report: Report) -> None:
    with scratch() as folder:
        project = _project(folder / "small", FILES)
        snapshot = _shadow_git(folder / "shadow", project)
        first = timed(snapshot)
        small = _measure(report, project)
        report.compare("first scan, 10,000 files", small.first_scan, first, peer="shadow git", at_most=1)
        for name, command in COMMANDS.items():
            later = _later_snapshots(report, snapshot, project, command)
            report.compare(
                f"added to a call {name}", small.gains[name], later, peer="shadow git", at_most=0.1
            )
        report.measure("an undo, with its preview", small.undo)
        if report.quick:
            return
        large = _measure(report, _project(folder / "large", 10 * FILES))
    grown = partial(report.compare, peer="at 10,000", at_most=10)
    grown("first scan, 100,000 files", large.first_scan, small.first_scan)
    grown(
        "added to a call that edits a file",
        large.gains["that edits a file"],
        small.gains["that edits a file"],
    )
    grown("an undo, with its preview", large.undo, small.undo)
    grown("memory added to daemon and tracker", large.memory, small.memory, unit="B")


def _project(folder: Path, count: int) -> Path:
    """Source files of 1 to 7 kB, twenty to a folder."""
    chance = random.Random(1)
    lines = [
        f"    value_{n} = compute({chance.random()!r}, name={chance.randbytes(6).hex()!r})\n"
        for n in range(5000)
    ]
    for number in range(count):
        path = folder / f"src/p{number // 400}/m{number // 20 % 20}/f{number % 20}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(chance.choices(lines, k=chance.randrange(15, 105))))
    os.sync()  # Otherwise the disk is still busy with these while the store is written.
    return folder


def _shadow_git(folder: Path, project: Path) -> Callable[[], None]:
    git = [need("git"), "--git-dir", str(folder), "--work-tree", str(project)]
    subprocess.run([need("git"), "init", "-q", "--bare", str(folder)], check=True)

    def snapshot() -> None:
        subprocess.run([*git, "add", "-A"], cwd=project, check=True)
        subprocess.run([*git, "write-tree"], cwd=project, check=True, capture_output=True)

    return snapshot


def _later_snapshots(report: Report, snapshot: Callable[[], None], project: Path, command: str) -> float:
    times = []
    for number in range(report.rounds(30)):
        subprocess.run(["sh", "-c", command.format(number)], cwd=project, check=True)
        times.append(timed(snapshot))
    return statistics.median(times)


def _measure(report: Report, project: Path) -> Figures:
    """Each time is that of a sandbox that tracks the project, less that of one that does not."""
    numbers = itertools.count()
    with daemon() as home, home.mcp() as agent, scratch() as other:
        add = partial(home.run, "computer", "add", "--sandbox", "--network", "none", "--mount")
        add(f"{other}:/p", "warm", "--no-track")
        plain = timed(partial(add, f"{_project(other, 1)}:/p", "plain", "--no-track"))
        memory = _memory(home)
        first_scan = timed(partial(add, f"{project}:/p", "tracked")) - plain

        def call(target: str, command: str) -> None:
            done = agent.call("compute_exec", target=target, command=command.format(next(numbers)))
            assert done["exit_code"] == 0, done

        def gain(command: str) -> float:
            return median_time(partial(call, "tracked", command), 15) - median_time(
                partial(call, "plain", command), 15
            )

        gains = {
            name: statistics.median(gain(command) for _ in range(report.rounds(10)))
            for name, command in COMMANDS.items()
        }
        memory = _memory(home) - memory
        last = json.loads(home.run("changes", "--json").splitlines()[-1])["call"]
        undo = timed(partial(home.run, "undo", last, "--yes"))
    return Figures(first_scan, gains, undo, memory)


def _memory(home: Home) -> float:
    """Of the daemon and its children. A sandbox's programs are further down."""
    process = psutil.Process(home.pid)
    return sum(each.memory_info().rss for each in (process, *process.children()))
