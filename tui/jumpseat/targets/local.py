"""The host itself, served by a guest that runs beside the daemon with no isolation."""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
from collections.abc import Mapping

from jumpseat.targets.base import Host
from jumpseat.targets.hosted import STOP_SECONDS, HostedTarget, Launch


class LocalTarget(HostedTarget):
    """A separate process starts the programs, so that it can end them even when the daemon is killed."""

    noun = "The local helper"

    def __init__(
        self,
        host: Host,
        environment: Mapping[str, str] = os.environ,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(host)
        self._environment, self._variables = environment, variables or {}

    async def renew_environment(self) -> None:
        await self._describe_world(await self._prepare())

    async def _prepare(self) -> Launch:
        argv = [sys.executable, "-P", "-X", "utf8", "-m", "jumpseat.targets.local_helper"]
        return Launch(argv=argv, env={**self._environment, **self._variables})

    async def _force(self, launcher: asyncio.subprocess.Process) -> None:
        # Killing the helper outright would free its descendants; this makes it end them first.
        with contextlib.suppress(ProcessLookupError):
            launcher.terminate()
        try:
            async with asyncio.timeout(STOP_SECONDS):
                await launcher.wait()
        except TimeoutError:
            await super()._force(launcher)
