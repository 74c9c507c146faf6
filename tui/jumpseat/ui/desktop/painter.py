"""Decodes, scales, marks and encodes a picture. It runs off the interface's thread."""

from __future__ import annotations

from typing import NamedTuple

from PIL import Image
from rich.segment import Segment
from textual.geometry import Region

from jumpseat.errors import JumpseatError
from jumpseat.pictures import open_image
from jumpseat.protocol.page import ScreenText
from jumpseat.protocol.records import Mark
from jumpseat.ui.desktop import encode
from jumpseat.ui.desktop.graphics import Graphics
from jumpseat.ui.desktop.marks import Marker
from jumpseat.ui.desktop.reading.window import View
from jumpseat.ui.desktop.viewport import Viewport


class Scene(NamedTuple):
    """All that decides what is drawn."""

    image: bytes
    viewport: Viewport
    graphics: Graphics
    pointer: tuple[int, int] | None = None
    mark: Mark | None = None
    text: ScreenText | None = None
    view: View | None = None  # with one, the text is drawn

    @property
    def region(self) -> Region:
        """The cells that are painted."""
        return self.viewport.region if self.view is None else Region(0, 0, *self.viewport.cells)


class PaintedRow(NamedTuple):
    sequence: str
    pixels: Image.Image
    cols: int

    def segments(self) -> list[Segment]:
        return encode.block_segments(self.pixels, self.cols)


class Painter:
    """Paints one scene after another, doing again only what differs. One thread uses it at a time."""

    def __init__(self, first_id: int) -> None:
        self._first_id = first_id  # kitty's number for the top row's image
        self._decoder = Decoder()
        self._scaled: tuple[tuple[bytes, Viewport], Image.Image] | None = None
        self._rows: dict[tuple[int, int, Graphics, bytes], PaintedRow] = {}

    def paint(self, scene: Scene) -> list[PaintedRow]:
        """One for each row of the viewport's region. An unchanged row is the same object as before."""
        image = self._scale(scene)
        image = image.convert("L").convert("RGB") if scene.graphics.grey else image.copy()
        Marker(image, scene.viewport, scene.graphics).draw(scene.mark, scene.pointer, scene.text)
        cols, height = scene.viewport.region.width, scene.graphics.cell[1]
        rows = {}
        for y in range(scene.viewport.region.height):
            pixels = image.crop((0, y * height, image.width, (y + 1) * height))
            key = (y, cols, scene.graphics, pixels.tobytes())
            if (row := self._rows.get(key)) is None:
                sequence = self._encode(pixels, y, cols, scene.graphics)
                row = PaintedRow(sequence=sequence, pixels=pixels, cols=cols)
            rows[key] = row
        self._rows = rows
        return list(rows.values())

    def _encode(self, pixels: Image.Image, y: int, cols: int, graphics: Graphics) -> str:
        match graphics.method:
            case "kitty":
                return encode.kitty(pixels, cols, self._first_id + y)
            case "sixel":
                return encode.sixel(pixels, cols, graphics.colours)
            case "blocks":
                return encode.blocks(pixels, graphics.colours)

    def _scale(self, scene: Scene) -> Image.Image:
        viewport = scene.viewport
        if self._scaled is None or self._scaled[0] != (scene.image, viewport):
            image = self._decoder.decode(scene.image)
            # A frame may be stored smaller than the desktop that it shows.
            across, down = image.width / viewport.picture[0], image.height / viewport.picture[1]
            left, top, width, height = viewport.box
            right = min((left + width) * across, image.width)
            bottom = min((top + height) * down, image.height)
            smooth = Image.Resampling.BOX if scene.graphics.method == "blocks" else Image.Resampling.BICUBIC
            scaled = image.resize(viewport.pixels, smooth, (left * across, top * down, right, bottom), 3)
            self._scaled = (scene.image, viewport), scaled
        return self._scaled[1]


class Decoder:
    """Keeps the latest picture."""

    def __init__(self) -> None:
        self._decoded: tuple[bytes, Image.Image] | None = None

    def decode(self, data: bytes) -> Image.Image:
        if self._decoded is None or self._decoded[0] != data:
            image = open_image(data)
            try:
                image.load()
                if image.has_transparency_data:
                    behind = Image.new("RGBA", image.size, "grey")
                    image = Image.alpha_composite(behind, image.convert("RGBA"))
                self._decoded = data, image if image.mode == "RGB" else image.convert("RGB")
            except Exception:
                raise JumpseatError("invalid_argument", "This picture is damaged.") from None
        return self._decoded[1]
