"""Many computers, shells, agents and TUIs at once: nothing is lost, and nothing slows or grows."""

from __future__ import annotations

import contextlib
import itertools
import json
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import psutil

from benchmarks.harness import JUMPSEAT, Home, McpClient, Report, daemon, median_time, need
from jumpseat.client.connection import Connection
from jumpseat.paths import Paths
from jumpseat.protocol.requests import AddComputer, ChangeComputer
from jumpseat.providers.flags import make_spec
from support.tmux import Tmux

COMPUTERS, SHELLS, AGENTS, TUIS = 50, 200, 10, 3


class Seat(NamedTuple):
    """An agent, with the shells that only it uses."""

    agent: McpClient
    shells: list[tuple[str, str]]  # computer, id


def run(report: Report) -> None:
    need("bwrap")
    with daemon() as alone, alone.mcp() as lone_agent, crowd() as (home, seats):
        lone = Seat(lone_agent, [("sandbox", _open(lone_agent, "sandbox"))])
        process = psutil.Process(home.pid)
        time.sleep(5)
        before, seconds = sum(process.cpu_times()[:2]), report.rounds(30)
        time.sleep(seconds)
        busy = (sum(process.cpu_times()[:2]) - before) / seconds * 100
        report.measure("idle daemon, share of a core", busy, unit="%", at_most=1)
        report.measure("idle daemon, memory", process.memory_info().rss, unit="B", at_most=300e6)
        _compare_calls(report, seats[0], lone)
        if report.wants("calls"):
            _count_losses(report, home, seats)
            report.measure(
                "daemon's memory after those calls", process.memory_info().rss, unit="B", at_most=300e6
            )


@contextlib.contextmanager
def crowd() -> Iterator[tuple[Home, list[Seat]]]:
    """Half of the computers are sandboxes and half are local. Each TUI is a real one, in tmux."""
    with daemon() as home, contextlib.ExitStack() as stack:
        names = [f"c{number}" for number in range(COMPUTERS)]
        with Connection.open(Paths.find(home.path)) as person:
            person.request(ChangeComputer("sandbox", "remove"))
            for number, name in enumerate(names):
                person.request(
                    AddComputer(make_spec(name, sandbox=number % 2 == 0, local=number % 2 == 1).as_json())
                )
        seats = [Seat(stack.enter_context(home.mcp()), []) for _ in range(AGENTS)]
        for number in range(SHELLS):
            seat, name = seats[number % AGENTS], names[number * COMPUTERS // SHELLS]
            seat.shells.append((name, _open(seat.agent, name)))
        # They watch computers that the timed agent does not use, as the lone daemon has no TUI to draw for.
        for name in names[3 : 3 + 5 * TUIS : 5]:
            stack.enter_context(Tmux([JUMPSEAT, "watch", name], env=home.env)).see("ready")
        yield home, seats


def exchange(seat: Seat, number: int) -> bool:
    """One call, and whether its result is exactly this caller's own. One in ten starts a process."""
    computer, shell = seat.shells[number // 10 % len(seat.shells)]
    token = f"{shell}:{number}"
    if number % 10 == 0:
        return bool(
            seat.agent.call("compute_exec", target=computer, command=f"echo {token}")["stdout"]
            == f"{token}\n"
        )
    said = seat.agent.call("compute_shell", op="write", session_id=shell, chars=f"{token}\n", wait_for="\n")
    return bool(said["output"] == f"{token}\r\n")


def _open(agent: McpClient, computer: str) -> str:
    command = "stty -echo; echo ready; exec cat"
    opened = agent.call("compute_shell", op="open", target=computer, command=command, wait_for="ready\n")
    return str(opened["session_id"])


def _compare_calls(report: Report, crowded: Seat, lone: Seat) -> None:
    """The two daemons take turns, so that both meet the same noise."""
    for name, numbers in (
        ("compute_shell write", itertools.repeat(1)),
        ("compute_exec", itertools.repeat(0)),
    ):
        times: dict[bool, list[float]] = {True: [], False: []}
        for _ in range(report.rounds(10)):
            for seat in (crowded, lone):
                took = median_time(lambda seat=seat, numbers=numbers: exchange(seat, next(numbers)), 100)
                times[seat is crowded].append(took)
        ours, theirs = statistics.median(times[True]), statistics.median(times[False])
        report.compare(f"{name} at that size", ours, theirs, peer="one computer", at_most=1.5)


def _count_losses(report: Report, home: Home, seats: list[Seat]) -> None:
    each = report.rounds(100_000) // AGENTS

    def logged() -> int:
        entries = map(json.loads, home.run("log", "--json").splitlines())
        return sum(entry["kind"] == "call" and entry["outcome"] == "ok" for entry in entries)

    before, began = logged(), time.perf_counter()
    with ThreadPoolExecutor(AGENTS) as pool:
        right = sum(pool.map(lambda seat: sum(exchange(seat, number) for number in range(each)), seats))
    total = each * AGENTS
    report.measure(f"calls a second from {AGENTS} agents", total / (time.perf_counter() - began), unit="")
    report.measure(f"wrong or lost results in {total:,} calls", total - right, unit="", at_most=0)
    report.measure("calls missing from the journal", abs(total - (logged() - before)), unit="", at_most=0)
