"""A coding-agent run as a conversation that grows while it is watched."""

from __future__ import annotations

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content

from jumpseat.protocol.records import Message
from jumpseat.ui.messages import message_text
from jumpseat.ui.passage import Passage


class RunPane(VerticalScroll):
    def __init__(self) -> None:
        super().__init__()
        self._messages: tuple[Message, ...] = ()
        self._text = Passage(Content.styled("Waiting for the first message…", "$text-muted"))

    def compose(self) -> ComposeResult:
        yield self._text

    def sync(self, messages: tuple[Message, ...]) -> None:
        if messages == self._messages:
            return
        self._messages = messages
        parts: list[str | Content] = []
        for message in messages:
            parts += ["\n" if message.kind == "tool_result" else "\n\n", message_text(message)]
        at_end = self.is_vertical_scroll_end or not self.size
        self._text.update(Content.assemble(*parts[1:]))
        if at_end:
            self.scroll_end(animate=False)
