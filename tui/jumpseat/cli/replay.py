"""`jumpseat replay`: the TUI on a recording, or its screens as text."""

from __future__ import annotations

import gc
import re
import signal
import sys
from pathlib import Path
from typing import Any

import click

from jumpseat.cli.output import json_option, print_json, say
from jumpseat.errors import unknown
from jumpseat.paths import Paths
from jumpseat.text import one_line


class Seconds(click.ParamType[float]):
    """A time from the start of a session, as seconds or as the timeline shows it."""

    name = "seconds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not (
            found := re.fullmatch(r"(?:(?:(\d{1,6}):)?(\d{1,6}):)?(\d{1,12}(?:\.\d*)?|\.\d+)s?", str(value))
        ):
            self.fail(f"{one_line(str(value), 40)!r} is not a time from the start, such as 90, 2.5 or 1:30.")
        return int(found[1] or 0) * 3600 + int(found[2] or 0) * 60 + float(found[3])


def locate(paths: Paths, session: str) -> Path:
    """The folder or file that a person means; `-` is standard input."""
    from jumpseat.journal.sessions import find

    return Path("/dev/stdin") if session == "-" else find(paths.recordings, session)


def warn(notices: list[str]) -> None:
    for notice in notices:
        say(f"jumpseat: {notice}", err=True)


@click.command()
@click.argument("session", metavar="[SESSION_OR_FILE]", required=False)
@click.option("--at", type=Seconds(), help="Start this long after the start: 90, 2.5 or 1:30.")
@click.option("--dump", is_flag=True, help="Print the screens as text, at the end unless --at is given.")
@click.option("--shell", metavar="ID", help="Show this shell, such as sh-2.")
@json_option
def replay(session: str | None, at: float | None, dump: bool, shell: str | None, as_json: bool) -> None:
    """Replay a session, zip, asciicast, ATIF or AgentEnv trajectory, or Claude Code or Codex transcript.

    It needs no daemon and runs nothing. With no argument, it lists the sessions to choose from.

    \b
    Examples:
      jumpseat replay latest
      jumpseat replay latest --dump --at 1:30 --shell sh-2
      jumpseat replay bug-report.zip
      jumpseat replay ~/.claude/projects/PROJECT/ID.jsonl
    """
    from jumpseat.journal import imports, reader

    paths = Paths.find()
    if session is None and at is None and not (dump or shell or as_json):
        from jumpseat.ui.app import run_screen
        from jumpseat.ui.replay.sessions import SessionsScreen

        run_screen(lambda: SessionsScreen(paths), paths)
        return
    source = locate(paths, "latest" if session is None else session)
    with imports.opened(source) as (folder, notices, temporary):
        if dump or as_json:
            warn(notices)
            _dump(folder, at, shell, as_json)
            return
        reader.open_events(folder).close()
        if shell is not None:
            from jumpseat.journal.recording import Recording

            if shell not in (shells := Recording(folder).shells):
                raise unknown("shell", shell, shells, otherwise="This recording has no shells.")
        if temporary:  # the imported copy must go even if the terminal is closed
            for number in (signal.SIGHUP, signal.SIGTERM):
                signal.signal(number, lambda number, _: sys.exit(128 + number))
        # What is imported all stays, and looking for garbage in it delays the first picture.
        gc.disable()
        from jumpseat.ui.app import run_screen
        from jumpseat.ui.replay.screen import ReplayScreen

        gc.freeze()
        gc.enable()

        run_screen(
            lambda: ReplayScreen(folder, at=at, shell=shell, notices=notices, temporary=temporary), paths
        )


def _dump(folder: Path, at: float | None, shell: str | None, as_json: bool) -> None:
    from jumpseat.journal.dump import screens
    from jumpseat.journal.recording import Recording

    recording = Recording(folder)
    found = screens(recording, at, shell)
    warn(recording.notices)
    warn([f"{screen.shell} was not being recorded then: {screen.gap}." for screen in found if screen.gap])
    if as_json:
        print_json(found)
        return
    if not found:
        hint = "`jumpseat export SESSION --format jsonl -o -` prints its calls."
        if recording.shells:
            warn(["No shell had been opened by then."])
        else:
            warn([f"This recording has no shells. {hint}"])
    for number, screen in enumerate(found):
        if shell is None and len(recording.shells) > 1:
            say("\n" * bool(number) + one_line(f"== {screen.shell} on {screen.computer}: {screen.title} =="))
        if text := "\n".join(screen.lines).rstrip("\n"):
            say(text)
