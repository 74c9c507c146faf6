"""A sandbox in a podman or docker container, which runs the same guest on one long-lived stream."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import logging
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.paths import write_private
from jumpseat.settings import Container
from jumpseat.targets import layout, packages
from jumpseat.targets.base import Host
from jumpseat.targets.hosted import HostedTarget, Launch, guest_program, to_the_end
from jumpseat.targets.mounts import check_mounts
from jumpseat.targets.shipping import python_command
from jumpseat.text import one_line

DESKTOP_IMAGE = "jumpseat-desktop"
CONTAINERFILE = Path(__file__).with_name("image") / "Containerfile"
OWNER_LABEL = "jumpseat.owner"
ENGINE_SECONDS = 60.0
PULL_SECONDS = 1800.0
# An empty file in a computer's folder while it may have a container, so that a clean start asks no engine.
_MARK = "container"

log = logging.getLogger(__name__)


def engine_command(settings: Container, environment: Mapping[str, str] = os.environ) -> list[str]:
    """The words that come before a subcommand."""
    for name in [settings.engine] if settings.engine else ["podman", "docker"]:
        if found := shutil.which(name, path=environment.get("PATH")):
            return [found, *settings.engine_args]
    if settings.engine:
        message = f"The container engine {settings.engine} was not found."
        hint = "Install it, or run `jumpseat config unset container.engine`."
    else:
        message = "An image needs podman or docker, and neither is installed."
        hint = packages.advice("podman")
    raise JumpseatError("target_unavailable", message, hint=hint, retryable=False)


async def _run(environment: Mapping[str, str], *argv: str, seconds: float = ENGINE_SECONDS) -> str:
    """The command's output. A failure raises `JumpseatError` with its last words."""
    name = os.path.basename(argv[0])
    try:
        process = await asyncio.create_subprocess_exec(
            *argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd="/",
            env=environment,
        )
    except OSError as error:
        raise JumpseatError("target_unavailable", f"{name} cannot run: {error.strerror}.") from None
    try:
        async with asyncio.timeout(seconds):
            out, err = await process.communicate()
    except TimeoutError:
        raise JumpseatError("target_unavailable", f"{name} did not answer in {seconds:.0f} s.") from None
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        said = err.decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
        raise JumpseatError("target_unavailable", f"{name} says: {one_line(said, 500)}.")
    return out.decode(errors="replace")


def owner(folder: Path) -> str:
    """The label's value for one computer of one Jumpseat home."""
    return hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:24]


def marked(computers: Path) -> list[Path]:
    """The folders of the computers that may have a container."""
    return [mark.parent for mark in computers.glob(f"*/{_MARK}")]


async def remove_left(folder: Path, settings: Container, environment: Mapping[str, str] = os.environ) -> None:
    """Removes this computer's containers. If the engine cannot, the mark stays for another try."""
    if not (folder / _MARK).exists():
        return
    try:
        engine = engine_command(settings, environment)
        listing = [*engine, "ps", "--all", "--quiet", "--filter", f"label={OWNER_LABEL}={owner(folder)}"]
        if left := (await _run(environment, *listing)).split():
            # Killed first, because podman's `rm --force` would wait ten seconds for a polite end.
            for action in (["kill"], ["rm", "--force", "--volumes"]):
                with contextlib.suppress(JumpseatError):  # `--rm` may get there first
                    await _run(environment, *engine, *action, *left)
            if (await _run(environment, *listing)).split():
                return
        (folder / _MARK).unlink(missing_ok=True)
    except (JumpseatError, OSError) as error:
        log.warning("The containers of %s could not be removed: %s", folder.name, error)


