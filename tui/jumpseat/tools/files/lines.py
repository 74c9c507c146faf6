"""Reads a range of lines from a file of any size, a piece at a time."""

from __future__ import annotations

import codecs
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from jumpseat.bulk import shown
from jumpseat.core.results import Cuttable
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json
from jumpseat.targets.base import Target
from jumpseat.text import whole_characters
from jumpseat.tools.files.access import regular_file
from jumpseat.tools.files.content import Encoding

MAX_SKIPPED = 1 << 30  # bytes that are searched for the first line
_FIRST_PIECE = 64 * 1024
_LARGEST_PIECE = 1024 * 1024


async def read_lines(target: Target, path: str, start: int, count: int | None, budget: int) -> Cuttable:
    """Up to `count` whole lines from line `start`, within `budget` bytes."""
    data = b""
    async with aclosing(_from_line(_pieces(target, path), path, start)) as pieces:
        async for piece in pieces:
            data += piece
            if len(data) > budget:
                break
    return Cuttable(partial(_result, data[: budget + 1], start, count), budget)


def _result(data: bytes, start: int, count: int | None, budget: int) -> Json:
    end = len(data) if len(data) <= budget else data.rfind(b"\n", 0, budget) + 1
    if count is not None and count <= data.count(b"\n", 0, end):
        end = _after_line(data, count)
    taken = data[:end] if end else whole_characters(data[:budget])
    text = taken.decode(errors="surrogateescape")
    result: Json = {"content": shown(text), "start_line": start, "truncated": end < len(data)}
    notes = []
    if end < len(data):
        result["next_line"] = start + max(1, taken.count(b"\n"))
    if data and not end:
        notes.append(f"Line {start} is cut after {len(taken)} bytes; get the rest with a command (sed, cut).")
    if result["content"] != text:
        notes.append("Bytes that are not UTF-8 show as U+FFFD.")
    return result | {"note": " ".join(notes)} if notes else result


def _after_line(data: bytes, count: int) -> int:
    return len(data) - len(data.split(b"\n", count)[-1])


async def _pieces(target: Target, path: str) -> AsyncGenerator[bytes, None]:
    """The file as UTF-8, without a byte order mark."""
    info = await regular_file(target, path)
    piece = await target.read(path, 0, wanted := _FIRST_PIECE)
    encoding = Encoding.of(piece, path, info.size)
    wide = None if encoding.name == "utf-8" else codecs.getincrementaldecoder(encoding.name)("replace")
    offset, skip = 0, len(encoding.mark)
    while True:
        yield wide.decode(piece[skip:]).encode() if wide else piece[skip:]
        if len(piece) < wanted:
            return
        offset, skip, wanted = offset + len(piece), 0, min(wanted * 2, _LARGEST_PIECE)
        piece = await target.read(path, offset, wanted)


async def _from_line(
    pieces: AsyncGenerator[bytes, None], path: str, start: int
) -> AsyncGenerator[bytes, None]:
    line, skipped, is_open, found = 1, 0, False, start == 1
    async with aclosing(pieces):
        async for piece in pieces:
            if line < start:
                breaks = min(piece.count(b"\n"), start - line)
                line, skipped = line + breaks, skipped + len(piece)
                is_open = line < start and (not piece.endswith(b"\n") if piece else is_open)
                piece = piece[_after_line(piece, breaks) :] if line == start else b""
                if line < start and skipped > MAX_SKIPPED:
                    message = f"Line {start} of {path} is more than 1 GiB from its start."
                    raise JumpseatError("limit_exceeded", message, hint="Use compute_exec (tail, sed).")
            if piece:
                found = True
                yield piece
    if not found:
        total = line - 1 + is_open
        message = f"{path} has {total} line{'s' * (total != 1)}, so there is no line {start}."
        raise JumpseatError("out_of_bounds", message, hint="Give a smaller start_line.")
