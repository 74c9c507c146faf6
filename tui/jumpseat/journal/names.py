"""The name that a person gives a session."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.journal import layout
from jumpseat.paths import unwritable, write_private
from jumpseat.text import one_line

MAX_LENGTH = 60
_MAX_BYTES = 4096


class _Stored(msgspec.Struct):
    name: str
    version: int = 1


def read(session: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError, RecursionError), (session / layout.NAME).open("rb") as file:
        return one_line(msgspec.json.decode(file.read(_MAX_BYTES), type=_Stored).name, MAX_LENGTH) or None
    return None


def write(session: Path, name: str) -> None:
    """An empty one takes the name away."""
    is_plain = name.isprintable() and "/" not in name and len(name) <= MAX_LENGTH
    if not is_plain or name == "latest" or re.match(r"[-~]|\.+$|\d{8}(?:-[\d-]*[\da-f]{0,4})?$", name):
        hint = f"Use up to {MAX_LENGTH} characters without '/', unlike an id, a flag or 'latest'."
        raise JumpseatError("invalid_argument", f"{name!r:.80} cannot be a session's name.", hint=hint)
    try:
        if name:
            write_private(session / layout.NAME, layout.encode_line(_Stored(name)))
        else:
            (session / layout.NAME).unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(session, error) from error
