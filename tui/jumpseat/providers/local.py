"""The daemon's own machine."""

from __future__ import annotations

from jumpseat.lazy import preload
from jumpseat.providers.base import ComputerSpec, Flag, Surroundings
from jumpseat.targets.base import Host, Target


class LocalSpec(ComputerSpec, frozen=True, kw_only=True, tag="local"):
    flags = (Flag(option="--local", help="This machine, with your own rights.", chooses_kind=True),)
    capabilities = ("shell", "environment")

    @property
    def label(self) -> str:
        return "this machine"

    @property
    def machine(self) -> str:
        return ""

    async def make_target(self, host: Host, around: Surroundings) -> Target:
        await preload("jumpseat.targets.local")
        from jumpseat.targets.local import LocalTarget

        return LocalTarget(host, around.environment)
