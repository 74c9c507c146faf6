"""The daemon's own machine."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from jumpseat.lazy import preload
from jumpseat.providers.base import ComputerSpec, Flag, Surroundings, Tracked, absolute, invalid
from jumpseat.providers.vnc import VNC, unencrypted
from jumpseat.settings import Settings
from jumpseat.targets.base import Host, Target
from jumpseat.targets.mounts import own_places


class LocalSpec(ComputerSpec, frozen=True, kw_only=True, tag="local"):
    flags = (Flag(option="--local", help="This machine, with your own rights.", chooses_kind=True), VNC)
    always_has = ("shell", "environment")

    @property
    def label(self) -> str:
        return self._with_vnc("this machine")

    @property
    def machine(self) -> str:
        return ""

    def tracked(self, folder: Path) -> Tracked | None:
        tracked = super().tracked(folder)
        return tracked and dataclasses.replace(tracked, covered=tuple(map(str, own_places(folder))))

    def completed(self, given: Collection[str]) -> Self:
        return replace(
            self, track=tuple(dict.fromkeys(os.path.realpath(absolute(path)) for path in self.track))
        )

    def briefing(self, settings: Settings) -> str:
        return "It is the person's own machine, with no isolation: all files there are their real ones."

    def warnings(self, environment: Mapping[str, str]) -> list[str]:
        return unencrypted(self, "this machine")

    def check(self) -> None:
        super().check()
        for path in self.track:
            if not os.path.exists(path) or os.path.realpath(path) != path:
                raise invalid(f"There is nothing at {path} to track.", "Make it first, or give another path.")
            for place, what in own_places().items():
                if Path(path).is_relative_to(place):
                    raise invalid(f"{path} holds Jumpseat's own {what}.", "Track a project's folder.")

    async def make_target(self, host: Host, around: Surroundings) -> Target:
        await preload("jumpseat.targets.local")
        from jumpseat.targets.local import LocalTarget

        return LocalTarget(host, around.environment, self.env, around.lasting)
