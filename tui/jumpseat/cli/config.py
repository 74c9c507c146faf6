"""`jumpseat config`: read and change settings."""

from __future__ import annotations

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase

import click

from jumpseat import settings_file
from jumpseat.cli.output import json_option, print_json, say
from jumpseat.client.connection import Connection
from jumpseat.errors import nearest
from jumpseat.paths import Paths
from jumpseat.protocol.inspect import Inspect
from jumpseat.protocol.requests import ReloadSettings


@click.group()
def config() -> None:
    """Read and change settings. A change takes effect at once.

    \b
    Examples:
      jumpseat config set approval.compute_exec ask
      jumpseat config set tool_placement.compute_grep toolbox
      jumpseat config get
    """


@config.command()
@click.argument("key", required=False)
@json_option
def get(key: str | None, as_json: bool) -> None:
    """Print the value in force for KEY, or all of them. The exit status is 1 for one that is not set."""
    value = settings_file.get_value(Paths.find(), key)
    if as_json:
        print_json(value)
    elif isinstance(value, dict):
        for line in _lines(value, f"{key}." if key else ""):
            say(line)
    elif value is None:
        say(f"{key} is not set.", err=True)
    else:
        say(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    if value is None:
        raise SystemExit(1)


@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value")
def set_(key: str, value: str) -> None:
    """Store a value. Lists and tables are written as in TOML."""
    settings_file.set_value(Paths.find(), key, value)
    _tell_daemon()
    table, _, pattern = key.partition(".")
    if table in ("approval", "tool_placement") and pattern:
        _warn_if_unmatched(pattern)


@config.command()
@click.argument("key")
def unset(key: str) -> None:
    """Go back to a key's default."""
    settings_file.unset_value(Paths.find(), key)
    _tell_daemon()


@config.command()
def path() -> None:
    """Print where the settings file is."""
    say(str(Paths.find().settings))


def _lines(table: dict[str, object], start: str) -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _lines(value, f"{start}{key}.")
        elif value is not None:
            yield f"{start}{key} = {json.dumps(value, ensure_ascii=False)}"


def _warn_if_unmatched(pattern: str) -> None:
    """A misspelt rule would guard nothing. It is kept, since its computer may be added later."""
    from jumpseat.daemon.wiring import built_in_tools

    names = set(built_in_tools())
    if connection := Connection.existing(Paths.find()):
        with connection:
            tools = connection.request(Inspect()).tools
        names.update(name for tool in tools for name in (tool.name, tool.own_name))
    elif any(sign in pattern for sign in "*?[") or pattern.endswith(tuple(names)):
        return
    if not any(fnmatchcase(name, pattern) for name in names):
        guess = nearest(pattern, names, cutoff=0.6)
        hint = f"Did you mean {guess!r}?" if guess else "`jumpseat tools` lists them."
        say(f"Saved, but {pattern!r} matches no tool that is known yet. {hint}", err=True)


def _tell_daemon() -> None:
    if connection := Connection.existing(Paths.find()):
        with connection:
            connection.request(ReloadSettings())
