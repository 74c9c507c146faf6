"""`jumpseat launch`: Claude Code or Codex on a sandbox for this folder, with nothing else to work with."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import sys
import time
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
import tomlkit
from msgspec.structs import replace

from jumpseat.cli.completion import complete_computer
from jumpseat.cli.computer import scanned, warn
from jumpseat.cli.connect import connect
from jumpseat.cli.mcp import CODEX_PATIENCE, over_stdio
from jumpseat.cli.output import say
from jumpseat.client.connection import Connection
from jumpseat.errors import JumpseatError
from jumpseat.prefix import MAX_LENGTH, prefix_for
from jumpseat.protocol import requests as rq
from jumpseat.protocol.records import ComputerInfo, Mount
from jumpseat.providers.flags import make_spec
from jumpseat.providers.kinds import read_spec
from jumpseat.providers.sandbox import SandboxSpec

_PACKAGES = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex"}
# Those that touch no file and start no program. Any that a later version adds stays off.
_CLAUDES_OWN_TOOLS = (
    "Agent,AskUserQuestion,EnterPlanMode,ExitPlanMode,SendMessage,Skill,TaskCreate,TaskGet,TaskList,"
    "TaskStop,TaskUpdate,TodoWrite,ToolSearch,WebFetch,WebSearch"
)
_INSTRUCTIONS = (
    "Your own shell and file tools are off, apply_patch included. Do all work with the tools of the MCP "
    "server jumpseat, such as compute_exec, compute_shell, compute_read_file and compute_edit. They act on "
    "the sandbox {name}, where the project is at {path} and is writable, whatever else you are told of "
    "read-only files. A person watches."
)
_READING_SECONDS = 2  # before the client fills the screen


@click.command()
@click.argument("client", type=click.Choice(list(_PACKAGES), case_sensitive=False))
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--computer",
    metavar="NAME",
    shell_complete=complete_computer,
    help="The sandbox to use, or to make. By default one that has this folder.",
)
def launch(client: str, args: tuple[str, ...], computer: str | None) -> None:
    """Start Claude Code or Codex on a sandbox that has this folder, so that all its work is watched.

    A sandbox that it makes is lent your toolchains.
    The client's own shell and file tools are off, and none of its settings files is changed.
    What follows `--` goes to the client.

    \b
    Examples:
      jumpseat launch claude
      jumpseat launch codex -- exec 'Fix the failing test'
    """
    if (program := shutil.which(client)) is None:
        hint = f"Install it with `npm install -g {_PACKAGES[client]}`."
        raise JumpseatError("unsupported", f"There is no program {client!r} on your PATH.", hint=hint)
    with connect() as daemon:
        name, mount = _sandbox(daemon, os.path.realpath(os.getcwd()), computer)
        found = daemon.request(rq.DescribeComputer(name))
        warn(found)
        is_watched = daemon.request(rq.GetStatus()).viewers > 0
    server = over_stdio(client, [("computer", name), ("name", client), ("conversation", "")])
    instructions = _INSTRUCTIONS.format(name=name, path=json.dumps(mount.guest, ensure_ascii=False))
    # A model's first request may go without the server's own instructions, which also have this.
    instructions += f" {found.briefing}"
    words = _for_claude(server, instructions) if client == "claude" else _for_codex(server, instructions)
    where = "a copy of this folder" if mount.is_copy else "this folder"
    say(f"{client} works in the sandbox {name}, which has {where} at {mount.guest}.", err=True)
    say(f"To watch, run `jumpseat watch {name}` in another terminal. The conversation is recorded.", err=True)
    if sys.stdout.isatty() and not is_watched:
        time.sleep(_READING_SECONDS)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the client would inherit that.
    os.execv(program, [program, *words, *args])


def _sandbox(daemon: Connection, folder: str, wanted: str | None) -> tuple[str, Mount]:
    """It is running, and its files are scanned, by the time that this returns."""
    computers = daemon.request(rq.GetState()).computers
    for name in computers if wanted is None else computers.keys() & {wanted}:
        spec = read_spec(daemon.request(rq.DescribeComputer(name)).spec)
        mounts = spec.mounts if isinstance(spec, SandboxSpec) else ()
        usable = (mount for mount in mounts if wanted or not (mount.is_copy or mount.read_only))
        if mount := next((mount for mount in usable if mount.host == folder), None):
            scanned(daemon, daemon.request(rq.ChangeComputer(name, "refresh")))
            return name, mount
        if wanted:
            message = f"The computer {name!r} is not a sandbox that has {folder} mounted."
            raise JumpseatError("invalid_argument", message, hint="Give a new name, or leave --computer out.")
    name, mount = wanted or _free_name(folder, computers.values()), Mount(folder, folder)
    try:
        spec = make_spec(name, sandbox=True, toolchains=True, prefix=prefix_for(name))
        say(f"Making the sandbox {name}…", err=True)
        scanned(daemon, daemon.request(rq.AddComputer(replace(spec, mounts=(mount,)).as_json())))
    except JumpseatError as error:
        message = f"No sandbox could be made for {folder}. {error.message}"
        raise JumpseatError(error.code, message, hint=error.hint) from None
    return name, mount


def _free_name(folder: str, computers: Iterable[ComputerInfo]) -> str:
    """The folder's own, short enough to make a prefix of, and numbered if it is taken."""
    stem = re.sub(r"[^a-z0-9]+", "-", os.path.basename(folder).lower()).strip("-") or "project"
    taken = {word for info in computers for word in (info.name.casefold(), info.prefix.removesuffix("_"))}
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (stem[: MAX_LENGTH - 1 - len(ending)].rstrip("-") + ending for ending in endings)
    return next(name for name in names if name not in taken)


def _for_claude(server: dict[str, Any], instructions: str) -> list[str]:
    """Each value is joined to its flag, which would otherwise take the person's prompt as a second one."""
    return [
        f"--mcp-config={json.dumps({'mcpServers': {'jumpseat': {**server, 'alwaysLoad': True}}})}",
        f"--tools={_CLAUDES_OWN_TOOLS}",
        "--allowedTools=mcp__jumpseat",
        f"--append-system-prompt={instructions}",
    ]


def _for_codex(server: dict[str, Any], instructions: str) -> list[str]:
    table = tomlkit.inline_table()
    table.update({**server, **CODEX_PATIENCE, "enabled": True, "default_tools_approval_mode": "approve"})
    settings = {
        "mcp_servers.jumpseat": table,
        "features.shell_tool": False,
        "features.view_image": False,
        # No setting removes apply_patch. With these two, Codex refuses every patch.
        "sandbox_mode": "read-only",
        "approval_policy": "never",
        "developer_instructions": f"{_codex_instructions()}\n\n{instructions}".lstrip(),
    }
    return [f"--config={key}={tomlkit.item(value).as_string()}" for key, value in settings.items()]


def _codex_instructions() -> str:
    """The person's own, which a flag would replace. Codex itself reports a file that cannot be read."""
    home = Path(os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex"))
    with contextlib.suppress(OSError, ValueError), (home / "config.toml").open("rb") as file:
        return str(tomllib.load(file).get("developer_instructions", ""))
    return ""
