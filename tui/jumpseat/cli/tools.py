"""`jumpseat tools`: what an agent is sent, and what is wrong with it."""

from __future__ import annotations

from typing import Any

import click

from jumpseat.cli.connect import connect
from jumpseat.cli.mcp import scope_options
from jumpseat.cli.output import json_option, print_json, print_table, say
from jumpseat.client.relay import working_folder
from jumpseat.errors import unknown
from jumpseat.protocol.inspect import Inspect, Inspection, Scope, ToolInfo
from jumpseat.text import human_size, one_line


@click.command()
@click.argument("name", required=False)
@scope_options
@click.option("--check", is_flag=True, help="Look for names and schemas that clients refuse; fail on errors.")
@click.option("--strict", is_flag=True, help="Check, and fail on warnings too.")
@click.option("--server", default="jumpseat", help="The client's name for Jumpseat, as in mcp__SERVER__TOOL.")
@click.option("--instructions", is_flag=True, help="Print the instructions and the menu.")
@json_option
def tools(
    name: str | None, check: bool, strict: bool, server: str, instructions: bool, as_json: bool, **scope: Any
) -> None:
    """List the tools that agents get. With NAME or --json, with their exact schemas."""
    with connect() as connection:
        found = connection.request(Inspect(Scope(**scope, folder=working_folder()), server=server))
    by_name = {tool.name: tool for tool in found.tools}
    if check or strict:
        _check(found, strict, as_json)
    elif instructions and as_json:
        print_json({"instructions": found.instructions, "menu": found.menu})
    elif instructions:
        say(found.instructions)
    elif name is not None:
        if name not in by_name:
            raise unknown(
                "tool", name, by_name, meant=[served for served in by_name if served.endswith(name)]
            )
        print_json(by_name[name].definition)
    elif as_json:
        print_json([_record(tool) for tool in found.tools])
    else:
        rows = [
            (t.name, t.origin, t.placement, t.access, t.size, one_line(" ".join(t.description.split()), 48))
            for t in found.tools
        ]
        print_table(("NAME", "ORIGIN", "PLACEMENT", "ACCESS", "BYTES", "DESCRIPTION"), rows)
        listed = sum(tool.placement == "direct" and tool.access != "deny" for tool in found.tools)
        say(f"\nAn agent's list has {listed} tools ({human_size(found.list_bytes)}).", err=True)


def _record(tool: ToolInfo) -> dict[str, Any]:
    facts = ("own_name", "computer", "origin", "placement", "access", "size")
    return {**tool.definition, **{fact: getattr(tool, fact) for fact in facts}}


def _check(found: Inspection, strict: bool, as_json: bool) -> None:
    errors = sum(finding.severity == "error" for finding in found.findings)
    if as_json:
        print_json(found.findings)
    else:
        for finding in found.findings:
            say(f"{finding.severity} ({finding.check}): {one_line(finding.message, 1000)}")
        say(f"Checked {len(found.tools)} tools. Errors: {errors}, warnings: {len(found.findings) - errors}.")
    if errors or (strict and found.findings):
        raise SystemExit(1)
