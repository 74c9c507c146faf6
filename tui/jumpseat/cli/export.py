"""`jumpseat export`: a recording as a file to share."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from jumpseat.cli.output import print_json, say
from jumpseat.cli.replay import Seconds, locate, warn
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.text import human_size

if TYPE_CHECKING:
    from jumpseat.journal.exports import Format


@click.command()
@click.argument("session")
@click.option("-o", "--output", metavar="FILE", required=True, help="Where to write; - is standard output.")
@click.option(
    "--format",
    type=click.Choice(["zip", "cast", "cast-v2", "gif", "jsonl", "html", "atif"]),
    help="By default as FILE ends. A name that promises no format gets zip.",
)
@click.option("--computer", metavar="NAME", help="Only this computer.")
@click.option("--shell", metavar="ID", help="Only this shell. A cast or gif needs it if there are several.")
@click.option("--from", "start", type=Seconds(), help="Begin this long after the start: 90 or 1:30.")
@click.option("--to", "end", type=Seconds(), help="End this long after the start.")
@click.option("--redact", metavar="TEXT", multiple=True, help="Mask this text. Pictures are not searched.")
@click.option("--no-pictures", is_flag=True, help="Leave out screenshots, desktop frames and attachments.")
@click.option("--no-diffs", is_flag=True, help="Leave out the diffs of tracked files. Their names stay.")
@click.option("--no-conversation", is_flag=True, help="Leave out prompts, agents' words and their reasons.")
def export(
    session: str,
    output: str,
    format: Format | None,
    computer: str | None,
    shell: str | None,
    start: float | None,
    end: float | None,
    redact: tuple[str, ...],
    no_pictures: bool,
    no_diffs: bool,
    no_conversation: bool,
) -> None:
    """Write a session, or a part of it, as a file to share.

    \b
    Formats:
      zip      everything; `jumpseat replay FILE` opens it on any machine
      html     one page for a browser, which needs no Jumpseat and no network
      atif     a Harbor trajectory in JSON, with its pictures in a folder beside it
      cast     one shell as asciicast v3 (cast-v2 for asciinema 2)
      gif      one shell, with its computer's desktop beside it
      jsonl    one JSON object for each call

    \b
    Examples:
      jumpseat export latest -o run.html
      jumpseat export latest -o bug.zip --redact "$TOKEN" --no-pictures
      jumpseat export latest -o build.gif --shell sh-2 --from 1:30 --to 2:00
    """
    from jumpseat.journal import exports, imports

    source, target = locate(Paths.find(), session), Path(output).expanduser()
    format = format or exports.format_for(target)
    if output == "-" and format in ("zip", "gif", "html") and sys.stdout.isatty():
        raise click.UsageError(f"The format {format} cannot be shown on a terminal. Give a file with -o.")
    if output != "-" and target.resolve().is_relative_to(source.resolve()):
        message = f"{output} is the recording that is being exported, or a part of it."
        raise JumpseatError("invalid_argument", message, hint="Give another place with -o.")
    parts = {"pictures": not no_pictures, "diffs": not no_diffs, "conversation": not no_conversation}
    options = exports.Options(format, computer, shell, start, end, redact, **parts)
    writing = _standard_output() if output == "-" else exports.replacing(target)
    with imports.opened(source) as opened, writing as file:
        is_file = output != "-" and (target.is_file() or not target.exists())
        report = exports.export(opened.folder, file, options, target if is_file else None)
    warn([*opened.notices, *report.notices])
    if output != "-" and target.is_file():
        say(f"Wrote {output} ({format}, {human_size(target.stat().st_size)}).", err=True)
    for number, count in enumerate(report.redactions, 1):
        which = f"Text {number}" if len(redact) > 1 else "The text"
        found = f"is masked in {count} place{'s' * (count != 1)}" if count else "was not found"
        say(f"{which} to redact {found}.", err=True)
    if redact and report.pictures:
        held = f"Pictures are not searched, and this file holds {report.pictures}"
        say(f"{held}: the text may be visible there. --no-pictures leaves them out.", err=True)
    elif redact:
        say("Pictures are not searched; this file holds none from a desktop or a tool.", err=True)


@contextlib.contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    """JSON may hold C1 controls as they are, which a terminal would obey, so there each line is respelt."""
    if not sys.stdout.isatty():
        yield sys.stdout.buffer
        return
    import tempfile

    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        for line in file:
            print_json(json.loads(line), line=True)
