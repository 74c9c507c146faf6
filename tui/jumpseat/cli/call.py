"""`jumpseat call`: call any tool as the person."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import click

from jumpseat.cli.connect import connect
from jumpseat.cli.output import json_option, print_json, say
from jumpseat.protocol.attached import RPC_ERROR, SERVER_LINES
from jumpseat.protocol.blocks import data_of
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.protocol.requests import CallTool
from jumpseat.text import human_size

_MORE = {"error": RPC_ERROR, "serverOutput": SERVER_LINES}


@click.command()
@click.argument("tool")
@click.argument("arguments", metavar="[JSON]", default="{}")
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Save its image here.")
@json_option
def call(tool: str, arguments: str, output: Path | None, as_json: bool) -> None:
    """Call a tool as the person. With - for JSON, the arguments are read from standard input.

    \b
    Examples:
      jumpseat call compute_shell '{"op": "open", "command": "python3"}'
      jumpseat call sandbox_computer_screenshot -o screen.png
    """
    request = CallTool(tool, parse_arguments(sys.stdin.buffer.read() if arguments == "-" else arguments))
    with connect(may_ask=True) as daemon:
        result = daemon.request(request)
    images = [data for block in result.content if block.get("type") == "image" and (data := data_of(block))]
    if output and images:
        output.write_bytes(images[-1])
    elif output and not result.is_error:
        say(f"The result has no image, so {output} was not written.", err=True)
    meta = result.meta or {}
    if as_json:
        fields = {
            "content": result.content,
            "structuredContent": result.structured,
            "isError": result.is_error,
        }
        print_json(fields | {key: meta[name] for key, name in _MORE.items() if name in meta})
    else:
        _print(result, output if images else None)
        for line in meta.get(SERVER_LINES, ()):
            say(line, err=True)
    if result.is_error:
        raise SystemExit(1)


def parse_arguments(text: str | bytes) -> Json:
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError) as error:
        problem = f'not valid JSON ({error}). Quote it for your shell, as in \'{{"op": "list"}}\'.'
        raise click.BadParameter(problem, param_hint="the arguments") from None
    if not isinstance(arguments, dict):
        raise click.BadParameter("give a JSON object, in braces.", param_hint="the arguments")
    return arguments


def _print(result: ToolResult, saved: Path | None) -> None:
    for block in result.content:
        if block.get("type") == "text":
            say(block["text"], err=result.is_error)
        elif block.get("type") == "image":
            where = f"saved as {saved}" if saved else "save it with -o FILE"
            say(f"[{block.get('mimeType')}, {human_size(len(block['data']) * 3 / 4)}; {where}]", err=True)
        else:
            print_json(block, line=True)
    if not result.content and result.structured is not None:
        print_json(result.structured, line=True)
