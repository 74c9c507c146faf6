"""The computers as live tiles, a page of them at a time."""

from __future__ import annotations

import math

from textual import events
from textual.containers import Container
from textual.content import Content

from jumpseat.protocol.records import LogEntry
from jumpseat.protocol.source import Source
from jumpseat.protocol.state import URGENT
from jumpseat.text import one_line
from jumpseat.ui.keys import bind
from jumpseat.ui.marks import sign_of, signed
from jumpseat.ui.panel import Panel, set_titles
from jumpseat.ui.workspace.computers import ComputerPicked, computer_title
from jumpseat.ui.workspace.selection import Selection
from jumpseat.ui.workspace.tabs import show_tab, tab_label

SMALLEST_TILE = (19, 4)
_PAGE_GRID = (5, 5)  # Where it takes pages anyway, tiles may as well be readable.


def grid_for(count: int, width: int, height: int) -> tuple[int, int]:
    """The columns, and the height of a row, that give the largest tiles in the shape of a terminal."""

    def size(columns: int) -> float:
        return min(width / columns, 3.5 * height / math.ceil(count / columns))

    most = max(1, min(count, width // SMALLEST_TILE[0]))
    columns = max(range(1, most + 1), key=size) if count else 1
    return columns, max(SMALLEST_TILE[1], height // max(1, math.ceil(count / columns)))


def _latest_call(call: LogEntry | None) -> Content:
    if call is None:
        return Content()
    sign, style = sign_of(call)
    return Content.assemble(
        (f"{sign} ", style), (one_line(call.own_name), "$primary"), "\n", one_line(call.summary)
    )


class Tile(Panel):
    computer = ""

    def on_click(self, event: events.Click) -> None:
        self.post_message(ComputerPicked(self.computer, opened=event.chain == 2))


class Wall(Container, can_focus=True, can_focus_children=False, inherit_bindings=False):
    BINDINGS = [
        bind("wall.open", "enter", "open", "open", "Leave the wall for this computer.", show=True),
        bind("wall.left", "left,h", "move(-1, 0)", "left", "Move to the tile on the left."),
        bind("wall.right", "right,l", "move(1, 0)", "right", "Move to the tile on the right."),
        bind("wall.up", "up,k", "move(0, -1)", "up", "Move to the tile above."),
        bind("wall.down", "down,j", "move(0, 1)", "down", "Move to the tile below."),
        bind("wall.next_page", "pagedown", "page(1)", "next page", "Show the next computers."),
        bind("wall.previous_page", "pageup", "page(-1)", "previous page", "Show the computers before."),
    ]

    def __init__(self, source: Source, selection: Selection) -> None:
        super().__init__()
        self.source, self.selection = source, selection
        self._tiles: list[Tile] = []
        self._grid = (0, 0)
        self._shown: dict[str, str] = {}

    @property
    def _page_size(self) -> int:
        width, height = self.size if self.size.area else self.app.size
        columns, rows = max(1, width // SMALLEST_TILE[0]), max(1, height // SMALLEST_TILE[1])
        if len(self._shown) > columns * rows:
            columns, rows = min(columns, _PAGE_GRID[0]), min(rows, _PAGE_GRID[1])
        return columns * rows

    @property
    def _place(self) -> int:
        """Of the selected computer."""
        return (
            list(self._shown).index(self.selection.computer) if self.selection.computer in self._shown else 0
        )

    @property
    def page(self) -> str:
        """Empty if there is only one."""
        pages = math.ceil(len(self._shown) / self._page_size)
        return f"page {self._place // self._page_size + 1} of {pages}" if pages > 1 else ""

    def on_resize(self) -> None:
        self.sync(self._shown)

    def sync(self, shown: dict[str, str]) -> None:
        """`shown` has each computer's condition."""
        state, now = self.source.state, self.source.now()
        self._shown = shown
        first = self._place - self._place % self._page_size
        names = [name for name in list(shown)[first : first + self._page_size] if name in state.computers]
        # A tile keeps its place, and is given another computer.
        for tile in self._tiles[len(names) :]:
            tile.remove()
        added = [Tile() for _ in names[len(self._tiles) :]]
        self._tiles = [*self._tiles[: len(names)], *added]
        if added:
            self.mount_all(added)
        if (grid := grid_for(min(len(shown), self._page_size), *self.size)) != self._grid:
            self._grid = grid
            self.styles.grid_size_columns = grid[0]
            self.styles.grid_rows = str(grid[1])
        attentions = state.attentions(names, now)
        for name, tile in zip(names, self._tiles, strict=True):
            tile.computer = name
            tab = self.selection.tab_on(state, name)
            if tab is None:
                tile.say(Content.styled(one_line(state.computers[name].cause or "no shell"), "$text-muted"))
            elif tab.kind == "call":
                tile.say(_latest_call(self.selection.latest_call(state, name, now)))
            else:
                show_tab(tile, self.source, tab, None, compact=True)
            chosen = name == self.selection.computer
            tile.set_class(chosen, "-chosen").set_class(attentions[name] in URGENT, "-urgent")
            roomy = tab is not None and self.size.width // grid[0] > 44
            title = Content.assemble(
                "▸" if chosen else "",
                computer_title(state.computers[name]).stylize_before("bold"),
                (f" {tab_label(state, tab)}", "$text-muted") if tab and roomy else "",
            )
            usage = state.usage.get(name)
            figures = (f"{usage.words}  ", "$text-muted") if usage and self.size.width // grid[0] > 56 else ""
            set_titles(tile, title, Content.assemble(figures, signed(shown[name])))

    def action_move(self, across: int, down: int) -> None:
        if (place := self._place + across + down * self._grid[0]) >= 0:
            self._go_to(place)

    def action_page(self, by: int) -> None:
        self._go_to(max(self._place + by * self._page_size, 0))

    def on_mouse_scroll_down(self) -> None:
        self.action_move(0, 1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(0, -1)

    def _go_to(self, place: int) -> None:
        if names := list(self._shown):
            self.post_message(ComputerPicked(names[min(place, len(names) - 1)]))

    def action_open(self) -> None:
        if self.selection.computer:
            self.post_message(ComputerPicked(self.selection.computer, opened=True))
