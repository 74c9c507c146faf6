"""The schemas of the desktop tools' results.

They require no field and allow any, since some clients check failures against them too.
"""

from __future__ import annotations

from jumpseat.protocol.records import Json


def _object(**fields: str | Json) -> Json:
    properties = {name: {"type": kind} if isinstance(kind, str) else kind for name, kind in fields.items()}
    return {"type": "object", "properties": properties}


_FRAME_FIELDS: dict[str, str | Json] = {
    "frame_id": "string",
    "width": "integer",
    "height": "integer",
    "display": _object(width="integer", height="integer", scale="number"),
    "parent_frame_id": "string",
    "captured_at": "string",
}
_FRAME = _object(**_FRAME_FIELDS)
_POINTER = _object(id="string", kind="string", label="string", default="boolean")

SCHEMAS = {
    "frame": _object(summary="string", **_FRAME_FIELDS),
    "action": _object(
        summary="string",
        applied={"type": "string", "enum": ["yes", "no", "unknown"]},
        delivery="string",
        others_since_frame="integer",
        frame=_FRAME,
    ),
    "wait": _object(summary="string", waited_ms="integer", frame=_FRAME),
    "position": _object(
        summary="string",
        screen=_object(x="integer", y="integer"),
        frame_id="string",
        x="integer",
        y="integer",
        inside_frame="boolean",
    ),
    "pointers": _object(summary="string", pointers={"type": "array", "items": _POINTER}),
}
