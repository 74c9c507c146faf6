"""`jumpseat demo`: a scripted agent at work, in a home that is thrown away afterwards."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from jumpseat import settings_file
from jumpseat.cli.daemon import stop_daemon
from jumpseat.cli.log import log
from jumpseat.cli.output import say
from jumpseat.client.connection import Connection
from jumpseat.errors import JumpseatError
from jumpseat.journal import sessions
from jumpseat.paths import Paths
from jumpseat.protocol.requests import AddComputer, ChangeComputer, GetStatus, NewSession
from jumpseat.providers.flags import make_spec

_BORROWED = ("theme", "keys", "graphics", "container.engine", "container.engine_args", "container.run_args")


@click.command()
@click.option("--local", is_flag=True, help="Use this machine, where no sandbox can run.")
@click.option("--pause", type=click.FloatRange(0, 60), default=1.2, metavar="SECONDS", help="Between calls.")
@click.option("--keep", is_flag=True, help="Keep the recording, and print where it is.")
@click.pass_context
def demo(ctx: click.Context, local: bool, pause: float, keep: bool) -> None:
    """Watch a scripted agent work on two computers through MCP. It needs no key and no network.

    It leaves your own computers and settings alone. Without a terminal, it prints the log instead.
    """
    watched = sys.stdin.isatty() and sys.stdout.isatty()
    with _throwaway_home(keep) as paths, tempfile.TemporaryDirectory(prefix="jumpseat-work-") as work:
        say("Starting two computers and an agent…", err=True)
        _add_computers(paths, local)
        words = [str(pause if watched else 0), work if local else ".", "invite" if watched else "end"]
        with _agent(paths, words) as agent:
            if watched:
                from jumpseat.ui.app import run_live

                assert agent.stdout is not None
                agent.stdout.readline()  # or the screen would begin by saying how to connect an agent
                run_live(paths)
                return
            status = agent.wait()
        ctx.invoke(log)
        ctx.exit(1 if status else 0)


@contextlib.contextmanager
def _throwaway_home(keep: bool) -> Iterator[Paths]:
    own = Paths.find()
    home = Path(tempfile.mkdtemp(prefix="jumpseat-demo-"))
    paths = Paths.find(home)
    os.environ["JUMPSEAT_HOME"] = str(home)
    # Closing the terminal must still end the daemon.
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(1))
    try:
        for key in _BORROWED:
            with contextlib.suppress(JumpseatError):
                if value := settings_file.get_value(own, key):
                    settings_file.set_value(paths, key, value)
        (home / "themes").symlink_to(own.config / "themes")
        yield paths
    finally:
        stop_daemon(paths)
        shutil.rmtree(paths.state if keep else home, ignore_errors=True)
        if keep:
            say(f"Replay it with: JUMPSEAT_HOME={home} jumpseat replay latest", err=True)


def _add_computers(paths: Paths, local: bool) -> None:
    with Connection.open(paths) as daemon:
        daemon.request(ChangeComputer("sandbox", "remove"))
        for name in ("build", "desk"):
            kind = make_spec(name, local=True) if local else make_spec(name, sandbox=True, network="none")
            try:
                daemon.request(AddComputer(kind.as_json()))
            except JumpseatError as error:
                hint = f"{error.hint or ''} `jumpseat demo --local` needs no sandbox.".lstrip()
                raise JumpseatError(error.code, error.message, hint=hint) from None
        # The recording begins here, so that a replay has only the two.
        setup = daemon.request(GetStatus()).session
        daemon.request(NewSession())
    sessions.remove(paths.recordings / setup)


@contextlib.contextmanager
def _agent(paths: Paths, words: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-P", "-m", "jumpseat.demo.agent", *words]
    with open(paths.state / "demo.log", "wb") as output:
        agent = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=output)
    with agent:
        try:
            yield agent
        finally:
            agent.kill()
