"""A generated session of 10,000 calls: exported as a page, opened in Chromium, and compared with a copy."""

from __future__ import annotations

import asyncio
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from benchmarks.harness import JUMPSEAT, Report, need, scratch, timed

_SHOWN = "!!document.querySelector('.row') && !!document.querySelector('#details h2') && performance.now()"


def run(report: Report) -> None:
    from benchmarks.replay_session import generate

    need("chromium")
    with scratch() as home:
        pages = {}
        for name, scale in (("small", 0.01), ("hour", 1)):
            generate(folder := home / name, scale)
            pages[name] = home / f"{name}.html"
            seconds = _command("export", folder, "-o", pages[name])
        report.measure("export as a page", seconds)
        report.measure("size of the page", pages["hour"].stat().st_size, unit="B")
        small, hour = (asyncio.run(_open(page, report.rounds(5))) for page in pages.values())
        report.measure("list and first call shown", hour["shown"], at_most=2)
        report.compare("the same", hour["shown"], small["shown"], peer="100 calls")
        report.measure("all of the page loaded", hour["loaded"], at_most=2)
        report.measure("first search", hour["search"])
        shutil.copytree(folder, home / "copy")
        report.measure("diff of two such sessions", _command("diff", folder, home / "copy"))


def _command(*words: object) -> float:
    return timed(lambda: subprocess.run([JUMPSEAT, *map(str, words)], check=True, capture_output=True))


async def _open(page: Path, rounds: int) -> dict[str, float]:
    from support.own_browser import own_browser

    figures: dict[str, list[float]] = {"shown": [], "loaded": [], "search": []}
    async with own_browser() as browser:
        for _ in range(rounds):
            async with browser.tab(page.as_uri()) as tab:
                await tab.expect(_SHOWN, bool)
                figures["shown"].append(await tab.evaluate(_SHOWN) / 1000)
                await tab.expect("document.readyState", "complete")
                loaded = await tab.evaluate("performance.getEntriesByType('navigation')[0].domComplete")
                figures["loaded"].append(loaded / 1000)
                began = time.perf_counter()
                await tab.evaluate("search('unused variable')")
                figures["search"].append(time.perf_counter() - began)
    return {name: statistics.median(values) for name, values in figures.items()}
