"""`jumpseat diff`: where two sessions part."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import click

from jumpseat.cli.output import json_option, print_json, say
from jumpseat.cli.replay import locate, warn
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol.records import Json
from jumpseat.text import one_line

if TYPE_CHECKING:
    from jumpseat.journal.compare import Comparison, Pair
    from jumpseat.journal.compare.forms import Form

MAX_LINES = 60  # of one aspect of a call, unless --all is given
MAX_LISTED = 20
ignore_option = click.option(
    "--ignore", metavar="REGEX", multiple=True, help="Also ignore text that matches this."
)
all_option = click.option("--all", "in_full", is_flag=True, help="Print every difference in full.")


@contextlib.contextmanager
def trouble_exits_2() -> Iterator[None]:
    """As for diff(1), so that a script can tell it from a difference."""
    try:
        yield
    except JumpseatError as error:
        say(f"jumpseat: {error.message}" + (f"\n{error.hint}" if error.hint else ""), err=True)
        raise SystemExit(2) from None


@click.command()
@click.argument("first", metavar="SESSION")
@click.argument("second", metavar="SESSION")
@ignore_option
@all_option
@click.option("--side-by-side", "-y", is_flag=True, help="Open the two in the TUI.")
@json_option
@trouble_exits_2()
def diff(
    first: str, second: str, ignore: tuple[str, ...], in_full: bool, side_by_side: bool, as_json: bool
) -> None:
    """Show where two runs part, ignoring ids, times and prefixes.

    It exits with 0 if they agree, 1 if not, and 2 if it cannot tell. It takes any file that `replay` does.

    \b
    Example:
      jumpseat diff passing latest --ignore 'port \\d+'
    """
    from jumpseat.journal import imports
    from jumpseat.journal.compare import compare
    from jumpseat.journal.recording import Recording
    from jumpseat.journal.sessions import title_of

    paths = Paths.find()
    with imports.opened(locate(paths, first)) as left, imports.opened(locate(paths, second)) as right:
        ours, theirs = Recording(left.folder), Recording(right.folder)
        warn([*left.notices, *right.notices, *ours.notices, *theirs.notices])
        comparison = compare(ours, theirs, ignore)
        titles = title_of(ours.folder, ours.name), title_of(theirs.folder, theirs.name)
        if side_by_side:
            from jumpseat.ui.app import run_screen
            from jumpseat.ui.replay.compare import CompareScreen

            run_screen(lambda: CompareScreen(comparison, titles, (left.folder, right.folder)), paths)
        elif as_json:
            print_json(as_data(comparison))
        else:
            print_comparison(comparison, titles, in_full=in_full)
    if comparison.differences:
        raise SystemExit(1)


def as_data(comparison: Comparison) -> Json:
    differences = [
        {
            "differs": pair.differs or ("missing",),
            "first": _as_data(pair.left),
            "second": _as_data(pair.right),
        }
        for pair in comparison.differences
    ]
    return {"agree": not differences, "calls": len(comparison.pairs), "differences": differences}


def _as_data(form: Form | None) -> Json | None:
    if form is None:
        return None
    entry = form.entry
    facts = {"number": form.number, "id": entry.id, "tool": entry.tool, "summary": entry.summary}
    return {**facts, "arguments": form.arguments, "result": form.result, "files": form.files}


def print_comparison(comparison: Comparison, titles: tuple[str, str], *, in_full: bool) -> None:
    if differences := comparison.differences:
        shown = differences if in_full else differences[:1]
        for pair in shown:
            _print_pair(
                pair,
                titles,
                "They part at" if pair is shown[0] else "Then at",
                None if in_full else MAX_LINES,
            )
        if rest := differences[len(shown) :]:
            click.secho("After that", bold=True)
            for pair in rest[:MAX_LISTED]:
                call = one_line(f"{pair.either.entry.tool} {pair.either.entry.summary}", 80)
                say(f"{pair.either.number:>5}  {call}  ({pair.verdict})")
            say(f"  … and {len(rest) - MAX_LISTED:,} more\n" if len(rest) > MAX_LISTED else "")
    say(comparison.words + ("; --all prints each." if len(differences) > 1 and not in_full else "."))


def _print_pair(pair: Pair, titles: tuple[str, str], opening: str, limit: int | None) -> None:
    from jumpseat.journal.compare import ASPECTS

    click.secho(
        one_line(f"{opening} call {pair.either.number}, {pair.either.tool} ({pair.verdict})"), bold=True
    )
    for sign, title, form in (("-", titles[0], pair.left), ("+", titles[1], pair.right)):
        call = f"{form.entry.id} {form.entry.tool} {form.entry.summary}" if form else "has no such call"
        click.secho(one_line(f"{sign} {title}  {call}"), fg=_COLOURS[sign])
    for aspect in ASPECTS:
        if aspect != "tool" and any(texts := pair.texts(aspect)):
            is_same = pair.left and pair.right and aspect not in pair.differs
            click.secho(f"\n{aspect.capitalize()}{' (the same)' * bool(is_same)}", bold=True)
            lines = _lines(*((texts[0], texts[0]) if is_same else texts))
            for line in islice(lines, limit):
                click.secho(one_line(line.expandtabs(4), 2000), fg=_COLOURS.get(line[0]))
            if more := sum(1 for _ in lines):
                say(f"  … {more:,} more lines, which --all prints")
    say("")


_COLOURS = {"-": "red", "+": "green"}


def _lines(left: str, right: str) -> Iterator[str]:
    from jumpseat.journal.compare.lines import stretches

    for differs, lines in stretches(left, right):
        yield from (f"{'-' if differs else ' '} {line.left}" for line in lines if line.left is not None)
        yield from (f"+ {line.right}" for line in lines if differs and line.right is not None)
