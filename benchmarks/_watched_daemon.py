"""A daemon that answers each line on its stdin with its event loop's longest stall since the last one."""

from __future__ import annotations

import asyncio
import gc
import sys
import time
from pathlib import Path

from jumpseat.daemon.wiring import serving
from jumpseat.paths import Paths


class Watch:
    """A stall is the processor time between two ticks, so other programs on the machine do not lengthen it.

    That of every thread counts, because one that holds the interpreter's lock stops the loop too. Threads
    that run side by side would count twice, so the time on the clock is the upper bound.
    """

    def __init__(self) -> None:
        self.longest = 0.0
        self._tick(time.perf_counter(), time.process_time())

    def _tick(self, clock_before: float, processor_before: float) -> None:
        clock, processor = time.perf_counter(), time.process_time()
        self.longest = max(self.longest, min(clock - clock_before, processor - processor_before))
        asyncio.get_running_loop().call_later(0.001, self._tick, clock, processor)


async def main() -> None:
    async with serving(Paths.find(Path(sys.argv[1]))):
        gc.freeze()
        watch = Watch()
        while await asyncio.to_thread(sys.stdin.readline):
            longest, watch.longest = watch.longest, 0
            print(longest, flush=True)


if __name__ == "__main__":
    sys.setswitchinterval(0.001)  # as in the real daemon
    asyncio.run(main())
