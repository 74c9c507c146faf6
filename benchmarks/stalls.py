"""How long one caller's heavy request holds up all the others: the event loop's longest stall."""

from __future__ import annotations

import contextlib
import json
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import msgspec

from benchmarks import _large_server
from benchmarks.harness import JUMPSEAT, Home, McpClient, Report, scratch
from jumpseat.client.connection import Connection
from jumpseat.core.computers import MAX_COMPUTERS
from jumpseat.paths import Paths, private_folder
from jumpseat.protocol.inspect import GuessTool, Inspect, Scope
from jumpseat.protocol.requests import AddComputer, ChangeComputer
from jumpseat.providers.flags import make_spec

GOAL_SECONDS = 0.1
Measure = Callable[[str, Callable[[], object]], None]


def run(report: Report) -> None:
    with _watched(report, sandboxes=MAX_COMPUTERS - 1) as (home, measure):
        _many_computers(home, measure)
    with _watched(report, sandboxes=0) as (home, measure):
        _large_results(home, measure)
        _many_files(home, measure)


@contextlib.contextmanager
def _watched(report: Report, sandboxes: int) -> Iterator[tuple[Home, Measure]]:
    """Sandboxes have the most tools. They are only defined, since nothing that is measured starts one."""
    with scratch() as folder:
        specs = [make_spec(f"desk{number}", sandbox=True) for number in range(sandboxes)]
        stored = {"version": 1, "computers": specs, "default_removed": True}
        (private_folder(Paths.find(folder).state) / "computers.json").write_bytes(msgspec.json.encode(stored))
        home, argv = Home(folder), [sys.executable, "-m", "benchmarks._watched_daemon", str(folder)]
        with subprocess.Popen(argv, env=home.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as daemon:

            def stall(action: Callable[[], object]) -> float:
                assert daemon.stdin and daemon.stdout
                action()
                daemon.stdin.write(b"\n")
                daemon.stdin.flush()
                return float(daemon.stdout.readline())

            def measure(name: str, action: Callable[[], object]) -> None:
                if report.wants(name):
                    stall(lambda: None)
                    stalls = [stall(action) for _ in range(report.rounds(3))]
                    report.measure(name, statistics.median(stalls), at_most=GOAL_SECONDS)

            stall(lambda: None)
            yield home, measure


def _many_computers(home: Home, measure: Measure) -> None:
    def connect(*flags: str) -> None:
        with home.mcp(*flags) as agent:
            agent.request("tools/list")

    with Connection.open(Paths.find(home.path)) as person, contextlib.ExitStack() as stack:
        agent, *_ = [stack.enter_context(home.mcp()) for _ in range(10)]

        def call(name: str, **arguments: str) -> Callable[[], object]:
            return partial(agent.request, "tools/call", {"name": name, "arguments": arguments})

        def add() -> None:
            person.request(AddComputer(make_spec("more", local=True).as_json()))
            person.request(ChangeComputer("more", "remove"))

        measure("a mistyped tool", call("desk150_computer_scrennshot"))
        measure("a tool's name that is like none", call("please_take_a_picture_of_the_screen_" * 3))
        measure("toolbox open, mistyped", call("toolbox", open="desk150_computer_scrennshot"))
        measure("toolbox search", call("toolbox", search="take a picture of the screen"))
        measure("connect and list", connect)
        measure("connect and list with --prefixed", partial(connect, "--prefixed"))
        measure("add a computer, with 10 agents connected", add)
        measure("the inspector", partial(person.request, Inspect(Scope(prefixed=True))))
        measure("the inspector's guess", partial(person.request, GuessTool("desk150_computer_scrennshot")))


def _large_results(home: Home, measure: Measure) -> None:
    home.run(
        "computer", "add", "large", "--mcp-command", shlex.join([sys.executable, _large_server.__file__])
    )
    argv = [JUMPSEAT, "mcp", "--prefixed"]
    hurried = {**home.env, "MCP_TOOL_TIMEOUT": "1000"}
    with (
        home.mcp("--prefixed", "--script") as script,
        McpClient(argv, home.env, home.path, name="claude-code") as model,
        McpClient(argv, hurried, home.path, name="claude-code") as hurried_model,
    ):

        def late(shape: str) -> None:
            id = hurried_model.call("large_get", shape=shape, seconds=0.6)["operation_id"]
            while f"Operation {id} " not in str(hurried_model.call("toolbox", search="large"))[:100_000]:
                time.sleep(0.1)

        for shape in _large_server.SHAPES:
            measure(f"60 MB of {shape}, to a script", partial(script.call, "large_get", shape=shape))
            measure(f"60 MB of {shape}, to a model", partial(model.call, "large_get", shape=shape))
            measure(f"60 MB of {shape}, to a model, late", partial(late, shape))


def _many_files(home: Home, measure: Measure) -> None:
    def undo() -> None:
        last = json.loads(home.run("log", "--json").splitlines()[-1])
        home.run("undo", last["id"], "--yes")

    home.run("computer", "add", "files", "--sandbox", "--network", "none")
    home.run("exec", "files", "--", "for n in $(seq 20000); do seq $n $((n + 50)) > $n; done")
    measure("a command that changes 20,000 files", partial(home.run, "exec", "files", "--", "sed -i 9d *"))
    measure("an undo of that", undo)
