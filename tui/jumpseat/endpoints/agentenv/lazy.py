"""The drivers need the MCP SDK, so they are loaded only once a person has asked for one."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from jumpseat.core.computer import Computer
from jumpseat.core.pipeline import Pipeline
from jumpseat.errors import JumpseatError
from jumpseat.lazy import preload

if TYPE_CHECKING:
    from jumpseat.endpoints.agentenv.service import Drivers


class LazyDrivers:
    def __init__(self, file: Path, pipeline: Pipeline) -> None:
        self._file, self._pipeline = file, pipeline
        self._drivers: Drivers | None = None

    async def url(self, computer: Computer) -> str:
        return await (await self._loaded()).url(computer)

    async def resume(self) -> None:
        """Makes the URLs that an earlier daemon gave out work again."""
        if await asyncio.to_thread(self._file.exists):
            try:
                await (await self._loaded()).listen()
            except JumpseatError as error:
                self._pipeline.bus.problem("drivers", str(error))

    async def close(self) -> None:
        if self._drivers is not None:
            await self._drivers.close()

    async def _loaded(self) -> Drivers:
        await preload("jumpseat.endpoints.agentenv.service")
        from jumpseat.endpoints.agentenv.service import Drivers

        self._drivers = self._drivers or Drivers(self._file, self._pipeline)
        return self._drivers
