"""The screen at one moment, as bands of rows. Shots share unchanged bands, and their encoding."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from PIL import Image

BAND_ROWS = 32
JPEG_QUALITY = 85
_PHOTOGRAPHIC = 0.2  # of its raw size: what a band's sample deflates to when PNG suits it badly
_ADLER = 65521


class _Deflated(NamedTuple):
    data: bytes
    checksum: int
    length: int


class Band:
    """Rows of pixels as the X server holds them: blue, green, red and a spare byte."""

    __slots__ = ("_deflated", "_photographic", "pixels", "width")

    def __init__(self, width: int, pixels: bytes) -> None:
        self.width, self.pixels = width, pixels
        self._deflated: _Deflated | None = None
        self._photographic: bool | None = None

    def is_photographic(self) -> bool:
        if self._photographic is None:
            sample = self.pixels[: self.width * 4]
            self._photographic = len(zlib.compress(sample, 1)) > _PHOTOGRAPHIC * len(sample)
        return self._photographic

    def deflated(self) -> _Deflated:
        """Its part of a PNG's data. It ends on a byte and refers to no other band, so parts can be joined."""
        if self._deflated is None:
            from PIL import Image

            size = (self.width, len(self.pixels) // 4 // self.width)
            image = Image.frombytes("RGB", size, self.pixels, "raw", "BGRX")
            # One byte of padding after each row becomes the next row's filter type: none.
            rows = b"\0" + image.tobytes("raw", "RGB", self.width * 3 + 1)[:-1]
            packer = zlib.compressobj(1, wbits=-15)
            data = packer.compress(rows) + packer.flush(zlib.Z_SYNC_FLUSH)
            self._deflated = _Deflated(data=data, checksum=zlib.adler32(rows), length=len(rows))
        return self._deflated


class Shot:
    """Its methods take milliseconds, so they belong in a thread. Equal pixels always give equal bytes."""

    def __init__(self, size: tuple[int, int], bands: Sequence[Band]) -> None:
        self.size, self.bands = size, tuple(bands)
        self._compact: bytes | None = None

    def image(self) -> Image.Image:
        from PIL import Image

        return Image.frombytes("RGB", self.size, b"".join(band.pixels for band in self.bands), "raw", "BGRX")

    def png(self) -> bytes:
        parts = [band.deflated() for band in self.bands]
        low, high = 1, 0
        for part in parts:
            high = (high + (part.checksum >> 16) + part.length * (low - 1)) % _ADLER
            low = (low + (part.checksum & 0xFFFF) - 1) % _ADLER
        data = b"".join([b"\x78\x01", *(p.data for p in parts), b"\x03\0", struct.pack(">HH", high, low)])
        header = struct.pack(">IIBBBBB", *self.size, 8, 2, 0, 0, 0)
        return b"\x89PNG\r\n\x1a\n" + _chunk(b"IHDR", header) + _chunk(b"IDAT", data) + _chunk(b"IEND", b"")

    def compact(self) -> bytes:
        """For viewers and recordings: a PNG, or a JPEG where photographs fill much of the screen."""
        if self._compact is None:
            is_heavy = sum(band.is_photographic() for band in self.bands) * 3 > len(self.bands)
            self._compact = encode(self.image(), "jpeg") if is_heavy else self.png()
        return self._compact


def encode(image: Image.Image, format: str, quality: int | None = None) -> bytes:
    file = io.BytesIO()
    if format == "jpeg":
        image.save(file, "JPEG", quality=quality or JPEG_QUALITY)
    else:
        image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(data, zlib.crc32(kind)))
