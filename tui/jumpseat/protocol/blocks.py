"""A result's content blocks as text."""

from __future__ import annotations

import contextlib
import json

import msgspec

from jumpseat import bulk
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.text import human_size, one_line

_TRACEBACK = "Traceback (most recent call last):"


def block_text(block: Json) -> str:
    """What a block says, or what it stands for. A picture has no text."""
    kind, resource = block.get("type"), block.get("resource")
    if isinstance(text := block.get("text"), str):
        return text
    if kind == "resource_link":
        return "\n".join(filter(None, (_heading("link", block), str(block.get("description") or ""))))
    if kind == "resource" and isinstance(resource, dict):
        data = resource.get("blob")
        body = f"({human_size(len(data) * 3 / 4)} of data)" if isinstance(data, str) else resource.get("text")
        return f"{_heading('resource', resource)}\n{body or ''}"
    return "" if kind == "image" else _heading(str(kind), block)


def texts_of(result: ToolResult) -> list[str]:
    return [text for block in result.content if (text := block_text(block))]


def spells_out(text: str, structured: Json | None) -> bool:
    """Whether a text only repeats the structured content, to which notices may have been added."""
    if structured is not None and text.lstrip().startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            return bool({**msgspec.json.decode(text), "notices": None} == {**structured, "notices": None})
    return False


def rpc_error_text(error: Json) -> str:
    said, data = f"MCP error {error['code']}: {error['message']}", error.get("data")
    if data is None or bulk.is_large(data):
        return said
    return f"{said}\n{data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)}"


def gist_of_error(text: str, limit: int = 400) -> str:
    """An error on one line. A Python traceback has its cause last."""
    before, found, rest = text[-100_000:].rpartition(_TRACEBACK)
    causes = [line for line in rest.split("\n") if line[:1].strip()] if found else []
    if causes:
        opening = before.strip().partition("\n")[0].removesuffix(_TRACEBACK)
        text = " ".join(filter(None, (opening, causes[0])))
    return one_line(text, limit)


def _heading(word: str, fields: Json) -> str:
    facts = (fields.get(key) for key in ("uri", "name", "mimeType"))
    return f"[{' '.join([word, *(str(fact) for fact in facts if fact)])}]"
