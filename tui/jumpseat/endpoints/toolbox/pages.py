"""Reads a skill's files a page at a time, and nothing outside its folder."""

from __future__ import annotations

import itertools
import os
from pathlib import Path

from jumpseat.errors import JumpseatError, unknown
from jumpseat.protocol.records import Json
from jumpseat.text import whole_characters

PAGE_BYTES = 24 * 1024
MAX_LISTED = 200


def page(data: bytes, offset: int, most: int) -> Json:
    """`data` starts at `offset`, and is longer than `most` if there is more. No character is split."""
    if len(data) <= most:
        return {"content": data.decode(errors="replace")}
    taken = whole_characters(data[:most])
    return {"content": taken.decode(errors="replace"), "next_offset": offset + len(taken)}


def read(folder: Path, resource: str, offset: int) -> bytes:
    """A page and one byte more. This blocks."""
    root = folder.resolve()
    path = Path(os.path.realpath(root / resource.replace("\0", "")))
    if not path.is_relative_to(root) or not os.path.isfile(path):
        raise unknown("resource", resource, resources(folder))
    with path.open("rb") as file:
        file.seek(offset)
        data = file.read(PAGE_BYTES + 1)
    if b"\0" in data:
        raise JumpseatError("unsupported", "That file is binary.", hint="Only text can be opened.")
    return data


def resources(folder: Path) -> list[str]:
    """This blocks."""
    found = []
    for parent, folders, files in itertools.islice(os.walk(folder), MAX_LISTED):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [os.path.relpath(os.path.join(parent, name), folder) for name in sorted(files)]
    return [name for name in found if name.isprintable()][:MAX_LISTED]
