"""Floods of output: how fast they reach the screen beside tmux, and what goes on working meanwhile.

Jumpseat records, and has a viewer that must see the final screen. tmux runs detached, so it draws nothing.
Over ssh, both log in to the same sshd on loopback.
"""

from __future__ import annotations

import asyncio
import statistics
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import psutil

from benchmarks import floods
from benchmarks.floods import COLS, ROWS
from benchmarks.harness import Home, Report, daemon, median_time, need, scratch
from jumpseat.client.live import LiveSource
from jumpseat.paths import Paths
from jumpseat.protocol import requests as rq
from jumpseat.protocol.screen import ScreenUpdate
from support.sshd import Sshd
from support.tmux import Tmux

SIZE = 20_000_000
_PATIENCE = 300
_PROMPT = "PS1='prompt''> '; echo rea''dy"
# Without echo, the answers to the queries in a recording do not come back as output.
_SCRIPT = r"""
stty -echo -icanon; printf ready; read -r go
cat {file}
printf '\033[?1049l\033[m\r\nall shown'; touch {file}.sent; sleep 600
"""


class Watched:
    """A shell as a viewer sees it."""

    def __init__(self, live: LiveSource, id: str) -> None:
        self._live, self._id = live, id
        self._changed = asyncio.Event()
        self.rows: dict[int, str] = {}
        self.stop = live.watch_shell(id, self._update)

    def type(self, keys: str) -> None:
        self._live.send(rq.ShellInput(self._id, keys.encode()))

    async def until(self, condition: Callable[[], bool]) -> None:
        async with asyncio.timeout(_PATIENCE):
            while not condition():
                self._changed.clear()
                await self._changed.wait()

    async def see(self, text: str) -> None:
        await self.until(lambda: any(text in row for row in self.rows.values()))

    async def flood(self, command: str) -> None:
        """Starts an endless command, and returns once it is in full flow."""
        self.type(command + "\r")
        await self.until(lambda: not self.prompts())
        await asyncio.sleep(0.5)

    def prompts(self) -> bool:
        return any("prompt>" in row for row in self.rows.values())

    def _update(self, update: ScreenUpdate) -> None:
        self.rows |= {y: row.text for y, row in update.changed.items()}
        self._changed.set()


@asynccontextmanager
async def watched(live: LiveSource, command: str, computer: str = "here") -> AsyncIterator[Watched]:
    """A shell in which `command` has printed "ready"."""
    info = await live.request(rq.OpenShell(computer, COLS, ROWS))
    shell = Watched(live, info.id)
    try:
        shell.type(command + "\r")
        await shell.see("ready")
        yield shell
    finally:
        shell.stop()
        await live.request(rq.CloseShell(info.id))


async def run(report: Report) -> None:
    need("tmux")
    with scratch() as folder, Sshd(folder) as sshd, daemon('default_computer = "here"') as home:
        config = str(sshd.client_config(folder))
        home.run("computer", "add", "here", "--local")
        home.run("computer", "add", "far", "--ssh", "box", "--ssh-config", config)
        live = LiveSource(Paths.find(home.path))
        await live.open()
        try:
            here, far = partial(_typed, live, "here"), partial(_typed, live, "far")
            for name, source in floods.SCROLLING.items():
                await _race(report, name, source, here, goal=1)
            for name, source in floods.REDRAWS.items():
                await _race(report, name, source, here, goal=0.6)
            awaited = partial(_awaited, live, home)
            await _race(report, "passing tests, with wait_for", floods.passing_tests, awaited, goal=1.5)
            ssh = [need("ssh"), "-t", "-F", config, "box"]
            for name, source in floods.SCROLLING.items():
                await _race(report, f"{name}, over ssh", source, far, goal=1, through=ssh)
            if report.wants("yes"):
                await _during_yes(report, home, live)
            if report.wants("ctrl+c"):
                await _interrupt(report, live, "yes", "yes", 0.2)
                await _interrupt(report, live, "yes over ssh", "yes", 0.2, computer="far")
                # None of this can be skipped, so it is about the slowest output there is.
                await _interrupt(report, live, "random bytes", r"tr -d '\033\016' </dev/urandom", None)
        finally:
            await live.close()


