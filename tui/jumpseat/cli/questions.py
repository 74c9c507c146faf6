"""Puts the daemon's questions to the person at this terminal."""

from __future__ import annotations

import json

import click

from jumpseat.cli.output import say
from jumpseat.protocol.records import DECLINED, Json, Question
from jumpseat.text import one_line, printable


def ask(question: Question) -> str | None:
    text = printable(f"{question.computer}: {question.text}").rstrip(": ")
    if question.link:
        say(f"{text}\n{question.link}", err=True)
        return _open(question.link) if click.confirm("Open it?", default=True, err=True) else DECLINED
    if question.kind == "form":
        return (
            _fill_in(question.form or {}) if click.confirm(f"{text}\nAnswer?", True, err=True) else DECLINED
        )
    if question.kind == "confirm":
        return "yes" if click.confirm(text, err=True) else None
    return _prompt(text, is_secret=question.kind == "secret")


def show_link(question: Question) -> str:
    """For a person who has asked for the very thing that needs it."""
    say(f"{question.computer}: {question.text} Waiting for you at\n{question.link}", err=True)
    return _open(question.link)


def _open(link: str) -> str:
    from jumpseat.ui.desktop.browser import open_link
    from jumpseat.ui.desktop.tunnel import command_for

    if not open_link(link) and (command := command_for(link)):
        say(f"On your own machine, first run: {command}", err=True)
    return "opened"


def _prompt(text: str, *, is_secret: bool = False) -> str:
    return str(click.prompt(text, default="", show_default=False, hide_input=is_secret, err=True))


def _fill_in(form: Json) -> str:
    from jumpseat.ui.inspector import arguments

    answer = arguments.defaults(form)
    for name, field in arguments.properties(form).items():
        about = one_line(f"{arguments.about(field) or name} ({arguments.placeholder(field)})", 400)
        while True:
            typed = _prompt(about)
            tried = answer | ({name: arguments.from_text(typed, field)} if typed else {})
            if not (mistake := arguments.mistakes(tried, form).get(name)):
                answer = tried
                break
            say(mistake, err=True)
    return json.dumps(answer)
