"""`jumpseat undo` and `jumpseat restore`: take back changes to files."""

from __future__ import annotations

import sys

import click

from jumpseat.cli.completion import complete_computer
from jumpseat.cli.connect import connect
from jumpseat.cli.output import confirm, json_option, print_json, say, yes_option
from jumpseat.protocol.changes import ONLY_FILES, DoRewind, Plan, PlanRewind, Rewind
from jumpseat.text import counted, one_line

_force = click.option("--force", is_flag=True, help="Go ahead even where that loses later changes.")
_dry_run = click.option("--dry-run", is_flag=True, help="Only show what would happen.")


@click.command()
@click.argument("call", metavar="CALL_ID")
@_force
@_dry_run
@yes_option
@json_option
def undo(call: str, force: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Take back one call's changes to files, and keep later ones. It shows what will happen first.

    Only tracked files come back. `jumpseat changes` gives the calls' ids.
    """
    _rewind(Rewind(call), force, dry_run, yes, as_json)


@click.command()
@click.argument("computer", shell_complete=complete_computer)
@click.option("--before", "call", metavar="CALL_ID", required=True, help="The call to go back to.")
@_force
@_dry_run
@yes_option
@json_option
def restore(computer: str, call: str, force: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Put all of a computer's tracked files back as they were before a call. It shows what will happen first.

    Only tracked files come back. `jumpseat undo` takes a restore back.
    """
    _rewind(Rewind(call, computer), force, dry_run, yes, as_json)


def _rewind(rewind: Rewind, force: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    with connect(may_ask=True) as daemon:
        if dry_run:
            plan = daemon.request(PlanRewind(rewind))
            return print_json(plan) if as_json else _show(plan, "It would take --force", err=False)
        if yes:  # No preview is read, and one could be out of date at once where a program keeps writing.
            done = daemon.request(DoRewind(rewind, None, force))
            if done.plan is not None:
                _show(done.plan, "By force", err=as_json)
        else:
            plan = daemon.request(PlanRewind(rewind))
            _show(plan, "By force" if force else None, err=as_json)
            plan.check(force=force)
            confirm(f"Change {counted(plan.files, 'file')} on {plan.computer}?", yes=not plan.files)
            done = daemon.request(DoRewind(rewind, plan.token, force))
    if as_json:
        print_json(done)
    elif done.call:
        say(f"Changed {counted(done.files, 'file')}. `jumpseat undo {done.call}` takes that back.")
    for path, why in done.failed.items():
        say(f"jumpseat: {one_line(path)} was not put back: {one_line(why)}.", err=True)
    if done.failed:
        sys.exit(1)
    return None


def _show(plan: Plan, before_obstacles: str | None, *, err: bool) -> None:
    click.secho(one_line(f"To {plan.title} ({plan.summary}):", 400), bold=True, err=err)
    for line in plan.lines:
        note = click.style(f"  {one_line(line.note)}", fg="red" if line.loses else None) if line.note else ""
        click.echo(f"  {line.action:<10} {one_line(line.path, 4096)}{note}", err=err)
    if plan.more:
        say(f"  and {plan.more:,} more", err=err)
    for obstacle in plan.obstacles if before_obstacles else ():
        say(f"{before_obstacles}: {obstacle}", err=err)
    say(ONLY_FILES if plan.files else "There is no file to put back.", err=err)
