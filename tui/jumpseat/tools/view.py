"""`compute_view`: look at an image file."""

from __future__ import annotations

import asyncio
import io
import math
import posixpath
from typing import NamedTuple

from jumpseat.core.call import Call
from jumpseat.core.clients import picture_size
from jumpseat.core.results import image_result
from jumpseat.core.tool import tool
from jumpseat.errors import JumpseatError
from jumpseat.pictures import MAX_PIXELS, image_type, open_image
from jumpseat.protocol.records import ToolResult
from jumpseat.targets.base import Target
from jumpseat.tools.files import PathParams
from jumpseat.tools.files.access import read_whole

MAX_BYTES = 5 * 1024 * 1024
MAX_SIDE = 8_000
_MAX_SENT_BYTES = MAX_BYTES // 4 * 3  # Models' APIs count the base64.
_SHRINK = "Make a smaller copy with compute_exec, or hand it over with compute_download."


class Picture(NamedTuple):
    data: bytes
    mime: str


async def read_image(target: Target, path: str, limit: int) -> Picture:
    """An image that decodes: a broken one makes a model's API refuse the whole conversation."""
    data = await read_whole(target, path, limit, _SHRINK)
    if (mime := image_type(data)) is None:
        hint = "Read text with compute_read_file; convert other pictures with compute_exec."
        raise JumpseatError("invalid_argument", f"{path} is not a PNG, JPEG, GIF or WebP image.", hint=hint)
    await asyncio.to_thread(_check, data, mime, path)
    return Picture(data, mime)


def _check(data: bytes, mime: str, path: str) -> None:
    size = "too many"
    try:
        with open_image(data, math.inf) as image:
            width, height = image.size
            if max(width, height) <= MAX_SIDE and width * height <= MAX_PIXELS:
                image.draft(None, (1, 1))
                image.load()
                return
            size = f"{width}x{height}"
    except (JumpseatError, OSError, ValueError, SyntaxError, EOFError) as error:
        if not (isinstance(error, JumpseatError) and error.code == "limit_exceeded"):
            hint = "If it is still being written, try again."
            raise JumpseatError("invalid_argument", f"{path} is a damaged {mime} file.", hint=hint) from None
    limits = f"the limits are {MAX_SIDE} a side and {MAX_PIXELS // 1_000_000} million in all"
    raise JumpseatError("limit_exceeded", f"{path} has {size} pixels, and {limits}.", hint=_SHRINK)


def _for_a_model(data: bytes) -> tuple[Picture, str] | None:
    """A copy that models' APIs take and the words for how it differs, unless they take it as it is."""
    from PIL import Image, ImageOps

    with open_image(data) as opened:
        if picture_size(opened.size) == opened.size and len(data) <= _MAX_SENT_BYTES:
            return None
        image = ImageOps.exif_transpose(opened).convert("RGBA")
    size = picture_size(image.size)
    how = "sent" if size == image.size else "scaled from {}x{} to {}x{} and sent".format(*image.size, *size)
    image, file = image.resize(size), io.BytesIO()
    image.save(file, "PNG", compress_level=3)
    if opened.format != "JPEG" and file.tell() <= _MAX_SENT_BYTES:
        return Picture(file.getvalue(), "image/png"), f"{how} as PNG"
    # At this quality even noise of the largest size fits.
    flat, file = Image.alpha_composite(Image.new("RGBA", size, "white"), image), io.BytesIO()
    flat.convert("RGB").save(file, "JPEG", quality=85)
    return Picture(file.getvalue(), "image/jpeg"), f"{how} as JPEG"


@tool("compute_view", PathParams, scope="both", read_only=True)
async def compute_view(call: Call, params: PathParams) -> ToolResult:
    """Look at an image file: PNG, JPEG, GIF or WebP, up to 5 MB."""
    data, mime = await read_image(await call.target(), params.path, MAX_BYTES)
    caption = f"{posixpath.basename(params.path)} ({mime}, {len(data)} bytes)"
    if call.actor.client.has_model and (smaller := await asyncio.to_thread(_for_a_model, data)):
        (data, mime), how = smaller
        caption = f"{caption}, {how}"
    return image_result(caption, data, mime)
