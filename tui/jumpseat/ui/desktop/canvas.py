"""The widget that puts a picture on the terminal, or a sentence in its place."""

from __future__ import annotations

import asyncio
import itertools
import os
import textwrap
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.segment import Segment
from textual.errors import NoWidget
from textual.geometry import Offset, Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import Frame
from jumpseat.text import one_line
from jumpseat.ui.desktop.graphics import probe
from jumpseat.ui.desktop.reading.window import View, Window
from jumpseat.ui.desktop.viewport import Viewport
from jumpseat.ui.terminal import host

if TYPE_CHECKING:
    from jumpseat.ui.desktop.painter import PaintedRow, Painter, Scene
    from jumpseat.ui.desktop.reading.grid import TextRow
    from jumpseat.ui.desktop.reading.painter import TextPainter

MAX_FRAMES_A_SECOND = 30.0

_LONGEST_SIDE = 10**8  # a recording may claim any size
_IDS_EACH = 1024  # kitty images, one for each row
_LOWEST_ID = (os.getpid() % 1024 + 1) << 20
_first_ids = itertools.cycle(range(_LOWEST_ID, _LOWEST_ID + (1 << 20), _IDS_EACH))


def no_picture(notice: str | None = None) -> Frame:
    return Frame(width=0, height=0, image=b"", notice=notice)


