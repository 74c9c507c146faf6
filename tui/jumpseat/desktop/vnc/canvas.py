"""A VNC server's picture, and the encodings in which its rectangles come."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PIL import Image

from jumpseat.desktop.shot import BAND_ROWS, Band, Shot
from jumpseat.desktop.vnc.wire import Wire, fault
from jumpseat.pictures import MAX_PIXELS

MAX_SIDE = 8192
# 32 bits for a pixel and 24 of colour, the low byte first, true colour, then each colour's maximum and shift.
PIXEL_FORMAT = ("4B3H3B3x", 32, 24, 0, 1, 255, 255, 255, 16, 8, 0)
_RAW, _COPY, _ZLIB, _TIGHT = 0, 1, 6, 7
# The wanted first. Pillow and zlib decode all of these, which ZRLE and Hextile would leave to Python.
ENCODINGS = (_COPY, _TIGHT, _ZLIB, _RAW, -255)  # The last asks for the lightest compression.
_FILL, _HAS_FILTER, _PLAIN, _PALETTE = 8, 4, 0, 1  # of Tight
_SHORTEST_DEFLATED = 12

Stroke = Callable[[], None]  # Draws one rectangle. It belongs in a thread, and in the order that it came.


class Rectangle(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.x, self.y, self.x + self.width, self.y + self.height


class Canvas:
    def __init__(self, size: tuple[int, int]) -> None:
        self._inflaters = [zlib.decompressobj() for _ in range(5)]  # Tight's four, then Zlib's
        self._image = Image.new("RGB", (0, 0))
        self._bands: list[Band] = []
        self._drawn: set[int] = set()
        self._shot: Shot | None = None
        self.resize(size)

    def resize(self, size: tuple[int, int]) -> None:
        """No stroke may be waiting."""
        if not (min(size) > 0 and max(size) <= MAX_SIDE and size[0] * size[1] <= MAX_PIXELS):
            limit = f"{MAX_SIDE} pixels a side and {MAX_PIXELS // 10**6} million in all"
            raise fault("has a screen of {}x{}, and the limit is {}".format(*size, limit))
        self.size = size

    async def read(self, wire: Wire, place: Rectangle, encoding: int) -> Stroke:
        self._check(place)
        if encoding == _RAW:
            return partial(self._paste, place, "BGRX", await wire.take(place.width * place.height * 4))
        if encoding == _COPY:
            x, y = await wire.unpack("HH")
            self._check(source := Rectangle(x, y, *place.size))
            return lambda: self._put(place, self._image.crop(source.box))
        if encoding == _ZLIB:
            pixels = await self._deflated(wire, 4, await wire.number("I"), place.width * place.height * 4)
            return lambda: self._paste(place, "BGRX", pixels())
        if encoding == _TIGHT:
            return await self._read_tight(wire, place)
        raise fault(f"sent pixels in the encoding {encoding}, which was not asked for")

    def draw(self, strokes: Sequence[Stroke]) -> None:
        """This blocks."""
        if self._image.size != self.size:
            self._image, count = Image.new("RGB", self.size), -(-self.size[1] // BAND_ROWS)
            self._bands, self._drawn = [Band(self.size[0], b"")] * count, set(range(count))
        for stroke in strokes:
            stroke()

    def finish(self, strokes: Sequence[Stroke]) -> Shot:
        """Draws the last of an update. The shot stays the same one while the picture does. This blocks."""
        self.draw(strokes)
        (width, height), drawn, self._drawn = self.size, self._drawn, set()
        for index in drawn:
            rows = (0, index * BAND_ROWS, width, min((index + 1) * BAND_ROWS, height))
            if (pixels := self._image.crop(rows).tobytes("raw", "BGRX")) != self._bands[index].pixels:
                self._bands[index] = Band(width, pixels)
        if self._shot is None or self._shot.bands != tuple(self._bands):
            self._shot = Shot(self.size, self._bands)
        return self._shot

    def _check(self, place: Rectangle) -> None:
        if place.box[2] > self.size[0] or place.box[3] > self.size[1]:
            raise fault("sent pixels from outside its screen")

    async def _read_tight(self, wire: Wire, place: Rectangle) -> Stroke:
        kind, resets = divmod(await wire.number(), 16)
        for number in range(4):
            if resets >> number & 1:
                self._inflaters[number] = zlib.decompressobj()
        if kind == _FILL:
            return partial(self._put, place, tuple(await wire.take(3)))
        filter = await wire.number() if kind < _FILL and kind & _HAS_FILTER else _PLAIN
        if kind > _FILL or filter not in (_PLAIN, _PALETTE):
            raise fault("sent a JPEG or a gradient, which was not asked for")
        if filter == _PLAIN:
            pixels = await self._tight_data(wire, kind & 3, place.width * place.height * 3)
            return lambda: self._paste(place, "RGB", pixels())
        palette = await wire.take(3 * (await wire.number() + 1))
        layout, row = ("P;1", -(-place.width // 8)) if len(palette) == 2 * 3 else ("P", place.width)
        indexes = await self._tight_data(wire, kind & 3, row * place.height)

        def stroke() -> None:
            image = Image.frombytes("P", place.size, indexes(), "raw", layout)
            image.putpalette(palette)
            self._put(place, image)

        return stroke

    async def _tight_data(self, wire: Wire, inflater: int, size: int) -> Callable[[], bytes]:
        if size < _SHORTEST_DEFLATED:
            data = await wire.take(size)
            return lambda: data
        length = 0
        for shift in (0, 7, 14):  # Seven bits a byte, and all eight of a third.
            byte = await wire.number()
            length |= (byte if shift == 14 else byte & 0x7F) << shift
            if byte < 0x80:
                break
        return await self._deflated(wire, inflater, length, size)

    async def _deflated(self, wire: Wire, number: int, length: int, size: int) -> Callable[[], bytes]:
        if length > 2 * size + 1024:
            raise fault("sent more data than a rectangle holds")
        inflater, data = self._inflaters[number], await wire.take(length)

        def inflated() -> bytes:
            try:
                pixels = inflater.decompress(data, size + 1)
            except zlib.error:
                pixels = b""
            if len(pixels) != size or inflater.eof:
                raise fault("sent pixels that cannot be unpacked")
            return pixels

        return inflated

    def _paste(self, place: Rectangle, layout: str, pixels: bytes) -> None:
        self._put(place, Image.frombytes("RGB", place.size, pixels, "raw", layout))

    def _put(self, place: Rectangle, content: Image.Image | tuple[int, ...]) -> None:
        self._image.paste(content, place.box)
        self._drawn.update(range(place.y // BAND_ROWS, -(-place.box[3] // BAND_ROWS)))
