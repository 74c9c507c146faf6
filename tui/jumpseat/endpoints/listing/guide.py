"""What an agent reads about one computer: its instructions, and the skill that is generated for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jumpseat.attached.declared import declared_by
from jumpseat.core import policy
from jumpseat.core.tool import Tool
from jumpseat.endpoints.listing.definitions import clip, description, gist
from jumpseat.skills.folders import Skill

if TYPE_CHECKING:
    from jumpseat.core.computer import Computer

MAX_FORWARDED_INSTRUCTIONS = 8 * 1024
# Each piece of advice is given only where all the tools that it names are served.
_ADVICE = (
    (
        ("compute_exec",),
        "Run a command with compute_exec. A slow one goes on: wait for it with its operation_id.",
    ),
    (
        ("compute_shell",),
        "For what must persist or be answered (a server, a REPL, a prompt), use compute_shell.",
    ),
    (
        ("compute_read_file", "compute_edit", "compute_grep"),
        "Find text with compute_grep, read it with compute_read_file and change it with compute_edit.",
    ),
    (
        ("computer_screenshot", "computer_click"),
        "On the desktop, take computer_screenshot first, then act with computer_click and the other "
        "computer_* tools, in that picture's coordinates.",
    ),
    (
        ("computer_run_start", "computer_run_status"),
        "Hand a task to a coding agent with computer_run_start, and follow it with computer_run_status.",
    ),
)


def allowed(computer: Computer) -> dict[str, Tool]:
    """The tools that agents are told of, by own name."""
    settings = computer.hub.settings
    return {
        name: tool
        for name, tool in computer.tools.items()
        if tool.listed and policy.tool_access(settings, computer, tool)[0] != "deny"
    }


def summary(computer: Computer) -> str:
    """A few words for a menu or a notice. They hold nothing that changes while the computer runs."""
    server = clip(" ".join(declared_by(computer).server.split()), 60)
    label = computer.info.label
    if server and computer.forwarded:
        label = f"{label} {server}" if computer.spec.kind == "mcp" else f"{label} with {server}"
    names = f"named {computer.prefix.text}*" if computer.prefix.text else "with no prefix"
    return f"{label}; {len(allowed(computer))} tools {names}"


def instructions(computer: Computer) -> str:
    return "\n\n".join(filter(None, [prefix_rule(computer), about(computer)]))


def about(computer: Computer) -> str:
    tools = allowed(computer)
    built_in = {name for name, tool in tools.items() if not tool.forwarded}
    advice = " ".join(text for needs, text in _ADVICE if built_in.issuperset(needs))
    parts = [f"{computer.name} is a computer ({summary(computer)})."]
    if built_in and computer.spec.mounts:
        mounts = (mount.guest + (" (read-only)" if mount.read_only else "") for mount in computer.spec.mounts)
        parts.append(f"The person's folders are at {', '.join(mounts)}.")
    parts.append(computer.rewrite(advice))
    if len(built_in) < len(tools):
        parts.append(clip(declared_by(computer).instructions.strip(), MAX_FORWARDED_INSTRUCTIONS))
    return "\n\n".join(filter(None, parts))


def prefix_rule(computer: Computer) -> str:
    """A forwarded server's own text is never rewritten, so the agent is told how to read it."""
    names = [name for name, tool in allowed(computer).items() if tool.forwarded]
    if not names or not computer.prefix.text:
        return ""
    example = next((name for name in names if name in declared_by(computer).instructions), names[0])
    return (
        f"The tools of {computer.name} are served under the prefix `{computer.prefix.text}`. Where a tool is "
        f"named here or in a description without it, call it with it: `{example}` is "
        f"`{computer.prefix.serve(example)}`. Names inside arguments stay as they are."
    )


def skill_of(computer: Computer) -> Skill:
    return Skill(f"using-{computer.name}", f"How to work on {computer.name}.", computer=computer.name)


def skill_text(computer: Computer) -> str:
    lines = [
        f"- {computer.prefix.serve(name)}: {gist(description(computer, tool))}"
        for name, tool in allowed(computer).items()
    ]
    how = (
        'Call a tool that is not in your list with toolbox {"run": NAME, "arguments": {...}}; '
        'toolbox {"open": NAME} gives its schema. While a person has taken over this computer, calls that '
        "could change it fail with input_busy: wait, and look again before you go on."
    )
    return "\n\n".join([instructions(computer), how, "## Tools", "\n".join(lines)]) + "\n"
