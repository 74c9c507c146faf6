"""A coding-agent run as a conversation that grows while it is watched."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content

from jumpseat.protocol.records import RunMessage
from jumpseat.text import one_line, printable
from jumpseat.ui.passage import Passage

MAX_MESSAGE_CHARACTERS = 8_000
MAX_TOOL_LINES = 6

_LOOKS = {
    "prompt": ("› ", "bold $accent"),
    "text": ("", ""),
    "tool_use": ("● ", "$primary"),
    "tool_result": ("  └ ", "$text-muted"),
    "error": ("✗ ", "$error"),
}


def _message_text(message: RunMessage) -> Content:
    sign, style = _LOOKS[message.kind]
    text = message.text.strip("\n")
    if message.kind in ("tool_use", "tool_result"):
        lines = text.split("\n")
        shown = [one_line(line, 400) for line in lines[:MAX_TOOL_LINES]]
        if len(lines) > MAX_TOOL_LINES:
            shown.append(f"… {len(lines) - MAX_TOOL_LINES:,} more lines")
        text = "\n".join(shown)
    elif len(text) > MAX_MESSAGE_CHARACTERS:
        text = text[:MAX_MESSAGE_CHARACTERS] + "…"
    indented = printable(text).expandtabs(4).replace("\n", "\n" + " " * len(sign))
    return Content.styled(sign + indented, style)


class RunPane(VerticalScroll):
    def __init__(self) -> None:
        super().__init__()
        self._messages: tuple[RunMessage, ...] = ()
        self._text = Passage(Content.styled("Waiting for the first message…", "$text-muted"))

    def compose(self) -> ComposeResult:
        yield self._text

    def sync(self, messages: tuple[RunMessage, ...]) -> None:
        if messages == self._messages:
            return
        self._messages = messages
        parts: list[str | Content] = []
        for message in messages:
            parts += ["\n" if message.kind == "tool_result" else "\n\n", _message_text(message)]
        at_end = self.is_vertical_scroll_end or not self.size
        self._text.update(Content.assemble(*parts[1:]))
        if at_end:
            self.scroll_end(animate=False)
