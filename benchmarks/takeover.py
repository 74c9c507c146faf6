"""How long others wait for a private takeover of a computer with many full shells."""

from __future__ import annotations

import statistics
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.harness import McpClient, Report, daemon, need, timed
from jumpseat.client.connection import Connection
from jumpseat.paths import Paths
from jumpseat.protocol.requests import Release, Take

SHELLS = 60
# Moving the cursor makes the emulator lay out every line, which is the scrollback that costs most to copy.
FILL = r"printf '\033[1;32m%0100d\033[m\033[A\n\n' $(seq 10100); echo full; exec cat"


def run(report: Report) -> None:
    need("bwrap")
    with daemon() as home, home.mcp() as agent, Connection.open(Paths.find(home.path)) as person:
        for _ in range(SHELLS):
            agent.call("compute_shell", op="open", command=FILL, wait_for="full", wait_ms=60_000)
        steps = {"going private": Take("sandbox", private=True), "handing back": Release("sandbox")}
        waits: dict[str, list[float]] = {name: [] for name in steps}
        with ThreadPoolExecutor(1) as pool:
            for _ in range(report.rounds(10)):
                for name, request in steps.items():
                    step, longest = pool.submit(partial(person.request, request)), _call(agent)
                    while not step.done():
                        longest = max(longest, _call(agent))
                    step.result()
                    waits[name].append(longest)
        for name, longest_waits in waits.items():
            title = f"{name} with {SHELLS} full shells, another's longest call"
            report.measure(title, statistics.median(longest_waits), unit="s", at_most=0.1)
            report.measure(f"{name}, the worst round", max(longest_waits), unit="s", at_most=0.1)


def _call(agent: McpClient) -> float:
    return timed(lambda: agent.call("compute_target", op="list"))
