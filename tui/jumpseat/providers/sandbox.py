"""An isolated computer with a home and a desktop: under bubblewrap or, given an image, in a container."""

from __future__ import annotations

import asyncio
import dataclasses
import os
import posixpath
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.lazy import preload
from jumpseat.paths import Paths
from jumpseat.prefix import prefix_for
from jumpseat.protocol.records import Mount
from jumpseat.providers import briefing
from jumpseat.providers.base import (
    ComputerSpec,
    Surroundings,
    Tracked,
    check_name,
    invalid,
)
from jumpseat.providers.isolated import IsolatedSpec, from_home, size_in_bytes
from jumpseat.providers.sandbox_flags import FLAGS
from jumpseat.settings import Settings
from jumpseat.targets.base import Host, Target
from jumpseat.targets.layout import HOME, Layout
from jumpseat.targets.mounts import COPIES, check_mounts, on_host, with_copies, with_trusted_path

MIN_PIDS = 16


def _is_kept(path: str, mounts: Sequence[Mount]) -> bool:
    """Whether it is in the home or a mount."""
    return on_host(path, [Mount(host=HOME, guest=HOME), *mounts]) is not None


def _inside(path: str, mounts: Sequence[Mount]) -> str:
    """A path to track as the sandbox shows it. A person may also name a mounted folder as the host does."""
    path = from_home(path)
    if _is_kept(path, mounts):
        return path
    reversed_mounts = [Mount(host=mount.guest, guest=mount.host) for mount in mounts]
    return on_host(os.path.realpath(path), reversed_mounts) or path


