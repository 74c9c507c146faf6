"""Screenshots and clicks over MCP, on a changing page, against the usual ways to get them."""

from __future__ import annotations

import socket
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx
import psutil

from benchmarks.harness import Home, McpClient, Missing, Report, daemon, need, peer, timed

PAGE = """<!doctype html><title>Changing</title><body style="margin:0;font:16px sans-serif;overflow:hidden">
<div id=rows></div><script>
let tick = 0;
setInterval(() => rows.innerHTML = Array.from({length: 26}, (_, row) =>
  `<div style="padding:4px;background:hsl(${(row + tick) * 13 % 360} 70% 88%)">` +
  `Row ${row + tick}: ${"the quick brown fox jumps over the lazy dog. ".repeat(3)}</div>`
).join("") + tick++, 100);
</script>"""
# The peers run in the sandbox, on the same screen, and are timed there.
TIMER = """
import statistics, subprocess, sys, time
times = []
for _ in range(int(sys.argv[1]) + 1):
    time.sleep(0.13)
    start = time.perf_counter()
    subprocess.run(sys.argv[2], shell=True, check=True, stdout=subprocess.DEVNULL)
    times.append(time.perf_counter() - start)
print(statistics.median(times[1:]))
"""
_PAUSE = 0.17  # so that each call meets a changed screen, and gets pictures of its own


def run(report: Report) -> None:
    for program in ("Xvfb", "openbox", "chromium", "scrot", "convert", "xdotool"):
        need(program)
    with daemon() as home:
        # The host's network lets this process reach the reference driver, which runs in the sandbox too.
        home.run("computer", "add", "desk", "--sandbox", "--prefix", "", "--network", "host", *_peer_mounts())
        with home.mcp("--prefixed") as agent:
            agent.call("compute_write_file", path="~/page.html", content=PAGE)
            agent.call("compute_write_file", path="~/timer.py", content=TIMER)
            agent.call("compute_computer", action="open_url", url="/home/agent/page.html")
            if report.wants("screenshot"):
                _screenshots(report, home, agent)
            if report.wants("click"):
                _clicks(report, agent)
            if report.wants("typing"):
                _typing(report, agent)
            if report.wants("still"):
                _still(report, home, agent)


def _screenshots(report: Report, home: Home, agent: McpClient) -> None:
    rounds = report.rounds(30)
    ours = _paced(lambda: agent.call("computer_screenshot"), rounds)
    usual = _in_sandbox(agent, "scrot -o /tmp/a.png && convert /tmp/a.png /tmp/b.png", max(rounds // 3, 3))
    report.compare("PNG screenshot", ours, usual, peer="scrot + convert", at_most=0.33)
    with _reference_driver(agent) as driver:
        theirs = _paced(_over_http(driver, "computer_screenshot"), rounds)
    ours = _paced(_over_http(home.run("computer", "url", "desk").strip(), "computer_screenshot"), rounds)
    report.compare("PNG screenshot, both over HTTP", ours, theirs, peer="AgentEnv reference", at_most=1)


def _clicks(report: Report, agent: McpClient) -> None:
    agent.call("computer_screenshot")
    ours = _paced(lambda: agent.call("computer_click", x=1200, y=700), report.rounds(50))
    theirs = _in_sandbox(agent, "exec xdotool mousemove 1200 700 click 1", report.rounds(15))
    report.compare(
        "click, with its before and after pictures", ours, theirs, peer="xdotool click", at_most=0.1
    )


def _typing(report: Report, agent: McpClient) -> None:
    agent.call("compute_computer", action="open_url", url="data:text/html,<textarea autofocus></textarea>")
    for name, text in (
        ("ASCII", "Typing 123. " * 25),
        ("distinct CJK", "".join(map(chr, range(20000, 20300)))),
    ):
        report.measure(f"typing 300 {name} characters", timed(lambda: agent.call("computer_type", text=text)))  # noqa: B023


def _still(report: Report, home: Home, agent: McpClient) -> None:
    """Everything counts: the daemon, the guest, the X server and the browser, with a viewer connected."""
    from jumpseat.client.connection import Connection
    from jumpseat.paths import Paths
    from jumpseat.protocol import requests as rq

    agent.call("compute_computer", action="open_url", url="data:text/html,<h1>Still</h1>")
    top, seconds = psutil.Process(home.pid), report.rounds(30)
    with Connection.open(Paths.find(home.path)) as viewer:
        viewer.request(rq.WatchDesktop(100, "desk"))
        time.sleep(20)  # Chromium has chores of its own after a page loads.
        processes = [top, *top.children(recursive=True)]
        before = [_cpu(process) for process in processes]
        time.sleep(seconds)
        used = [max(_cpu(process) - earlier, 0) for process, earlier in zip(processes, before, strict=True)]
    report.measure(
        "a still desktop, watched: all its processes", 100 * sum(used) / seconds, unit="% core", at_most=3
    )
    report.measure("of which the daemon", 100 * used[0] / seconds, unit="% core")


def _cpu(process: psutil.Process) -> float:
    try:
        return float(sum(process.cpu_times()[:2]))
    except psutil.NoSuchProcess:
        return 0


def _paced(action: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds + 2):
        time.sleep(_PAUSE)
        times.append(timed(action))
    return statistics.median(times[2:])


def _in_sandbox(agent: McpClient, command: str, rounds: int) -> float:
    done = agent.call("compute_exec", command=f"python3 ~/timer.py {rounds} '{command}'", wait_seconds=300)
    if not done["success"]:
        raise RuntimeError(done["stderr"])
    return float(done["stdout"])


def _peer_mounts() -> list[str]:
    python = peer("agentenv/bin/python")
    folders = {str(python.parents[1].resolve()), str(python.resolve().parents[1])} - {"/usr"}
    return [word for folder in sorted(folders) for word in ("--mount", f"{folder}:{folder}:ro")]


@contextmanager
def _reference_driver(agent: McpClient) -> Iterator[str]:
    python = peer("agentenv/bin/python")
    folder = python.parents[1].resolve()
    script = next(folder.glob("lib/*/site-packages/agent_env/drivers/envs/reference/driver.py"), None)
    if script is None:
        raise Missing("AgentEnv's reference driver is not installed; run scripts/peers")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = f"MCP_HOST=127.0.0.1 MCP_PORT={port} PYTHONPATH={script.parents[4]} {python.resolve()} {script}"
    shell = agent.call("compute_shell", op="open", command=command, wait_for="running on", wait_ms=60_000)
    try:
        if not shell["matched"]:
            raise RuntimeError(f"the reference driver did not start: {shell['output']}")
        yield f"http://127.0.0.1:{port}"
    finally:
        agent.call("compute_shell", op="kill", session_id=shell["session_id"])


def _over_http(url: str, tool: str) -> Callable[[], None]:
    client = httpx.Client(
        headers={"Accept": "application/json, text/event-stream"}, trust_env=False, timeout=60
    )

    def post(**message: Any) -> httpx.Response:
        return client.post(f"{url}/mcp", json={"jsonrpc": "2.0", **message}).raise_for_status()

    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "bench", "version": "1"},
    }
    if session := post(id=0, method="initialize", params=hello).headers.get("mcp-session-id"):
        client.headers["mcp-session-id"] = session
    post(method="notifications/initialized")

    def call() -> None:
        answer = post(id=time.monotonic_ns(), method="tools/call", params={"name": tool, "arguments": {}})
        if b"image/png" not in answer.content:
            raise RuntimeError(f"{tool}: {answer.text[:500]}")

    return call
