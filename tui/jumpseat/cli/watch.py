"""The command that opens the interface."""

from __future__ import annotations

import gc
import os
import sys

import click

from jumpseat.paths import Paths


@click.command(epilog="\b\nExamples:\n  jumpseat\n  jumpseat watch build")
@click.argument("name", required=False)
def watch(name: str | None = None) -> None:
    """Watch the computers, and take over.

    With NAME, begin on that computer's newest shell. Quitting ends nothing.
    """
    gc.disable()  # starting makes little garbage; the application enables it after the first picture
    from jumpseat.ui.app import run_live

    if run_live(Paths.find(), name) == "demo":
        os.execv(sys.executable, [sys.executable, "-m", "jumpseat", "demo"])
