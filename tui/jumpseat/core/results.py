"""What a tool's handler answers with."""

from __future__ import annotations

import base64
import bisect
import json
from collections.abc import Callable
from dataclasses import dataclass

from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, ToolResult


@dataclass(frozen=True)
class Cuttable:
    """A result that can be made shorter for a client that passes on little, and still be true.

    `cut(n)` gives it with `n` units of its long part, such as bytes or lines, and the way to the rest.
    """

    cut: Callable[[int], Json]
    most: int


def largest(most: int, fits: Callable[[int], bool]) -> int:
    """The largest number up to `most` that fits, or else 0."""
    return max(bisect.bisect_left(range(most + 1), True, key=lambda tried: not fits(tried)) - 1, 0)


Answer = ToolResult | Cuttable


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def json_result(data: Json) -> ToolResult:
    return ToolResult(content=[text_block(json.dumps(data, ensure_ascii=False))], structured=data)


def image_result(caption: str, image: bytes, mime: str) -> ToolResult:
    """It has no structured content, because some clients drop an image that comes with it."""
    block = {"type": "image", "data": base64.b64encode(image).decode(), "mimeType": mime}
    return ToolResult(content=[text_block(caption), block])


def error_result(error: JumpseatError) -> ToolResult:
    return ToolResult(
        content=[text_block(f"{error.code}: {error}")], structured=error.as_dict(), is_error=True
    )
