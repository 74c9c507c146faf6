"""A sandbox in a podman or docker container, which runs the same guest on one long-lived stream."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.paths import write_private
from jumpseat.settings import Container
from jumpseat.targets import container_store, etc, layout
from jumpseat.targets.base import Host, Lasting
from jumpseat.targets.container_store import MARK
from jumpseat.targets.engine import ADVICE, Engine, Traits
from jumpseat.targets.hosted import HostedTarget, Launch, to_the_end
from jumpseat.targets.mounts import check_mounts
from jumpseat.targets.shipping import guest_program, python_command

_GIT_CONFIG = "/etc/jumpseat/gitconfig"
_MAX_GIT_CONFIG = 1024 * 1024


class ContainerOptions(NamedTuple):
    image: str
    memory: str | None
    cpus: float | None
    pids: int | None
    as_root: bool


class ContainerTarget(HostedTarget):
    noun = "The container"

    def __init__(
        self,
        inside: layout.Layout,
        options: ContainerOptions,
        folder: Path,
        host: Host,
        settings: Container,
        environment: Mapping[str, str],
        lasting: Lasting | None = None,
    ) -> None:
        super().__init__(host, lasting)
        self._inside, self._options, self._folder, self._settings = inside, options, folder, settings
        self._environment = environment
        self._name = f"jumpseat-{inside.name}-{os.urandom(4).hex()}"

    @functools.cached_property
    def _engine(self) -> Engine:
        """A daemon that cannot find it can still take up a container that runs."""
        return Engine(self._settings, self._environment)

    async def _prepare(self) -> Launch:
        inside, engine = self._inside, self._engine
        image, as_root = self._options.image, self._options.as_root
        await asyncio.to_thread(check_mounts, inside.mounts, self._folder)
        home = await to_the_end(layout.make_home, self._folder)
        await container_store.remove_left(self._folder, self._settings, engine.environment)
        await (engine.check_running() if as_root else engine.fetch(image))
        traits = await engine.traits()
        python, *arguments = python_command("python3")
        options = [*self._confinement(traits), *self._user(traits), *await to_the_end(self._etc, traits)]
        if all(mount.guest != layout.HOME for mount in inside.mounts):
            options += ["--volume", f"{home}:{layout.HOME}"]
        for mount in inside.mounts:
            options += ["--volume", f"{mount.host}:{mount.guest}{':ro' if mount.read_only else ''}"]
        options += [*engine.run_args, "--entrypoint", python]
        if as_root:
            self._name = await container_store.kept_container(engine, self._folder, image, options, arguments)
            argv = ["start", "--attach", "--interactive", self._name]
        else:
            argv = ["run", "--rm", "--name", self._name, *options, image, *arguments]
        await to_the_end(write_private, self._folder / MARK, b"")
        return Launch(
            argv=[*engine.command, *argv],
            env=({} if as_root else {"GIT_CONFIG_SYSTEM": _GIT_CONFIG}) | inside.environment(),
            launcher_env=engine.environment,
            program=guest_program(),
            inherit=True,
            workdir=inside.workdir(),
            proxy_port=inside.proxy_port,
            # What the machine's real root makes in a mount, the person can then change through its group.
            umask=0o002 if as_root and os.getuid() and not traits.is_rootless else None,
        )

    def _outliving(self, launch: Launch, listener: int) -> Launch:
        holder = [sys.executable, "-P", "-m", "jumpseat.targets.holder", str(listener)]
        return replace(launch, argv=[*holder, *launch.argv], program=b"")

    def _confinement(self, traits: Traits) -> list[str]:
        inside, limits = self._inside, self._options
        options = ["--interactive", "--pull", "never", "--workdir", "/", "--hostname", inside.hostname]
        options += ["--label", f"{layout.OWNER_LABEL}={container_store.owner(self._folder)}"]
        options += ["--label", f"jumpseat.computer={inside.name}"]
        # The stream carries keystrokes and files, and an engine would otherwise write it to its log.
        options += ["--log-driver", "none", "--cap-drop", "ALL", "--security-opt", "no-new-privileges"]
        # SELinux would deny the mounts, and relabelling a person's project is not ours to do.
        options += ["--security-opt", "label=disable", "--shm-size", str(inside.memory_folder_mb * 1_000_000)]
        options += ["--network", "host" if inside.network == "host" else "none"]
        if traits.is_podman:
            options += ["--http-proxy=false"]
        if limits.memory:
            options += ["--memory", limits.memory, "--memory-swap", limits.memory]
        if limits.cpus:
            options += ["--cpus", str(limits.cpus)]
        if limits.pids:
            options += ["--pids-limit", str(limits.pids)]
        return options

    def _user(self, traits: Traits) -> list[str]:
        if self._options.as_root:
            rights = [f"--cap-add={right}" for right in layout.ROOTS_RIGHTS]
            return ["--user", f"0:{0 if traits.is_rootless else os.getgid()}", *rights]
        if traits.is_rootless and not traits.is_podman:
            return ["--user", "0:0"]  # Any other would be a stranger to the person's files.
        return ["--user", f"{os.getuid()}:{os.getgid()}", *["--userns", "keep-id"] * traits.is_rootless]

    def _etc(self, traits: Traits) -> list[str]:
        git = etc.GIT_TRUSTS_ALL + etc.git_author(self._inside, self._engine.environment)
        if self._options.as_root:
            files = {_GIT_CONFIG.removeprefix("/etc/"): git}
        else:
            files = {_GIT_CONFIG.removeprefix("/etc/"): etc.git_including("/etc/gitconfig") + git}
            if os.getuid() and not (traits.is_podman or traits.is_rootless):  # podman adds the user itself
                files |= etc.accounts(os.getuid(), os.getgid(), "/bin/sh")
                files["passwd"] += b"root:x:0:0::/root:/bin/sh\n"
                files["group"] += b"root:x:0:\n"
        folder = etc.write(self._folder, files)
        return [f"--volume={folder / name}:/etc/{name}:ro" for name in files]

    async def _finish_starting(self) -> None:
        await self._check_limits()
        if self._options.as_root:
            await self._include_git_author()

    async def _include_git_author(self) -> None:
        """Root's system config must stay writable, since packages such as git-lfs add to it."""
        config, line = b"", etc.git_including(_GIT_CONFIG)
        with contextlib.suppress(OSError):
            config = await self.read("/etc/gitconfig", 0, _MAX_GIT_CONFIG)
        if line not in config:
            with contextlib.suppress(OSError):
                await self.write("/etc/gitconfig", line + config)

    async def _check_limits(self) -> None:
        """An engine that cannot apply a limit only warns, and runs the container without it."""
        options = self._options
        asked = {"--memory": options.memory, "--cpus": options.cpus, "--pids": options.pids}
        if not any(asked.values()):
            return
        fields = "{{.HostConfig.Memory}} {{.HostConfig.NanoCpus}} {{json .HostConfig.PidsLimit}}"
        applied = (await self._engine.ask("container", "inspect", "--format", fields, self._name)).split()
        for (option, wanted), value in zip(asked.items(), applied, strict=False):
            if wanted and not (value.isdigit() and int(value)):
                raise JumpseatError(
                    "unsupported",
                    f"The container engine cannot apply {option} on this system.",
                    hint="Without root it needs cgroups v2. Leave that limit out.",
                )

    def _failure(self, message: str, said: str) -> JumpseatError:
        python = "An image needs Python 3.9 or later as `python3`. `jumpseat image build` makes one."
        if self._options.as_root:
            python += (
                f" If root has removed it, `jumpseat computer reset {self._inside.name}` brings it back."
            )
        return JumpseatError(
            "target_unavailable", message, hint=python if "python" in said.lower() else ADVICE
        )

    async def _clean_up(self) -> None:
        if self._launcher is not None and self._launcher.returncode == 0:
            with contextlib.suppress(OSError):  # It has ended, and `--rm` has removed any that is not kept.
                (self._folder / MARK).unlink()
        else:
            await container_store.remove_left(self._folder, self._settings, self._environment)
