"""One job on a web site beside Playwright's MCP server, and how soon a viewer gets a page's new text."""

from __future__ import annotations

import asyncio
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.harness import Home, McpClient, Report, daemon, need, peer, scratch
from jumpseat.client.live import LiveSource
from jumpseat.paths import Paths

SHOP = Path(__file__).parents[1] / "tests" / "support" / "shop.py"
# Each key changes a word in view. A row is 10 nodes.
CHANGING = """<!doctype html><body style="font:14px sans-serif"
onkeydown="count.textContent = 'Count ' + ++keys">
<h1 id=count>Count 0</h1><table>{}</table><script>var keys = 0</script>"""
ROW = "<tr><td>Row {0}<td><a href=#>Open</a><td>North Mill<td>{0}.50"


class Tally:
    """What a model is sent for one job, and how long each step takes."""

    def __init__(self, client: McpClient) -> None:
        self._client = client
        self.size, self.seconds = 0, []

    def call(self, tool: str, /, **arguments: Any) -> str:
        began = time.perf_counter()
        result = self._client.call(tool, **arguments)
        self.seconds.append(time.perf_counter() - began)
        text = result["content"][0]["text"] if "content" in result else json.dumps(result, ensure_ascii=False)
        self.size += len(text.encode())
        return text


def run(report: Report) -> None:
    for program in ("Xvfb", "openbox", "chromium"):
        need(program)
    with daemon() as home, _shop() as site:
        home.run("computer", "add", "desk", "--sandbox", "--prefix", "", "--network", "host")
        with home.mcp() as agent:
            if report.wants("job"):
                _jobs(report, agent, site)
            if report.wants("text"):
                asyncio.run(_text_follows(report, home, agent))


def _jobs(report: Report, agent: McpClient, site: str) -> None:
    for manner, searches in (("reading pages whole", False), ("only searching them", True)):
        rounds = []
        for _ in range(report.rounds(5)):
            with _playwright() as (playwright, folder):
                rounds.append((_ours(agent, site, searches), _theirs(playwright, folder, site, searches)))
        ours, theirs = zip(*rounds, strict=True)
        sizes = [statistics.median(each.size for each in side) / 1000 for side in (ours, theirs)]
        steps = [statistics.median(statistics.mean(each.seconds) for each in side) for side in (ours, theirs)]
        report.compare(f"{manner}: sent to the model", *sizes, peer="Playwright MCP", unit="kB", at_most=0.5)
        report.compare(f"{manner}: a step", *steps, peer="Playwright MCP", at_most=1)
        report.compare(
            f"{manner}: calls", len(ours[0].seconds), len(theirs[0].seconds), peer="Playwright MCP", unit=""
        )


def _ours(agent: McpClient, site: str, searches: bool) -> Tally:
    agent.call("compute_write_file", path="~/receipt.txt", content="paid")
    agent.call("compute_computer", action="open_url", url="about:blank")
    tally = Tally(agent)

    def do(action: str, **arguments: Any) -> str:
        return tally.call("compute_computer", action=action, **arguments)

    def ref(words: str, text: str = "") -> str:
        text = do("read", query=words) if searches else text
        return re.search(rf'\[(e\d+)\] \w+ \\"{words}', text)[1]

    def look() -> str:
        return "" if searches else do("read")

    do("open_url", url=site)
    do("fill", ref=ref("Filter", look()), text="9338")
    do("click", ref=ref("Invoice 204", look()))
    page = look()
    assert "download" in do("click", ref=ref("Download PDF", page))
    do("fill", ref=ref("Receipt", page), text="~/receipt.txt")
    assert "dialog" in do("click", ref=ref("Mark as paid", page))
    do("click", label="OK")
    do("wait", text="Paid, with thanks")
    agent.call("compute_computer", action="hotkey", keys=["Control", "w"])
    return tally


def _theirs(playwright: McpClient, folder: Path, site: str, searches: bool) -> Tally:
    (folder / "receipt.txt").write_text("paid")
    playwright.call("browser_navigate", url="about:blank")
    tally = Tally(playwright)

    def ref(words: str, text: str = "") -> str:
        text = tally.call("browser_find", text=words) if searches else text
        return re.search(rf'(?:textbox|link|button) "{words}".*?ref=(\w+)', text)[1]

    def look() -> str:
        return "" if searches else tally.call("browser_snapshot")

    tally.call("browser_navigate", url=site)
    tally.call("browser_type", target=ref("Filter", look()), text="9338")
    tally.call("browser_click", target=ref("Invoice 204", look()))
    tally.call("browser_tabs", action="select", index=1)
    page = look()
    tally.call("browser_click", target=ref("Download PDF", page))
    tally.call("browser_click", target=ref("Receipt", page))
    tally.call("browser_file_upload", paths=[str(folder / "receipt.txt")])
    tally.call("browser_click", target=ref("Mark as paid", page))
    tally.call("browser_handle_dialog", accept=True)
    tally.call("browser_wait_for", text="Paid, with thanks")
    return tally


async def _text_follows(report: Report, home: Home, agent: McpClient) -> None:
    """From the call that presses a key, to the frame whose text shows what the key changed."""
    viewer, frames = LiveSource(Paths.find(home.path)), asyncio.Queue()
    await viewer.open()
    viewer.watch_desktop("desk", lambda frame: frames.put_nowait((time.perf_counter(), frame)))

    async def shown(text: str) -> float:
        async with asyncio.timeout(30):
            while True:
                moment, frame = await frames.get()
                if frame.text and any(words.text == text for words in frame.text.words):
                    return moment

    for nodes in (400, 20_000):
        page = CHANGING.format("".join(map(ROW.format, range(nodes // 10))))
        agent.call("compute_write_file", path="~/changing.html", content=page)
        agent.call("compute_computer", action="open_url", url="/home/agent/changing.html")
        await shown("Count 0")
        delays = []
        for count in range(1, report.rounds(30) + 1):
            await asyncio.sleep(0.6)
            began = time.perf_counter()
            agent.call("toolbox", run="computer_key", arguments={"keys": ["a"]})
            delays.append(await shown(f"Count {count}") - began)
        report.measure(f"text follows a change, {nodes:,} nodes", statistics.median(delays), at_most=0.3)
        report.measure("the slowest of them", max(delays))
    await viewer.close()


@contextmanager
def _shop() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, SHOP, str(port)], stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.kill()


@contextmanager
def _playwright() -> Iterator[tuple[McpClient, Path]]:
    """Headless, and without Chromium's sandbox, which both favour it."""
    program = peer("node/node_modules/.bin/playwright-mcp")
    argv = [program, "--headless", "--isolated", "--no-sandbox", "--executable-path", need("chromium")]
    with (
        scratch() as folder,
        McpClient(argv, {"PATH": os.environ["PATH"], "HOME": str(folder)}, folder) as client,
    ):
        yield client, folder
