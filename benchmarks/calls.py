"""What one call costs an agent over MCP stdio, beside other servers that do the same job."""

from __future__ import annotations

import itertools
import json
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Home, McpClient, Report, daemon, median_time, need, peer, scratch
from support.tmux import Tmux


def run(report: Report) -> None:
    with daemon() as home, scratch() as folder:
        home.run("computer", "add", "here", "--local")
        for name, part in {"shell": _kept_shell, "exec": _one_command, "start": _start}.items():
            if report.wants(name):
                part(report, home, folder)


def _offline(argv: list[str | Path], folder: Path, **settings: str) -> McpClient:
    """A peer with an empty home and no network, since some report to their makers."""
    # Desktop Commander runs `python3` in every call, and a version manager's shim would make it look slow.
    path = os.pathsep.join([os.defpath, *(os.path.dirname(need(program)) for program in ("node", "tmux"))])
    env = {"PATH": path, "HOME": str(folder), "SHELL": "/bin/sh", "LC_ALL": "C.UTF-8", **settings}
    return McpClient([need("unshare"), "--net", "--map-current-user", *argv], env, folder)


def _desktop_commander(folder: Path) -> McpClient:
    program = peer("bench-node/node_modules/.bin/desktop-commander")
    return _offline([program, "--no-onboarding"], folder, DESKTOP_COMMANDER_DISABLE_TELEMETRY="1")


def _by_turns(report: Report, *actions: Callable[[], None]) -> list[float]:
    """The median time of each. They take turns, so that a busy moment does not fall on one alone."""
    turns = [[median_time(action, 15, warm_up=2) for action in actions] for _ in range(report.rounds(10))]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def _kept_shell(report: Report, home: Home, folder: Path) -> None:
    """Both type a sum into bash and look until its result shows."""
    bash, numbers = [need("bash"), "--norc"], itertools.count(1000)

    def write_and_wait() -> None:
        number = next(numbers)
        words = {"chars": f"echo $(({number} + 1))\n", "wait_for": f"^{number + 1}$"}
        assert agent.call("compute_shell", op="write", session_id=opened["session_id"], **words)["matched"]

    def send_and_capture() -> None:
        number = next(numbers)
        server.call("send_keys", pane_id=pane, keys=f"echo $(({number} + 1))")
        while f"\\n{number + 1}" not in json.dumps(server.call("capture_pane", pane_id=pane)):
            pass

    with home.mcp() as agent, Tmux(bash) as tmux:
        opened = agent.call(
            "compute_shell", op="open", target="here", command=" ".join(bash), wait_for="[$#] $"
        )
        pane = tmux.value("pane_id")
        settings = {"LIBTMUX_SOCKET_PATH": tmux.value("socket_path"), "FASTMCP_CHECK_FOR_UPDATES": "off"}
        with _offline([peer("libtmux/bin/libtmux-mcp")], folder, **settings) as server:
            ours, theirs = _by_turns(report, write_and_wait, send_and_capture)
    report.compare("compute_shell write with wait_for", ours, theirs, peer="libtmux-mcp", at_most=0.15)


def _one_command(report: Report, home: Home, folder: Path) -> None:
    def start_process() -> None:
        result = server.call("start_process", command="echo hi", timeout_ms=5000)
        assert "Process started" in result["content"][0]["text"], result

    def execute(target: str) -> None:
        assert agent.call("compute_exec", target=target, command="echo hi")["stdout"] == "hi\n"

    with home.mcp() as agent, _desktop_commander(folder) as server:
        theirs, *ours = _by_turns(report, start_process, lambda: execute("here"), lambda: execute("sandbox"))
    for kind, seconds in zip(("local", "sandbox"), ours, strict=True):
        report.compare(
            f"compute_exec echo hi, {kind}", seconds, theirs, peer="Desktop Commander", at_most=0.33
        )


def _start(report: Report, home: Home, folder: Path) -> None:
    def until_listed(connect: Callable[[], McpClient]) -> float:
        start = time.perf_counter()
        with connect() as server:
            assert server.request("tools/list")["tools"]
            return time.perf_counter() - start

    rounds = [
        (until_listed(home.mcp), until_listed(lambda: _desktop_commander(folder)))
        for _ in range(1 + report.rounds(10))
    ]
    ours, theirs = map(statistics.median, zip(*rounds[1:], strict=True))
    report.compare("jumpseat mcp, start to tools/list", ours, theirs, peer="Desktop Commander", at_most=0.2)
