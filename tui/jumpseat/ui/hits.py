"""Marks what a replay's search looks for, wherever it is drawn."""

from __future__ import annotations

from typing import Any

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.content import Content
from textual.filter import LineFilter
from textual.screen import Screen
from textual.visual import Visual
from textual.widget import Widget

from jumpseat.text import search_pattern

_HIT = Style(reverse=True, underline=True, bold=True)


class Hits(LineFilter):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.pattern = search_pattern(text)

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        line = "".join(segment.text for segment in segments)
        cuts = [cell_len(line[:at]) for found in self.pattern.finditer(line) for at in found.span()]
        if not cuts:
            return segments
        parts = Segment.divide(segments, [*cuts, cell_len(line)])
        marked = (
            Segment.apply_style(part, post_style=_HIT) if at % 2 else part for at, part in enumerate(parts)
        )
        return [segment for part in marked for segment in part]


class MarkingScreen(Screen[None]):
    """The application puts its `marks` on all that is drawn while it is in front."""

    marks: Hits | None = None

    def mark(self, text: str | None) -> None:
        self.marks = Hits(text) if text else None
        for widget in self.query("*"):
            widget.refresh()


def marks_on(screen: Screen[Any]) -> Hits | None:
    return screen.marks if isinstance(screen, MarkingScreen) else None


def first_hit(passage: Widget) -> int | None:
    """The row of a passage in which its screen's marks first show."""
    if (marks := marks_on(passage.screen)) is None or not isinstance(text := passage.render(), Content):
        return None
    rows = Visual.to_strips(passage, text, max(passage.size.width, 1), None, passage.visual_style)
    return next((at for at, row in enumerate(rows) if marks.pattern.search(row.text)), None)
