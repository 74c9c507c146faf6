"""`jumpseat image`: the default desktop image for sandboxes in containers."""

from __future__ import annotations

import shlex
import subprocess

import click

from jumpseat.cli.output import say
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths


@click.group()
def image() -> None:
    """Build the default desktop image for podman or docker."""


@image.command(context_settings={"ignore_unknown_options": True})
@click.option("--tag", metavar="NAME", help="The image's name.  [default: jumpseat-desktop]")
@click.option(
    "--base", metavar="IMAGE", help="The Debian image to start from.  [default: debian:stable-slim]"
)
@click.argument("engine_options", nargs=-1, type=click.UNPROCESSED)
def build(tag: str | None, base: str | None, engine_options: tuple[str, ...]) -> None:
    """Build an image with Python, ripgrep, a desktop and Chromium.

    ENGINE_OPTIONS, such as --no-cache, are passed on to the engine's own build command.
    """
    from jumpseat import settings_file
    from jumpseat.targets.engine import CONTAINERFILE, DESKTOP_IMAGE, Engine

    tag = tag or DESKTOP_IMAGE
    command = [*Engine(settings_file.load(Paths.find()).container).command, "build"]
    command += [f"--tag={tag}", f"--file={CONTAINERFILE}", *([f"--build-arg=BASE={base}"] if base else [])]
    if status := subprocess.call([*command, *engine_options, str(CONTAINERFILE.parent)]):
        message = f"The build failed with status {status}."
        raise JumpseatError("target_unavailable", message, hint="The engine's reason is above.")
    say(f"Built {tag}. To use it: jumpseat computer add NAME --sandbox --image {shlex.quote(tag)}")


@image.command()
def show() -> None:
    """Print the Containerfile, as a start for your own."""
    from jumpseat.targets.engine import CONTAINERFILE

    click.echo(CONTAINERFILE.read_text(), nl=False)
