"""Draws a shell through the line API, repainting only the rows that differ."""

from __future__ import annotations

import asyncio
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip

from jumpseat.errors import JumpseatError
from jumpseat.protocol.screen import Row, ScreenUpdate, Span
from jumpseat.protocol.source import Cancel, Source
from jumpseat.text import one_line
from jumpseat.ui.terminal import host
from jumpseat.ui.terminal.driving import LivePane
from jumpseat.ui.terminal.rows import restyle, strip_of, whole_characters
from jumpseat.ui.terminal.search import Matches
from jumpseat.ui.terminal.selection import TextSelection
from jumpseat.ui.terminal.view import BLANK, View

ECHO_ROWS = 3  # while driving, a change of this few rows is painted ahead of the frame timer


class _Line(NamedTuple):
    """All that decides how one row of the pane looks."""

    row: Row
    left: int = 0
    cursor: int | None = None
    selected: tuple[int, int] | None = None
    matches: tuple[tuple[int, int, bool], ...] = ()
    status: str = ""


class ShellDisplay(LivePane):
    """The drawing half of `TerminalPane`."""

    COMPONENT_CLASSES = {"shell--selection", "shell--match", "shell--current", "shell--status"}
    DEFAULT_CSS = """
    ShellDisplay {
        color: $foreground;
        background: $background;
        & > .shell--selection { color: $foreground; background: $background; text-style: reverse; }
        & > .shell--match { color: $warning; background: $background; text-style: bold underline; }
        & > .shell--current { color: $warning; background: $background; text-style: bold reverse; }
        & > .shell--status { color: $accent; background: $background; text-style: reverse; }
    }
    """

    def __init__(self, source: Source, shell_id: str, *, compact: bool = False) -> None:
        super().__init__(compact=compact)
        self.source, self.shell_id = source, shell_id
        self.view = View()
        self.selected: TextSelection | None = None
        self.matches: Matches | None = None
        self.has_screen = asyncio.Event()
        self.auto_links = False
        self._lines: list[_Line] = []
        self._strips: dict[_Line, Strip] = {}
        self._base: Style | None = None
        self._fetching = False

    def status(self) -> str:
        """What to say over the end of the last row."""
        return ""

    def start_watching(self) -> list[Cancel]:
        unwatch = self.source.watch_shell(self.shell_id, self._updated)
        return [unwatch, self.source.subscribe(lambda event, _: self._replaced() if event is None else None)]

    def show_problem(self, error: JumpseatError) -> None:
        text = one_line(str(error))
        cols = cell_len(text)
        row = Row((Span(text=text, cells=cols),))
        self._updated(ScreenUpdate(cols=cols, rows=1, changed={0: row}, cursor=(0, 0), cursor_visible=False))

    def on_resize(self) -> None:
        self.view.resize(*self.size)
        self._strips.clear()
        self.redraw()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._base = None
        self._strips.clear()

    def redraw(self) -> None:
        """Paints the rows that no longer look right."""
        view, before = self.view, self._lines
        first, left, screen = view.first, view.left, view.screen
        x, y = screen.cursor
        cursor_line = screen.top + y if screen.cursor_visible and not self.compact else None
        self._lines = lines = [
            _Line(
                row=view.row(line),
                left=left,
                cursor=min(x, screen.cols - 1) if line == cursor_line else None,
                selected=self.selected.columns(line) if self.selected else None,
                matches=self.matches.on_line(line) if self.matches else (),
            )
            for line in range(first, first + view.height)
        ]
        if lines and not self.compact and (status := self.status()):
            lines[-1] = lines[-1]._replace(status=status)
        changed = [y for y, line in enumerate(lines) if y >= len(before) or line != before[y]]
        echoed = self.driving and 0 < len(changed) <= ECHO_ROWS and host.paint_rows(self, changed)
        if changed and not echoed:
            self.refresh(*(Region(0, y, view.width, 1) for y in changed))
        if view.scrolled and not self._fetching and view.missing():
            self._fetching = True
            self.run_worker(self._fetch, group="scrollback")  # type: ignore[arg-type]

    def render_line(self, y: int) -> Strip:
        if self._base is None:
            self._base = Style.from_color(self.rich_style.color, self.rich_style.bgcolor)
        line = self._lines[y] if y < len(self._lines) else _Line(BLANK)
        # Kept by content, so that rows which only scrolled are not built again.
        strip = self._strips.get(line)
        if strip is None:
            if len(self._strips) > 4 * self.view.height:
                self._strips.clear()
            strip = self._strips[line] = self._strip(line, self._base)
        return strip

    def _strip(self, line: _Line, base: Style) -> Strip:
        width = self.size.width
        strip = strip_of(line.row, base).extend_cell_length(line.left + width, base)
        for start, end, current in line.matches:
            strip = restyle(strip, start, end, self._style_of("current" if current else "match"))
        if line.selected is not None:
            strip = restyle(strip, *whole_characters(line.row, *line.selected), self._style_of("selection"))
        elif line.cursor is not None:
            strip = restyle(strip, *whole_characters(line.row, line.cursor, line.cursor + 1), None)
        strip = strip.crop(line.left, line.left + width)
        if line.status:
            status = Strip([Segment(f" {line.status} ", self._style_of("status"))]).crop(0, width)
            strip = Strip.join([strip.crop(0, width - status.cell_length), status])
        return strip

    def _style_of(self, name: str) -> Style:
        return self.get_component_rich_style(f"shell--{name}")

    def _updated(self, update: ScreenUpdate) -> None:
        generation = self.view.generation
        self.view.apply(update)
        self.has_screen.set()
        if self.view.generation != generation:
            self.selected = self.matches = None
        self.redraw()

    def _replaced(self) -> None:
        self.view.drop_history()
        self.redraw()

    async def _fetch(self) -> None:
        try:
            while wanted := self.view.missing():
                generation = self.view.generation
                try:
                    lines = await self.source.lines(self.shell_id, wanted.start, len(wanted))
                except JumpseatError as error:
                    self.view.follow()
                    self.notify(str(error), severity="error", markup=False)
                else:
                    if generation == self.view.generation:
                        self.view.fill(wanted, lines)
                self.redraw()
                await asyncio.sleep(0)
        finally:
            self._fetching = False
