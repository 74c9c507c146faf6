"""Where the workspace's panes go: by the terminal's size, by zoom, and by borders that a person has moved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from textual.geometry import Size, clamp

Section = Literal["computers", "tabs", "calls", "details"]
Border = Literal["computers", "desktop", "calls"]

LIST_FROM_COLUMNS = 70
SIDE_BY_SIDE_FROM_COLUMNS = 140
CALLS_SHARE, DESKTOP_SHARE = 0.3, 0.5
# While a page's text is read, it gets about a cell for each letter and a row for each line.
READING_CALLS_SHARE, READING_LEAST_CALLS_HEIGHT = 0.12, 5
READING_COLUMNS = 190
LEAST_SHELL_COLUMNS = 60


class Plan(NamedTuple):
    """The sections to show. Sizes count only where a section has a neighbour."""

    sections: frozenset[Section]
    computers_width: int
    calls_height: int
    desktop_percent: int
    split: bool
    desktop_alone: bool  # in a split, it takes the shell's room too


@dataclass
class Layout:
    zoomed: Section | None = None
    computers_width: int | None = None
    calls_share: float | None = None  # until a person moves the border
    details_share: float = 0.62  # the lower row's, while details are open beside the log
    desktop_share: float | None = None

    def plan(
        self,
        size: Size,
        natural_width: int,
        details: bool,
        *,
        reading: bool = False,
        one_computer: bool = False,
    ) -> Plan:
        """`reading` says that the tab in use is a desktop that is drawn as text."""
        wide = size.width >= SIDE_BY_SIDE_FROM_COLUMNS
        sections: set[Section] = {"tabs", "calls"}
        needs_no_list = reading and one_computer and self.computers_width is None
        if size.width >= LIST_FROM_COLUMNS and not needs_no_list:
            sections.add("computers")
        if details:
            sections = sections | {"details"} if wide else {"details"}
        if self.zoomed:
            sections = {self.zoomed}
        width = self.computers_width or min(natural_width, max(28, size.width // 4))
        height = round(size.height * (self.details_share if details else self.calls_share or CALLS_SHARE))
        if reading and not details and self.calls_share is None:
            height = max(READING_LEAST_CALLS_HEIGHT, round(size.height * READING_CALLS_SHARE))
        desktop_share, desktop_alone = self.desktop_share or DESKTOP_SHARE, False
        if reading and self.desktop_share is None:
            room = size.width - (width if "computers" in sections else 0)
            desktop_alone = room < READING_COLUMNS + LEAST_SHELL_COLUMNS
            desktop_share = 1 if desktop_alone else max(desktop_share, READING_COLUMNS / room)
        return Plan(
            sections=frozenset(sections),
            computers_width=clamp(width, 12, max(12, size.width // 2)),
            calls_height=clamp(height, 3, max(3, size.height - 4)),
            desktop_percent=round(desktop_share * 100),
            split=wide and not self.zoomed,
            desktop_alone=desktop_alone,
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
