"""An isolated computer with a home and a desktop: under bubblewrap or, given an image, in a container."""

from __future__ import annotations

import asyncio
import dataclasses
import math
import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from jumpseat.lazy import preload
from jumpseat.paths import Paths
from jumpseat.prefix import MAX_LENGTH
from jumpseat.protocol.records import Json, Mount
from jumpseat.providers.base import (
    ComputerSpec,
    DesktopSetup,
    Flag,
    Surroundings,
    Tracked,
    absolute,
    check_name,
    invalid,
)
from jumpseat.settings import Settings
from jumpseat.targets.base import Host, Target
from jumpseat.targets.layout import HOME, Layout
from jumpseat.targets.mounts import COPIES, check_mounts, on_host, with_copies
from jumpseat.text import one_line

MIN_MEMORY = 32 * 1024 * 1024
MIN_PIDS = 16
_IMAGE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/@-]{0,511}")
_MEMORY = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,3})?)([kmg]?)b?", re.IGNORECASE | re.ASCII)
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}


def _mounts(given: Sequence[str]) -> list[Mount]:
    mounts = []
    for text in given:
        words = text.split(":")
        access = words.pop() if len(words) > 1 and words[-1] in ("ro", "rw") else "rw"
        if len(words) > 2 or not words[0] or (len(words) == 2 and not words[1].startswith("/")):
            hint = "Write HOST[:GUEST][:ro] with an absolute GUEST, as in .:/project:ro"
            raise invalid(f"{text!r} is not a mount.", hint)
        host = os.path.realpath(absolute(words[0]))
        mounts.append(Mount(host=host, guest=words[1] if len(words) == 2 else host, read_only=access == "ro"))
    return mounts


def _is_kept(path: str, mounts: Sequence[Mount]) -> bool:
    """Whether it is in the home or a mount."""
    return on_host(path, [Mount(host=HOME, guest=HOME), *mounts]) is not None


def _inside(path: str, mounts: Sequence[Mount]) -> str:
    """A path to track as the sandbox shows it. A person may also name a mounted folder as the host does."""
    path = posixpath.normpath(HOME + path[1:] if f"{path}/".startswith("~/") else path)
    if _is_kept(path, mounts):
        return path
    reversed_mounts = [Mount(host=mount.guest, guest=mount.host) for mount in mounts]
    return on_host(os.path.realpath(path), reversed_mounts) or path


