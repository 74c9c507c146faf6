"""Results and their content blocks as text."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import textwrap

import msgspec

from jumpseat import bulk
from jumpseat.protocol.records import Json, ToolResult
from jumpseat.text import human_size, one_line

_MAX_DEPTH = 40
_LOOKS_LIKE_JSON = re.compile(r'|true|false|null|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|\[.*\]|\{.*\}|".*"| .*|.* ')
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


def data_of(block: Json) -> bytes | None:
    """A picture's or a sound's bytes, unless its server sent something other than base64."""
    try:
        return base64.b64decode(block["data"])
    except ValueError:
        return None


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


def is_plain_text(value: object) -> bool:
    """Whether it can be shown bare: some texts could then not be told from another value, or not be seen."""
    return isinstance(value, str) and not _LOOKS_LIKE_JSON.fullmatch(value[:4000])


def as_lines(value: object, depth: int = 0, *, sort_keys: bool = False) -> str:
    """JSON for a reader: a field or an item a line, and text with its own line ends."""
    if is_plain_text(value):
        return re.sub(r"\n\Z", "⏎", str(value))
    if not isinstance(value, dict | list) or not value or depth > _MAX_DEPTH:
        return json.dumps(value, ensure_ascii=False, default=repr) if depth <= _MAX_DEPTH else "…"
    if sort_keys and isinstance(value, dict):
        value = dict(sorted(value.items()))
    lines = []
    labels = [f"{key}:" for key in value] if isinstance(value, dict) else ["-"] * len(value)
    for label, item in zip(labels, value.values() if isinstance(value, dict) else value, strict=True):
        text = as_lines(item, depth + 1, sort_keys=sort_keys)
        is_nested = "\n" in text or (isinstance(item, dict | list) and item)
        lines.append(
            f"{label}\n{textwrap.indent(text, '  ', lambda _: True)}" if is_nested else f"{label} {text}"
        )
    return "\n".join(lines)
