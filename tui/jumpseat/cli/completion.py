"""Tab completion. `jumpseat mcp` imports this, so the rest is imported only when it is needed."""

from __future__ import annotations

import contextlib

import click

from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a script that sets up tab completion.

    \b
    Examples:
      eval "$(jumpseat completion bash)"   in ~/.bashrc; the same for zsh
      jumpseat completion fish | source    in config.fish
    """
    from click.shell_completion import shell_complete

    ctx.exit(shell_complete(ctx.find_root().command, {}, "jumpseat", "_JUMPSEAT_COMPLETE", f"{shell}_source"))


def complete_computer(_ctx: click.Context, _param: click.Parameter, start: str) -> list[str]:
    """It never starts the daemon."""
    from jumpseat.client.connection import Connection
    from jumpseat.protocol.requests import GetState

    with contextlib.suppress(JumpseatError):
        if connection := Connection.existing(Paths.find(), quick=True):
            with connection:
                return [name for name in connection.request(GetState()).computers if name.startswith(start)]
    return []
