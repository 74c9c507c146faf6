"""`jumpseat mcp` and `mcp-config`. An agent waits for the first to start, so this imports little."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from jumpseat.cli.completion import complete_computer
from jumpseat.paths import Paths

F = TypeVar("F", bound=Callable[..., Any])
_CLIENTS = {"claude": "claude", "claude-code": "claude", "codex": "codex", "cursor": "cursor", "json": "json"}
_WHERE = {
    "claude": "Save this as .mcp.json in your project, or run:\n  {command}",
    "codex": "Add this to ~/.codex/config.toml.",
    "cursor": "Add this to ~/.cursor/mcp.json, or to .cursor/mcp.json in your project.",
}
_RECORDS = (
    "With --conversation, Jumpseat also records your prompts, the agent's words and its own tools' calls.\n"
    "`jumpseat mcp-config --no-conversation` leaves that out."
)
# Codex starts without a server that is not required, and by default gives up on a call that waits long.
CODEX_PATIENCE = {"required": True, "startup_timeout_sec": 30, "tool_timeout_sec": 600}


def _placements(_ctx: click.Context, _param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.rpartition("=")[::2] for value in given]
    if any(not tool or placement not in ("toolbox", "direct") for tool, placement in pairs):
        raise click.BadParameter("write TOOL=toolbox or TOOL=direct, as in compute_grep=toolbox.")
    return dict(pairs)


def scope_options(command: F) -> F:
    """The flags that decide what an agent is sent."""
    options = (
        click.option(
            "--computer",
            "computers",
            metavar="NAME",
            multiple=True,
            shell_complete=complete_computer,
            help="Only this computer; repeat it for more.",
        ),
        click.option("--prefixed", is_flag=True, help="List every computer's tools side by side."),
        click.option("--script", is_flag=True, help="For a program: cut and scale nothing to suit a model."),
        click.option(
            "--tool-placement",
            "placement",
            metavar="TOOL=toolbox|direct",
            multiple=True,
            callback=_placements,
            help="Move tools into or out of the toolbox; TOOL may be a glob.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


_name_option = click.option("--name", help="The agent's name in the log; by default its client's own.")


@click.command()
@scope_options
@_name_option
@click.option("--conversation", is_flag=True, help="Also record Claude Code's or Codex's conversation.")
def mcp(conversation: bool, **scope: Any) -> None:
    """Serve MCP over stdio, for an agent."""
    from jumpseat.client.relay import Relay, working_folder

    if sys.stdin.isatty():
        click.echo("This speaks MCP, for an agent to start: see `jumpseat mcp-config claude`.", err=True)
    Relay(Paths.find(), {**scope, "folder": working_folder()}, conversation=conversation).run()


@click.command("mcp-config")
@click.argument("client", type=click.Choice(list(_CLIENTS), case_sensitive=False))
@click.option("--http", "over_http", is_flag=True, help="Connect over HTTP, with a token.")
@click.option("--new-token", is_flag=True, help="Replace the HTTP token, which shuts out all who have it.")
@scope_options
@_name_option
@click.option("--no-conversation", is_flag=True, help="Do not record Claude Code's or Codex's conversation.")
@click.option("--json", "as_json", is_flag=True, help="Print only JSON, whichever the client.")
def mcp_config(
    client: str, over_http: bool, new_token: bool, no_conversation: bool, as_json: bool, **scope: Any
) -> None:
    """Print settings that connect Claude Code, Codex, Cursor or another client."""
    import shlex

    client = _CLIENTS[client]
    flags = [
        *(("computer", name) for name in scope["computers"]),
        *([("prefixed", "")] if scope["prefixed"] else []),
        *([("script", "")] if scope["script"] else []),
        *(("tool-placement", f"{tool}={placement}") for tool, placement in scope["placement"].items()),
        *([("name", scope["name"])] if scope["name"] else []),
    ]
    over_http |= new_token
    records = client in ("claude", "codex") and not (over_http or no_conversation)
    flags += [("conversation", "")] * records
    server = _over_http(flags, new_token) if over_http else over_stdio(client, flags)
    if client in ("codex", "cursor"):
        server.pop("type", None)
    if client == "codex" and not as_json:
        click.echo(_codex(server))
    else:
        click.echo(json.dumps({"mcpServers": {"jumpseat": server}}, indent=2))
    if client in _WHERE and not as_json:
        command = shlex.join(["claude", "mcp", "add-json", "jumpseat", json.dumps(server)])
        secret = "\nIt holds your token: keep it out of version control." if "url" in server else ""
        click.echo(f"\n{_WHERE[client].format(command=command)}{secret}", err=True)
    if records:
        click.echo(_RECORDS, err=True)


def over_stdio(client: str, flags: list[tuple[str, str]]) -> dict[str, Any]:
    """A client starts its servers with few variables, and maybe another PATH."""
    script = os.path.join(os.path.dirname(sys.executable), "jumpseat")
    command, *args = [script] if os.access(script, os.X_OK) else [sys.executable, "-P", "-m", "jumpseat"]
    args += ["mcp", *(word for flag, value in flags for word in (f"--{flag}", value) if word)]
    if os.environ.get("JUMPSEAT_HOME"):
        env = {"JUMPSEAT_HOME": os.fspath(Paths.find().config)}
    else:
        names = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME")
        env = {name: os.environ[name] for name in names if os.environ.get(name)}
    if client == "codex" and os.environ.get("CODEX_HOME"):
        env["CODEX_HOME"] = os.environ["CODEX_HOME"]  # Its conversations are there, to read and to wake.
    return {"command": command, "args": args, **({"env": env} if env else {})}


def _over_http(flags: list[tuple[str, str]], new_token: bool) -> dict[str, Any]:
    from urllib.parse import urlencode

    from jumpseat.cli.connect import connect
    from jumpseat.protocol.inspect import OpenHttp

    with connect() as connection:
        endpoint = connection.request(OpenHttp(new_token))
    query = urlencode([(flag, value or "1") for flag, value in flags])
    url = f"{endpoint.url}?{query}" if query else endpoint.url
    return {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {endpoint.token}"}}


def _codex(server: dict[str, Any]) -> str:
    import tomlkit

    table = {"http_headers" if key == "headers" else key: value for key, value in server.items()}
    return tomlkit.dumps({"mcp_servers": {"jumpseat": {**CODEX_PATIENCE, **table}}}).rstrip()
