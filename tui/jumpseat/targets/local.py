"""The host itself, served by a guest that runs beside the daemon with no isolation."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Mapping

from jumpseat.targets.base import Host, Lasting
from jumpseat.targets.hosted import HostedTarget, Launch


class LocalTarget(HostedTarget):
    """A separate process starts the programs, so that they do not depend on the daemon's life."""

    noun = "The local helper"

    def __init__(
        self,
        host: Host,
        environment: Mapping[str, str] = os.environ,
        variables: Mapping[str, str] | None = None,
        lasting: Lasting | None = None,
    ) -> None:
        super().__init__(host, lasting)
        self._environment, self._variables = environment, variables or {}

    async def renew_environment(self) -> None:
        await self._describe(await self._prepare())

    async def _prepare(self) -> Launch:
        argv = [sys.executable, "-P", "-X", "utf8", "-m", "jumpseat.targets.local_helper"]
        return Launch(argv=argv, env={**self._environment, **self._variables})

    async def _force(self, pid: int) -> None:
        # Killing the helper outright would free its descendants; this makes it end them first.
        if not await self._signal(pid, signal.SIGTERM):
            await super()._force(pid)
