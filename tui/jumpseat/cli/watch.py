"""The command that opens the interface."""

from __future__ import annotations

import gc
import os
import sys

import click

from jumpseat.cli.completion import complete_computer
from jumpseat.paths import Paths


def _check_exists(name: str) -> None:
    from jumpseat.cli.connect import connect
    from jumpseat.client.connection import Connection
    from jumpseat.errors import unknown
    from jumpseat.protocol.requests import GetState

    with Connection.existing(Paths.find(), quick=True) or connect() as daemon:
        computers = daemon.request(GetState()).computers
    if name not in computers:
        raise unknown("computer", name, computers, otherwise="Add one with `jumpseat computer add`.")


@click.command(epilog="\b\nExamples:\n  jumpseat\n  jumpseat watch build")
@click.argument("name", required=False, shell_complete=complete_computer)
def watch(name: str | None = None) -> None:
    """Watch the computers, and take over.

    With NAME, begin on that computer's newest shell. Quitting ends nothing.
    """
    if name is not None:
        _check_exists(name)
    gc.disable()  # starting makes little garbage; the application enables it after the first picture
    from jumpseat.ui.app import run_live

    if run_live(Paths.find(), name) == "demo":
        os.execv(sys.executable, [sys.executable, "-m", "jumpseat", "demo"])
