"""Prints data for people and for programs. What came from outside is printed as text, never as control."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Sequence

import click
import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.text import one_line, printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
_CONTROLS = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def say(text: str, *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def say_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}", err=True)


def whole(value: object) -> object:
    """Plain data, with every field of each record: programs should not have to know the defaults."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, dict):
        return {key: whole(item) for key, item in value.items()}
    return [whole(item) for item in value] if isinstance(value, list | tuple) else value


def print_json(value: object, *, line: bool = False) -> None:
    text = json.dumps(whole(value), ensure_ascii=False, indent=None if line else 2, default=str)
    click.echo(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[one_line("" if cell is None else str(cell), 400) for cell in row] for row in [headings, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        text = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        click.secho(text, bold=True if number == 0 else None)


def confirm(question: str, yes: bool) -> None:
    """Goes on only with `--yes` or the person's word."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise JumpseatError("permission_denied", question, hint="Add --yes to go ahead without a terminal.")
    click.confirm(printable(question), abort=True, err=True)
