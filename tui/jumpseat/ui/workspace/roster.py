"""Which computers the list and the wall show, and the line in which a person narrows that down."""

from __future__ import annotations

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.widgets import Input

from jumpseat.protocol.records import ComputerInfo
from jumpseat.protocol.state import State
from jumpseat.ui.filters import fits, words_of
from jumpseat.ui.keys import shortcut
from jumpseat.ui.marks import conditions
from jumpseat.ui.passage import Passage


def _facts(info: ComputerInfo, condition: str) -> str:
    return f"{info.name} {info.prefix} {info.kind} {info.label} {condition}"


class Roster(Horizontal):
    class Changed(Message):
        pass

    class Left(Message):
        """The person has finished typing."""

    def __init__(self) -> None:
        super().__init__()
        self.display = False
        self.shown: dict[str, str] = {}  # each one's condition, in the list's order
        self.fitting: list[str] = []
        self._total = 0
        self._field = Input("", "Words to find. Try: working, offline, pod, !stopped", compact=True)
        self._field.can_focus = self._field.select_on_focus = False
        self._count = Passage()
        self._said = Content()

    def compose(self) -> ComposeResult:
        yield Passage(Content.styled("Computers", "bold"))
        yield self._field
        yield self._count

    @property
    def is_filtering(self) -> bool:
        return bool(self._field.value) or self._field.can_focus

    def sync(self, state: State, now: float, selected: str | None, *, is_paused: bool) -> None:
        """The selected computer stays, even when its condition changes so that it no longer fits."""
        every, words = conditions(state, now, is_paused=is_paused), words_of(self._field.value)
        self.fitting = [
            name for name in every if not words or fits(_facts(state.computers[name], every[name]), words)
        ]
        wanted, self._total = {*self.fitting, selected}, len(every)
        self.shown = {name: condition for name, condition in every.items() if name in wanted}

    def show_line(self, page: str = "") -> None:
        """It takes a row only while some computers are out of sight."""
        self.display = self.is_filtering or bool(page)
        if not self.display:
            return
        self._field.visible = self.is_filtering
        count = f"{len(self.fitting):,} of {self._total:,}" if self.is_filtering else f"{self._total:,}"
        key = (
            shortcut(self, "view.back", "clears")
            if self.is_filtering
            else shortcut(self, "calls.filter", "filter")
        )
        said = Content("  ").join(filter(None, [Content(count), Content(page), key]))
        if said != self._said:
            self._said = said
            self._count.update(said)

    def edit(self) -> None:
        self._field.can_focus = self._field.visible = self.display = True
        self.screen.set_focus(self._field)

    def clear(self) -> None:
        self._field.value = ""
        self._leave()

    def _leave(self) -> None:
        if self._field.can_focus:
            self._field.can_focus = False
            self.post_message(self.Left())

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self.post_message(self.Changed())

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self._leave()

    def on_descendant_blur(self, event: events.DescendantBlur) -> None:
        if self.screen.focused not in (None, self._field):
            self._field.can_focus = False
