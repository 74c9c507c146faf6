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
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "SHELL": "/bin/sh",
        "LC_ALL": "C.UTF-8",
        **settings,
    }
    return McpClient([need("unshare"), "--net", "--map-current-user", *argv], env, folder)


def _desktop_commander(folder: Path) -> McpClient:
    program = peer("bench-node/node_modules/.bin/desktop-commander")
    return _offline([program, "--no-onboarding"], folder, DESKTOP_COMMANDER_DISABLE_TELEMETRY="1")


def _kept_shell(report: Report, home: Home, folder: Path) -> None:
    """Both type a sum into bash and look until its result shows."""
    bash, numbers = [need("bash"), "--norc"], itertools.count(1000)
    with home.mcp() as agent:
        opened = agent.call(
            "compute_shell", op="open", target="here", command=" ".join(bash), wait_for="[$#] $"
        )

        def write_and_wait() -> None:
            number = next(numbers)
            words = {"chars": f"echo $(({number} + 1))\n", "wait_for": f"^{number + 1}$"}
            assert agent.call("compute_shell", op="write", session_id=opened["session_id"], **words)[
                "matched"
            ]

        ours = median_time(write_and_wait, report.rounds(500))

    with Tmux(bash) as tmux:
        pane = tmux.value("pane_id")
        settings = {"LIBTMUX_SOCKET_PATH": tmux.value("socket_path"), "FASTMCP_CHECK_FOR_UPDATES": "off"}
        with _offline([peer("libtmux/bin/libtmux-mcp")], folder, **settings) as server:

            def send_and_capture() -> None:
                number = next(numbers)
                server.call("send_keys", pane_id=pane, keys=f"echo $(({number} + 1))")
                while f"\\n{number + 1}" not in json.dumps(server.call("capture_pane", pane_id=pane)):
                    pass

            theirs = median_time(send_and_capture, report.rounds(50))
    report.compare("compute_shell write with wait_for", ours, theirs, peer="libtmux-mcp", at_most=0.15)


def _one_command(report: Report, home: Home, folder: Path) -> None:
    with _desktop_commander(folder) as server:

        def start_process() -> None:
            result = server.call("start_process", command="echo hi", timeout_ms=5000)
            assert "\nhi" in result["content"][0]["text"], result

        theirs = median_time(start_process, report.rounds(100))

    with home.mcp() as agent:
        for kind, target in {"local": "here", "sandbox": "sandbox"}.items():

            def execute(target: str = target) -> None:
                assert agent.call("compute_exec", target=target, command="echo hi")["stdout"] == "hi\n"

            ours = median_time(execute, report.rounds(500))
            report.compare(
                f"compute_exec echo hi, {kind}", ours, theirs, peer="Desktop Commander", at_most=0.33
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
