"""A list with a cursor that draws only the rows in view, however many there are."""

from __future__ import annotations

from collections.abc import Hashable

from textual import events
from textual.cache import LRUCache
from textual.content import Content
from textual.geometry import Size, clamp
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from jumpseat.ui.keys import bind


class Rows(ScrollView, can_focus=True, inherit_bindings=False):
    """Subclasses give `row` and call `set_count`; `moved` and `chosen` tell them what the person did."""

    ALLOW_SELECT = False
    DOUBLE_CLICK: str | None = None  # the screen's action that a double click on a row runs
    COMPONENT_CLASSES = {"rows--cursor"}
    BINDINGS = [
        bind("list.up", "up,k", "move(-1)", "up", "Move to the row above."),
        bind("list.down", "down,j", "move(1)", "down", "Move to the row below."),
        bind("list.page_up", "pageup", "page(-1)", "page up", "Move up by a page."),
        bind("list.page_down", "pagedown", "page(1)", "page down", "Move down by a page."),
        bind("list.first", "g,home", "first", "first", "Move to the first row."),
        bind("list.last", "G,end", "last", "last", "Move to the last row. The log then shows new calls."),
    ]

    def __init__(self, *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.count = self.cursor = 0
        self._drawn: LRUCache[Hashable, Strip] = LRUCache(512)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._drawn.clear()

    def row(self, index: int, width: int) -> Content:
        raise NotImplementedError

    def row_key(self, index: int) -> Hashable:
        """All that a row's looks depend on, so that it is drawn once. With None it is drawn every time."""
        return None

    def empty(self) -> Content:
        """What to show in place of no rows."""
        return Content()

    def footer(self, width: int) -> list[Content]:
        """Lines for the bottom of the room that the rows leave."""
        return []

    def pointer(self, index: int) -> Content:
        """A row's first cell, which marks the cursor where colour cannot."""
        return Content.styled("▸" if index == self.cursor else " ", "$accent")

    def moved(self) -> None:
        """The person put the cursor on a row."""

    def chosen(self) -> None:
        """The person double-clicked the cursor's row."""
        if self.DOUBLE_CLICK:
            self.call_later(self.screen.run_action, self.DOUBLE_CLICK)

    def set_count(self, count: int) -> None:
        self.count = count
        self.cursor = max(0, min(self.cursor, count - 1))
        self.virtual_size = Size(0, count)
        self.refresh()

    def set_cursor(self, index: int) -> None:
        """Puts the cursor on a row and brings it into view, without calling `moved`."""
        self.cursor = max(0, min(index, self.count - 1))
        top = clamp(self.scroll_offset.y, self.cursor - max(self.size.height, 1) + 1, self.cursor)
        self.scroll_to(y=top, animate=False, force=True)
        self.refresh()

    def move_to(self, index: int) -> None:
        if self.count:
            self.set_cursor(index)
            self.moved()

    def action_move(self, by: int) -> None:
        self.move_to(self.cursor + by)

    def action_page(self, by: int) -> None:
        self.move_to(self.cursor + by * max(1, self.size.height - 1))

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(self.count - 1)

    def on_resize(self) -> None:
        self.set_cursor(self.cursor)

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is not None and (index := self.scroll_offset.y + at.y) < self.count:
            self.move_to(index)
            if event.chain == 2:
                self.chosen()

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        width = self.size.width - self.scrollbar_size_vertical
        key = self.row_key(index) if index < self.count and index != self.cursor else None
        if key is None:
            return self._draw(index, y, width)
        if (strip := self._drawn.get((key, width))) is None:
            strip = self._drawn[key, width] = self._draw(index, y, width)
        return strip

    def _draw(self, index: int, y: int, width: int) -> Strip:
        style = self.visual_style
        if index < self.count:
            line = self.row(index, width)
            if index == self.cursor:
                style = self.get_visual_style("rows--cursor")
                if self.get_component_styles("rows--cursor").text_style.reverse:
                    # Reversed colours would make a patchwork of the row.
                    line = Content.styled(line.truncate(width, ellipsis=True, pad=True).plain, "reverse")
        elif not self.count and y < len(lines := self.empty().split("\n")):
            line = lines[y]
        elif self.size.height - y <= len(lines := self.footer(width)):
            line = lines[y - self.size.height]
        else:
            return Strip.blank(width, style.rich_style)
        line = line.truncate(width, ellipsis=True, pad=True)
        strips = Visual.to_strips(self, line, width, 1, style, pad=True)
        return strips[0] if strips else Strip.blank(width, style.rich_style)
