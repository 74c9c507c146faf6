"""`jumpseat computer logs`: what an attached server prints and logs, and its JSON-RPC."""

from __future__ import annotations

import json
import time

import click

from jumpseat.cli.completion import complete_computer
from jumpseat.cli.connect import connect
from jumpseat.cli.output import json_option, print_json, say, whole
from jumpseat.protocol.attached import ARROWS, GetTrace, Traced
from jumpseat.protocol.records import Json
from jumpseat.text import human_duration, human_size, one_line

_WIDTH = 1_000_000  # The daemon has cut what is long.


@click.command()
@click.argument("name", shell_complete=complete_computer)
@click.option("--follow", "-f", is_flag=True, help="Go on printing what comes.")
@click.option(
    "--wire", is_flag=True, help="Also the JSON-RPC messages, on the agent's side and the server's."
)
@json_option
def logs(name: str, follow: bool, wire: bool, as_json: bool) -> None:
    """Print an attached server's latest stderr, log messages and stray output, each with its call's id.

    With --json, one object a line.
    """
    with connect() as daemon:
        items = daemon.request(GetTrace(name)).items
        if not (follow or as_json or any(wire or item.line for item in items)):
            say(f"The server of {name} has said nothing since the daemon started.", err=True)
        after = 0
        while True:
            for item in items:
                after = item.number
                if wire or item.line:
                    print_json(_as_json(item), line=True) if as_json else say(_as_text(item))
            if not follow:
                return
            items = daemon.request(GetTrace(name, after, wait=True)).items


def _as_json(item: Traced) -> Json:
    fields = whole(item.line or item.wire)
    assert isinstance(fields, dict)
    return {"time": item.time, "call": item.call, "source": "wire", **fields}


def _as_text(item: Traced) -> str:
    start = f"{time.strftime('%H:%M:%S', time.localtime(item.time))} {item.call or '-':<7}"
    if item.line is not None:
        return one_line(f"{start} {item.line.label:<11} {item.line.text.expandtabs(4)}", _WIDTH)
    assert item.wire is not None
    wire = item.wire
    took = "" if wire.duration_ms is None else human_duration(wire.duration_ms / 1000)
    facts = ", ".join(filter(None, (wire.names or wire.method, human_size(wire.size), took)))
    message = json.dumps(wire.message, ensure_ascii=False)
    return one_line(f"{start} {ARROWS[wire.direction]:<17} ({facts}) {message}", _WIDTH)