class SandboxSpec(IsolatedSpec, frozen=True, kw_only=True, tag="sandbox"):
    mounts: tuple[Mount, ...] = ()
    pids: int | None = None
    toolchains: bool = False
    toolchain_folders: dict[str, str] = {}  # by variable, since a later daemon may start without those
    hostname: str | None = None  # that of the sandbox which a rerun's stands for

    flags = FLAGS
    always_has = (*IsolatedSpec.always_has, "fork")
    kept = ("home", "etc", "generation", *ComputerSpec.kept)  # `container_store` deletes its own file.
    kept_at_reset = (COPIES,)

    @property
    def label(self) -> str:
        return self._labelled(f"container {self.image}" if self.image else "sandbox", "host")

    def briefing(self, settings: Settings) -> str:
        programs = briefing.programs(
            has_image=bool(self.image),
            is_root=self.root,
            has_toolchains=self.toolchains,
            memory_folder_mb=settings.memory_folder_mb,
        )
        return f"{briefing.files(self.mounts)} {programs} {self._network_briefing('host')}"

    def warnings(self, environment: Mapping[str, str]) -> list[str]:
        from jumpseat.providers.loose_ends import Sandbox

        return Sandbox(
            name=self.name,
            mounts=self.mounts,
            has_image=bool(self.image),
            has_toolchains=self.toolchains,
            environment={**self.toolchain_folders, **environment},
        ).warnings()

    @property
    def shared_folders(self) -> tuple[Mount, ...]:
        return tuple(mount for mount in self.mounts if not mount.is_copy)

    @property
    def reach(self) -> tuple[str, tuple[str, ...]]:
        return "", tuple(mount.host for mount in self.shared_folders if not mount.read_only)

    def tracked(self, folder: Path) -> Tracked | None:
        places = self._places(folder)
        roots = {} if self.no_track else self.writable(folder)
        for path in self.track:
            if real := on_host(path, places):
                roots[path] = real
        covered = tuple(place.guest for place in places)
        return Tracked(roots=roots, covered=covered, own=(os.path.realpath(folder),)) if roots else None

    def forked(
        self, name: str, folder: Path, new_folder: Path
    ) -> tuple[ComputerSpec, list[tuple[str, Path]]]:
        fork = self.with_own_files(name)
        pairs = zip(self._places(folder), fork._places(new_folder), strict=True)
        return fork, [(old.host, Path(new.host)) for old, new in pairs if not old.read_only]

    def with_own_files(self, name: str) -> Self:
        check_name(name)
        mounts = tuple(mount if mount.read_only else replace(mount, is_copy=True) for mount in self.mounts)
        return replace(self, name=name, prefix=prefix_for(name), mounts=mounts, hostname=None)

    def writable(self, folder: Path) -> dict[str, str]:
        """The real folder of its home and of each writable mount, by the path that it shows."""
        return {place.guest: place.host for place in self._places(folder) if not place.read_only}

    def _places(self, folder: Path) -> list[Mount]:
        """The home, unless a mount takes its place, and the mounts, each with its real folder on the host."""
        folder = Path(os.path.realpath(folder))
        has_home = all(mount.guest != HOME for mount in self.mounts)
        return [*[Mount(host=str(folder / "home"), guest=HOME)] * has_home, *with_copies(self.mounts, folder)]

    def completed(self, given: Collection[str]) -> Self:
        folders = self.toolchain_folders if self.toolchains else {}
        if "toolchains" in given:
            from jumpseat.targets.toolchains import LOCATING

            folders = {
                name: path for name, path in os.environ.items() if name in LOCATING and path.isprintable()
            }
        track = tuple(dict.fromkeys(_inside(path, self.mounts) for path in self.track))
        return replace(super().completed(given), track=track, toolchain_folders=folders)

    @property
    def layout(self) -> Layout:
        return dataclasses.replace(
            super().layout, known_as=self.hostname, mounts=self.mounts, toolchains=self.toolchains
        )

    async def make_target(self, host: Host, around: Surroundings) -> Target:
        mounts, cap = with_copies(self.mounts, around.folder), around.settings.memory_folder_mb
        layout = dataclasses.replace(self.layout, mounts=mounts, memory_folder_mb=cap)
        environment = await self._host_environment(around)
        if not self.image:
            await preload("jumpseat.targets.bubblewrap")
            from jumpseat.targets.bubblewrap import BubblewrapTarget

            return BubblewrapTarget(layout, around.folder, host, environment, around.lasting)
        await preload("jumpseat.targets.container")
        from jumpseat.targets.container import ContainerOptions, ContainerTarget

        memory = self.memory and str(size_in_bytes(self.memory))
        options = ContainerOptions(self.image, memory, self.cpus, self.pids, as_root=self.root)
        settings = around.settings.container
        return ContainerTarget(layout, options, around.folder, host, settings, environment, around.lasting)

    async def _host_environment(self, around: Surroundings) -> dict[str, str]:
        """For whatever runs on the host on this sandbox's behalf."""
        given = {**self.toolchain_folders, **around.environment}
        return await asyncio.to_thread(with_trusted_path, given, with_copies(self.mounts, around.folder))

    async def stand_in(self, failure: JumpseatError, around: Surroundings) -> ComputerSpec | None:
        """A container, where bubblewrap cannot run. If none is at hand on Linux, the failure stands."""
        if self.image:
            return None
        from jumpseat.targets.bubblewrap import CannotRun
        from jumpseat.targets.engine import DESKTOP_IMAGE, Engine

        if not isinstance(failure, CannotRun):
            return None
        try:
            await Engine(around.settings.container, await self._host_environment(around)).fetch(DESKTOP_IMAGE)
        except JumpseatError as error:
            if sys.platform == "linux":
                return None
            message = f"On this system a sandbox is a container. {error.message}"
            raise JumpseatError(error.code, message, hint=error.hint, retryable=False) from None
        return replace(self, image=DESKTOP_IMAGE, toolchains=False, toolchain_folders={})

    def check(self) -> None:
        super().check()
        check_mounts(self.shared_folders)
        for path in self.track:
            if posixpath.normpath(path) != path or not _is_kept(path, self.mounts):
                message = f"{path} cannot be tracked: a sandbox keeps only its home and its mounts."
                raise invalid(message, f"Give a path in {HOME} or in a --mount.")
        if self.image is not None:
            return
        of_containers = {
            "--root": self.root or None,
            "--memory": self.memory,
            "--cpus": self.cpus,
            "--pids": self.pids,
        }
        for option, value in of_containers.items():
            if value is not None:
                message = f"{option} goes only with --sandbox --image IMAGE."
                raise invalid(message, "Leave it out, or change the kind of computer.")

    def check_follows(self, old: Self) -> None:
        # A copy's folder is named by its place in the list.
        for place, mount in enumerate(old.mounts):
            if mount.is_copy and self.mounts[place : place + 1] != (mount,):
                message = (
                    f"{self.name!r} is a fork, and this would cut it off from its copy of {mount.guest}."
                )
                raise invalid(message, "A fork can gain mounts, and lose only those that follow its copies.")

    def _check_container(self, image: str) -> None:
        if self.toolchains:
            message = "--toolchains cannot go with --image: the host's programs need the host's libraries."
            raise invalid(message, "Leave it out, and install them in the image or with --root.")
        super()._check_container(image)
        if self.pids is not None and self.pids < MIN_PIDS:
            raise invalid(f"A limit of {self.pids} processes is too low.", f"Give {MIN_PIDS} or more.")
        for mount in self.mounts:
            if ":" in mount.host + mount.guest:
                message = f"A container cannot mount a path with a colon ({mount.host})."
                raise invalid(message, "Mount its parent.")

    def facts(self) -> dict[str, object]:
        mounts = (f"{'a copy of ' * m.is_copy}{m.host}:{m.guest}{':ro' * m.read_only}" for m in self.mounts)
        own = {"mounts": ", ".join(mounts), "toolchains": "lent" * self.toolchains, "pids": self.pids}
        return {**own, **super().facts()}

    async def erase(self, around: Surroundings) -> None:
        from jumpseat.targets import container_store

        folder, settings = around.folder, around.settings.container
        environment = await self._host_environment(around)
        await container_store.remove_left(folder, settings, environment)
        await container_store.remove_kept(folder, self.image, settings, environment)
        await super().erase(around)

    @classmethod
    async def sweep(cls, paths: Paths, settings: Settings, spared: Collection[str]) -> None:
        from jumpseat.targets import container_store

        folders = await asyncio.to_thread(container_store.marked, paths.computer("any").parent)
        left = [folder for folder in folders if folder.name not in spared]
        await asyncio.gather(*(container_store.remove_left(folder, settings.container) for folder in left))
