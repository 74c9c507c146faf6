"""Where the workspace's panes go: by the terminal's size, by zoom, and by borders that a person has moved."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from textual.geometry import Size, clamp

Section = Literal["computers", "tabs", "calls", "details"]
Border = Literal["computers", "desktop", "calls"]

LIST_FROM_COLUMNS = 70
SIDE_BY_SIDE_FROM_COLUMNS = 140
# While a page's text is read, it gets about a cell for each letter and a row for each line.
READING_CALLS_SHARE, READING_LEAST_CALLS_HEIGHT = 0.12, 5
READING_COLUMNS = 190
READING_LIST_FROM_COLUMNS = 120
LEAST_SHELL_COLUMNS = 60
DESKTOP_IN_USE_SHARE = 0.7


class Plan(NamedTuple):
    """The sections to show. Sizes count only where a section has a neighbour."""

    sections: frozenset[Section]
    computers_width: int
    calls_height: int
    desktop_percent: int
    split: bool
    desktop_alone: bool  # in a split, it takes the shell's room too


class Reading(NamedTuple):
    """The tab in use is a desktop that is drawn as text."""

    in_list: bool  # the focus is in the list of computers
    others_run: bool


@dataclass
class Layout:
    zoomed: Section | None = None
    computers_width: int | None = None
    calls_share: float = 0.3
    details_share: float = 0.62  # the lower row's, while details are open beside the log
    desktop_share: float = 0.5
    moved: set[Border] = field(default_factory=set)  # by a person, so they stay where they are

    def plan(
        self,
        size: Size,
        natural_width: int,
        details: bool,
        reading: Reading | None = None,
        *,
        on_desktop: bool = False,
    ) -> Plan:
        wide = size.width >= SIDE_BY_SIDE_FROM_COLUMNS
        sections: set[Section] = {"tabs", "calls"}
        if size.width >= LIST_FROM_COLUMNS and self._keeps_list(size, reading):
            sections.add("computers")
        if details:
            sections = sections | {"details"} if wide else {"details"}
        if self.zoomed:
            sections = {self.zoomed}
        width = self.computers_width or min(natural_width, max(28, size.width // 4))
        height = round(size.height * (self.details_share if details else self.calls_share))
        if reading and not details and "calls" not in self.moved:
            height = min(height, max(READING_LEAST_CALLS_HEIGHT, round(size.height * READING_CALLS_SHARE)))
        desktop_share, desktop_alone = self.desktop_share, False
        if on_desktop and "desktop" not in self.moved:
            desktop_share = DESKTOP_IN_USE_SHARE
        if reading and "desktop" not in self.moved:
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

    def _keeps_list(self, size: Size, reading: Reading | None) -> bool:
        if reading is None or reading.in_list or "computers" in self.moved:
            return True
        return size.width >= (READING_LIST_FROM_COLUMNS if reading.others_run else READING_COLUMNS + 30)

    def move(self, border: Border, share: float, size: Size, details: bool) -> None:
        """Gives the section that `border` names a share of the room that it divides with its neighbour."""
        if not (details and border == "calls"):
            self.moved.add(border)
        if border == "computers":
            self.computers_width = clamp(round(share * size.width), 12, max(12, size.width // 2))
        elif border == "desktop":
            self.desktop_share = clamp(share, 0.15, 0.85)
        elif details:
            self.details_share = clamp(share, 0.1, 0.9)
        else:
            self.calls_share = clamp(share, 0.1, 0.9)