class SandboxSpec(ComputerSpec, frozen=True, kw_only=True, tag="sandbox"):
    mounts: tuple[Mount, ...] = ()
    network: Literal["proxy", "none", "host"] = "proxy"
    image: str | None = None
    memory: str | None = None
    cpus: float | None = None
    pids: int | None = None
    no_track: bool = False  # its home and writable mounts

    flags = (
        Flag(option="--sandbox", help="An isolated computer with a desktop.", chooses_kind=True),
        Flag(
            option="--mount",
            field="mounts",
            metavar="HOST[:GUEST][:ro]",
            help="A folder to share.",
            repeats=True,
            parse=_mounts,
        ),
        Flag(option="--no-track", field="no_track", type=bool, help="Do not track its home and mounts."),
        Flag(option="--network", field="network", type=("proxy", "none", "host"), help="[default: proxy]"),
        Flag(option="--image", field="image", help="Run the sandbox in a container from this image."),
        Flag(option="--memory", field="memory", metavar="SIZE", help="A container's memory, such as 2g."),
        Flag(option="--cpus", field="cpus", type=float, help="A container's share of processors."),
        Flag(option="--pids", field="pids", type=int, help="A container's limit on processes."),
    )
    capabilities = ("shell", "desktop", "home", "isolation")
    kept = ("home", "etc", *ComputerSpec.kept)  # A container sees to its own mark.
    kept_at_reset = (COPIES,)

    @property
    def label(self) -> str:
        network = {"proxy": "", "none": ", no network", "host": ", host's network"}[self.network]
        return (f"container {self.image}" if self.image else "sandbox") + network

    @property
    def shared_folders(self) -> tuple[Mount, ...]:
        return tuple(mount for mount in self.mounts if not mount.is_copy)

    @property
    def reach(self) -> tuple[str, tuple[str, ...]]:
        return "", tuple(mount.host for mount in self.shared_folders if not mount.read_only)

    def tracked(self, folder: Path) -> Tracked | None:
        places = self._places(folder)
        roots = {} if self.no_track else {place.guest: place.host for place in places if not place.read_only}
        for path in self.track:
            if real := on_host(path, places):
                roots[path] = real
        covered = tuple(place.guest for place in places)
        return Tracked(roots=roots, covered=covered, own=(os.path.realpath(folder),)) if roots else None

    def forked(
        self, name: str, folder: Path, new_folder: Path
    ) -> tuple[ComputerSpec, list[tuple[str, Path]]]:
        check_name(name)
        mounts = tuple(mount if mount.read_only else replace(mount, is_copy=True) for mount in self.mounts)
        fork = replace(self, name=name, prefix=f"{name[: MAX_LENGTH - 1]}_", mounts=mounts)
        pairs = zip(self._places(folder), fork._places(new_folder), strict=True)
        return fork, [(old.host, Path(new.host)) for old, new in pairs if not old.read_only]

    def _places(self, folder: Path) -> list[Mount]:
        """The home, unless a mount takes its place, and the mounts, each with its real folder on the host."""
        folder = Path(os.path.realpath(folder))
        has_home = all(mount.guest != HOME for mount in self.mounts)
        return [*[Mount(host=str(folder / "home"), guest=HOME)] * has_home, *with_copies(self.mounts, folder)]

    @classmethod
    def implied(cls, given: Json) -> Json:
        return {"track": [_inside(path, given.get("mounts", ())) for path in given.get("track", ())]}

    @property
    def layout(self) -> Layout:
        return Layout(name=self.name, mounts=self.mounts, network=self.network)

    @property
    def desktop(self) -> DesktopSetup:
        display, port = self.layout.display, self.layout.proxy_port
        return DesktopSetup(display=display, size=self.screen, proxy_port=port, image=self.image)

    async def make_target(self, host: Host, around: Surroundings) -> Target:
        await preload("jumpseat.targets.bubblewrap")
        from jumpseat.targets.bubblewrap import BubblewrapTarget
        from jumpseat.targets.container import ContainerOptions, ContainerTarget  # `sweep` has loaded it.

        layout = dataclasses.replace(self.layout, mounts=with_copies(self.mounts, around.folder))
        if not self.image:
            return BubblewrapTarget(layout, around.folder, host, around.environment)
        options = ContainerOptions(image=self.image, memory=self.memory, cpus=self.cpus, pids=self.pids)
        settings = around.settings.container
        return ContainerTarget(layout, options, around.folder, host, settings, around.environment)

    def check(self) -> None:
        super().check()
        check_mounts(self.shared_folders)
        for path in self.track:
            if posixpath.normpath(path) != path or not _is_kept(path, self.mounts):
                message = f"{path} cannot be tracked: a sandbox keeps only its home and its mounts."
                raise invalid(message, f"Give a path in {HOME} or in a --mount.")
        if self.image is not None:
            return self._check_container(self.image)
        for option, limit in {"--memory": self.memory, "--cpus": self.cpus, "--pids": self.pids}.items():
            if limit is not None:
                message = f"{option} goes only with --sandbox --image IMAGE."
                raise invalid(message, "Leave it out, or change the kind of computer.")
        return None

    def _check_container(self, image: str) -> None:
        if not _IMAGE.fullmatch(image):
            raise invalid(f"'{one_line(image, 80)}' is not an image's name.", "Give one such as python:3.12.")
        if self.memory is not None:
            found = _MEMORY.fullmatch(self.memory)
            if not found or float(found[1]) * _UNITS[found[2].lower()] < MIN_MEMORY:
                message = f"'{one_line(self.memory, 40)}' is not a memory limit of 32m or more."
                raise invalid(message, "Try 2g.")
        if self.cpus is not None and not (math.isfinite(self.cpus) and self.cpus >= 0.01):
            raise invalid(f"{self.cpus} is not a number of CPUs.", "Give 0.01 or more, such as 1.5.")
        if self.pids is not None and self.pids < MIN_PIDS:
            raise invalid(f"A limit of {self.pids} processes is too low.", f"Give {MIN_PIDS} or more.")
        for mount in self.mounts:
            if ":" in mount.host + mount.guest:
                message = f"A container cannot mount a path with a colon ({mount.host})."
                raise invalid(message, "Mount its parent.")

    def facts(self) -> dict[str, object]:
        mounts = (f"{'a copy of ' * m.is_copy}{m.host}:{m.guest}{':ro' * m.read_only}" for m in self.mounts)
        own = {"network": self.network, "screen": "{}x{}".format(*self.screen), "mounts": ", ".join(mounts)}
        container = {"image": self.image, "memory": self.memory, "cpus": self.cpus, "pids": self.pids}
        return {**own, **container, **super().facts()}

    async def erase(self, around: Surroundings) -> None:
        from jumpseat.targets import container

        if self.image:
            await container.remove_left(around.folder, around.settings.container, around.environment)
        await super().erase(around)

    @classmethod
    async def sweep(cls, paths: Paths, settings: Settings) -> None:
        from jumpseat.targets import container

        folders = await asyncio.to_thread(container.marked, paths.computer("any").parent)
        await asyncio.gather(*(container.remove_left(folder, settings.container) for folder in folders))
