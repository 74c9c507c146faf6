"""Adds up what the programs that a guest started are using."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterable

from . import processes


def measure() -> tuple[int, int, float]:
    """Their number, their memory in bytes, and the processor time that they and all ended ones have had."""
    pids = processes.descendants()
    memory, seconds = _from_proc(pids) if sys.platform == "linux" else _from_ps(pids)
    reaped = os.times()
    return len(pids), memory, seconds + reaped.children_user + reaped.children_system


def _from_proc(pids: Iterable[int]) -> tuple[int, float]:
    """Memory leaves out mapped files, which a browser's processes would each count again."""
    pages = ticks = 0
    for pid in pids:
        with contextlib.suppress(OSError, ValueError):
            with open(f"/proc/{pid}/stat", "rb", 0) as file:
                ticks += sum(map(int, file.read(1024).rpartition(b")")[2].split()[11:15]))
            with open(f"/proc/{pid}/statm", "rb", 0) as file:
                resident, mapped = map(int, file.read(1024).split()[1:3])
            pages += resident - mapped
    return pages * os.sysconf("SC_PAGESIZE"), ticks / os.sysconf("SC_CLK_TCK")


def _from_ps(pids: Iterable[int]) -> tuple[int, float]:
    asking = ["ps", "-o", "rss=", "-o", "time=", "-p", ",".join(map(str, pids))]
    return add_up(subprocess.run(asking, capture_output=True, text=True).stdout.splitlines())


def add_up(lines: Iterable[str]) -> tuple[int, float]:
    """Bytes and seconds, from lines such as `1024 1-02:03:04.50`: kibibytes, and a time as ps prints it."""
    memory, seconds = 0, 0.0
    for kibibytes, time in map(str.split, lines):
        memory += int(kibibytes) * 1024
        parts = reversed(time.replace("-", ":").split(":"))
        seconds += sum(float(part) * (1, 60, 3600, 86400)[place] for place, part in enumerate(parts))
    return memory, seconds
