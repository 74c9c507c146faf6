"""Shows agents' calls for a person, and answers them without the TUI."""

from __future__ import annotations

import time
from collections.abc import Collection

import click

from jumpseat.cli.connect import connect
from jumpseat.cli.output import say
from jumpseat.errors import unknown
from jumpseat.protocol.records import Ask
from jumpseat.protocol.requests import AnswerHelp, GetState
from jumpseat.text import human_duration, one_line


def print_asks(asks: Collection[Ask]) -> None:
    for ask in asks:
        ago = human_duration(max(0, time.time() - ask.since))
        say(one_line(f"{ask.id}  {ask.actor} asks on {ask.computer}, {ago} ago: {ask.reason}", 1000))
    if asks:
        say("Answer with `jumpseat answer ID [NOTE]`, or take the computer over and release it.")


@click.command()
@click.argument("id")
@click.argument("note", required=False)
def answer(id: str, note: str | None) -> None:
    """Answer an agent that asked for a person. `jumpseat approvals` lists what is asked.

    \b
    Example:
      jumpseat answer kfm-12 'Use the staging database'
    """
    with connect() as daemon:
        asks = daemon.request(GetState()).asks
        if (ask := asks.get(id)) is None:
            raise unknown("open ask", id, asks, otherwise="No agent is asking for a person.")
        daemon.request(AnswerHelp(computer=ask.computer, note=note, ask=ask.id))
    say(f'Answered {ask.actor}\'s "{ask.reason}"')
