"""`jumpseat computer import`: attaches the servers that another program's settings name."""

from __future__ import annotations

import sys
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jumpseat.cli.connect import connect
from jumpseat.cli.output import confirm, json_option, print_json, say, say_warnings, yes_option
from jumpseat.client.connection import Connection
from jumpseat.errors import JumpseatError
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import Json
from jumpseat.providers.mcp import McpSpec
from jumpseat.text import counted, one_line

if TYPE_CHECKING:
    from jumpseat.providers.client_settings import Entry


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@yes_option
@json_option
def import_(file: Path, yes: bool, as_json: bool) -> None:
    """Attach the servers in a Claude, Cursor, VS Code or Codex settings file, each under its name.

    It shows what it will start, and asks first. The file is not changed.

    \b
    Examples:
      jumpseat computer import .mcp.json
      jumpseat computer import ~/.codex/config.toml
    """
    from jumpseat.providers import client_settings

    entries = client_settings.read(file, _ask)
    with connect(may_ask=True, shows_links=True) as daemon:
        taken = {name.casefold() for name in daemon.request(rq.GetState()).computers}
        entries = [_unless_taken(entry, taken) for entry in entries]
        for entry in entries:
            say(_plan(entry), err=as_json)
        if count := sum(entry.spec is not None for entry in entries):
            confirm(f"Attach {counted(count, 'server')}? Commands run on this machine, as you.", yes)
        outcomes = [_attach(daemon, entry, is_quiet=as_json) for entry in entries]
    if as_json:
        print_json(outcomes)
    if any(outcome["status"] == "failed" for outcome in outcomes):
        raise SystemExit(1)


def _ask(description: str, is_secret: bool) -> str | None:
    if not sys.stdin.isatty():
        return None
    return str(
        click.prompt(one_line(description), default="", show_default=False, hide_input=is_secret, err=True)
    )


def _unless_taken(entry: Entry, taken: Collection[str]) -> Entry:
    if entry.spec is not None and entry.name.casefold() in taken:
        return entry._replace(spec=None, reason="there is a computer of that name")
    return entry


def _plan(entry: Entry) -> str:
    if (spec := entry.spec) is None:
        return one_line(f"{entry.name} is skipped: {entry.reason}.", 1000)
    return "\n  ".join(one_line(line, 1_000_000) for line in _lines(spec))


def _lines(spec: McpSpec) -> list[str]:
    facts = spec.facts()
    first = (
        f"{spec.name} runs {spec.mcp_command}" if spec.mcp_command else f"{spec.name} is at {spec.mcp_url}"
    )
    return [first, *(f"{key}: {facts[key]}" for key in ("folder", "env", "headers") if facts[key])]


def _attach(daemon: Connection, entry: Entry, *, is_quiet: bool) -> Json:
    if entry.spec is None:
        return {
            "name": entry.name,
            "status": "failed" if entry.is_fault else "skipped",
            "reason": entry.reason,
        }
    try:
        daemon.request(rq.AddComputer(entry.spec.as_json()))
    except JumpseatError as error:
        say(f"{entry.name} was not attached. {error}", err=True)
        return {"name": entry.name, "status": "failed", "reason": str(error)}
    found = daemon.request(rq.DescribeComputer(entry.name))
    if not is_quiet:
        say(f"{entry.name} is ready: {counted(len(found.tools), 'tool')} named {found.info.prefix}*")
    say_warnings(found.warnings)
    return {"name": entry.name, "status": "attached", "reason": None}
