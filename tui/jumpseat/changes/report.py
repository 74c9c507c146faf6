"""Puts what one look found into words and diffs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec.structs import replace

from jumpseat import diffing
from jumpseat.changes.scope import is_left_out_by_rule, why_left_out
from jumpseat.journal.files.store import Sides, Version
from jumpseat.protocol.records import ChangeSet, FileChange
from jumpseat.text import human_size

MAX_FILES = 20_000
MAX_DIFF = 200_000  # characters of one file's
MAX_DIFFS = 4_000_000  # of all at one look
MAX_COMPARED = 64_000_000  # bytes that are read at one look, to count lines
CUT = "the rest of the diff is left out"
Load = Callable[[str], bytes]  # a file's bytes by their hash


def above(path: str) -> Iterator[str]:
    """The folders that hold a path, the nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def as_text(data: bytes) -> str | None:
    """None for a binary file. It encodes to the same bytes again, with `surrogateescape`."""
    return None if b"\0" in data else data.decode(errors="surrogateescape")


def report(changed: Mapping[str, Sides], load: Load) -> ChangeSet:
    paths = sorted(_worth_telling(changed), key=lambda path: ("/.git/" in path, path))
    files, room, compared = [], MAX_DIFFS, 0

    def counting(hash: str) -> bytes:
        nonlocal compared
        compared += len(data := load(hash))
        return data

    for path in paths[:MAX_FILES]:
        before, after = changed[path]
        file = FileChange(path, "added" if before is None else "deleted" if after is None else "modified")
        file = replace(file, note=_note(before, after))
        if _has_diff(before, after) and compared > MAX_COMPARED:
            file = _noting(file, "not compared: too much changed at once")
        elif _has_diff(before, after):
            file = _with_diff(file, _bytes(before, counting), _bytes(after, counting), min(room, MAX_DIFF))
        files.append(file)
        room -= len(file.diff)
    return ChangeSet(tuple(files), more=len(paths) - len(files))


def _worth_telling(changed: Mapping[str, Sides]) -> list[str]:
    """Without what is left out by a rule, and folders that only came or went with what is in them."""
    hidden = {path for path, sides in changed.items() if "left_out" in _kinds(sides)}
    holders = {folder for path in changed for folder in above(path)}

    def is_worth(path: str) -> bool:
        before, after = sides = changed[path]
        if all(side is None or is_left_out_by_rule(side) for side in sides) or not hidden.isdisjoint(
            above(path)
        ):
            return False
        has_come_or_gone = None in sides and _kinds(sides) == {"folder"}
        is_implied = has_come_or_gone and (path in holders or "/.git/" in path)
        return not is_implied and (before != after or "left_out" in _kinds(sides))

    return list(filter(is_worth, changed))


def _kinds(sides: Iterable[Version | None]) -> set[str]:
    return {side.kind for side in sides if side is not None}


def _note(before: Version | None, after: Version | None) -> str:
    if after is not None and after.kind == "left_out":
        was_tracked = before is not None and before.kind != "left_out"
        return f"{'no longer' if was_tracked else 'not'} tracked: {why_left_out(after)}"
    if before is not None and before.kind == "left_out":
        return f"was not tracked: {why_left_out(before)}"
    if before is None or after is None:
        return "".join(_kinds((before, after)) - {"file"})
    if before.kind != after.kind:
        return f"was a {before.kind}, now a {after.kind}"
    if before.mode != after.mode:
        return f"mode {before.mode:o} → {after.mode:o}"
    return "link" if after.kind == "link" else ""


def _has_diff(before: Version | None, after: Version | None) -> bool:
    kinds = _kinds((before, after))
    is_same = before is not None and after is not None and before.content == after.content
    return "left_out" not in kinds and kinds != {"folder"} and not is_same


def _bytes(version: Version | None, load: Load) -> bytes:
    if version is None or version.kind == "folder":
        return b""
    return load(version.content) if version.kind == "file" else f"→ {version.content}\n".encode()


def _with_diff(file: FileChange, before: bytes, after: bytes, room: int) -> FileChange:
    old, new = as_text(before), as_text(after)
    if old is None or new is None:
        sizes = [human_size(len(data)) for data in (before, after) if data]
        return _noting(file, f"binary, {' → '.join(sizes)}")
    lines = diffing.lines_of(old)
    edits = list(diffing.edits(lines, diffing.lines_of(new)))
    kept = []
    for line in diffing.hunks(lines, edits):
        if (room := room - len(line)) < 0:
            file = _noting(file, CUT)
            break
        kept.append(line)
    diff = "".join(kept).encode(errors="surrogateescape").decode(errors="replace")
    added, removed = sum(len(edit.lines) for edit in edits), sum(edit.end - edit.start for edit in edits)
    return replace(file, added=added, removed=removed, diff=diff)


def _noting(file: FileChange, note: str) -> FileChange:
    return replace(file, note=f"{file.note}; {note}" if file.note else note)
