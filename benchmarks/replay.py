"""Replay of a generated one-hour session, and of one ten times as large: first picture, seeks and memory."""

from __future__ import annotations

import asyncio
import gc
import json
import os
import random
import re
import select
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness import JUMPSEAT, ROOT, Report, scratch

SIZE = (200, 50)


def run(report: Report) -> None:
    from benchmarks.replay_session import generate

    with scratch() as home:
        generate(hour := home / "hour", 1)
        firsts = [_first_picture(hour, home) for _ in range(report.rounds(5))]
        report.measure("first picture, not indexed", statistics.median(firsts), at_most=1)
        one = _measured(hour, report.rounds(200))
        report.measure("indexing, in the background", one["indexing"])
        report.measure("seek of all panes without painting, 95th", one["bare"], at_most=0.1)
        report.measure("seek and repaint, median", one["median"])
        report.measure("seek and repaint, 95th percentile", one["p95"], at_most=0.1)
        report.measure("the same, turning to the agent's shell", one["turning"], at_most=0.1)
        report.measure("search of all calls and output", one["search"])
        report.measure("peak memory, with the indexer", one["memory"], unit="B", at_most=300e6)
        report.measure("index on disk", sum(f.stat().st_size for f in hour.glob("cache/*/*")), unit="B")
        shutil.rmtree(hour)
        if report.quick:
            return
        generate(night := home / "night", 10)
        ten = _measured(night, 200)
        report.compare("ten times the size: seek, 95th", ten["p95"], one["p95"], peer="one hour", at_most=2)
        report.compare(
            "ten times the size: memory", ten["memory"], one["memory"], peer="one hour", unit="B", at_most=2
        )


def _first_picture(folder: Path, home: Path) -> float:
    """From starting the command until a shell's output is on its terminal."""
    from ptyprocess import PtyProcess

    from benchmarks.replay_session import FIRST_WORDS

    shutil.rmtree(folder / "cache", ignore_errors=True)
    env = {**os.environ, "JUMPSEAT_HOME": str(home), "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
    start = time.perf_counter()
    process = PtyProcess.spawn([JUMPSEAT, "replay", str(folder)], env=env, dimensions=SIZE[::-1])
    try:
        seen = b""
        while FIRST_WORDS.encode() not in seen:
            if not select.select([process.fd], [], [], 60)[0]:
                raise RuntimeError(f"no picture came: {seen[-2000:]!r}")
            new = process.read(1 << 16)
            if b"\x1b[c" in new:  # every terminal answers this, and programs wait for it
                process.write(b"\x1b[?62;22c")
            seen += new
        return time.perf_counter() - start
    finally:
        process.close(force=True)


def _measured(folder: Path, seeks: int) -> dict[str, float]:
    """In a process of its own, so that its peak memory is the replay's."""
    shutil.rmtree(folder / "cache", ignore_errors=True)
    command = [sys.executable, "-m", "benchmarks.replay", str(folder), str(seeks)]
    return json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)


async def _drive(folder: Path, seeks: int) -> dict[str, float]:
    import psutil

    from jumpseat.journal.find import Finder
    from jumpseat.paths import Paths
    from jumpseat.ui.app import JumpseatApp
    from jumpseat.ui.replay.screen import ReplayScreen

    gc.freeze()  # as the command does
    screen = ReplayScreen(folder)
    async with JumpseatApp(lambda: screen, Paths.find(folder.parent)).run_test(size=SIZE):
        start, indexer = time.perf_counter(), 0
        while not hasattr(screen, "source") or screen.source.index.progress is not None:
            await asyncio.sleep(0.1)
            try:
                indexer = max(indexer, sum(child.memory_info().rss for child in psutil.Process().children()))
            except psutil.Error:
                continue
        indexing, source, chance = time.perf_counter() - start, screen.source, random.Random(2)

        async def seek_times() -> list[float]:
            times = []
            for _ in range(seeks):
                await asyncio.sleep(0.15)
                to = chance.uniform(source.recording.start, source.recording.end)
                start = time.perf_counter()
                screen.action_skip(to - source.now())
                await screen.painted()
                times.append(time.perf_counter() - start)
            return times

        # Following the agent, most seeks also exchange the panes for those of another shell or computer.
        turning = await seek_times()
        screen.workspace.pick("desk")
        times = await seek_times()
        start = time.perf_counter()
        assert not list(Finder(source.recording, "a text that is nowhere"))
        search = time.perf_counter() - start
    # Not getrusage's peak, which a process inherits from the one that started it.
    own = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    return {
        "indexing": indexing,
        "median": statistics.median(times),
        "p95": statistics.quantiles(times, n=20)[-1],
        "turning": statistics.quantiles(turning, n=20)[-1],
        "search": search,
        "bare": await _bare_seeks(folder, seeks),
        "memory": own + indexer,
    }


async def _bare_seeks(folder: Path, seeks: int) -> float:
    """Until every shell's screen and the desktop's picture have been handed to a watcher."""
    from jumpseat.journal.source import ReplaySource

    source, chance = await ReplaySource.open(folder), random.Random(3)
    source.watch_desktop("desk", lambda _: None)
    for shell in source.recording.shells:
        source.watch_shell(shell, lambda _: None)
    times = []
    for _ in range(seeks):
        start = time.perf_counter()
        source.seek(source.recording.at(chance.uniform(source.recording.start, source.recording.end)))
        await source.settled()
        times.append(time.perf_counter() - start)
    await source.close()
    return statistics.quantiles(times, n=20)[-1]


if __name__ == "__main__":
    print(json.dumps(asyncio.run(_drive(Path(sys.argv[1]), int(sys.argv[2])))))
