"""What an engine holds for one computer: containers that a crash left, and the files that root installed."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from jumpseat import erasing
from jumpseat.errors import JumpseatError
from jumpseat.paths import write_private
from jumpseat.settings import Container
from jumpseat.targets.engine import IMAGE_SECONDS, Engine
from jumpseat.targets.hosted import to_the_end
from jumpseat.targets.layout import HOME, OWNER_LABEL

_KEPT_LABEL = "jumpseat.kept"  # a digest of the options that the container was made with
# An empty file in a computer's folder while it may have a container, so that a clean start asks no engine.
MARK = "container"
# Random bytes there, which name its kept containers. Erasing them resets it even if the engine is down.
GENERATION = "generation"

_log = logging.getLogger(__name__)


def owner(folder: Path) -> str:
    """The label's value for one computer of one Jumpseat home."""
    return _digest(str(folder.resolve()))


def marked(computers: Path) -> list[Path]:
    """The folders of the computers that may have a container."""
    return [mark.parent for mark in computers.glob(f"*/{MARK}")]


async def kept_container(
    engine: Engine, folder: Path, image: str, options: list[str], words: list[str]
) -> str:
    """The name of a stopped container, with the files that this computer last had on `image`.

    An engine cannot change a container's options, so for new ones its files go through an image of their own.
    """
    name = f"jumpseat-{folder.name.lower()}-{_digest(await to_the_end(_generation, folder), image)}"
    saved, label = f"localhost/jumpseat-kept:{name}", f"{_KEPT_LABEL}={_digest(*options, *words)}"
    named = ("ps", "--all", "--quiet", "--filter", f"name={name}")
    if await engine.ask(*named, "--filter", f"label={label}"):
        return name
    if await engine.ask(*named):
        await engine.ask("commit", name, saved, seconds=IMAGE_SECONDS)
        await engine.ask("rm", "--force", "--volumes", name)
    if await engine.has_image(saved):
        image = saved
    else:
        await engine.fetch(image)
    await engine.ask("create", "--name", name, "--label", label, *options, image, *words)
    return name


async def remove_left(folder: Path, settings: Container, environment: Mapping[str, str] = os.environ) -> None:
    """Stops kept containers, and removes the rest. If the engine cannot, the mark stays for another try."""
    if not (folder / MARK).exists():
        return
    try:
        engine = Engine(settings, environment)
        if left := await _containers(engine, folder, "--all"):
            kept = await _containers(engine, folder, "--all", "--filter", f"label={_KEPT_LABEL}")
            # Stopped first, because podman's `rm --force` would wait ten seconds for a polite end.
            await _try_on(engine, ["stop", "-t", "0"], left)
            await _try_on(engine, ["rm", "--force", "--volumes"], left - kept)
            if await _containers(engine, folder) or await _containers(engine, folder, "--all") - kept:
                return
        (folder / MARK).unlink(missing_ok=True)
    except (JumpseatError, OSError) as error:
        _log.warning("The containers of %s could not be removed: %s", folder.name, error)


async def remove_kept(
    folder: Path, image: str | None, settings: Container, environment: Mapping[str, str]
) -> None:
    """Deletes what root installed, and makes what it left in the home the person's to delete."""
    if not (folder / GENERATION).exists():
        return
    await asyncio.to_thread(erasing.check_unmounted, [folder / "home"])
    try:
        engine = Engine(settings, environment)
        await _try_on(engine, ["rm", "--force", "--volumes"], await _containers(engine, folder, "--all"))
        images = await engine.ask("images", "--quiet", "--filter", f"label={OWNER_LABEL}={owner(folder)}")
        await _try_on(engine, ["rmi", "--force"], set(images.split()))
        if image and os.getuid():
            person = "0:0" if (await engine.traits()).is_rootless else f"{os.getuid()}:{os.getgid()}"
            options = ["--rm", "--pull", "never", "--network", "none", "--security-opt", "label=disable"]
            options += ["--user", "0:0", "--volume", f"{folder / 'home'}:{HOME}", *engine.run_args]
            await engine.ask("run", *options, "--entrypoint", "chown", image, "-hR", person, HOME)
    except JumpseatError as error:
        _log.warning("What root made in %s could not be removed: %s", folder.name, error)


async def _containers(engine: Engine, folder: Path, *which: str) -> set[str]:
    ours = f"label={OWNER_LABEL}={owner(folder)}"
    return set((await engine.ask("ps", "--quiet", "--filter", ours, *which)).split())


async def _try_on(engine: Engine, action: Sequence[str], ids: set[str]) -> None:
    if ids:
        with contextlib.suppress(JumpseatError):  # `--rm` may get there first
            await engine.ask(*action, *ids)


def _generation(folder: Path) -> str:
    if not (folder / GENERATION).exists():
        write_private(folder / GENERATION, os.urandom(16))
    return (folder / GENERATION).read_bytes().hex()


def _digest(*words: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(words))).hexdigest()[:24]