class ContainerOptions(NamedTuple):
    image: str
    memory: str | None
    cpus: float | None
    pids: int | None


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
    ) -> None:
        super().__init__(host)
        self._inside, self._folder, self._settings = inside, folder, settings
        self._environment = environment  # the engine's, such as DOCKER_HOST; nothing inside sees it
        self._options = options
        self._image = options.image
        self._name = f"jumpseat-{inside.name}-{os.urandom(4).hex()}"
        self._engine: list[str] = []

    async def _prepare(self) -> Launch:
        inside, options = self._inside, self._options
        engine = self._engine = engine_command(self._settings, self._environment)
        await asyncio.to_thread(check_mounts, inside.mounts, self._folder)
        home = await to_the_end(layout.make_home, self._folder)
        await remove_left(self._folder, self._settings, self._environment)
        # Asked, because `docker` is often podman under another name.
        podman = "podman" in (await _run(self._environment, engine[0], "--version")).lower()
        await self._fetch_image()
        await to_the_end(write_private, self._folder / _MARK, b"")
        argv = [*engine, "run", "--rm", "--interactive", "--name", self._name, "--pull", "never"]
        argv += ["--label", f"{OWNER_LABEL}={owner(self._folder)}"]
        argv += ["--label", f"jumpseat.computer={inside.name}"]
        # The stream carries keystrokes and files, and an engine would otherwise write it to its log.
        argv += ["--log-driver", "none", "--cap-drop", "ALL", "--security-opt", "no-new-privileges"]
        # SELinux would deny the mounts, and relabelling a person's project is not ours to do.
        argv += ["--security-opt", "label=disable", "--shm-size", "1g", "--workdir", "/"]
        argv += ["--network", "host" if inside.network == "host" else "none"]
        argv += ["--hostname", inside.hostname]
        argv += ["--user", f"{os.getuid()}:{os.getgid()}"]
        if podman:
            argv += ["--http-proxy=false", *(["--userns", "keep-id"] if os.getuid() else [])]
        if options.memory:
            argv += ["--memory", options.memory, "--memory-swap", options.memory]
        if options.cpus:
            argv += ["--cpus", str(options.cpus)]
        if options.pids:
            argv += ["--pids-limit", str(options.pids)]
        if all(mount.guest != layout.HOME for mount in inside.mounts):
            argv += ["--volume", f"{home}:{layout.HOME}"]
        for mount in inside.mounts:
            argv += ["--volume", f"{mount.host}:{mount.guest}{':ro' if mount.read_only else ''}"]
        python, *arguments = python_command("python3")
        argv += [*self._settings.run_args, "--entrypoint", python, self._image, *arguments]
        return Launch(
            argv=argv,
            env=inside.environment(),
            launcher_env=self._environment,
            program=guest_program(),
            inherit=True,
            workdir=inside.workdir(),
            proxy_port=inside.proxy_port,
        )

    async def _ask_engine(self, *words: str, seconds: float = ENGINE_SECONDS) -> str:
        return await _run(self._environment, *self._engine, *words, seconds=seconds)

    async def _fetch_image(self) -> None:
        try:
            await self._ask_engine("image", "inspect", "--format", "{{.Id}}", self._image)
        except JumpseatError as absent:
            if not re.search("no such|not known|not found", absent.message, re.IGNORECASE):
                raise JumpseatError(absent.code, absent.message, hint=self._advice("")) from None
            message = f"The image {self._image} is not on this machine."
            if self._image.removeprefix("localhost/").partition(":")[0] == DESKTOP_IMAGE:
                # Never pulled: anyone could publish an image under this name.
                raise JumpseatError(absent.code, message, hint="Run `jumpseat image build`.") from None
            try:
                await self._ask_engine("pull", "--quiet", self._image, seconds=PULL_SECONDS)
            except JumpseatError as error:
                hint = "Check its name, or pull or build it yourself."
                raise JumpseatError(error.code, f"{message} {error.message}", hint=hint) from None

    async def _verify(self) -> None:
        """An engine that cannot apply a limit only warns, and runs the container without it."""
        options = self._options
        asked = {"--memory": options.memory, "--cpus": options.cpus, "--pids": options.pids}
        if not any(asked.values()):
            return
        fields = "{{.HostConfig.Memory}} {{.HostConfig.NanoCpus}} {{json .HostConfig.PidsLimit}}"
        applied = (await self._ask_engine("container", "inspect", "--format", fields, self._name)).split()
        for (option, wanted), value in zip(asked.items(), applied, strict=False):
            if wanted and not (value.isdigit() and int(value)):
                raise JumpseatError(
                    "unsupported",
                    f"The container engine cannot apply {option} on this system.",
                    hint="Without root it needs cgroups v2. Add the computer again without that limit.",
                )

    def _advice(self, said: str) -> str:
        if "python" in said.lower():
            return "An image needs Python 3.9 or later as `python3`. `jumpseat image build` makes one."
        return (
            "Check that the engine runs containers. The settings container.engine_args and "
            "container.run_args pass it options."
        )

    async def _clean_up(self) -> None:
        if self._launcher is not None and self._launcher.returncode == 0:
            with contextlib.suppress(OSError):  # `--rm` has removed it
                (self._folder / _MARK).unlink()
        else:
            await remove_left(self._folder, self._settings, self._environment)
