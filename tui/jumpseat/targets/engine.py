"""podman or docker, as a command to ask."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.settings import Container
from jumpseat.targets import packages
from jumpseat.targets.running import output_of

DESKTOP_IMAGE = "jumpseat-desktop"
CONTAINERFILE = Path(__file__).with_name("image") / "Containerfile"
ENGINE_SECONDS = 60.0
IMAGE_SECONDS = 1800.0  # to pull or to save one
ADVICE = (
    "Check that the engine runs containers. The settings container.engine_args and "
    "container.run_args pass it options."
)
_STARTING = (
    "Start it, as with `podman machine start`, `sudo systemctl start docker` or Docker Desktop, "
    "and check that you may use its socket."
)


class Traits(NamedTuple):
    is_podman: bool
    is_rootless: bool  # A container's root is then the person.


class Engine:
    def __init__(self, settings: Container, environment: Mapping[str, str] = os.environ) -> None:
        self.environment = environment  # such as DOCKER_HOST; nothing in a container sees it
        self.run_args = settings.run_args
        self.command = [_find(settings, environment), *settings.engine_args]

    async def ask(self, *words: str, seconds: float = ENGINE_SECONDS) -> str:
        return await output_of([*self.command, *words], self.environment, seconds)

    async def version(self) -> str:
        return (await output_of([self.command[0], "--version"], self.environment, ENGINE_SECONDS)).strip()

    async def check_running(self) -> None:
        try:
            await self.ask("ps", "--quiet")
        except JumpseatError as error:
            message = f"The container engine is not running, or cannot be reached. {error.message}"
            raise JumpseatError(error.code, message, hint=_STARTING) from None

    async def traits(self) -> Traits:
        # Asked, because `docker` is often podman under another name.
        if "podman" in (await self.version()).lower():
            return Traits(is_podman=True, is_rootless=os.getuid() != 0)
        options = await self.ask("info", "--format", "{{json .SecurityOptions}}")
        return Traits(is_podman=False, is_rootless="name=rootless" in options)

    async def has_image(self, image: str) -> bool:
        try:
            await self.ask("image", "inspect", "--format", "{{.Id}}", image)
        except JumpseatError as error:
            await self.check_running()  # A socket that is not there is "no such" thing too.
            if re.search("no such|not known|not found", error.message, re.IGNORECASE):
                return False
            raise JumpseatError(error.code, error.message, hint=ADVICE) from None
        return True

    async def fetch(self, image: str) -> None:
        """Pulls an image unless it is here."""
        if await self.has_image(image):
            return
        message = f"The image {image} is not on this machine."
        if image.removeprefix("localhost/").partition(":")[0] == DESKTOP_IMAGE:
            # Never pulled: anyone could publish an image under this name.
            raise JumpseatError("target_unavailable", message, hint="Run `jumpseat image build`.")
        try:
            await self.ask("pull", "--quiet", image, seconds=IMAGE_SECONDS)
        except JumpseatError as error:
            hint = "Check its name, or pull or build it yourself."
            raise JumpseatError(error.code, f"{message} {error.message}", hint=hint) from None


def _find(settings: Container, environment: Mapping[str, str]) -> str:
    for name in [settings.engine] if settings.engine else ["podman", "docker"]:
        if found := shutil.which(name, path=environment.get("PATH")):
            return found
    if settings.engine:
        message = f"The container engine {settings.engine} was not found."
        hint = "Install it, or run `jumpseat config unset container.engine`."
    else:
        message = "An image needs podman or docker, and neither is installed."
        hint = packages.advice("podman")
    raise JumpseatError("target_unavailable", message, hint=hint, retryable=False)
