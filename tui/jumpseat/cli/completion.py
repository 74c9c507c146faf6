"""`jumpseat completion`: the script that teaches a shell to complete commands."""

from __future__ import annotations

import click
from click.shell_completion import shell_complete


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
    ctx.exit(shell_complete(ctx.find_root().command, {}, "jumpseat", "_JUMPSEAT_COMPLETE", f"{shell}_source"))
