"""The panel around the log: what it lists, and the filter."""

from __future__ import annotations

import asyncio

from textual import events
from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input

from jumpseat.protocol.records import Tokens
from jumpseat.protocol.source import Source
from jumpseat.text import one_line
from jumpseat.ui.calls.log import CallLog
from jumpseat.ui.keys import shortcut
from jumpseat.ui.panel import set_titles


class CallsPanel(Widget):
    DEFAULT_CLASSES = "panel"

    def __init__(self, source: Source, *, live: bool) -> None:
        super().__init__()
        self.source, self._live = source, live
        self.calls = CallLog(source)
        self.text = ""
        self.only_messages = False
        self._computer: str | None = None
        self._field: Input | None = None
        self._reading = False

    def compose(self) -> ComposeResult:
        yield self.calls

    @property
    def filtering(self) -> bool:
        return bool(self.text) or self.only_messages or self._field is not None

    def sync(self, computer: str | None) -> None:
        """Lists the calls of one computer, or with None of all."""
        self._computer = computer
        index, state = self.calls.index, self.source.state
        if (computer, self.text, self.only_messages) != (index.computer, index.text, index.only_messages):
            index.narrow(computer, self.text, self.only_messages)
            self.calls.pin(self.calls.pinned)
        else:
            self.calls.sync()
        if not index.complete and not self._reading:
            self._reading = True
            self.run_worker(self._read_on())
        scope = shortcut(self, "calls.scope", one_line(computer or "all computers"))
        search = shortcut(self, "calls.filter", one_line(self.text, 30) or "filter")
        name, other = ("Conversation", "all") if self.only_messages else ("Calls", "conversation")
        title = Content.assemble((name, "bold"), "  ", scope, "  ", search)
        if self.only_messages or state.tokens != Tokens():
            title = Content.assemble(title, "  ", shortcut(self, "calls.conversation", other))
        words = []
        if state.in_flight:
            words.append(Content(f"{len(state.in_flight)} in flight"))
        if self.only_messages and state.tokens != Tokens():
            words.append(Content(f"tokens {state.tokens.words}"))
        if state.log and index.is_narrowed:
            words.append(Content(f"{len(index.ids):,} of {len(state.log):,}"))
        if self._live and self.calls.failure:
            words.append(shortcut(self, "app.inspect", "inspects this failure"))
        if self.calls.pinned and (newer := self.calls.count - 1 - self.calls.cursor) > 0:
            words.append(shortcut(self, "calls.newest", f"↓ {newer:,} newer"))
        set_titles(self, title, Content(" · ").join(words))

    async def _read_on(self) -> None:
        while not self.calls.index.complete:
            await asyncio.sleep(0.001)
            self.calls.index.step()
        self._reading = False
        self.sync(self._computer)

    async def edit_filter(self) -> None:
        if self._field is None:
            hint = "Words to find. Try: failed, changed, running, !network"
            self._field = Input(self.text, hint, compact=True, select_on_focus=False)
            await self.mount(self._field)
        self.screen.set_focus(self._field)

    def clear_filter(self) -> None:
        self.text, self.only_messages = "", False
        self._close_field()
        self.sync(self._computer)

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self._field:
            self.text = event.input.value
            self.sync(self._computer)

    def on_input_submitted(self) -> None:
        self._close_field()

    def on_descendant_blur(self, event: events.DescendantBlur) -> None:
        if event.widget is self._field and self.screen.focused not in (None, self._field):
            self._close_field()

    def _close_field(self) -> None:
        field, self._field = self._field, None
        if field is not None:
            if field.has_focus:
                self.screen.set_focus(self.calls)
            field.remove()
