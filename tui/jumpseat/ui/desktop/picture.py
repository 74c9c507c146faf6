"""A still picture, such as a screenshot in a call's details."""

from __future__ import annotations

import math

from textual.app import ComposeResult
from textual.geometry import Size
from textual.widget import Widget

from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.page import ScreenText
from jumpseat.protocol.records import Mark
from jumpseat.ui.desktop.canvas import Canvas, no_picture
from jumpseat.ui.desktop.graphics import probe
from jumpseat.ui.desktop.reading.reader import target_of
from jumpseat.ui.desktop.reading.window import View

MAX_ROWS = 24  # unless a style gives it a height


class Picture(Widget):
    """Shows untrusted bytes as large as fits, or says why it cannot. Its height follows from its width."""

    DEFAULT_CSS = "Picture { width: 1fr; height: auto; & > Canvas { height: auto; } }"

    def __init__(self, image: bytes, mark: Mark | None = None, text: ScreenText | None = None) -> None:
        from jumpseat.pictures import open_image

        super().__init__()
        self.canvas = _PictureCanvas()
        try:
            width, height = open_image(image).size
            self.canvas.show(Frame(width=width, height=height, image=image, mark=mark, text=text))
            self.canvas.look(View(target=target_of(self.canvas.frame)))
        except JumpseatError as error:
            self.canvas.show(no_picture(error.message))

    def compose(self) -> ComposeResult:
        yield self.canvas


class _PictureCanvas(Canvas):
    def on_mount(self) -> None:
        probe(self.app).changed.subscribe(self, lambda _: self.refresh(layout=True))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if self.parent and (given := self.parent.styles.height) and not given.is_auto:
            return container.height
        if not self.frame.image:
            return 2
        if self.draws_text:
            return MAX_ROWS
        across, down = probe(self.app).graphics.cell
        scale = min(1, width * across / self.frame.width)
        return max(1, min(math.ceil(self.frame.height * scale / down), MAX_ROWS))
