"""A killed daemon's computers and shells are back about as soon as they could be started afresh."""

from __future__ import annotations

import statistics
import time

import psutil

from benchmarks.harness import Home, Report, daemon, need
from benchmarks.load import COMPUTERS, SHELLS
from jumpseat.client.connection import Connection
from jumpseat.paths import Paths
from jumpseat.protocol.requests import AddComputer, CallTool
from jumpseat.providers.flags import make_spec

NAMES = [f"c{number}" for number in range(COMPUTERS)]
# Each has a full scrollback, which a fresh start is not charged for.
FILL = "seq -f 'ok tests/test_%.0f.py' 10000\n"


def run(report: Report) -> None:
    need("bwrap")
    afresh, back = [], []
    with daemon() as home:
        with Connection.open(paths := Paths.find(home.path)) as person:
            for number, name in enumerate(NAMES):
                # An empty home, so that no slow start-up file counts against a fresh start.
                local = {"local": True, "env": [f"HOME={home.path}"]}
                kind = {"sandbox": True, "network": "none"} if number % 2 else local
                person.request(AddComputer(make_spec(name, **kind).as_json()))
        for _ in range(report.rounds(3)):
            home.run("daemon", "stop")
            began = time.perf_counter()
            with Connection.open(paths) as person:
                shells = [
                    _call(person, op="open", target=NAMES[number % COMPUTERS], wait_for="[$#] $")
                    for number in range(SHELLS)
                ]
                afresh.append(time.perf_counter() - began)
                for shell in shells:
                    _call(person, op="write", session_id=shell, chars=FILL, wait_for="test_10000")
                psutil.Process(person.welcome.pid).kill()
            back.append(_take_up(home, shells))
    name = f"{COMPUTERS} computers and {SHELLS} shells, after kill -9"
    report.compare(name, statistics.median(back), statistics.median(afresh), peer="started afresh", at_most=2)


def _take_up(home: Home, shells: list[str]) -> float:
    """Until each has answered a command."""
    time.sleep(0.2)
    began = time.perf_counter()
    with Connection.open(Paths.find(home.path)) as person:
        for shell in shells:
            _call(person, op="write", session_id=shell, chars="echo $((6 * 7))\n", wait_for="42")
    return time.perf_counter() - began


def _call(person: Connection, **arguments: object) -> str:
    result = person.request(CallTool("compute_shell", arguments)).structured or {}
    assert result.get("matched"), result
    return str(result["session_id"])
