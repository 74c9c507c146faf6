"""Measures a running computer's memory, processor and processes, and publishes what has changed."""

from __future__ import annotations

import asyncio
import contextlib
import time

from jumpseat.core.computer import Computer, Part
from jumpseat.errors import JumpseatError
from jumpseat.protocol.events import UsageMeasured
from jumpseat.protocol.records import Usage
from jumpseat.protocol.state import BUSY_PERCENT
from jumpseat.targets.base import Target

SECONDS_EACH = 0.25  # With many computers each is measured less often, so that the cost stays the same.
_NOTICEABLE_PERCENT = 5
_NOTICEABLE_SHARE = 0.05  # of the memory


class Meter(Part):
    _measuring: asyncio.Task[None] | None = None

    @classmethod
    async def start(cls, computer: Computer, target: Target | None) -> None:
        if target is not None:
            meter = computer.part(cls)
            await meter.close()
            meter._measuring = computer.spawn(meter._keep_measuring(target))

    async def close(self) -> None:
        if self._measuring is not None:
            self._measuring.cancel()

    async def _keep_measuring(self, target: Target) -> None:
        computer, then, used = self.computer, time.monotonic(), 0.0
        with contextlib.suppress(JumpseatError):  # The target is lost.
            while True:
                observation = computer.observe()
                pause = max(target.measuring_seconds, SECONDS_EACH * len(computer.bus.state.usage))
                await asyncio.sleep(_until_next(pause))
                with contextlib.suppress(OSError):  # as when it has run out of processes
                    reading, now = await target.measure(), time.monotonic()
                    percent = round(100 * max(reading.cpu_seconds - used, 0) / (now - then))
                    then, used = now, reading.cpu_seconds
                    if observation.is_public and computer.info.status == "ready":
                        self._publish(Usage(reading.memory, percent, reading.processes))

    def _publish(self, usage: Usage) -> None:
        bus, name = self.computer.bus, self.computer.name
        if name not in bus.state.usage or _differ(usage, bus.state.usage[name]):
            bus.publish(UsageMeasured(name, usage))


def _until_next(period: float) -> float:
    """All meters go by one clock, so the daemon wakes once for them all. A short span would mislead."""
    left = period - time.monotonic() % period
    return left if left > period / 3 else left + period


def _differ(now: Usage, shown: Usage) -> bool:
    return (
        now.processes != shown.processes
        or abs(now.memory_bytes - shown.memory_bytes) > _NOTICEABLE_SHARE * shown.memory_bytes
        or abs(now.cpu_percent - shown.cpu_percent) >= _NOTICEABLE_PERCENT
        or (now.cpu_percent >= BUSY_PERCENT) != (shown.cpu_percent >= BUSY_PERCENT)
        or now.cpu_percent == 0 < shown.cpu_percent
    )
