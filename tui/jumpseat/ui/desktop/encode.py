"""Encodes one row of cells of a picture for a terminal: as half blocks, sixel or kitty graphics.

Each sequence leaves the cursor just after the row. Rows stand alone, so only those that change are sent.
"""

from __future__ import annotations

import base64
import zlib
from functools import cache, lru_cache
from itertools import groupby

from PIL import Image
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

Colour = tuple[int, int, int]

_KITTY_CHUNK = 4096
_SIXELS = bytes(range(63, 127)) + bytes(192)
_RUNS = [(sixel, length) for sixel in (b"?", b"~") for length in (128, 32, 12, 5)]


def blocks(row: Image.Image, colours: int) -> str:
    """`row` is two pixels high."""
    codes = colour_codes(row, colours)
    return half_blocks(codes[: row.width], codes[row.width :])


def colour_codes(image: Image.Image, colours: int) -> list[bytes]:
    """For each pixel, what follows the 3 or 4 of the sequence that sets its colour."""
    if colours > 256:
        data = image.tobytes()
        return [b"8;2;%d;%d;%d" % pixel for pixel in zip(data[::3], data[1::3], data[2::3], strict=True)]
    return [_indexed(colours)[index] for index in _quantized(image, colours).tobytes()]


def colour_code(colour: Colour, colours: int) -> bytes:
    """For a colour that `nearest` gave."""
    return b"8;2;%d;%d;%d" % colour if colours > 256 else _indexed(colours)[_triplets(colours).index(colour)]


@lru_cache(maxsize=4096)
def nearest(colour: Colour, colours: int) -> Colour:
    """What a pixel of this colour is shown as."""
    if colours > 256:
        return colour
    return _triplets(colours)[_quantized(Image.new("RGB", (1, 1), colour), colours).tobytes()[0]]


def half_blocks(uppers: list[bytes], lowers: list[bytes]) -> str:
    parts, ink, paper = [], b"", b""
    for upper, lower in zip(uppers, lowers, strict=True):
        if lower != paper:
            parts.append(b"\x1b[4%bm" % lower)
            paper = lower
        if upper == lower:
            parts.append(b" ")
        elif upper == ink:
            parts.append(b"\xe2\x96\x80")
        else:
            parts.append(b"\x1b[3%bm\xe2\x96\x80" % upper)
            ink = upper
    return b"".join(parts).decode() + "\x1b[0m"


def block_segments(row: Image.Image, cols: int) -> list[Segment]:
    """Any row as half blocks that Textual can cut and tint."""
    data = row.resize((cols, 2), Image.Resampling.BOX).tobytes()
    pixels = list(zip(data[::3], data[1::3], data[2::3], strict=True))
    return [
        Segment("▀" * len(list(run)), Style.from_color(Color.from_rgb(*upper), Color.from_rgb(*lower)))
        for (upper, lower), run in groupby(zip(pixels[:cols], pixels[cols:], strict=True))
    ]


def kitty(row: Image.Image, cols: int, image_id: int) -> str:
    """Sending an id again replaces that image, wherever it was."""
    payload = base64.b64encode(zlib.compress(row.tobytes(), 1)).decode()
    keys = f"a=T,i={image_id},f=24,o=z,s={row.width},v={row.height},c={cols},r=1,C=1,"
    chunks = [
        f"\x1b_G{'' if at else keys}q=2,m={int(at + _KITTY_CHUNK < len(payload))};"
        f"{payload[at : at + _KITTY_CHUNK]}\x1b\\"
        for at in range(0, len(payload), _KITTY_CHUNK)
    ]
    return _in_place("".join(chunks), cols)


def sixel(row: Image.Image, cols: int, colours: int) -> str:
    """Works on whole bands of six lines with bytes and big integers, since a loop over pixels is too slow."""
    indexed = row.quantize(min(colours, 128), Image.Quantize.FASTOCTREE)
    data, palette, width = indexed.tobytes(), indexed.getpalette() or [], row.width
    parts = [b'\x1bP0;1;0q"1;1;%d;%d' % row.size]
    for _, index in indexed.getcolors() or ():
        assert isinstance(index, int)
        percent = [round(value / 2.55) for value in palette[3 * index : 3 * index + 3]]
        parts.append(b"#%d;2;%d;%d;%d" % (index, *percent))
    bands = (data[at : at + 6 * width] for at in range(0, len(data), 6 * width))
    parts.append(b"-".join(_sixel_band(band, width) for band in bands))
    return _in_place(b"".join(parts).decode() + "\x1b\\", cols)


def _sixel_band(band: bytes, width: int) -> bytes:
    lines = [band[at : at + width] for at in range(0, len(band), width)]
    passes = []
    for index in range(256):
        if index in band:
            only, bits = _only(index), 0
            for bit, line in enumerate(lines):
                if index in line:
                    bits |= int.from_bytes(line.translate(only)) << bit
            passes.append(b"#%d%b" % (index, bits.to_bytes(width).rstrip(b"\0").translate(_SIXELS)))
    return _shortened(b"$".join(passes))


def _shortened(sixels: bytes) -> bytes:
    """Counts runs in a few fixed lengths, which is several times faster than measuring each run."""
    for stand_in, (sixel, length) in enumerate(_RUNS):
        sixels = sixels.replace(sixel * length, b"%c" % stand_in)
    for stand_in, (sixel, length) in enumerate(_RUNS):
        sixels = sixels.replace(b"%c" % stand_in, b"!%d%b" % (length, sixel))
    return sixels


def _in_place(picture: str, cols: int) -> str:
    return f"\x1b[0m\x1b[{cols}X\x1b7{picture}\x1b8\x1b[{cols}C"


@cache
def _only(index: int) -> bytes:
    return bytes(value == index for value in range(256))


def _numbers(colours: int) -> range:
    """Of 256 colours the first 16 are left out, since each terminal has its own."""
    return range(16, 256) if colours == 256 else range(8)


@cache
def _indexed(colours: int) -> list[bytes]:
    return [(b"8;5;%d" if colours == 256 else b"%d") % number for number in _numbers(colours)]


@cache
def _triplets(colours: int) -> list[Colour]:
    return [Color.from_ansi(number).get_truecolor()[:] for number in _numbers(colours)]


@cache
def _palette(colours: int) -> Image.Image:
    image = Image.new("P", (1, 1))
    image.putpalette([value for triplet in _triplets(colours) for value in triplet])
    return image


def _quantized(image: Image.Image, colours: int) -> Image.Image:
    return image.quantize(palette=_palette(colours), dither=Image.Dither.NONE)
