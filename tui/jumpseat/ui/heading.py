"""The top line of every screen but the live one: its name, and words at both ends."""

from __future__ import annotations

from textual.content import Content
from textual.widget import Widget

from jumpseat.ui.marks import justify


class Heading(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Heading { height: 1; background: $surface; text-wrap: nowrap; }"

    def __init__(self, word: str) -> None:
        super().__init__()
        self._word = Content.assemble(
            (" jumpseat ", "bold $primary"), (f" {word} ", "bold reverse $primary"), " "
        )
        self._sides = (Content(), Content())

    def say(self, left: Content, right: Content | None = None) -> None:
        sides = (left, right + " " if right else Content())
        if sides != self._sides:
            self._sides = sides
            self.refresh()

    def render(self) -> Content:
        return justify(self._word + self._sides[0], self._sides[1], self.size.width)
