"""`jumpseat exec`: run one command on a computer, as the person."""

from __future__ import annotations

import codecs
import os
import re
import shlex
import signal
import sys
from typing import TextIO

import click

from jumpseat.cli.completion import complete_computer
from jumpseat.cli.connect import connect
from jumpseat.cli.output import json_option, print_json, say
from jumpseat.errors import JumpseatError
from jumpseat.protocol.exec import ReadExec, StartExec
from jumpseat.protocol.records import Json
from jumpseat.text import printable, without_colours

_TIMED_OUT = 124  # as timeout(1) reports it


class _Sink:
    """Passes bytes on unchanged, except to a terminal, which gets only text."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace") if stream.isatty() else None

    def write(self, data: bytes, *, last: bool = False) -> None:
        if self._decoder is not None:
            text = without_colours(self._decoder.decode(data, last))
            # A carriage return stays, so that progress bars redraw their line.
            data = "\r".join(map(printable, text.split("\r"))).encode(self._stream.encoding, "replace")
        self._stream.buffer.write(data)
        self._stream.buffer.flush()


@click.command("exec")
@click.argument("name", shell_complete=complete_computer)
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
@click.option("--workdir", "-C", metavar="FOLDER", help="Run it in this folder of the computer.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, 1e9, min_open=True),
    help="Kill it after this long, and exit with 124. Not on a sandbox.",
)
@json_option
def exec_(
    name: str, words: tuple[str, ...], workdir: str | None, timeout: float | None, as_json: bool
) -> None:
    """Run one command on a computer, and exit with its status.

    One word is read as shell code; several are a program and its arguments. It gets no input.

    \b
    Examples:
      jumpseat exec sandbox -- uname -a
      jumpseat exec build -- 'make 2>&1 | tail'
      jumpseat exec build -- tar cz dist > dist.tar.gz
    """
    command = words[0] if len(words) == 1 else shlex.join(words)
    if not command.strip():
        raise click.BadParameter("it is empty.", param_hint="COMMAND")
    if re.search("[\ud800-\udfff]", f"{name}{command}{workdir}"):
        raise click.UsageError("The command line is not valid UTF-8.")
    given = {"target": name, "command": command, "workdir": workdir, "timeout_seconds": timeout}
    try:
        result = _run({key: value for key, value in given.items() if value is not None}, quiet=as_json)
    except KeyboardInterrupt:
        raise SystemExit(128 + signal.SIGINT) from None
    except BrokenPipeError:
        # Python flushes stdout once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(128 + signal.SIGPIPE) from None
    if as_json:
        print_json(result)
    elif note := result.get("note"):
        say(f"jumpseat: {note}", err=True)
    raise SystemExit({"timeout": _TIMED_OUT, "disconnected": 1}.get(result["cause"], result["exit_code"]))


def _run(arguments: Json, *, quiet: bool) -> Json:
    out, err = _Sink(sys.stdout), _Sink(sys.stderr)
    with connect(may_ask=True) as daemon:
        daemon.request(StartExec(arguments))
        while True:
            progress = daemon.request(ReadExec())
            result = progress.result
            if not quiet:
                out.write(progress.stdout, last=result is not None)
                err.write(progress.stderr, last=result is not None)
            if result is not None:
                if result.is_error:
                    raise JumpseatError.from_dict(result.structured or {})
                return result.structured or {}
