"""An isolated computer with a home and a desktop: under bubblewrap or, given an image, in a container."""

from __future__ import annotations

import asyncio
import dataclasses
import math
import os
import posixpath
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Self

from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.lazy import preload
from jumpseat.paths import Paths
from jumpseat.prefix import MAX_LENGTH
from jumpseat.protocol.records import Access, Mount
from jumpseat.providers import briefing
from jumpseat.providers.base import (
    ComputerSpec,
    DesktopSetup,
    Surroundings,
    Tracked,
    check_name,
    invalid,
)
from jumpseat.providers.sandbox_flags import FLAGS
from jumpseat.settings import Settings
from jumpseat.targets.base import Host, Target
from jumpseat.targets.layout import HOME, Layout
from jumpseat.targets.mounts import COPIES, check_mounts, on_host, with_copies, with_trusted_path
from jumpseat.text import one_line

MIN_MEMORY = 32 * 1024 * 1024
MIN_PIDS = 16
MAX_ALLOWED_HOSTS = 1000
_IMAGE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/@-]{0,511}")
_MEMORY = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,3})?)([kmg]?)b?", re.IGNORECASE | re.ASCII)
_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}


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
    root: bool = False
    toolchains: bool = False
    toolchain_folders: dict[str, str] = {}  # by variable, since a later daemon may start without those
    allow_hosts: tuple[str, ...] = ()
    other_hosts: Access | None = None
    hostname: str | None = None  # that of the sandbox which a rerun's stands for

    flags = FLAGS
    capabilities = ("shell", "desktop", "home", "isolation")
    kept = ("home", "etc", "generation", *ComputerSpec.kept)  # A container sees to its own mark.
    kept_at_reset = (COPIES,)
    live_fields = ("allow_hosts", "other_hosts", *ComputerSpec.live_fields)

    @property
    def label(self) -> str:
        proxy = {"allow": "", "ask": ", asks for hosts", "deny": ", listed hosts"}[self._others]
        network = {"proxy": proxy, "none": ", no network", "host": ", host's network"}[self.network]
        return (f"container {self.image}" if self.image else "sandbox") + " as root" * self.root + network

    @property
    def _others(self) -> Access:
        return self.other_hosts or ("deny" if self.allow_hosts else "allow")

    def host_access(self, host: str) -> Access:
        return "allow" if any(fnmatchcase(host, pattern) for pattern in self.allow_hosts) else self._others

    def allowing(self, host: str) -> Self:
        return replace(self, allow_hosts=(*self.allow_hosts, host), other_hosts=self._others)

    def briefing(self, settings: Settings) -> str:
        programs = briefing.programs(
            has_image=bool(self.image),
            is_root=self.root,
            has_toolchains=self.toolchains,
            memory_folder_mb=settings.memory_folder_mb,
        )
        network = briefing.network(self.network, self.allow_hosts, self._others)
        return f"{briefing.files(self.mounts)} {programs} {network}"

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
        return replace(self, name=name, prefix=f"{name[: MAX_LENGTH - 1]}_", mounts=mounts, hostname=None)

    def writable(self, folder: Path) -> dict[str, str]:
        """The real folder of its home and of each writable mount, by the path that it shows."""
        return {place.guest: place.host for place in self._places(folder) if not place.read_only}

    def _places(self, folder: Path) -> list[Mount]:
        """The home, unless a mount takes its place, and the mounts, each with its real folder on the host."""
        folder = Path(os.path.realpath(folder))
        has_home = all(mount.guest != HOME for mount in self.mounts)
        return [*[Mount(host=str(folder / "home"), guest=HOME)] * has_home, *with_copies(self.mounts, folder)]

    def completed(self, given: Collection[str]) -> Self:
        # Rules that are there already do not stand in the way of cutting the network.
        if self.network == "none" and ("allow_hosts" in given or "other_hosts" in given):
            raise self._has_no_proxy()
        folders = self.toolchain_folders if self.toolchains else {}
        if "toolchains" in given:
            from jumpseat.targets.toolchains import LOCATING

            folders = {
                name: path for name, path in os.environ.items() if name in LOCATING and path.isprintable()
            }
        track = tuple(dict.fromkeys(_inside(path, self.mounts) for path in self.track))
        return replace(self, track=track, toolchain_folders=folders)

    @property
    def layout(self) -> Layout:
        return Layout(
            name=self.name,
            known_as=self.hostname,
            mounts=self.mounts,
            network=self.network,
            toolchains=self.toolchains,
            variables=self.env,
        )

    @property
    def desktop(self) -> DesktopSetup:
        display, port = self.layout.display, self.layout.proxy_port
        return DesktopSetup(display=display, size=self.screen, proxy_port=port, image=self.image)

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

        options = ContainerOptions(self.image, self.memory, self.cpus, self.pids, as_root=self.root)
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
        if self.network == "host" and (self.allow_hosts or self.other_hosts):
            raise self._has_no_proxy()
        if len(self.allow_hosts) > MAX_ALLOWED_HOSTS:
            raise invalid(f"A sandbox allows at most {MAX_ALLOWED_HOSTS} hosts.", "Use a pattern with *.")
        if self.image is not None:
            return self._check_container(self.image)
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
        return None

    def _has_no_proxy(self) -> JumpseatError:
        message = f"--allow-host and --other-hosts govern the proxy, and --network {self.network} has none."
        return invalid(message, "Leave them out or --unset them, or use --network proxy.")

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
        hosts = f"{', '.join(self.allow_hosts) or 'none listed'}; others: {self._others}"
        own |= {
            "hosts": hosts * bool(self.allow_hosts or self.other_hosts),
            "toolchains": "lent" * self.toolchains,
        }
        container = {"image": self.image, "memory": self.memory, "cpus": self.cpus, "pids": self.pids}
        return {**own, **container, **super().facts()}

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
