"""`jumpseat changes`: the files that changed in a session, and what is left out of tracking."""

from __future__ import annotations

import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import click

from jumpseat.cli.completion import complete_computer
from jumpseat.cli.connect import connect
from jumpseat.cli.output import json_option, print_json, print_table, say
from jumpseat.cli.replay import locate, warn
from jumpseat.client.connection import Connection
from jumpseat.errors import unknown
from jumpseat.journal import imports, sessions
from jumpseat.journal.files import sets
from jumpseat.journal.recording import Recording
from jumpseat.paths import Paths
from jumpseat.protocol.changes import CatchUp, ListLeftOut, SetTracked, author_words
from jumpseat.protocol.events import FilesChanged
from jumpseat.protocol.records import FileChange, Json
from jumpseat.text import counted, one_line, printable

_COLOURS = {"added": "green", "modified": "yellow", "deleted": "red", "+": "green", "-": "red", "@": "cyan"}


@click.command()
@click.argument("computer", required=False, shell_complete=complete_computer)
@click.option("--session", metavar="ID", help="An earlier session, or an exported zip.")
@click.option("--call", metavar="ID", help="Only this call's.")
@click.option("--path", "glob", metavar="GLOB", help="Only paths that match, or whose end does: '*.py'.")
@click.option("--diff", is_flag=True, help="Print the diffs too.")
@click.option("--left-out", is_flag=True, help="List what COMPUTER does not track, and why.")
@click.option("--track", metavar="PATH", help="Track a path that --left-out lists.")
@click.option("--untrack", metavar="PATH", help="Leave a path out from now on.")
@json_option
def changes(
    computer: str | None,
    session: str | None,
    call: str | None,
    glob: str | None,
    diff: bool,
    left_out: bool,
    track: str | None,
    untrack: str | None,
    as_json: bool,
) -> None:
    """List the files that changed, and the call that changed each. With --json, one object a line.

    \b
    Examples:
      jumpseat changes --path config.py --diff
      jumpseat changes dev --left-out
    """
    if left_out or track or untrack:
        if computer is None or session or call or diff:
            raise click.UsageError("--left-out, --track and --untrack go with a COMPUTER, as it is now.")
        return _tracking(computer, glob, track, untrack, as_json)
    if (source := _source(Paths.find(), session, call)) is None:
        return None
    with imports.opened(source) as opened:
        recording, printed = Recording(opened.folder), False
        if computer is not None and computer not in recording.computers:
            raise unknown("computer in this session", computer, recording.computers)
        if call is not None and call not in recording.log:
            raise unknown("call in this session", call, (), otherwise="`jumpseat log` lists its calls.")
        for event, files in _selected(recording, computer, call, glob):
            printed = True
            if as_json:
                for file in files:
                    print_json(_as_json(event, file, call, diff), line=True)
            else:
                _print(recording, event, files, diff)
    if not printed and not as_json:
        say("No tracked file changed" + " that matches" * bool(glob) + ".", err=True)
    return None


def _source(paths: Paths, session: str | None, call: str | None) -> Path | None:
    current = "latest"
    if daemon := Connection.existing(paths):
        with daemon:
            current = daemon.request(CatchUp())
    if session is None and call is not None:
        return sessions.find_call(paths.recordings, call)[0]
    if session is None and not any(paths.recordings.glob("*/")):
        return None
    return locate(paths, session or current)


def _matches(path: str, glob: str | None) -> bool:
    """A folder stands for all that is in it."""
    if glob is None:
        return True
    glob = glob.removeprefix("./").rstrip("/")
    return any(fnmatchcase(path, each) for each in (glob, f"*/{glob}", f"{glob}/*", f"*/{glob}/*"))


def _selected(
    recording: Recording, computer: str | None, call: str | None, glob: str | None
) -> Iterator[tuple[FilesChanged, list[FileChange]]]:
    for event in recording.changes:
        if computer in (None, event.computer) and call in (None, *event.calls):
            found = sets.get(recording.folder, event.blob)
            if files := [file for file in found.files if _matches(file.path, glob)]:
                yield event, files
            if found.problem or found.more:
                warn(
                    [found.problem or f"{counted(found.more, 'more file')} changed then, and are not listed."]
                )


def _as_json(event: FilesChanged, file: FileChange, call: str | None, diff: bool) -> Json:
    return {
        "call": call or next(iter(event.calls), None),
        "computer": event.computer,
        "path": file.path,
        "change": file.change,
        "added": file.added,
        "removed": file.removed,
        "note": file.note or None,
        "time": event.time,
        "by": event.by,
        "calls": event.calls,
        "shared": event.is_shared,
        **({"diff": file.diff} if diff else {}),
    }


def _print(recording: Recording, event: FilesChanged, files: list[FileChange], diff: bool) -> None:
    when = time.strftime("%H:%M:%S", time.localtime(event.time))
    click.secho(one_line(f"{when} {event.computer}  {author_words(event, recording.log)}", 300), bold=True)
    for file in files:
        change = click.style(f"{file.change:<8}", fg=_COLOURS[file.change])
        click.echo(f"  {change} {one_line(file.path, 4096)}  {one_line(file.facts)}".rstrip())
        for line in file.diff.split("\n")[:-1] if diff else ():
            click.secho(printable(line.removesuffix("\r")), fg=_COLOURS.get(line[:1]))


def _tracking(computer: str, glob: str | None, track: str | None, untrack: str | None, as_json: bool) -> None:
    with connect(may_ask=True) as daemon:
        for path, is_tracked in ((track, True), (untrack, False)):
            if path:
                daemon.request(SetTracked(computer, path, is_tracked))
                say(f"{path} is {'tracked' if is_tracked else 'left out'} from now on.", err=True)
        if track or untrack:
            return
        found = [each for each in daemon.request(ListLeftOut(computer)) if _matches(each.path, glob)]
    if as_json:
        for each in found:
            print_json(each, line=True)
    elif found:
        print_table(("LEFT OUT", "WHY"), [(each.path, each.reason) for each in found])
    else:
        say(f"Nothing in the tracked folders of {computer} is left out.")
