"""`jumpseat rerun`: a recording as a regression test."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from jumpseat.cli.connect import connect
from jumpseat.cli.diff import all_option, as_data, ignore_option, print_comparison, trouble_exits_2
from jumpseat.cli.output import confirm, json_option, print_json, say, yes_option
from jumpseat.cli.replay import locate, warn
from jumpseat.paths import Paths
from jumpseat.protocol import events as ev
from jumpseat.protocol.reruns import ACTOR, DoRerun, PlanRerun, Reran, Rerun, RerunPlan
from jumpseat.text import counted, one_line


def _pairs(_ctx: click.Context, _param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.partition("=") for text in given]
    if not all(all(parts) for parts in pairs):
        raise click.BadParameter("write OLD=NEW, each a computer's name or prefix, as in --map web=web2.")
    return {old: new for old, _, new in pairs}


@click.command()
@click.argument("session")
@click.option(
    "--map", "mapped", metavar="OLD=NEW", multiple=True, callback=_pairs, help="Use the computer NEW for OLD."
)
@click.option(
    "--past-takeovers", is_flag=True, help="Go on where a person took over. Their input is not repeated."
)
@click.option(
    "--pause",
    type=click.FloatRange(0, 3600),
    default=Rerun("").pause_seconds,
    show_default=True,
    metavar="SECONDS",
    help="The longest pause that is kept between two calls.",
)
@click.option("--keep", is_flag=True, help="Keep the fresh sandboxes afterwards.")
@click.option("--dry-run", is_flag=True, help="Only say what it would do.")
@ignore_option
@all_option
@yes_option
@json_option
@trouble_exits_2()
def rerun(
    session: str,
    mapped: dict[str, str],
    past_takeovers: bool,
    pause: float,
    keep: bool,
    dry_run: bool,
    ignore: tuple[str, ...],
    in_full: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Make a recording's agent calls again, in a new session, and compare the results.

    Each sandbox is a fresh one with the files that the recording began with. It asks before it touches a real
    folder, host or attached server. It exits with 0 if the results agree, 1 if not, and 2 if it cannot tell.

    \b
    Examples:
      jumpseat rerun latest
      jumpseat rerun checkout --map shop=shop-next --yes
    """
    from jumpseat.journal import imports
    from jumpseat.journal.compare import compare
    from jumpseat.journal.compare.forms import patterns
    from jumpseat.journal.recording import Recording
    from jumpseat.journal.sessions import title_of

    patterns(ignore)
    with imports.opened(locate(Paths.find(), session)) as opened, connect(may_ask=True) as daemon:
        warn(opened.notices)
        wanted = Rerun(str(opened.folder.absolute()), mapped, past_takeovers, pause, keep)
        plan = daemon.request(PlanRerun(wanted))
        _print_plan(plan)
        if dry_run:
            return print_json(plan) if as_json else None
        if plan.touches:
            confirm("Go ahead? What the calls do there is not undone.", yes)
        daemon.watch(_Progress(plan.calls).heard)
        done: Reran = daemon.request(DoRerun(wanted, plan.touches))
        ours, theirs = Recording(opened.folder), Recording(Path(done.folder))
        comparison = compare(ours, theirs, ignore, done.counterparts)
        titles = title_of(ours.folder, ours.name), theirs.name
    warn(list(done.notes))
    if as_json:
        print_json({**as_data(comparison), "session": theirs.name, "stopped": plan.stop, "kept": done.kept})
    else:
        print_comparison(comparison, titles, in_full=in_full)
        say(
            f"The rerun is the session {theirs.name}"
            + f", and kept {', '.join(done.kept)}" * bool(done.kept)
            + "."
        )
        if plan.stop:
            say(plan.stop)
    if comparison.differences:
        raise SystemExit(1)
    return None


def _print_plan(plan: RerunPlan) -> None:
    lines = [
        f"{counted(plan.calls, 'call')} to make again.",
        *(f"  {place}" for place in plan.places),
        *plan.notes,
    ]
    if plan.stop:
        lines.append(plan.stop)
    if plan.touches:
        lines += ["They can touch these, which are real:", *(f"  {touch}" for touch in plan.touches)]
    for line in lines:
        say(one_line(line, 100_000), err=True)


class _Progress:
    def __init__(self, total: int) -> None:
        self._total, self._begun = total, 0

    def heard(self, event: ev.AnyEvent) -> None:
        if isinstance(event, ev.CallHeld) and event.approval.actor.startswith(ACTOR):
            held = event.approval
            say(
                one_line(f"{held.tool} is held by a rule: `jumpseat approve {held.id}` lets it go on."),
                err=True,
            )
        elif isinstance(event, ev.CallStarted) and event.actor.startswith(ACTOR) and sys.stderr.isatty():
            self._begun += 1
            count = f"Call {self._begun} of {self._total}" if self._begun < self._total else ""
            click.echo(f"\x1b[K{count}\r", nl=False, err=True)
