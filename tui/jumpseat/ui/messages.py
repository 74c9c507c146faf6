"""How a conversation's messages look. An agent's words are always in quotes or under its name."""

from __future__ import annotations

from textual.content import Content

from jumpseat.protocol.records import LogEntry, Message, MessageKind
from jumpseat.text import one_line, printable

MAX_TOOL_LINES = 6

_LOOKS: dict[MessageKind, tuple[str, str]] = {
    "prompt": ("› ", "bold $accent"),
    "text": ("", ""),
    "thinking": ("~ ", "italic $text-muted"),
    "tool_use": ("● ", "$primary"),
    "tool_result": ("  └ ", "$text-muted"),
    "error": ("✗ ", "$error"),
}


def message_text(message: Message, *, in_full: bool = False) -> Content:
    sign, style = _LOOKS[message.kind]
    text = message.text.strip("\n")
    if message.tool:
        text = f"{message.tool}: {text}"
    if message.exit_code:
        text = f"{text}\n[exit status {message.exit_code}]".lstrip("\n")
    if message.kind in ("tool_use", "tool_result") and not in_full:
        lines = text.split("\n")
        shown = [one_line(line, 400) for line in lines[:MAX_TOOL_LINES]]
        if len(lines) > MAX_TOOL_LINES:
            shown.append(f"… {len(lines) - MAX_TOOL_LINES:,} more lines")
        text = "\n".join(shown)
    text = "(no result came)" if message.is_missing else text or "(no output)"
    indented = printable(text).expandtabs(4).replace("\n", "\n" + " " * len(sign))
    return Content.styled(sign + indented, style)


def quoted(words: str, style: str = "italic") -> Content:
    return Content.styled(f"“{one_line(words, 1000)}”", style)


def claim(call: LogEntry) -> Content:
    """A call's reason, as what its agent says. It is empty if there is none."""
    if not call.why:
        return Content()
    return Content.assemble((f"{one_line(call.actor, 40)} says ", "$text-muted"), quoted(call.why))
