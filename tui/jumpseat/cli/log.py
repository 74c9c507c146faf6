"""`jumpseat log`: the calls, commands, messages and takeovers of a session."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import click
from msgspec.structs import replace

from jumpseat.cli.completion import complete_computer
from jumpseat.cli.connect import connect
from jumpseat.cli.output import json_option, print_json, say
from jumpseat.client.connection import Connection
from jumpseat.errors import JumpseatError, unknown
from jumpseat.journal import layout, reader, sessions
from jumpseat.paths import Paths
from jumpseat.protocol.endings import ending_words
from jumpseat.protocol.entries import WORDS
from jumpseat.protocol.records import UNFINISHED, LogEntry
from jumpseat.protocol.requests import FlushJournal, GetState
from jumpseat.protocol.state import State
from jumpseat.text import human_duration, one_line

_COLOURS = {"ok": "green", "running": "cyan", "held": "yellow", "refused": "yellow"}


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Go on printing each call as it ends.")
@click.option("--computer", metavar="NAME", shell_complete=complete_computer, help="Only this computer's.")
@click.option("--session", metavar="ID", help="An earlier session; `jumpseat sessions` lists them.")
@json_option
def log(follow: bool, computer: str | None, session: str | None, as_json: bool) -> None:
    """Print the newest session's calls, commands, messages and takeovers. With --json, one object a line.

    \b
    Example:
      jumpseat log --json | jq 'select(.outcome != "ok")'
    """
    if follow and session:
        raise click.UsageError("--follow is for the current session, so it does not go with --session.")
    paths = Paths.find()
    for entry in _followed(paths, computer) if follow else _recorded(paths, session, computer):
        if computer in (None, entry.computer):
            print_json(entry, line=True) if as_json else _print(entry)


def _recorded(paths: Paths, session: str | None, computer: str | None) -> list[LogEntry]:
    if session is None and (daemon := Connection.existing(paths)):
        with daemon:
            session = daemon.request(GetState()).session
            with contextlib.suppress(JumpseatError):
                daemon.request(FlushJournal())
    if session is None and not any(paths.recordings.glob("*/")):
        return []
    entries = _read(sessions.find(paths.recordings, session or "latest"), computer)
    return sorted(entries.values(), key=lambda entry: entry.time)  # A message is recorded a little late.


def _read(folder: Path, computer: str | None) -> dict[str, LogEntry]:
    state, entries, names = State(), {}, set[str]()
    for _, event in reader.scan(folder, lambda notice: say(notice, err=True)):
        if entry := state.apply(event):
            entries[entry.id] = entry
        else:
            names.update(state.computers)
    if computer is not None and computer not in names:
        raise unknown("computer in this session", computer, names)
    if not layout.is_live(folder):
        entries |= {id: replace(entry, outcome="interrupted") for id, entry in state.in_flight.items()}
        entries |= {id: replace(entry, outcome="cancelled") for id, entry in state.running.items()}
    return entries


def _followed(paths: Paths, computer: str | None) -> Iterator[LogEntry]:
    """What has ended so far, then each entry as it ends."""
    with connect() as daemon:
        state, shown = State(), set()
        for pushed in daemon.follow():
            if isinstance(pushed, State):
                state, entries = pushed, _recorded(paths, None, computer)
            else:
                entries = list(filter(None, [state.apply(pushed)]))
            for entry in entries:
                if entry.outcome not in UNFINISHED and entry.id not in shown:
                    shown.add(entry.id)
                    yield entry


def _print(entry: LogEntry) -> None:
    clock = time.strftime("%H:%M:%S", time.localtime(entry.time))
    if entry.message_kind in WORDS:
        used = f"  [{entry.tokens.words}]" if entry.tokens else ""
        say(one_line(f"{clock} {entry.actor:<12} {WORDS[entry.message_kind]} “{entry.summary}”{used}", 600))
        return
    took = "" if entry.duration_ms is None else f" {human_duration(entry.duration_ms / 1000)}"
    who = one_line(f"{entry.actor:<12} {entry.computer or '-':<10} {entry.tool:<22} {entry.summary}", 400)
    status = f", {words}" if (words := ending_words(entry)) else ""
    colour = "yellow" if status and not entry.ending else _COLOURS.get(entry.outcome, "red")
    outcome = click.style(f"[{entry.outcome}{took}{status}]", fg=colour)
    if entry.why and not entry.led_by:
        outcome += f" “{one_line(entry.why)}”"
    if entry.changed:
        outcome += f" {entry.changed.words} ({one_line(entry.id, 40)})"
    click.echo(f"{clock} {who}  {outcome}" + (f" {one_line(entry.error, 400)}" if entry.error else ""))
