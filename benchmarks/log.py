"""How the call log answers at 100,000 calls, against 100, and the list and the wall at their largest."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable

from benchmarks.harness import Report, scratch
from jumpseat.core.computers import MAX_COMPUTERS
from jumpseat.paths import Paths
from jumpseat.ui.app import JumpseatApp
from jumpseat.ui.live.screen import LiveScreen
from support.scene import Scene

SMOOTH_SECONDS = 1 / 30


async def costs(calls: int, rounds: int) -> dict[str, float]:
    """Processor time for each step and for drawing all the log's rows after it, at 200x50."""
    scene = Scene()
    for number in range(10):
        scene.computer(f"box{number}")
    for number in range(calls):
        scene.called(f"box{number % 10}", "compute_exec", f"pytest tests/test_{number}.py")
    with scratch() as home:
        screen = LiveScreen(scene)  # type: ignore[arg-type]
        async with JumpseatApp(lambda: screen, Paths.find(home)).run_test(size=(200, 50)) as pilot:
            await pilot.pause()
            workspace = screen.workspace
            log = workspace.log_panel.calls

            def cost(step: Callable[[], object], before: Callable[[], object] = lambda: None) -> float:
                times = []
                for _ in range(rounds):
                    before()
                    start = time.process_time()
                    step()
                    workspace.redraw()
                    for y in range(log.size.height):
                        log.render_line(y)
                    times.append(time.process_time() - start)
                return statistics.median(times)

            def find(text: str) -> None:
                workspace.log_panel.text = text
                workspace.redraw()

            def finish_reading() -> None:
                while not log.index.complete:
                    log.index.step()

            return {
                "a new call": cost(lambda: scene.called("box1", "compute_exec", "ls")),
                "a page up": cost(lambda: log.action_page(-1), lambda: log.move_to(calls // 2)),
                "a key of a filter": cost(lambda: find("test_7"), lambda: find("")),
                "a new call, filtered": cost(
                    lambda: scene.called("box1", "compute_exec", "ls"), finish_reading
                ),
            }


async def crowd_costs(rounds: int) -> dict[str, float]:
    """Processor time from a key until the interface is at rest again, with a shell on every computer."""
    scene = Scene()
    for number in range(MAX_COMPUTERS):
        scene.computer(f"pod-{number}")
        scene.shell(f"sh-{number}", f"pod-{number}", "bash", "$ make\n" * 30)
    with scratch() as home:
        screen = LiveScreen(scene)  # type: ignore[arg-type]
        async with JumpseatApp(lambda: screen, Paths.find(home)).run_test(size=(200, 50)) as pilot:

            async def cost(*keys: str) -> float:
                times = []
                for key in keys * rounds:
                    start = time.process_time()
                    await pilot.press(key)
                    times.append(time.process_time() - start)
                return statistics.median(times)

            screen.workspace.computers.focus()
            found = {"the next computer": await cost("j")}
            await pilot.press("slash")
            found["a key of their filter"] = await cost("7", "backspace")
            await pilot.press("escape", "w")
            return found | {"the wall's next page": await cost("pagedown")}


async def run(report: Report) -> None:
    small, large = [await costs(calls, report.rounds(20)) for calls in (100, 100_000)]
    for name, seconds in large.items():
        report.compare(f"{name}, at 100,000 calls", seconds, small[name], peer="at 100 calls")
    report.measure("the slowest of those", max(large.values()), at_most=SMOOTH_SECONDS)
    for name, seconds in (await crowd_costs(report.rounds(20))).items():
        report.measure(f"{name}, at {MAX_COMPUTERS:,} computers", seconds)
