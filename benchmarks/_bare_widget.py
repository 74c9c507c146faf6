"""The least that a terminal in Textual can be: one process, a PTY, pyte, and a refresh of changed rows."""

from __future__ import annotations

import asyncio
import os

import pyte
from ptyprocess import PtyProcess
from rich.segment import Segment
from textual import events
from textual.app import App, ComposeResult
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

COLS, ROWS = 120, 40


class Bare(Widget, can_focus=True):
    def __init__(self) -> None:
        super().__init__()
        self.cells = pyte.Screen(COLS, ROWS)
        self.stream = pyte.ByteStream(self.cells)
        self.process = PtyProcess.spawn(["sh", "-c", "echo READY; cat"], dimensions=(ROWS, COLS))

    def on_mount(self) -> None:
        asyncio.get_running_loop().add_reader(self.process.fd, self.read)

    def read(self) -> None:
        self.stream.feed(os.read(self.process.fd, 65536))
        self.refresh(*(Region(0, y, COLS, 1) for y in self.cells.dirty))
        self.cells.dirty.clear()

    def on_key(self, event: events.Key) -> None:
        event.stop()
        os.write(self.process.fd, (event.character or "").encode())

    def render_line(self, y: int) -> Strip:
        row = self.cells.buffer[y]
        return Strip([Segment("".join(row[x].data for x in range(COLS)), self.rich_style)], COLS)


class BareApp(App[None]):
    def compose(self) -> ComposeResult:
        yield Bare()


if __name__ == "__main__":
    BareApp().run()
