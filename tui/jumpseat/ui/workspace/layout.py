"""Where the workspace's panes go: by the terminal's size, by zoom, and by borders that a person has moved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from textual.geometry import Size, clamp

Section = Literal["computers", "tabs", "calls", "details"]
Border = Literal["computers", "desktop", "calls"]

LIST_FROM_COLUMNS = 70
SIDE_BY_SIDE_FROM_COLUMNS = 140


class Plan(NamedTuple):
    """The sections to show. Sizes count only where a section has a neighbour."""

    sections: frozenset[Section]
    computers_width: int
    calls_height: int
    desktop_percent: int
    split: bool


@dataclass
class Layout:
    zoomed: Section | None = None
    computers_width: int | None = None
    calls_share: float = 0.3
    details_share: float = 0.62  # the lower row's, while details are open beside the log
    desktop_share: float = 0.5

    def plan(self, size: Size, natural_width: int, details: bool) -> Plan:
        wide = size.width >= SIDE_BY_SIDE_FROM_COLUMNS
        sections: set[Section] = {"tabs", "calls"}
        if size.width >= LIST_FROM_COLUMNS:
            sections.add("computers")
        if details:
            sections = sections | {"details"} if wide else {"details"}
        if self.zoomed:
            sections = {self.zoomed}
        width = self.computers_width or min(natural_width, max(28, size.width // 4))
        height = round(size.height * (self.details_share if details else self.calls_share))
        return Plan(
            sections=frozenset(sections),
            computers_width=clamp(width, 12, max(12, size.width // 2)),
            calls_height=clamp(height, 3, max(3, size.height - 4)),
            desktop_percent=round(self.desktop_share * 100),
            split=wide and not self.zoomed,
        )

    def move(self, border: Border, share: float, size: Size, details: bool) -> None:
        """Gives the section that `border` names a share of the room that it divides with its neighbour."""
        if border == "computers":
            self.computers_width = clamp(round(share * size.width), 12, max(12, size.width // 2))
        elif border == "desktop":
            self.desktop_share = clamp(share, 0.15, 0.85)
        elif details:
            self.details_share = clamp(share, 0.1, 0.9)
        else:
            self.calls_share = clamp(share, 0.1, 0.9)
