"""Takeover and approvals without the TUI."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

import click

from jumpseat.cli.asks import print_asks
from jumpseat.cli.call import parse_arguments
from jumpseat.cli.completion import complete_computer
from jumpseat.cli.connect import connect
from jumpseat.cli.output import json_option, print_json, say
from jumpseat.client.connection import Connection
from jumpseat.errors import JumpseatError, unknown
from jumpseat.protocol.records import Approval
from jumpseat.protocol.requests import Decide, GetHeld, GetState, GetStatus, Release, Take
from jumpseat.protocol.state import State
from jumpseat.text import human_duration, one_line

_PREVIEW_COLUMNS = 4000
_PREVIEW_LINES = 40


@click.command()
@click.argument("name", shell_complete=complete_computer)
@click.option("--private", is_flag=True, help="Record nothing, and let agents read nothing.")
@click.option("--for", "ask_id", metavar="ID", help="The ask that releasing answers.  [default: the oldest]")
def take(name: str, private: bool, ask_id: str | None) -> None:
    """Take over a computer: agents cannot change it until you release it."""
    with connect() as daemon:
        asks = {ask.id: ask for ask in daemon.request(GetState()).asks_of(name)}
        if ask_id is not None and ask_id not in asks:
            raise unknown(f"open ask on {name}", ask_id, asks, otherwise="No agent is asking there.")
        ask = asks.get(ask_id or next(iter(asks), ""))
        daemon.request(Take(name, private, ask=ask.id if ask else ""))
    say(f"You have {'private ' * private}control of {name}. Hand back with `jumpseat release {name}`.")
    if ask:
        say(f'That will answer {ask.actor}\'s "{ask.reason}"')


@click.command()
@click.argument("name", shell_complete=complete_computer)
@click.option("--note", metavar="TEXT", help="The agent reads this with its next result.")
@click.option("--keep-screen", is_flag=True, help="After a private takeover, leave the screens as they are.")
def release(name: str, note: str | None, keep_screen: bool) -> None:
    """Hand a computer back to its agents.

    \b
    Example:
      jumpseat release dev --note 'I signed in; go on from the dashboard'
    """
    with connect() as daemon:
        daemon.request(Release(computer=name, note=note, keep_screen=keep_screen))
        left = daemon.request(GetState()).asks_of(name)
    say(f"Handed back {name}.")
    print_asks(left)


def _held_calls(daemon: Connection, state: State) -> Iterator[Approval]:
    for call in state.approvals.values():
        with contextlib.suppress(JumpseatError):  # It was decided in the meantime.
            yield daemon.request(GetHeld(call.id)) if call.is_abridged else call


@click.command()
@click.option("--asks", "only_asks", is_flag=True, help="Only the asks, which --json otherwise leaves out.")
@json_option
def approvals(only_asks: bool, as_json: bool) -> None:
    """List the calls that wait for your decision, and what agents ask of you."""
    with connect() as daemon:
        state = daemon.request(GetState())
        held = [] if only_asks else list(_held_calls(daemon, state))
        now = daemon.request(GetStatus()).time or time.time()
    asks = list(state.asks.values())
    if as_json:
        print_json(asks if only_asks else held)
        return
    for call in held:
        left = human_duration(max(0, call.expires - now))
        wish = f"{call.who} wants to {call.what}" if call.host else f"{call.actor} calls {call.tool}"
        say(f"{call.id}  {wish}" + (f" on {call.computer}" if call.computer else ""))
        say(f"  Held by {one_line(call.reason)}; denied in {left}.")
        if (entry := state.in_flight.get(call.id)) and entry.why:
            say(one_line(f"  {call.actor} says: “{entry.why}”", 500))
        lines = (call.preview.text or call.summary).split("\n")
        say("\n".join(f"  | {_shortened(line)}" for line in lines[:_PREVIEW_LINES]))
        if len(lines) > _PREVIEW_LINES:
            say(f"  … and {len(lines) - _PREVIEW_LINES} more lines, which --json shows.")
    if held:
        say("Decide with `jumpseat approve ID` or `jumpseat deny ID`.")
    elif not asks:
        say("No agent is asking." if only_asks else "No call is waiting.")
    print_asks(asks)


def _shortened(line: str) -> str:
    more = len(line) - _PREVIEW_COLUMNS
    return (
        f"{line[:_PREVIEW_COLUMNS]}… and {more:,} more characters, which --json shows." if more > 0 else line
    )


@click.command()
@click.argument("id")
@click.option("--always", is_flag=True, help="Also allow such calls, or this host, from now on.")
@click.option("--arguments", metavar="JSON", help="Run it with these arguments instead.")
def approve(id: str, always: bool, arguments: str | None) -> None:
    """Let a held call run, or a sandbox reach a held host."""
    edited = None if arguments is None else parse_arguments(arguments)
    with connect() as daemon:
        daemon.request(Decide(id=id, approve=True, always=always, arguments=edited))
    say(f"Approved {id}.")


@click.command()
@click.argument("id")
@click.option("--reason", metavar="TEXT", help="The agent reads this.")
def deny(id: str, reason: str | None) -> None:
    """Refuse a held call or host."""
    with connect() as daemon:
        daemon.request(Decide(id, False, reason=reason))
    say(f"Denied {id}.")
