"""`jumpseat doctor`: names what is missing, and the command that installs it."""

from __future__ import annotations

import sys

import click

from jumpseat.cli.output import json_option, print_json, say
from jumpseat.paths import Paths
from jumpseat.text import one_line

_COLOURS = {"ok": "green", "missing": "yellow", "failed": "red"}


@click.command()
@json_option
@click.option("--packages", "only_packages", is_flag=True, hidden=True, help="Print the missing packages.")
def doctor(as_json: bool, only_packages: bool) -> None:
    """Check this machine, and say how to get what is missing.

    The exit status is 1 only when something essential fails: the daemon, the settings, the computers'
    definitions, Jumpseat's folders, or every way to run a sandbox.
    """
    from concurrent.futures import ThreadPoolExecutor

    from jumpseat.doctor import health, machine
    from jumpseat.targets import packages

    missing = machine.missing_packages()
    if only_packages:
        if missing and packages.manager():
            say("\n".join(missing))
        return
    paths = Paths.find()
    with ThreadPoolExecutor() as pool:  # the wait for a silent daemon overlaps the other checks
        daemon = pool.submit(health.daemon, paths)
        results = [*machine.run_all(paths), health.definitions(paths), daemon.result()]
    ok = all(check.status != "failed" for check in results)
    install = packages.command(*missing) if missing else None
    if as_json:
        print_json({"ok": ok, "checks": results, "install": install})
    else:
        for check in results:
            status = click.style(f"{check.status:8}", fg=_COLOURS[check.status])
            click.echo(f"{status} {check.name:11} {one_line(check.detail, 1000)}")
            if check.fix:
                say(f"{'':20} {check.fix}")
        if install:
            say(f"\nTo install the missing packages:\n  {install}")
    sys.exit(0 if ok else 1)
