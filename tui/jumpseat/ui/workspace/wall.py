"""Every computer at once, as live tiles."""

from __future__ import annotations

import math

from textual import events
from textual.containers import VerticalScroll
from textual.content import Content

from jumpseat.protocol.records import LogEntry
from jumpseat.protocol.source import Source
from jumpseat.protocol.state import URGENT
from jumpseat.text import one_line
from jumpseat.ui.keys import bind
from jumpseat.ui.marks import condition, sign_of
from jumpseat.ui.panel import Panel, set_titles
from jumpseat.ui.workspace.computers import ComputerPicked, computer_title
from jumpseat.ui.workspace.selection import Selection
from jumpseat.ui.workspace.tabs import show_tab, tab_label

SMALLEST_TILE = (19, 4)


def grid_for(count: int, width: int, height: int) -> tuple[int, int]:
    """The columns, and the height of a row, that give the largest tiles in the shape of a terminal."""

    def size(columns: int) -> float:
        return min(width / columns, 3.5 * height / math.ceil(count / columns))

    most = max(1, min(count, width // SMALLEST_TILE[0]))
    columns = max(range(1, most + 1), key=size) if count else 1
    return columns, max(SMALLEST_TILE[1], height // max(1, math.ceil(count / columns)))


def _in_brief(call: LogEntry | None) -> Content:
    if call is None:
        return Content()
    sign, style = sign_of(call)
    return Content.assemble(
        (f"{sign} ", style), (one_line(call.own_name), "$primary"), "\n", one_line(call.summary)
    )


class Tile(Panel):
    def __init__(self, computer: str) -> None:
        super().__init__()
        self.computer = computer

    def on_click(self, event: events.Click) -> None:
        self.post_message(ComputerPicked(self.computer, opened=event.chain == 2))


class Wall(VerticalScroll, can_focus_children=False, inherit_bindings=False):
    BINDINGS = [
        bind("wall.open", "enter", "open", "open", "Leave the wall for this computer.", show=True),
        bind("wall.left", "left,h", "move(-1, 0)", "left", "Move to the tile on the left."),
        bind("wall.right", "right,l", "move(1, 0)", "right", "Move to the tile on the right."),
        bind("wall.up", "up,k", "move(0, -1)", "up", "Move to the tile above."),
        bind("wall.down", "down,j", "move(0, 1)", "down", "Move to the tile below."),
    ]

    def __init__(self, source: Source, selection: Selection) -> None:
        super().__init__()
        self.source, self.selection = source, selection
        self._tiles: dict[str, Tile] = {}
        self._grid = (0, 0)

    def on_resize(self) -> None:
        self.sync()

    def sync(self) -> None:
        state, now = self.source.state, self.source.now()
        for gone in self._tiles.keys() - state.computers.keys():
            self._tiles.pop(gone).remove()
        if added := {name: Tile(name) for name in state.computers if name not in self._tiles}:
            self._tiles |= added
            self.mount_all(added.values())
        if (grid := grid_for(len(self._tiles), *self.size)) != self._grid:
            self._grid = grid
            self.styles.grid_size_columns = grid[0]
            self.styles.grid_rows = str(grid[1])
        for name, tile in self._tiles.items():
            tab = self.selection.tab_on(state, name)
            if tab is None:
                tile.say(Content.styled(one_line(state.computers[name].cause or "no shell"), "$text-muted"))
            elif tab.kind == "call":
                tile.say(_in_brief(self.selection.latest_call(state, name, now)))
            else:
                show_tab(tile, self.source, tab, None, compact=True)
            chosen = name == self.selection.computer
            if chosen and not tile.has_class("-chosen"):
                self.scroll_to_widget(tile, animate=False)
            tile.set_class(chosen, "-chosen").set_class(state.attention(name, now) in URGENT, "-urgent")
            roomy = tab is not None and self.size.width // grid[0] > 44
            title = Content.assemble(
                "▸" if chosen else "",
                computer_title(state.computers[name]).stylize_before("bold"),
                (f" {tab_label(state, tab)}", "$text-muted") if tab and roomy else "",
            )
            usage = state.usage.get(name)
            figures = (f"{usage.words}  ", "$text-muted") if usage and self.size.width // grid[0] > 56 else ""
            set_titles(tile, title, Content.assemble(figures, condition(state, name, now)))

    def action_move(self, across: int, down: int) -> None:
        names = list(self._tiles)
        if self.selection.computer in names:
            index = names.index(self.selection.computer) + across + down * self._grid[0]
            if index >= 0:
                self.post_message(ComputerPicked(names[min(index, len(names) - 1)]))

    def action_open(self) -> None:
        if self.selection.computer:
            self.post_message(ComputerPicked(self.selection.computer, opened=True))
