"""Twenty minutes of the load benchmark's crowd, with churn: memory, descriptors and processes stay flat."""

from __future__ import annotations

import itertools
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.harness import Report, need
from benchmarks.load import Seat, crowd, exchange
from jumpseat.protocol.state import MAX_LOG

MINUTES = 20
_SAMPLE_SECONDS = 5
_CALL_PAUSE_SECONDS = 0.1


def run(report: Report) -> None:
    need("bwrap")
    with crowd() as (home, seats), ThreadPoolExecutor(len(seats)) as pool:
        process, stop = psutil.Process(home.pid), threading.Event()
        # The log in memory grows up to its bound, so it is filled before the clock starts.
        fill = report.rounds(MAX_LOG) // len(seats) + 200
        list(pool.map(lambda seat: all(exchange(seat, number) for number in range(fill)), seats))
        workers = [pool.submit(_work, seat, stop) for seat in seats]
        samples = []
        try:
            for number in range(report.rounds(MINUTES) * 60 // _SAMPLE_SECONDS):
                time.sleep(_SAMPLE_SECONDS)
                samples.append((process.memory_info().rss, process.num_fds(), len(process.children(True))))
                with home.mcp("--name", "visitor") as visitor:
                    visitor.call("compute_target", op="list")
                if number % 6 == 0:
                    home.run("computer", "add", "brief", "--sandbox")
                    home.run("computer", "remove", "brief", "--yes")
        finally:
            stop.set()
        report.measure(
            "wrong or lost results", sum(worker.result() for worker in workers), unit="", at_most=0
        )
    quarter = len(samples) // 4
    columns = zip(*samples, strict=True)
    for name, unit, values in zip(
        ("memory", "descriptors", "processes"), ("B", "", ""), columns, strict=True
    ):
        early, late = statistics.median(values[quarter : 2 * quarter]), statistics.median(values[-quarter:])
        report.compare(f"{name}, last quarter", late, early, peer="second quarter", unit=unit, at_most=1.05)


def _work(seat: Seat, stop: threading.Event) -> int:
    """Calls steadily, now and then in a shell that it opens and ends. Returns how many results were wrong."""
    wrong = 0
    for number in itertools.count():
        if stop.wait(_CALL_PAUSE_SECONDS):
            break
        wrong += not exchange(seat, number)
        if number % 20 == 0:
            computer = seat.shells[0][0]
            said = seat.agent.call(
                "compute_shell", op="open", target=computer, command="seq 2000; cat", wait_for="2000"
            )
            wrong += not said["matched"]
            seat.agent.call("compute_shell", op="kill", session_id=said["session_id"])
    return wrong