async def _race(
    report: Report,
    name: str,
    source: floods.Source,
    show: Callable[[Path], Awaitable[float]],
    *,
    goal: float,
    through: Sequence[str] = (),
) -> None:
    """`show` times a script in Jumpseat, and tmux runs the same one `through` a command such as ssh."""
    if not report.wants(name):
        return
    with scratch() as folder:
        file = floods.write(source, folder, SIZE // 5 if report.quick else SIZE)
        megabytes = file.stat().st_size / 1e6
        script = folder / "show"
        script.write_text(_SCRIPT.format(file=file))
        rounds = [
            (await show(script), _tmux([*through, "sh", str(script)], file.with_suffix(".sent")))
            for _ in range(report.rounds(5))
        ]
    ours, theirs = (megabytes / statistics.median(times) for times in zip(*rounds, strict=True))
    report.compare(f"{megabytes:.0f} MB: {name}", ours, theirs, peer="tmux", unit="MB/s", at_least=goal)


async def _typed(live: LiveSource, computer: str, script: Path) -> float:
    async with watched(live, f"sh {script}", computer) as shell:
        start = time.perf_counter()
        shell.type("\r")
        await shell.see("all shown")
        return time.perf_counter() - start


async def _awaited(live: LiveSource, home: Home, script: Path) -> float:
    """An agent types `cat` at a prompt and waits for the words that follow it, while a person watches."""
    with home.mcp() as agent:
        call = partial(agent.call, "compute_shell", wait_ms=_PATIENCE * 1000)
        id = call(op="open", wait_for=r"[$#] $")["session_id"]
        shell, chars = Watched(live, id), f"cat {script.with_name('flood')}; echo all sh''own\n"
        start = time.perf_counter()
        said = await asyncio.to_thread(call, op="write", session_id=id, chars=chars, wait_for="all shown")
        assert said["matched"]
        await shell.see("all shown")
        seconds = time.perf_counter() - start
        shell.stop()
        call(op="kill", session_id=id)
        return seconds


def _tmux(command: list[str], sent: Path) -> float:
    with Tmux(command, cols=COLS, rows=ROWS) as tmux:
        tmux.see("ready")
        sent.unlink(missing_ok=True)
        start = time.perf_counter()
        tmux.press("Enter")
        # Asking tmux for its screen would slow it, so that waits until `cat` has ended.
        while not sent.exists():
            time.sleep(0.002)
        tmux.see("all shown")
        return time.perf_counter() - start


async def _during_yes(report: Report, home: Home, live: LiveSource) -> None:
    with home.mcp() as agent:
        other = agent.call("compute_shell", op="open", command="sh", wait_for=r"[$#] $")["session_id"]

        def call() -> None:
            chars = "echo $((6 * 7))\n"
            assert agent.call("compute_shell", op="write", session_id=other, chars=chars, wait_for="42")[
                "matched"
            ]

        def now_and_then() -> float:
            times = []
            for _ in range(report.rounds(40)):
                time.sleep(0.2)
                times.append(median_time(call, 1, warm_up=0))
            return statistics.median(times)

        paces = {"back to back": lambda: median_time(call, report.rounds(1000)), "now and then": now_and_then}
        idle = {pace: await asyncio.to_thread(measure) for pace, measure in paces.items()}
        async with watched(live, _PROMPT) as shell:
            await shell.flood("yes")
            for pace, measure in paces.items():
                busy = await asyncio.to_thread(measure)
                report.compare(
                    f"yes: calls on another shell, {pace}", busy, idle[pace], peer="idle", at_most=5
                )
            await _memory(report, home)


async def _interrupt(
    report: Report, live: LiveSource, name: str, command: str, goal: float | None, computer: str = "here"
) -> None:
    delays = []
    async with watched(live, _PROMPT, computer) as shell:
        for _ in range(report.rounds(15)):
            await shell.flood(command)
            start = time.perf_counter()
            shell.type("\x03")
            await shell.until(shell.prompts)
            delays.append(time.perf_counter() - start)
    report.measure(f"{name}: ctrl+c to the prompt, median", statistics.median(delays), at_most=goal)
    report.measure(f"{name}: ctrl+c to the prompt, slowest", max(delays), at_most=goal)


async def _memory(report: Report, home: Home) -> None:
    process, samples, seconds = psutil.Process(home.pid), [], report.rounds(30)
    for _ in range(4 * seconds):
        await asyncio.sleep(0.25)
        samples.append(process.memory_info().rss)
    third = len(samples) // 3
    late, early = statistics.median(samples[-third:]), statistics.median(samples[:third])
    report.compare(
        f"yes: the daemon's memory late in {seconds} s", late, early, peer="early", unit="B", at_most=1.05
    )
