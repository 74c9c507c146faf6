"""Stores bytes under their hash, and moves the bulky parts of events there and back."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from jumpseat import bulk, paths
from jumpseat.errors import JumpseatError
from jumpseat.journal import layout
from jumpseat.protocol import events as ev
from jumpseat.protocol.records import Json, ToolResult

INLINE_LIMIT = 64 << 10
MAX_BLOB = 256 << 20
MOVED = "$blob"
_SAME_AS_STRUCTURED = {"type": "$structured"}

E = TypeVar("E", bound=ev.Event)
Count = Callable[[int], None]  # is told the size of each blob that was not there yet


def put(session: Path, data: bytes, count: Count | None = None) -> str:
    """Stores `data` whole or not at all, and returns its id. Raises OSError."""
    id = hashlib.sha256(data).hexdigest()
    path = session / layout.BLOBS / id
    if not path.exists():
        with paths.replacing(path) as file:
            file.write(data)
        if count is not None:
            count(len(data))
    return id


def get(session: Path, id: str, limit: int = MAX_BLOB) -> bytes:
    cause = "is missing from"
    if layout.BLOB_ID.fullmatch(id):
        with contextlib.suppress(OSError):
            path = session / layout.BLOBS / id
            if path.is_file() and path.stat().st_size > limit:
                cause = "is too large in"
            elif path.is_file():
                data = path.read_bytes()
                if hashlib.sha256(data).hexdigest() == id:
                    return data
                cause = "is damaged in"
    raise JumpseatError("invalid_argument", f"The stored item {id[:12]!r} {cause} this recording.")


def without_repeats(event: E) -> E:
    """Drops a result's first text block when it only spells out the structured content."""
    if isinstance(event, ev.CallFinished) and (result := event.result) and result.structured is not None:
        first = result.content[0] if result.content else {}
        if str(first.get("text"))[:1] == "{" and first == _spelled_out(result.structured):
            return replace(event, result=replace(result, content=[_SAME_AS_STRUCTURED, *result.content[1:]]))
    return event


def has_large_result(event: ev.Event) -> bool:
    result = event.result if isinstance(event, ev.CallFinished) else None
    return result is not None and bulk.is_large([result.content, result.structured])


def media_size(event: ev.Event) -> int:
    """How many characters of base64 the event holds."""
    if isinstance(event, ev.CallFinished) and event.result:
        return sum(len(block["data"]) for block in event.result.content if _is_media(block))
    return 0


def looks_moved(event: ev.Event) -> bool:
    """Whether the event's own content would be mistaken for a reference, and so has to be moved too."""
    return MOVED in (_holder(event) or ())


def pack(session: Path, event: E, count: Count | None = None) -> E:
    """The event as it is stored, with pictures, sounds and large bodies in blobs. Raises OSError."""
    if isinstance(event, ev.CallFinished) and event.result:
        result = replace(event.result, content=[_pack_block(session, b, count) for b in event.result.content])
        body = _encode_result(result)
        if len(body) > INLINE_LIMIT or looks_moved(event):
            result = ToolResult(is_error=result.is_error, meta={MOVED: put(session, body, count)})
        return replace(event, result=result)
    if isinstance(event, ev.CallStarted | ev.CallDecided) and event.arguments:
        body = layout.encode_line(event.arguments)
        if len(body) > INLINE_LIMIT or looks_moved(event):
            return replace(event, arguments={MOVED: put(session, body, count)})
    return event


def unpack(session: Path, event: E) -> E:
    """The stored event made whole, except that pictures and sounds stay blobs. A lost body says so."""
    id = (_holder(event) or {}).get(MOVED)
    if isinstance(event, ev.CallFinished) and (result := event.result):
        if id is not None:
            body = _body(session, id, ToolResult)
            if isinstance(body, str):
                body = ToolResult([{"type": "text", "text": body}], is_error=result.is_error)
            result = body
        if result.content[:1] == [_SAME_AS_STRUCTURED]:
            result = replace(result, content=[_spelled_out(result.structured), *result.content[1:]])
        return replace(event, result=result)
    if id is not None:
        body = _body(session, id, dict)
        return replace(event, arguments={"lost": body} if isinstance(body, str) else body)
    return event


def bodies_of(event: ev.Event) -> list[str]:
    """The id of the blob that holds a stored event's arguments or result, if they were moved."""
    return [str(holder[MOVED])] if (holder := _holder(event)) and MOVED in holder else []


def pictures_of(event: ev.Event) -> list[str]:
    """The ids of the pictures and sounds that an unpacked event refers to."""
    match event:
        case ev.FrameRecorded() if event.blob:
            return [event.blob]
        case ev.CallHeld() if event.approval.preview.picture:
            return [event.approval.preview.picture]
        case ev.CallFinished():
            blocks = event.result.content if event.result else []
            return [*event.pictures.values(), *(b["blob"] for b in blocks if isinstance(b.get("blob"), str))]
    return []


def _holder(event: ev.Event) -> Json | None:
    if isinstance(event, ev.CallFinished):
        return event.result.meta if event.result else None
    return event.arguments if isinstance(event, ev.CallStarted | ev.CallDecided) else None


def _body(session: Path, id: object, kind: type) -> Any:
    """The decoded body, or the sentence that says why there is none."""
    try:
        return msgspec.json.decode(get(session, str(id)), type=kind)
    except JumpseatError as error:
        return error.message
    except (ValueError, RecursionError):
        return "What was stored here cannot be read."


def _spelled_out(structured: Json | None) -> Json:
    return {"type": "text", "text": json.dumps(structured, ensure_ascii=False)}


def _encode_result(result: ToolResult) -> bytes:
    fields = msgspec.structs.asdict(result)
    if not bulk.is_large(fields):
        return layout.encode_line(result)
    return b"".join([*bulk.pieces(fields, lambda value: layout.encode_line(value)[:-1]), b"\n"])


def _decode_base64(text: str) -> bytes:
    # Slices hold whole groups of four only if there is nothing to skip, such as line breaks.
    with contextlib.suppress(ValueError):
        return b"".join(base64.b64decode(part, validate=True) for part in bulk.slices(text))
    return base64.b64decode(text)


def _is_media(block: Json) -> bool:
    return block.get("type") in ("image", "audio") and isinstance(block.get("data"), str)


def _pack_block(session: Path, block: Json, count: Count | None) -> Json:
    if not _is_media(block):
        return block
    try:
        data = _decode_base64(block["data"])
    except ValueError:
        return block
    rest = {key: value for key, value in block.items() if key != "data"}
    return {**rest, "blob": put(session, data, count)}
