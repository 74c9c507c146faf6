"""Runs the desktop's own programs in a sandbox, and explains one that is missing or ends."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import deque

from jumpseat.core.computer import Computer
from jumpseat.errors import JumpseatError
from jumpseat.providers.base import DesktopSetup
from jumpseat.targets import packages
from jumpseat.targets.base import Process, Spawn, Target
from jumpseat.targets.running import Tail
from jumpseat.text import one_line

MAX_RESTARTS = 3  # of one program within RESTART_SECONDS; after that it waits for its next use
RESTART_SECONDS = 60
NOT_FOUND = 127
_STDERR_TAIL = 2048


class Program:
    def __init__(self, process: Process) -> None:
        self.process = process
        self._said = Tail(_STDERR_TAIL, stop_at=b"FATAL")
        self._listening = asyncio.create_task(self._said.follow(process.stderr))

    @classmethod
    async def take_up(cls, target: Target, key: str, *, from_the_start: bool = False) -> Program | None:
        """The one that an earlier daemon started, if it still runs."""
        if (process := target.take_up(key, pty=False, offset=0 if from_the_start else None)) is None:
            return None
        if (found := await process.found()) is None or not found.is_running:
            process.close()
            return None
        return cls(process)

    @classmethod
    async def start(cls, target: Target, key: str, script: str, *arguments: str) -> Program:
        """Runs a shell script, whose `$0` is Python. It ends with `NOT_FOUND` if its program is missing."""
        try:
            return cls(
                await target.spawn(
                    Spawn(["/bin/sh", "-c", script, target.python, *arguments], cwd="~", key=key)
                )
            )
        except OSError as error:
            message = f"The desktop could not start a program: {error.strerror}."
            raise JumpseatError("target_unavailable", message) from None

    async def stop(self) -> None:
        self._listening.cancel()
        await self.process.kill()
        self.process.close()

    async def failure(self, name: str, package: str, setup: DesktopSetup) -> JumpseatError:
        """Why the program, which has ended or hangs, did not start."""
        status = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2):
                status = (await self.process.wait()).status
            await asyncio.wait([self._listening], timeout=1)
        if status == NOT_FOUND:
            hint = f"Add {package} to the image {setup.image}." if setup.image else packages.advice(package)
            message = f"The desktop needs {name}, which is not installed."
            return JumpseatError("target_unavailable", message, hint=hint, retryable=False)
        lines = [line for line in self._said.text.splitlines() if line.strip("(E) ")]
        fatal = [line for line in lines if "FATAL" in line or "--no-sandbox" in line]
        how = "it hangs" if status is None else f"it ended with status {status}"
        said = one_line(" ".join((fatal or lines)[-2:]), 400).rstrip(".") or how
        hint = "`jumpseat doctor` checks what a desktop needs."
        return JumpseatError("target_unavailable", f"{name} did not start: {said}.", hint=hint)


def warn(computer: Computer, text: str) -> None:
    """Tells the person, and the agents that use the computer, what became of one of its programs."""
    computer.notify(text)
    computer.actors.tell_users_of(computer.name, f"{computer.name}: {text}")


class Restarts:
    """Keeps a program that ends at once from being started for ever."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=MAX_RESTARTS)

    def allow(self) -> bool:
        now = time.monotonic()
        if len(self._times) == MAX_RESTARTS and now - self._times[0] < RESTART_SECONDS:
            return False
        self._times.append(now)
        return True
