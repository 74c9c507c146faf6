"""`jumpseat sessions`: lists, starts, names, searches, imports and removes recorded sessions."""

from __future__ import annotations

import time
from pathlib import Path

import click

from jumpseat.cli.output import confirm, json_option, print_json, print_table, say, yes_option
from jumpseat.errors import JumpseatError
from jumpseat.paths import Paths
from jumpseat.protocol.records import Json
from jumpseat.text import counted, human_duration, human_size, one_line

_PROMPT_COLUMNS = 60
_HITS_SHOWN = 3  # of each session


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def sessions(ctx: click.Context, as_json: bool) -> None:
    """List and manage recorded sessions. `latest` names the newest one anywhere."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_, as_json=as_json)


@sessions.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the sessions, newest first."""
    from jumpseat.journal.sessions import list_sessions

    found = list_sessions(Paths.find().recordings)
    if as_json:
        print_json(found)
    elif not found:
        say("Nothing is recorded yet. Every agent's work is, as is `jumpseat demo`.")
    else:
        rows = [
            (
                f"{session.id} {session.name or ''}".rstrip(),
                time.strftime("%Y-%m-%d %H:%M", time.localtime(session.started)),
                human_duration(session.duration) + " (live)" * session.live,
                session.calls,
                session.errors,
                human_size(session.size),
                session.problem or ", ".join(session.computers),
                one_line(session.prompt or "", _PROMPT_COLUMNS),
            )
            for session in found
        ]
        prompt = "FIRST PROMPT" if any(session.prompt for session in found) else ""
        print_table(("SESSION", "STARTED", "LENGTH", "CALLS", "ERRORS", "SIZE", "COMPUTERS", prompt), rows)


@sessions.command()
@json_option
def new(as_json: bool) -> None:
    """End the current session and start another. Shells and agents go on."""
    from jumpseat.client.connection import Connection
    from jumpseat.protocol import requests

    paths = Paths.find()
    running = Connection.existing(paths)
    with running or Connection.open(paths) as connection:
        # A daemon that has only just started has a new session already.
        id = (
            connection.request(requests.NewSession())
            if running
            else connection.request(requests.GetStatus()).session
        )
    print_json({"id": id}) if as_json else say(id)


@sessions.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
def import_(file: Path, as_json: bool) -> None:
    """Keep any file that `jumpseat replay` opens among the sessions."""
    from jumpseat.cli.replay import warn
    from jumpseat.journal.imports import keep

    folder, notices = keep(file, Paths.find().recordings)
    warn(notices)
    print_json({"id": folder.name}) if as_json else say(folder.name)


@sessions.command()
@click.argument("names", metavar="SESSION...", nargs=-1, required=True)
@yes_option
def remove(names: tuple[str, ...], yes: bool) -> None:
    """Delete sessions for good."""
    _remove(list(dict.fromkeys(map(_recorded, names))), yes)


@sessions.command("name")
@click.argument("session")
@click.argument("name")
@json_option
def name_(session: str, name: str, as_json: bool) -> None:
    """Name a session. A name works wherever an id does, and keeps it from pruning. '' takes it away."""
    from jumpseat.journal.sessions import give_name

    give_name(folder := _recorded(session), name := name.strip())
    if as_json:
        print_json({"id": folder.name, "name": name or None})
    else:
        say(f"{folder.name} is named {name}." if name else f"{folder.name} has no name.")


@sessions.command("find")
@click.argument("text")
@json_option
def find_(text: str, as_json: bool) -> None:
    """Search all sessions' names, conversations, calls, diffs, terminals and desktops, newest first.

    Case matters only if TEXT has a capital. Each hit has its time, for `replay --at`.
    """
    from jumpseat.journal.find import in_session
    from jumpseat.journal.sessions import list_sessions

    if not text:
        raise click.UsageError("Give some text to find.")
    found = []
    for session in list_sessions(Paths.find().recordings):
        recording, hits = in_session(Path(session.path), text)
        if recording is not None and (hits or session.is_named_by(text)):
            rows = [
                {
                    "at": round(hit.time - recording.start, 3),
                    "call": hit.entry,
                    "where": hit.place(recording),
                    "text": hit.before + hit.match + hit.after,
                }
                for hit in hits
            ]
            found.append({"id": session.id, "name": session.name, "hits": rows})
            if not as_json:
                _print_hits(f"{session.id} {session.name or ''}".rstrip(), rows)
    if as_json:
        print_json(found)
    elif not found:
        say("No session has that text.", err=True)


def _print_hits(title: str, hits: list[Json]) -> None:
    click.secho(one_line(f"{title}  {counted(len(hits), 'hit')}"), bold=True)
    for hit in hits[:_HITS_SHOWN]:
        say(one_line(f"  {hit['at']:>8.1f}s  {hit['where']}  {hit['text']}", 160))


def _recorded(session: str) -> Path:
    from jumpseat.journal.layout import EVENTS
    from jumpseat.journal.sessions import find

    root = Paths.find().recordings
    if (folder := find(root, session)).parent != root or not (folder / EVENTS).is_file():
        message = f"{folder} is not one of the recorded sessions."
        raise JumpseatError("invalid_argument", message, hint="`jumpseat sessions` lists their ids.")
    return folder


@sessions.command()
@click.option("--keep-days", type=click.FloatRange(0), metavar="DAYS", help="Keep those that ended since.")
@click.option("--keep-mb", type=click.FloatRange(0), metavar="MB", help="Keep the newest that fit in this.")
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
@yes_option
def prune(keep_days: float | None, keep_mb: float | None, dry_run: bool, yes: bool) -> None:
    """Delete old sessions, by these options or else by the rule in settings. Live and named ones stay."""
    from jumpseat import settings_file
    from jumpseat.journal.sessions import surplus

    paths = Paths.find()
    if keep_days is None and keep_mb is None:
        rule = settings_file.load(paths).recording
        keep_days, keep_mb = rule.keep_days, rule.keep_mb
    if keep_days is None and keep_mb is None:
        raise JumpseatError(
            "invalid_argument",
            "No rule says what to keep, so nothing is removed.",
            hint="Give --keep-days or --keep-mb, or set one: `jumpseat config set recording.keep_days 30`.",
        )
    folders = surplus(paths.recordings, keep_days=keep_days, keep_mb=keep_mb)
    if not folders:
        say("There is nothing to remove.")
    elif dry_run:
        say("\n".join(folder.name for folder in folders))
    else:
        _remove(folders, yes)


def _remove(folders: list[Path], yes: bool) -> None:
    from jumpseat.journal import sessions as store
    from jumpseat.journal.files.freeing import free_after_removal

    for folder in folders:
        store.check_removable(folder)
    what = f"the session {folders[0].name}" if len(folders) == 1 else f"{len(folders)} sessions"
    size = human_size(sum(map(store.size_of, folders)))
    confirm(f"Delete {what} ({size}) for good?", yes)
    for folder in folders:
        store.remove(folder)
    free_after_removal(Paths.find())
    say(f"Removed {what} ({size}).")
    for folder in filter(Path.exists, folders):
        say(f"{folder} stays, with the files in it that are not Jumpseat's.")
