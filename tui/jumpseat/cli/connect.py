"""Connects a command to the daemon."""

from __future__ import annotations

import sys

import click

from jumpseat.cli import questions
from jumpseat.client.connection import Connection
from jumpseat.paths import Paths
from jumpseat.protocol import wire
from jumpseat.text import printable


def connect(*, may_ask: bool = False, shows_links: bool = False) -> Connection:
    """Starts the daemon if needed. With `may_ask`, its questions are put to the person at this terminal.

    With `shows_links`, the page where a server wants a sign-in is opened, terminal or not.
    """
    connection = Connection.open(Paths.find())
    if advice := wire.outdated(connection.welcome):
        click.echo(printable(advice), err=True)
    can_ask = may_ask and sys.stdin.isatty()
    if can_ask or shows_links:
        connection.answer_questions(
            questions.ask if can_ask else None, questions.show_link if shows_links else None
        )
    return connection
