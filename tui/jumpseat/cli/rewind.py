"""`jumpseat undo` and `jumpseat restore`: take back changes to files."""

from __future__ import annotations

import sys

import click

from jumpseat.cli.connect import complete_computer, connect
from jumpseat.cli.output import confirm, json_option, print_json, say, yes_option
from jumpseat.errors import JumpseatError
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
        plan = daemon.request(PlanRewind(rewind))
        if as_json and dry_run:
            return print_json(plan)
        _show(plan, err=as_json)
        if dry_run:
            return say("\n".join(["It would take --force:", *plan.obstacles])) if plan.obstacles else None
        if plan.obstacles and not force:
            message = "\n".join(["Nothing was changed.", *plan.obstacles])
            raise JumpseatError("permission_denied", message, hint="--force goes ahead all the same.")
        for obstacle in plan.obstacles:
            say(f"By force: {obstacle}", err=True)
        if plan.files:
            confirm(f"Change {counted(plan.files, 'file')} on {plan.computer}?", yes)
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


def _show(plan: Plan, *, err: bool) -> None:
    click.secho(one_line(f"To {plan.title} ({plan.summary}):", 400), bold=True, err=err)
    for line in plan.lines:
        note = click.style(f"  {one_line(line.note)}", fg="red" if line.loses else None) if line.note else ""
        click.echo(f"  {line.action:<10} {one_line(line.path, 4096)}{note}", err=err)
    if plan.more:
        say(f"  and {plan.more:,} more", err=err)
    say(ONLY_FILES if plan.files else "There is no file to put back.", err=err)
