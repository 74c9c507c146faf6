"""What an agent reads about one computer: its instructions, and the skill that is generated for it."""

from __future__ import annotations

from jumpseat.core import policy
from jumpseat.core.tool import Tool
from jumpseat.core.toolset import Toolset
from jumpseat.endpoints.listing.definitions import clip, description, gist
from jumpseat.skills.folders import Skill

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
        ("compute_computer", "computer_screenshot"),
        "On a web page, use compute_computer: read it, then click and fill by ref or label.",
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


def allowed(toolset: Toolset) -> dict[str, Tool]:
    """The tools that agents are told of, by own name."""
    settings = toolset.computer.settings
    return {
        name: tool
        for name, tool in toolset.tools.items()
        if tool.listed and not policy.denies(settings, toolset.prefix, tool)
    }


def summary(toolset: Toolset) -> str:
    """A few words for a menu or a notice. They hold nothing that changes while the computer runs."""
    server = clip(" ".join(toolset.forwarded.server.split()), 60)
    label = toolset.computer.info.label
    if server and toolset.forwarded.tools:
        label = f"{label} with {server}" if toolset.computer.has("shell") else f"{label} {server}"
    names = f"named {toolset.prefix.text}*" if toolset.prefix.text else "with no prefix"
    return f"{label}; {len(allowed(toolset))} tools {names}"


def instructions(toolset: Toolset) -> str:
    return "\n\n".join(filter(None, [prefix_rule(toolset), about(toolset)]))


def about(toolset: Toolset) -> str:
    tools = allowed(toolset)
    built_in = {name for name, tool in tools.items() if not tool.forwarded}
    advice = " ".join(text for needs, text in _ADVICE if built_in.issuperset(needs))
    parts = [f"{toolset.name} is a computer ({summary(toolset)})."]
    if built_in:
        parts.append(toolset.computer.briefing())
    parts.append(toolset.rewrite(advice))
    if len(built_in) < len(tools):
        parts.append(clip(toolset.forwarded.instructions.strip(), MAX_FORWARDED_INSTRUCTIONS))
    return "\n\n".join(filter(None, parts))


def prefix_rule(toolset: Toolset) -> str:
    """A forwarded server's own text is never rewritten, so the agent is told how to read it."""
    names = [name for name, tool in allowed(toolset).items() if tool.forwarded]
    if not names or not toolset.prefix.text:
        return ""
    example = next((name for name in names if name in toolset.forwarded.instructions), names[0])
    return (
        f"The tools of {toolset.name} are served under the prefix `{toolset.prefix.text}`. Where a tool is "
        f"named here or in a description without it, call it with it: `{example}` is "
        f"`{toolset.prefix.serve(example)}`. Names inside arguments stay as they are."
    )


def skill_of(toolset: Toolset) -> Skill:
    return Skill(
        name=f"using-{toolset.name}", description=f"How to work on {toolset.name}.", computer=toolset.name
    )


def skill_text(toolset: Toolset) -> str:
    lines = [
        f"- {toolset.prefix.serve(name)}: {gist(description(toolset, tool))}"
        for name, tool in allowed(toolset).items()
    ]
    how = (
        'Call a tool that is not in your list with toolbox {"run": NAME, "arguments": {...}}; '
        'toolbox {"open": NAME} gives its schema. While a person has taken over this computer, calls that '
        "could change it fail with input_busy: wait, and look again before you go on."
    )
    return "\n\n".join([instructions(toolset), how, "## Tools", "\n".join(lines)]) + "\n"
