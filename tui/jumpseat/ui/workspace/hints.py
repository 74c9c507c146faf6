"""What an empty pane says: why it is empty, and what to do next."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from functools import cache

from textual.content import Content
from textual.dom import DOMNode

from jumpseat.protocol.records import ComputerInfo
from jumpseat.protocol.state import State
from jumpseat.text import one_line, printable
from jumpseat.ui.keys import shortcut


def nothing_to_show(node: DOMNode, state: State, info: ComputerInfo | None, live: bool) -> Content:
    """For a computer with no shell, run or desktop in use, or for no computer at all."""
    if info is None:
        if not live:
            return _lines(("No computer exists at this moment of the session.", "$text-muted"))
        if not state.session:
            return _lines(("Connecting to the daemon…", "$text-muted"))
        return _lines(("There are no computers.", "bold"), "", shortcut(node, "computer.add", "adds one"))
    name = one_line(info.name)
    if info.status == "provisioning":
        return _lines((f"Starting {name}…", "bold"), (one_line(info.cause or info.label), "$text-muted"))
    if info.status in ("error", "disconnected"):
        ways = [
            shortcut(node, "computer.refresh", "tries again"),
            shortcut(node, "computer.add", "adds another computer"),
        ]
        cause = printable((info.cause or "")[:2000])
        return _lines((f"✗ {name} is offline", "bold $error"), cause, "", *(ways if live else ()))
    if not live:
        return _lines((f"{name} has nothing to show at this moment.", "$text-muted"))
    opens = shortcut(node, "shell.open", f"opens a shell of your own on {name}")
    has_shell = "shell" in info.capabilities
    shell = [opens] if has_shell else []
    if state.agents or state.last_call:
        what = "One appears here when an agent opens it." if has_shell else "Its calls show in the log."
        return _lines((f"{name} has no shell.", "bold"), (what, "$text-muted"), "", *shell)
    return _lines(
        ("No agent is connected yet.", "bold"),
        "To start one, run this in a project's folder:",
        Content.assemble((f"  {own_command()} launch claude", "$primary"), ("  (or codex)", "$text-muted")),
        "For the settings that connect any client:",
        (f"  {own_command()} mcp-config --help", "$primary"),
        "",
        shortcut(node, "app.demo", "runs the demo, which needs no key"),
        *shell,
        shortcut(node, "computer.add", "adds a sandbox, ssh host or MCP server"),
    )


def _lines(*lines: str | Content | tuple[str, str]) -> Content:
    return Content("\n").join(Content.assemble(line) for line in lines)


@cache
def own_command() -> str:
    """How this person runs Jumpseat, which from a checkout is not on their PATH."""
    script = os.path.join(os.path.dirname(sys.executable), "jumpseat")
    if shutil.which("jumpseat") or not os.path.exists(script):
        return "jumpseat"
    try:
        return one_line(shlex.quote(min(script, os.path.join(".", os.path.relpath(script)), key=len)))
    except OSError:  # the working folder is gone
        return one_line(shlex.quote(script))
