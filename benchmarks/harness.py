"""What benchmarks share: the report, a throwaway daemon, and an MCP client that costs almost nothing.

A benchmark is a module here with `run(report)`, plain or async:

    def run(report):
        with daemon() as home, home.mcp() as agent:
            ours = median_time(lambda: agent.call("compute_exec", command="echo hi"), report.rounds(200))
        report.compare("echo hi", ours, theirs, peer="Desktop Commander", at_most=0.33)
"""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

ROOT = Path(__file__).resolve().parents[1]
PEERS = Path(os.environ.get("JUMPSEAT_PEERS", ROOT / ".peers"))
JUMPSEAT = str(Path(sys.executable).with_name("jumpseat"))

# Its input ends with the benchmark, however that ends. In a session of its own, no ctrl+c reaches it.
_MIND_DAEMON = 'trap "" PIPE; "$0" daemon start >/dev/null; echo $?; read -r _; "$0" daemon stop >/dev/null'
_COLUMNS = "{:<50} {:>11} {:>11} {:<20} {:>7}  {:<18} {}"


class Missing(Exception):
    """A program that a benchmark needs is not installed."""


class Figure(NamedTuple):
    name: str
    ours: float | None
    unit: str = ""
    peer: str = ""
    theirs: float | None = None
    goal: str = ""
    met: bool | None = None  # None when there is no goal


class Report:
    """Prints each figure as it is measured. The units "s" and "B" are scaled for reading."""

    def __init__(self, *, quick: bool = False, only: str = "") -> None:
        self.quick = quick
        self.figures: list[Figure] = []
        self._only = only

    def wants(self, part: str) -> bool:
        """Whether `--only` leaves this part in."""
        return self._only.casefold() in part.casefold()

    def rounds(self, full: int) -> int:
        return max(full // 5, 1) if self.quick else full

    def section(self, title: str) -> None:
        print("\n" + _COLUMNS.format(title.upper(), "ours", "theirs", "", "ratio", "goal", "").rstrip())

    def compare(
        self,
        name: str,
        ours: float,
        theirs: float,
        *,
        peer: str,
        unit: str = "s",
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        """A figure whose goal, if it has one, bounds `ours / theirs`."""
        ratio = ours / theirs
        goal, met = _judge(ratio, at_most, at_least, lambda bound: f"{bound:g}x")
        self._add(Figure(name, ours, unit, peer, theirs, goal, met), f"{ratio:.3g}x")

    def measure(
        self,
        name: str,
        ours: float,
        *,
        unit: str = "s",
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        """A figure whose goal, if it has one, is in its own unit."""
        goal, met = _judge(ours, at_most, at_least, lambda bound: _shown(bound, unit))
        self._add(Figure(name, ours, unit, goal=goal, met=met))

    def unmeasured(self, name: str, reason: str) -> None:
        self.figures.append(Figure(name, None, goal=reason, met=False))
        print(f"{name:<50} NOT MEASURED: {reason}", flush=True)

    def summary(self) -> bool:
        """Prints the count of goals, and returns whether all were met."""
        verdicts = [figure.met for figure in self.figures if figure.met is not None]
        print(f"\n{sum(verdicts)} of {len(verdicts)} goals met")
        return all(verdicts)

    def _add(self, figure: Figure, ratio: str = "") -> None:
        self.figures.append(figure)
        verdict = {True: "met", False: "MISSED", None: ""}[figure.met]
        values = (_shown(figure.ours, figure.unit), _shown(figure.theirs, figure.unit))
        print(
            _COLUMNS.format(figure.name, *values, figure.peer, ratio, figure.goal, verdict).rstrip(),
            flush=True,
        )


def _judge(
    value: float, at_most: float | None, at_least: float | None, show: Callable[[float], str]
) -> tuple[str, bool | None]:
    if at_most is not None:
        return f"at most {show(at_most)}", value <= at_most
    if at_least is not None:
        return f"at least {show(at_least)}", value >= at_least
    return "", None


def _shown(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    elif unit == "B":
        value, unit = value / 1e6, "MB"
    return (f"{value:,.0f} {unit}" if abs(value) >= 100 else f"{value:.3g} {unit}").rstrip()


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_time(action: Callable[[], object], rounds: int, *, warm_up: int = 3) -> float:
    return statistics.median([timed(action) for _ in range(warm_up + rounds)][warm_up:])


def need(program: str) -> str:
    """The path of a system program."""
    if found := shutil.which(program):
        return found
    raise Missing(f"{program} is not installed")


def peer(path: str) -> Path:
    """A file that scripts/peers installs."""
    if not (PEERS / path).exists():
        raise Missing(f"{path} is not installed; run scripts/peers --bench")
    return PEERS / path


@contextmanager
def scratch() -> Iterator[Path]:
    """A throwaway folder whose path is short enough for sockets."""
    with tempfile.TemporaryDirectory(prefix="js-bench-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


class McpClient:
    """Talks to one MCP server over stdio, a request at a time. Use it as a context manager."""

    def __init__(
        self, argv: Sequence[str | Path], env: Mapping[str, str], cwd: Path | None = None, name: str = "bench"
    ) -> None:
        self._process = subprocess.Popen(
            argv, env=env, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._requests = 0
        client = {"name": name, "version": "1"}
        self.request(
            "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        )
        self._send({"method": "notifications/initialized"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=5)
        self._process.kill()
        self._process.wait()

    def request(self, method: str, params: Mapping[str, Any] | None = None) -> Any:
        self._requests += 1
        self._send({"id": self._requests, "method": method, "params": params or {}})
        for line in self._process.stdout or ():
            message = json.loads(line)
            if message.get("id") == self._requests and "method" not in message:
                if "error" in message:
                    raise RuntimeError(f"{method}: {message['error']}")
                return message["result"]
        raise RuntimeError(f"the server ended before it answered {method}")

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """A tool's structured result, or else its whole result. A failure raises."""
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        if result.get("isError"):
            raise RuntimeError(f"{tool}: {result['content']}")
        return result.get("structuredContent") or result

    def _send(self, message: Mapping[str, Any]) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()


class Home:
    """A JUMPSEAT_HOME, at `path`, whose daemon is running."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.env = {**os.environ, "JUMPSEAT_HOME": str(path), "LC_ALL": "C.UTF-8"}
        self.env["HOME"] = str(path / "person")  # No one's shell start-up files are measured.
        (path / "person").mkdir(exist_ok=True)

    def run(self, *words: str) -> str:
        """What a `jumpseat` command prints. A failure raises."""
        done = subprocess.run([JUMPSEAT, *words], env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"jumpseat {' '.join(words)}: {done.stderr}")
        return done.stdout

    def mcp(self, *flags: str) -> McpClient:
        """An agent connected through `jumpseat mcp`."""
        return McpClient([JUMPSEAT, "mcp", *flags], self.env, self.path)

    @property
    def pid(self) -> int:
        return int(json.loads(self.run("daemon", "status", "--json"))["pid"])


@contextmanager
def daemon(settings: str = "") -> Iterator[Home]:
    """A daemon in a throwaway home, with `settings` as its config.toml."""
    with scratch() as folder:
        (folder / "config.toml").write_text(settings)
        home = Home(folder)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        argv = ["sh", "-c", _MIND_DAEMON, JUMPSEAT]
        with subprocess.Popen(argv, env=home.env, start_new_session=True, **pipes) as minder:
            try:
                if minder.stdout.readline() != b"0\n":
                    raise RuntimeError("the daemon did not start")
                yield home
            finally:
                minder.communicate()
