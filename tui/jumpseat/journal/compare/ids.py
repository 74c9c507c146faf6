"""The ids that results give out and later arguments name, which differ from run to run."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from jumpseat.protocol.blocks import texts_of
from jumpseat.protocol.records import ToolResult

LONG = 8  # An id of this length is known wherever it stands. A shorter one is known only under an id's key.
_MAX_TEXT = 1 << 20
_MAX_DEPTH = 32
_KEY = re.compile(r"(?:^|_)(?:id|ID|uuid|ref|handle|cursor)$|[a-z](?:Id|ID|Cursor)$")
UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.IGNORECASE)
LINK = re.compile(r"https?://[^/\s]+/_jumpseat/[\w-]+")
# One that the system picks for a server that asks for any.
PORT = re.compile(r"(?:(?<=[Pp]ort )|(?<=localhost:)|(?<=\.0\.0\.[01]:))(?:3[2-9]|[45]\d|6[0-5])\d{3}\b")
_IN_TEXT = {"uuid": UUID, "link": LINK, "port": PORT}
REF = re.compile(r'\[(e\d+)\]( [\w-]+(?: "[^"\n]*")?)?')


def is_key(key: str) -> bool:
    return bool(_KEY.search(key))


def data_of(result: ToolResult) -> Any:
    """Its structured content, or else the JSON that its first text may be."""
    if result.structured is not None:
        return result.structured
    with contextlib.suppress(ValueError, RecursionError, IndexError):
        if (text := texts_of(result)[0]).lstrip().startswith(("{", "[")) and len(text) <= _MAX_TEXT:
            return msgspec.json.decode(text)
    return None


def given_out(result: ToolResult) -> dict[str, str]:
    """Each id by its place: the path to its key, or the control that it names."""
    found: dict[str, str] = {}
    data, seen = data_of(result), Counter[str]()
    for place, id in _in(texts_of(result)[:1] if data is None else data, "", 0):
        seen[place] += 1  # Several buttons may have one name.
        found[place if seen[place] == 1 else f"{place} ({seen[place]})"] = id
    return found


def _in(value: Any, path: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list) and depth < _MAX_DEPTH:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, str) and item and is_key(str(key)):
                yield f"{path}/{key}", item
            elif key != "notices":
                yield from _in(item, f"{path}/{key}", depth + 1)
    elif isinstance(value, str):
        text = value[:_MAX_TEXT]
        yield from ((control.strip(), ref) for ref, control in REF.findall(text))
        for kind, pattern in _IN_TEXT.items():
            yield from ((f"{path}#{kind}{number}", id) for number, id in enumerate(pattern.findall(text)))


def replaced(value: Any, ids: dict[str, str], key: str = "", depth: int = 0) -> Any:
    """JSON with each of `ids` as what it maps to."""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        return {name: replaced(item, ids, name, depth + 1) for name, item in value.items()}
    if isinstance(value, list) and depth < _MAX_DEPTH:
        return [replaced(item, ids, key.removesuffix("s"), depth + 1) for item in value]
    if not isinstance(value, str):
        return value
    bare = value.strip("[] ") if key == "ref" else value
    if bare in ids and (is_key(key) or len(bare) >= LONG):
        return ids[bare]
    for pattern in _IN_TEXT.values():
        value = pattern.sub(lambda found: ids.get(found[0], found[0]), value)
    return value
