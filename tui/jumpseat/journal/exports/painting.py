"""Draws a terminal's rows as pixels."""

from __future__ import annotations

import contextlib
from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageFont

from jumpseat.protocol import screen as style
from jumpseat.protocol.screen import Row, Span
from jumpseat.terminal.line import thaw
from jumpseat.terminal.pen import PALETTE

Colour = tuple[int, int, int]
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

FONT_SIZE = 15
CELL_WIDTH, CELL_HEIGHT = 9, 18
BACKGROUND, FOREGROUND = (18, 20, 24), (214, 217, 222)
_BASIC = (
    0x1C1F24, 0xE5606B, 0x8CC776, 0xE3BE6E, 0x5FA8EC, 0xC27BDB, 0x55B8C4, 0xC5C9D1,
    0x666D7A, 0xFF7B85, 0xA8E090, 0xFFD98A, 0x82C0FF, 0xDC9CF2, 0x76D6E2, 0xFFFFFF,
)  # fmt: skip
COLOURS = (*_BASIC, *PALETTE[len(_BASIC) :])
# Pillow looks for these names in the system's font folders.
_REGULAR = ("DejaVuSansMono.ttf", "Menlo.ttc", "LiberationMono-Regular.ttf", "NotoSansMono-Regular.ttf")
_BOLD = ("DejaVuSansMono-Bold.ttf", "LiberationMono-Bold.ttf", "NotoSansMono-Bold.ttf", *_REGULAR)
_WIDE = (
    "NotoSansCJK-Regular.ttc",
    "wqy-microhei.ttc",
    "wqy-zenhei.ttc",
    "DroidSansFallbackFull.ttf",
    "Hiragino Sans GB.ttc",
    *_REGULAR,
)


def draw_row(row: Row, cols: int, cursor: int | None = None) -> Image.Image:
    image = Image.new("RGB", (cols * CELL_WIDTH, CELL_HEIGHT), BACKGROUND)
    pen = ImageDraw.Draw(image)
    left = 0
    for span in row.spans:
        fore, back = _colours(span)
        right = left + span.cells * CELL_WIDTH
        image.paste(back, (left, 0, right, CELL_HEIGHT))
        cells = thaw(Row((span,))).cells
        for index, cell in enumerate(cells):
            if cell.strip() and not span.flags & style.CONCEAL:
                wide = cells[index + 1 : index + 2] == [""]
                glyph = _glyph(cell, bool(span.flags & style.BOLD), wide)
                image.paste(fore, (left + index * CELL_WIDTH, 0), glyph)
        for flags, y in ((style.UNDERLINE | style.DOUBLE_UNDERLINE, CELL_HEIGHT - 2), (style.STRIKE, 9)):
            if span.flags & flags:
                pen.line((left, y, right - 1, y), fore)
        left = right
    if cursor is not None:
        left = cursor * CELL_WIDTH
        pen.rectangle((left, 0, left + CELL_WIDTH - 1, CELL_HEIGHT - 1), outline=FOREGROUND)
    return image


def _colours(span: Span) -> tuple[Colour, Colour]:
    fore, back = _rgb(span.fg, FOREGROUND), _rgb(span.bg, BACKGROUND)
    if span.flags & style.DIM:
        fore = ((fore[0] + back[0]) // 2, (fore[1] + back[1]) // 2, (fore[2] + back[2]) // 2)
    return (back, fore) if span.flags & style.REVERSE else (fore, back)


def _rgb(number: int, default: Colour) -> Colour:
    if number == style.DEFAULT:
        return default
    value = COLOURS[number] if number < len(COLOURS) else number
    return value >> 16 & 255, value >> 8 & 255, value & 255


@lru_cache(4096)
def _glyph(cell: str, bold: bool, wide: bool) -> Image.Image:
    mask = Image.new("L", (CELL_WIDTH * (1 + wide), CELL_HEIGHT))
    font = _font(_WIDE if wide else _BOLD if bold else _REGULAR)
    ImageDraw.Draw(mask).text((mask.width / 2, CELL_HEIGHT - 4), cell, 255, font, anchor="ms")
    return mask


@cache
def _font(names: tuple[str, ...]) -> Font:
    for name in names:
        with contextlib.suppress(OSError):
            return ImageFont.truetype(name, FONT_SIZE)
    return ImageFont.load_default(FONT_SIZE - 1)
