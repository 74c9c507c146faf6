"""`compute_view`: look at an image file."""

from __future__ import annotations

import asyncio
import math
import posixpath
from typing import TYPE_CHECKING, NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.pictures import MAX_PIXELS, image_type, open_image
from jumpseat.protocol.records import ToolResult
from jumpseat.targets.base import Target
from jumpseat.tools.base import image_result, tool
from jumpseat.tools.files import PathParams
from jumpseat.tools.files.access import read_whole

if TYPE_CHECKING:
    from jumpseat.daemon.calls import Call

MAX_BYTES = 5 * 1024 * 1024
MAX_SIDE = 8_000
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


@tool("compute_view", PathParams, scope="both", read_only=True)
async def compute_view(call: Call, params: PathParams) -> ToolResult:
    """Look at an image file: PNG, JPEG, GIF or WebP, up to 5 MB."""
    data, mime = await read_image(await call.target(), params.path, MAX_BYTES)
    return image_result(f"{posixpath.basename(params.path)} ({mime}, {len(data)} bytes)", data, mime)


TOOLS = (compute_view,)
