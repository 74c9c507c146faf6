"""Pods on the test cluster: a command beside `kubectl exec`, and what 30 at once cost this machine."""

from __future__ import annotations

import os
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from unittest import mock

import psutil
import pytest

from benchmarks.harness import Home, Missing, Report, daemon, median_time, timed
from jumpseat.client.connection import Connection
from jumpseat.paths import Paths
from jumpseat.protocol.requests import AddComputer
from support.cluster import Cluster, Namespace
from support.cluster.fixtures import pod_spec

PODS = 30


class Cost(NamedTuple):
    """Of the daemon and all that it has started."""

    processes: int
    memory: int
    descriptors: int
    cpu_seconds: float

    @classmethod
    def of(cls, pid: int) -> Cost:
        family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        return cls(
            len(family),
            sum(each.memory_info().rss for each in family),
            sum(each.num_fds() for each in family),
            sum(sum(each.cpu_times()[:2]) for each in family),
        )


def run(report: Report) -> None:
    try:
        with Cluster() as cluster:
            team = cluster.namespace()
            with mock.patch.dict(os.environ, team.environment), daemon() as home:
                _measure(report, home, team)
    except pytest.skip.Exception as skipped:
        raise Missing(str(skipped)) from None


def _add(home: Home, name: str, *, no_track: bool = False) -> None:
    with Connection.open(Paths.find(home.path)) as person:
        person.request(AddComputer(pod_spec(name, no_track=no_track).as_json()))


def _measure(report: Report, home: Home, team: Namespace) -> None:
    report.measure("one pod, from asking to ready", timed(lambda: _add(home, "p0")))
    command = ["kubectl", "exec", team.names()[0], "--", "echo", "hi"]
    names, pid = [f"p{number}" for number in range(PODS)], home.pid
    with home.mcp() as agent:

        def echo(name: str = "p0") -> None:
            assert agent.call("compute_exec", target=name, command="echo hi")["stdout"] == "hi\n"

        def open_shell(name: str) -> None:
            agent.call("compute_shell", op="open", target=name, chars="echo $((6*7))\n", wait_for="42")

        _add(home, "untracked", no_track=True)
        turns = [
            (
                median_time(lambda: subprocess.run(command, check=True, capture_output=True), 4, warm_up=1),
                median_time(echo, 30),
                median_time(lambda: echo("untracked"), 30),
            )
            for _ in range(report.rounds(10))
        ]
        theirs, tracked, untracked = map(statistics.median, zip(*turns, strict=True))
        report.compare("a command", tracked, theirs, peer="kubectl exec", at_most=0.05)
        report.compare("a command, with --no-track", untracked, theirs, peer="kubectl exec", at_most=0.05)
        home.run("computer", "remove", "untracked", "--yes")
        open_shell("p0")
        one = Cost.of(pid)
        with ThreadPoolExecutor(PODS) as pool:
            took = timed(lambda: list(pool.map(lambda name: _add(home, name), names[1:])))
        report.measure(f"{PODS - 1} more at once, until all are ready", took)
        for name in names[1:]:
            open_shell(name)
            echo(name)
        time.sleep(5)
        before, seconds = Cost.of(pid), report.rounds(60)
        time.sleep(seconds)
        after, more = Cost.of(pid), PODS - 1
        report.measure("processes here with one pod, the daemon included", one.processes, unit="")
        report.measure("memory of those", one.memory, unit="B")
        report.measure(
            "each further pod: processes", (after.processes - one.processes) / more, unit="", at_most=0
        )
        report.measure("each further pod: memory", (after.memory - one.memory) / more, unit="B")
        report.measure("each further pod: descriptors", (after.descriptors - one.descriptors) / more, unit="")
        report.measure(
            "each further pod: processor time to start", (before.cpu_seconds - one.cpu_seconds) / more
        )
        idle = (after.cpu_seconds - before.cpu_seconds) / seconds * 100
        report.measure(f"{PODS} idle pods, share of a core", idle, unit="%")
        rounds, before = report.rounds(100), Cost.of(pid)
        each = median_time(lambda: [echo(name) for name in names], rounds, warm_up=0) / PODS
        report.compare(f"a command among {PODS} pods", each, theirs, peer="kubectl exec")
        used = Cost.of(pid).cpu_seconds - before.cpu_seconds
        report.measure("processor time here for each command", used / rounds / PODS)
    report.measure("stopping them all, homes saved", timed(lambda: home.run("daemon", "stop")))
    report.measure("pods left", len(team.names()), unit="", at_most=0)
