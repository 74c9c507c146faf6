"""The `jumpseat` command. Each subcommand is imported only when it runs, so that all start quickly."""

from __future__ import annotations

import importlib
import os
import sys

import click

from jumpseat.errors import JumpseatError, nearest
from jumpseat.text import printable
from jumpseat.version import VERSION

# Each command's module and name there, in the order that help lists them.
_COMMANDS = {
    "watch": "watch:watch",
    "demo": "demo:demo",
    "launch": "launch:launch",
    "computer": "computer:computer",
    "exec": "exec:exec_",
    "tools": "tools:tools",
    "call": "call:call",
    "mcp": "mcp:mcp",
    "mcp-config": "mcp:mcp_config",
    "take": "oversee:take",
    "release": "oversee:release",
    "approvals": "oversee:approvals",
    "approve": "oversee:approve",
    "deny": "oversee:deny",
    "answer": "asks:answer",
    "log": "log:log",
    "changes": "changes:changes",
    "undo": "rewind:undo",
    "restore": "rewind:restore",
    "sessions": "sessions:sessions",
    "replay": "replay:replay",
    "diff": "diff:diff",
    "rerun": "rerun:rerun",
    "export": "export:export",
    "config": "config:config",
    "image": "image:image",
    "daemon": "daemon:daemon",
    "doctor": "doctor:doctor",
    "completion": "completion:completion",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"There is no command {cmd_name!r}. Did you mean {nearest(cmd_name, _COMMANDS)!r}?")
        module, _, name = _COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{module}"), name)
        return command


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, "--version", message="jumpseat %(version)s")
@click.pass_context
def root(ctx: click.Context) -> None:
    """Give AI agents computers; watch, take over and replay. With no command, open the TUI.

    \b
    Examples:
      jumpseat demo                                  see a scripted agent at work
      jumpseat launch claude                         Claude Code on a sandbox with this folder in it
      jumpseat mcp-config cursor                     settings that connect a client
      jumpseat computer add dev --sandbox --mount .  a sandbox with this folder in it
      jumpseat replay latest                         look at what happened
    """
    if ctx.invoked_subcommand is None:
        from jumpseat.cli.watch import watch

        ctx.invoke(watch)


def main() -> None:
    try:
        root(prog_name="jumpseat")
    except JumpseatError as error:
        click.echo(
            printable(f"jumpseat: {error.message}" + (f"\n{error.hint}" if error.hint else "")), err=True
        )
        sys.exit(1)
    except OSError as error:
        where = f": {os.fsdecode(error.filename)}" if isinstance(error.filename, str | bytes) else ""
        click.echo(printable(f"jumpseat: {error.strerror or error}{where}"), err=True)
        sys.exit(1)
