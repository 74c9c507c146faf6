"""The row under a desktop: what was last done, and buttons that work while every key is the desktop's."""

from __future__ import annotations

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from textual.strip import Strip
from textual.widget import Widget

ToolbarButton = tuple[str, str]  # its label and the pane's action


class Toolbar(Widget):
    ALLOW_SELECT = False
    COMPONENT_CLASSES = {"toolbar--button"}
    DEFAULT_CSS = """
    Toolbar {
        height: 1;
        color: $text-muted;
        & > .toolbar--button { color: $accent; text-style: bold; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._facts: list[str] = []
        self._buttons: list[ToolbarButton] = []

    def show(self, facts: list[str], buttons: list[ToolbarButton]) -> None:
        """Buttons are given from the right, and facts from the left. What does not fit is left out."""
        if (facts, buttons) != (self._facts, self._buttons):
            self._facts, self._buttons = facts, buttons
            self.refresh()

    def action_at(self, x: int) -> str | None:
        return next((action for start, label, action in self._placed() if 0 <= x - start < len(label)), None)

    def render_line(self, y: int) -> Strip:
        placed, style = self._placed(), self.get_component_rich_style("toolbar--button")
        room = placed[0][0] if placed else self.size.width
        text = ""
        for fact in self._facts:
            if cell_len(f"{text} {fact}") <= room:
                text += f" {fact} "
        buttons = (Segment(label, style) for _, label, _ in placed)
        return Strip([Segment(set_cell_size(text, room), self.rich_style), *buttons])

    def _placed(self) -> list[tuple[int, str, str]]:
        placed: list[tuple[int, str, str]] = []
        edge = self.size.width
        for label, action in self._buttons:
            edge -= len(label) + 2
            if edge >= 0:
                placed.insert(0, (edge, f" {label} ", action))
        return placed
