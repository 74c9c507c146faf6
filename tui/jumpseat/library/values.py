"""The values that the library returns. They are public, so fields are only ever added."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from jumpseat.protocol.blocks import data_of, texts_of
from jumpseat.protocol.records import ToolResult


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A tool as a model should be told of it."""

    name: str
    description: str
    input_schema: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Image:
    mime_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a call answered. `text` is all of its text, notices included: give that to the model."""

    text: str
    data: dict[str, Any]
    images: tuple[Image, ...]
    is_error: bool


@dataclass(frozen=True, kw_only=True)
class Call:
    """A recorded call. `at` is in seconds from the session's start; `result` is None if it has none."""

    id: str
    at: float
    duration: float | None
    computer: str | None
    tool: str
    actor: str
    outcome: str
    arguments: dict[str, Any]
    result: Result | None
    ending: str | None = None  # what cut a command short: "timeout", "signal", "stopped" or "disconnected"
    effects: tuple[dict[str, str], ...] = ()  # what followed in the browser: `kind`, `text` and `detail`
    why: str | None = None  # its reason, in its agent's words


def to_result(result: ToolResult, read_blob: Callable[[str], bytes | None] = lambda _: None) -> Result:
    images = []
    for block in result.content:
        if block.get("type") == "image":
            data = data_of(block) if "data" in block else read_blob(block.get("blob", ""))
            if data is not None:
                images.append(Image(mime_type=block.get("mimeType", ""), data=data))
    text = "\n".join(texts_of(result))
    return Result(text=text, data=result.structured or {}, images=tuple(images), is_error=result.is_error)
