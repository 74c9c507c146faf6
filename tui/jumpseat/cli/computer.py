"""`jumpseat computer`: add, look at and change computers."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

import click
from msgspec.structs import asdict

from jumpseat.cli.asks import print_asks
from jumpseat.cli.attach import import_
from jumpseat.cli.completion import complete_computer
from jumpseat.cli.connect import connect
from jumpseat.cli.logs import logs
from jumpseat.cli.output import confirm, json_option, print_json, print_table, say, say_warnings, yes_option
from jumpseat.client.connection import Connection
from jumpseat.prefix import MAX_SERVED_NAME
from jumpseat.protocol import requests as rq
from jumpseat.protocol.changes import ForkComputer
from jumpseat.protocol.events import AnyEvent, ComputerChanged
from jumpseat.protocol.records import ComputerInfo, Usage
from jumpseat.providers.editing import edited
from jumpseat.providers.flags import FLAGS, ONE_KIND, chosen_kind, make_spec
from jumpseat.providers.kinds import defaults, read_spec
from jumpseat.text import human_size

_name = click.argument("name", shell_complete=complete_computer)
F = TypeVar("F", bound=Callable[..., None])


def _flags_of_providers(command: F) -> F:
    for flag in reversed(FLAGS):
        if not flag.takes_value:
            command = click.option(flag.option, is_flag=True, help=flag.help)(command)
            continue
        kind = click.Choice(flag.type) if isinstance(flag.type, tuple) else flag.type
        option = click.option(
            flag.option, type=kind, metavar=flag.metavar, multiple=flag.repeats, help=flag.help
        )
        command = option(command)
    return command


@click.group()
def computer() -> None:
    """Add, look at and change the computers that agents work on."""


@computer.command()
@click.argument("name")
@_flags_of_providers
@json_option
def add(name: str, as_json: bool, **options: Any) -> None:
    """Add a computer and start it.

    \b
    Examples:
      jumpseat computer add dev --sandbox --mount .:/project
      jumpseat computer add prod --ssh deploy@prod.example.com
      jumpseat computer add ci --sandbox --image python:3.12 --kubernetes
      jumpseat computer add vm --ssh me@vm --vnc localhost:5901
      jumpseat computer add laptop --local --prefix my_
      jumpseat computer add web --mcp-command 'npx @playwright/mcp'
    """
    if chosen_kind(options) is None:
        raise click.UsageError(ONE_KIND)
    spec = make_spec(name, **options)
    with connect(may_ask=True, shows_links=True) as daemon:
        if sys.stderr.isatty():
            say(f"Starting {name}…", err=True)
        _show_progress(daemon, name)
        _report(scanned(daemon, daemon.request(rq.AddComputer(spec.as_json()))), as_json)
        warn(daemon.request(rq.DescribeComputer(name)))


@computer.command()
@_name
@_flags_of_providers
@click.option("--unset", metavar="FLAG[=ITEM]", multiple=True, help="Take back a flag, or one of its items.")
@json_option
def edit(name: str, unset: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Change a computer with the flags of `add`. Its home is kept.

    A flag that repeats adds to what is there. A mount replaces one at the same place, and a variable one of
    the same name. A running computer restarts, unless only its prefix, tools, space or hosts change.

    \b
    Examples:
      jumpseat computer edit dev --mount ~/data:/data:ro --env TOKEN
      jumpseat computer edit dev --unset mount=/data --unset toolchains
    """
    if not unset and all(value is None or value is False or value == () for value in options.values()):
        raise click.UsageError("Give a flag to change, or --unset one.")
    with connect(may_ask=True, shows_links=True) as daemon:
        spec = edited(read_spec(daemon.request(rq.DescribeComputer(name)).spec), options, unset)
        _show_progress(daemon, name)
        done = daemon.request(rq.EditComputer(spec.as_json()))
        _report(scanned(daemon, done.info), as_json)
        if done.was_restarted:
            say("It was restarted, which ended its shells.", err=True)
        warn(daemon.request(rq.DescribeComputer(name)))


@computer.command()
@_name
@click.argument("new")
@click.option("--before", metavar="CALL_ID", help="With its tracked files as they were before this call.")
@json_option
def fork(name: str, new: str, before: str | None, as_json: bool) -> None:
    """Make a new sandbox with its own copy of a sandbox's home and writable mounts, at the same paths.

    The original is not touched. No program or shell is copied.
    """
    with connect() as daemon:
        if sys.stderr.isatty():
            say(f"Copying {name}…", err=True)
        forked = daemon.request(ForkComputer(name=name, new=new, before=before))
        _report(scanned(daemon, forked.info), as_json)
    for note in forked.notes:
        say(note, err=True)