class Canvas(Widget):
    """Paints the latest frame in a thread. It writes its rows itself, so it takes no border or padding."""

    class Moved(Message):
        """It is laid out anew, or shows another part of the text."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Canvas { width: 1fr; height: 1fr; color: $text-muted; }"

    def __init__(self, *, frames_a_second: float = MAX_FRAMES_A_SECOND) -> None:
        super().__init__()
        self.frame = no_picture()
        self.view = View()
        self.window: Window | None = None  # while text is drawn
        self._interval = 1 / frames_a_second
        self._moved: Viewport | None = None
        self._first_id = next(_first_ids)
        self._painter: Painter | None = None
        self._text_painter: TextPainter | None = None
        self._painting = False
        self._scene: Scene | None = None
        self._rows: Sequence[PaintedRow | TextRow] = []
        self._strips: dict[int, Strip] = {}
        self._plain_strips: dict[str, Strip] = {}  # margins and notices, whose style is slow to work out
        self._notice = ""
        self._placed: set[int] = set()  # kitty's images, which stay until they are deleted

    @property
    def viewport(self) -> Viewport | None:
        """None while there is no picture, or no room."""
        picture = self.frame.width, self.frame.height
        if not (self.frame.image and 0 < min(picture) <= max(picture) <= _LONGEST_SIDE and self.size):
            return None
        cells = self.size.width, min(self.size.height, _IDS_EACH)
        cell = probe(self.app).graphics.cell
        if self._moved is None:
            return Viewport(picture=picture, cells=cells, cell=cell)
        return replace(self._moved, picture=picture, cells=cells, cell=cell)

    @property
    def draws_text(self) -> bool:
        text = self.frame.text
        has_text = text is not None and bool(text.page or text.words or text.recognised)
        return has_text and probe(self.app).draws_text

    def look(self, view: View) -> None:
        if view != self.view:
            self.view = view
            self._wake()

    def move(self, viewport: Viewport) -> None:
        self._moved = viewport
        self._wake()

    def show(self, frame: Frame) -> None:
        self.frame = frame
        if frame.image:
            self._wake()
        else:
            self._say(frame.notice or "")

    def on_mount(self) -> None:
        probe(self.app).changed.subscribe(self, lambda _: self._wake())
        self.app.screen_change_signal.subscribe(self, lambda _: self._check_seen())
        self.screen.screen_layout_refresh_signal.subscribe(self, lambda _: self._check_seen())
        self.watch(self.app, "app_focus", self._send_again, init=False)

    def _send_again(self) -> None:
        """xterm keeps only its latest sixels, so a window that was hidden comes back with rows missing."""
        if self._scene is not None and self._scene.graphics.method == "sixel":
            self.refresh()

    def on_resize(self) -> None:
        self._plain_strips.clear()
        self._strips.clear()
        self._wake()

    def on_hide(self) -> None:
        self._withdraw(self._placed)

    def on_unmount(self) -> None:
        self._withdraw(self._placed)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._plain_strips.clear()
        self._strips.clear()

    def render_lines(self, crop: Region) -> list[Strip]:
        scene, width = self._scene, self.size.width
        if scene is None or scene.viewport.cells[0] != width:
            self._withdraw(self._placed)
            return [self._text_line(y).crop(*crop.column_span) for y in crop.line_range]
        region, method = scene.region, scene.graphics.method
        if method == "kitty" and self.screen.is_active:
            self._placed |= {self._first_id + y - region.y for y in crop.line_range if y in region.line_range}
        # A sixel that touches the screen's last row makes it scroll.
        last = self.app.size.height - 1 - self.region.y if method == "sixel" else None
        lines = (
            Strip(self._line(scene, y), width) if y == last else self._line(scene, y) for y in crop.line_range
        )
        return [line.crop(*crop.column_span) for line in lines]

    def _line(self, scene: Scene, y: int) -> Strip:
        if y not in self._strips:
            region, width = scene.region, scene.viewport.cells[0]
            if y not in region.line_range:
                return self._plain(" " * width)
            row, console = self._rows[y - region.y], self.app.console
            left, right = self._plain(" " * region.x), self._plain(" " * (width - region.right))
            self._strips[y] = host.RawStrip(
                left.render(console) + row.sequence + right.render(console),
                width,
                lambda: [*left, *row.segments(), *right],
                _deletion(self._first_id + y - region.y) if scene.graphics.method == "kitty" else "",
            )
        return self._strips[y]

    def _text_line(self, y: int) -> Strip:
        width, height = self.size
        lines = textwrap.wrap(self._notice, max(1, min(width - 2, 60)))
        index = y - max(0, height - len(lines)) // 2
        text = lines[index] if 0 <= index < len(lines) else ""
        margin = max(0, width - cell_len(text)) // 2
        return self._plain(" " * margin + text + " " * (margin + 1)).crop(0, width)

    def _plain(self, text: str) -> Strip:
        if text not in self._plain_strips:
            strip = Strip([Segment(text, self.rich_style)] if text else [])
            for line_filter in self.get_line_filters():
                strip = strip.apply_filter(line_filter, self.background_colors[1])
            self._plain_strips[text] = strip
        return self._plain_strips[text]

    def _say(self, notice: str) -> None:
        notice = one_line(notice.replace("\n", " "), 600)
        if self._scene is not None or notice != self._notice:
            self._notice, self._scene, self._rows = notice, None, []
            self._plain_strips.clear()
            self._set_window(None)
            self.refresh()

    @property
    def _seen(self) -> bool:
        """Under a dialog it keeps its last picture: Textual would tint each new one cell by cell."""
        if not (self.is_attached and self.screen.is_active):
            return False
        try:
            return bool(self.screen.find_widget(self).visible_region)
        except NoWidget:
            return False

    def _check_seen(self) -> None:
        if not self._seen:
            self._withdraw(self._placed)
            return
        self._withdraw({image_id for image_id in self._placed if self._covered(image_id - self._first_id)})
        self._wake()

    def _covered(self, row: int) -> bool:
        """A partly covered row deletes its own image, but a wholly covered one is never written."""
        if self._scene is None:
            return True
        try:
            corner = self.region.offset + Offset(0, self._scene.region.y + row)
            return self.screen.get_widget_at(*corner)[0] is not self
        except NoWidget:
            return True

    def _withdraw(self, ids: set[int]) -> None:
        if ids:
            host.write(self.app, "".join(map(_deletion, ids)))
            self._placed = self._placed - ids

    def _wake(self) -> None:
        if not self._painting and self.frame.image and self.is_attached:
            self._painting = True
            self.run_worker(self._paint, group="paint")  # type: ignore[arg-type]

    async def _paint(self) -> None:
        from jumpseat.ui.desktop.painter import Scene

        try:
            while self._seen and (viewport := self.viewport):
                started = time.monotonic()
                frame, terminal, draws_text = self.frame, probe(self.app), self.draws_text
                scene = Scene(
                    image=frame.image,
                    viewport=viewport,
                    graphics=terminal.blocks if draws_text else terminal.graphics,
                    pointer=frame.pointer,
                    mark=frame.mark,
                    text=frame.text,
                    view=self.view if draws_text else None,
                )
                if scene == self._scene:
                    break
                try:
                    rows, window = await asyncio.to_thread(self._paint_scene, scene)
                except JumpseatError as error:
                    if self.frame is frame:
                        self.show(no_picture(error.message))
                    continue
                if self.frame.image:
                    self._adopt(scene, rows)
                    self._set_window(window)
                await asyncio.sleep(max(0.0, started + self._interval - time.monotonic()))
                await host.drained(self.app)
        finally:
            self._painting = False

    def _paint_scene(self, scene: Scene) -> tuple[Sequence[PaintedRow | TextRow], Window | None]:
        from jumpseat.ui.desktop.painter import Painter
        from jumpseat.ui.desktop.reading.painter import TextPainter

        if scene.text is not None and scene.view is not None:
            self._text_painter = self._text_painter or TextPainter()
            return self._text_painter.paint(scene, scene.text, scene.view)
        self._painter = self._painter or Painter(self._first_id)
        return self._painter.paint(scene), None

    def _set_window(self, window: Window | None) -> None:
        before, self.window = self.window, window
        if (before and (before.shown, before.sheet.size)) != (window and (window.shown, window.sheet.size)):
            self.post_message(self.Moved())

    def _adopt(self, scene: Scene, rows: Sequence[PaintedRow | TextRow]) -> None:
        before, old_rows = self._scene, self._rows
        self._scene, self._rows = scene, rows
        self._notice = ""
        region = scene.region
        if before is None or _layout(before) != _layout(scene):
            self._withdraw(self._placed)
            self._strips.clear()
            self.refresh()
            self.post_message(self.Moved())
            return
        pairs = enumerate(zip(rows, old_rows, strict=True), region.y)
        if changed := [y for y, (row, old) in pairs if row is not old]:
            for y in changed:
                self._strips.pop(y, None)
            self.refresh(*(Region(0, y, scene.viewport.cells[0], 1) for y in changed))


def _layout(scene: Scene) -> object:
    return scene.region, scene.viewport.cells, scene.graphics


def _deletion(image_id: int) -> str:
    return f"\x1b_Ga=d,d=I,i={image_id},q=2\x1b\\"
