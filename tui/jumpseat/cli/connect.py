"""Connects a command to the daemon."""

from __future__ import annotations

import contextlib
import sys

import click

from jumpseat.client.connection import Connection
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol.records import Question
from jumpseat.protocol.requests import GetState
from jumpseat.text import printable


def connect(*, may_ask: bool = False) -> Connection:
    """Starts the daemon if needed. With `may_ask`, ssh's questions are put to the person at this terminal."""
    connection = Connection.open(Paths.find())
    if may_ask and sys.stdin.isatty():
        connection.answer_questions(_ask)
    return connection


def complete_computer(_ctx: click.Context, _param: click.Parameter, start: str) -> list[str]:
    """Computers' names for shell completion, which never starts the daemon."""
    with contextlib.suppress(JumpseatError):
        if connection := Connection.existing(Paths.find(), quick=True):
            with connection:
                return [name for name in connection.request(GetState()).computers if name.startswith(start)]
    return []


def _ask(question: Question) -> str | None:
    text = printable(f"{question.computer}: {question.text}").rstrip(": ")
    if question.kind == "confirm":
        return "yes" if click.confirm(text, err=True) else None
    return str(
        click.prompt(text, default="", show_default=False, hide_input=question.kind == "secret", err=True)
    )