@computer.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the computers."""
    with connect() as daemon:
        state = daemon.request(rq.GetState())
    computers = list(state.computers.values())
    if as_json:
        print_json(
            [
                {**asdict(c), "asks": state.asks_of(c.name), "usage": state.usage.get(c.name)}
                for c in computers
            ]
        )
        return
    rows = [
        (
            c.name,
            c.kind,
            c.prefix,
            c.status,
            "person" if c.name in state.takeovers else "agent",
            *_figures(state.usage.get(c.name)),
            c.cause or c.label,
        )
        for c in computers
    ]
    print_table(("NAME", "KIND", "PREFIX", "STATUS", "CONTROL", "MEMORY", "CPU", "PROCESSES", "DETAIL"), rows)
    print_asks(state.asks.values())


@computer.command()
@_name
@json_option
def describe(name: str, as_json: bool) -> None:
    """Show a computer's definition, status, shells and tools."""
    with connect() as daemon:
        found = daemon.request(rq.DescribeComputer(name))
    spec = read_spec(found.spec)
    if as_json:
        fields = {**defaults(), **asdict(spec), **asdict(found.info)}
        print_json(
            {
                **fields,
                "shells": found.shells,
                "served": found.tools,
                "usage": found.usage,
                "warnings": found.warnings,
            }
        )
        return
    tracking = found.info.tracking
    facts = {
        **{key: value for key, value in asdict(found.info).items() if key not in ("prefix", "capabilities")},
        "prefix": spec.prefix or "(empty)",
        "tracking": tracking and ". ".join(filter(None, (tracking.status, tracking.detail))),
        "usage": found.usage and found.usage.words,
        **spec.facts(),
        "shells": ", ".join(f"{shell.id} {shell.title} ({shell.status})" for shell in found.shells),
        "tools": " ".join(found.tools),
    }
    for key, value in facts.items():
        if value:
            say(click.wrap_text(str(value), 100, f"{key + ':':12}", " " * 12))
    say_warnings((*found.warnings, *spec.warnings(os.environ)))


@computer.command()
@_name
@json_option
def refresh(name: str, as_json: bool) -> None:
    """Start or reconnect a computer, and read its forwarded tools again. What works is left running.

    If a mounted folder was replaced on the host, the sandbox restarts to mount it, which ends its shells.

    What starts there from now on gets this terminal's environment, as far as that kind of computer gets any.
    """
    _report(_change(name, "refresh"), as_json)


@computer.command()
@_name
@json_option
def stop(name: str, as_json: bool) -> None:
    """End everything on a computer, and erase nothing. Its next use starts it again."""
    info = _change(name, "stop")
    print_json(info) if as_json else say(f"Stopped {name}. Its next use starts it again.")


@computer.command()
@_name
@json_option
def restart(name: str, as_json: bool) -> None:
    """End everything on a computer, erase nothing, and start it again."""
    _report(_change(name, "restart"), as_json)


@computer.command()
@_name
@yes_option
@json_option
def reset(name: str, yes: bool, as_json: bool) -> None:
    """End everything on a computer, erase a sandbox's home and what was installed, and start it again."""
    _confirm(name, "Reset", yes)
    _report(_change(name, "reset"), as_json)


@computer.command()
@_name
@yes_option
@json_option
def remove(name: str, yes: bool, as_json: bool) -> None:
    """End everything on a computer, erase a sandbox's home, and forget it. Recordings stay."""
    _confirm(name, "Remove", yes)
    info = _change(name, "remove")
    print_json(info) if as_json else say(f"Removed {name}.")


@computer.command()
@_name
@json_option
def url(name: str, as_json: bool) -> None:
    """Print a secret loopback URL that serves a computer as an AgentEnv driver."""
    with connect(may_ask=True) as daemon:
        address = daemon.request(rq.DriverUrl(name))
    print_json({"url": address}) if as_json else say(address)


computer.add_command(import_)
computer.add_command(logs)


def _confirm(name: str, verb: str, yes: bool) -> None:
    with connect() as daemon:
        info = daemon.request(rq.DescribeComputer(name)).info
    erased = " and its home is erased" if "home" in info.capabilities else ""
    confirm(f"{verb} {name}? Its shells end{erased}.", yes)


def _change(name: str, action: rq.ComputerAction) -> ComputerInfo:
    with connect(may_ask=True, shows_links=True) as daemon:
        _show_progress(daemon, name)
        info = daemon.request(rq.ChangeComputer(name, action))
        if action in ("refresh", "restart"):
            say_warnings(daemon.request(rq.DescribeComputer(name)).warnings)
        return scanned(daemon, info) if action == "restart" else info


def _show_progress(daemon: Connection, name: str) -> None:
    """What a slow start waits for, such as room for a pod."""

    def show(event: AnyEvent) -> None:
        match event:
            case ComputerChanged(info) if info.name == name and info.status == "provisioning" and info.cause:
                say(info.cause, err=True)

    daemon.watch(show)


def _figures(usage: Usage | None) -> tuple[object, ...]:
    return (human_size(usage.memory_bytes), f"{usage.cpu_percent}%", usage.processes) if usage else ("-",) * 3


def warn(found: rq.Description) -> None:
    """Says what will not work on a computer."""
    too_long = (served for served in found.tools if len(served) > MAX_SERVED_NAME)
    refused = [
        f"some clients refuse {served}: it is over {MAX_SERVED_NAME} characters." for served in too_long
    ]
    say_warnings((*refused, *found.warnings, *read_spec(found.spec).warnings(os.environ)))


def scanned(daemon: Connection, info: ComputerInfo) -> ComputerInfo:
    """Waits for the first scan, so that whatever the person does to the files next counts as a change."""
    shows_progress, pause = False, 0.005
    while info.tracking and info.tracking.status == "scanning":
        if info.tracking.detail and sys.stderr.isatty():
            shows_progress = True
            click.echo(f"\rScanning: {info.tracking.detail}", nl=False, err=True)
        time.sleep(pause := min(2 * pause, 0.05))
        info = daemon.request(rq.DescribeComputer(info.name)).info
    if shows_progress:
        click.echo("\r\x1b[K", nl=False, err=True)
    return info


def _report(info: ComputerInfo, as_json: bool) -> None:
    if as_json:
        print_json(info)
    else:
        served = f"under the prefix {info.prefix}" if info.prefix else "with no prefix"
        say(f"{info.name} is {info.status} ({info.label}). It serves its tools {served}")
        if info.cause:
            say(info.cause)
    if info.tracking and info.tracking.status == "stopped":
        say(f"Its files are not being tracked. {info.tracking.detail}", err=True)
