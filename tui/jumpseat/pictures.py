"""Opens pictures that come from outside, reading no more than their header until they are known to fit."""

from __future__ import annotations

import io
import re
from typing import TYPE_CHECKING

from jumpseat.errors import JumpseatError

if TYPE_CHECKING:
    from PIL import Image

MAX_PIXELS = 40_000_000
MAX_SCREEN_PIXELS = 8192 * 8192  # the largest desktop that can have been recorded

_SIGNATURES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF....WEBP",
}


def image_type(data: bytes) -> str | None:
    """The MIME type that a file's first bytes announce."""
    found = (name for name, signature in _SIGNATURES.items() if re.match(signature, data, re.DOTALL))
    return next((f"image/{name.lower()}" for name in found), None)


def open_image(data: bytes, max_pixels: float = MAX_PIXELS) -> Image.Image:
    """Raises `invalid_argument` for what is no picture, and `limit_exceeded` for one that is too large."""
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(data), formats=list(_SIGNATURES))
        if 0 < image.width * image.height <= max_pixels:
            return image
    except Image.DecompressionBombError:
        pass
    except Exception:  # Decoders raise all kinds for bad bytes.
        raise JumpseatError("invalid_argument", "This is not a PNG, JPEG, GIF or WebP picture.") from None
    raise JumpseatError("limit_exceeded", f"This picture has over {max_pixels // 10**6:.0f} million pixels.")
