"""The words of one picture, kept with its pixels so that they are shown only where those are unchanged."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, NamedTuple

from jumpseat.protocol.page import Box, Words
from jumpseat.recognition import lines, pixels, tesseract

if TYPE_CHECKING:
    from PIL import Image

_CONTEXT_ROWS = 48  # read above and below a change, so that the lines that it touches are whole


class Remains(NamedTuple):
    """What a reading knows of another picture."""

    words: tuple[Words, ...] = ()
    is_all: bool = False  # there is nothing more to read in it


class Reading(NamedTuple):
    picture: Image.Image
    words: tuple[Words, ...]

    def remains_in(self, picture: Image.Image) -> Remains:
        """It belongs in a thread."""
        change = pixels.Change(self.picture, picture)
        words = tuple(words for words in self.words if change.spares(words.box))
        return Remains(words=words, is_all=words == self.words and change.is_only_a_cursor)


async def read(program: str, picture: Image.Image, earlier: Reading | None) -> Reading:
    """Only the rows that differ from an earlier reading are read again."""
    kept, top, bottom = await asyncio.to_thread(_unread, picture, earlier)
    rows = max(0, top - _CONTEXT_ROWS), min(picture.height, bottom + _CONTEXT_ROWS)
    table = ""
    if prepared := await asyncio.to_thread(pixels.prepared, picture, *rows):
        table = await tesseract.run(program, prepared.data)

    def merged() -> Reading:
        found = lines.stretches(table, prepared) if prepared else []
        new = [_inside(picture, words) for words in found if _is_in_rows(words.box, top, bottom)]
        old = [words for words in kept if not any(_overlap(words.box, other.box) for other in new)]
        return Reading(picture=picture, words=lines.in_reading_order(old + new))

    return await asyncio.to_thread(merged)


def _unread(picture: Image.Image, earlier: Reading | None) -> tuple[list[Words], int, int]:
    """The stretches that still hold, and the first and last of the rows that have to be read."""
    if earlier is None or earlier.picture.size != picture.size:
        return [], 0, picture.height
    change = pixels.Change(earlier.picture, picture)
    _, top, _, bottom = change.edges or (0, 0, 0, 0)
    kept = []
    for words in earlier.words:
        if change.spares(words.box):
            kept.append(words)
        else:
            top, bottom = min(top, words.box[1]), max(bottom, words.box[1] + words.box[3])
    return kept, top, bottom


def _inside(picture: Image.Image, words: Words) -> Words:
    left, top, width, height = words.box
    size = max(0, min(width, picture.width - left)), max(0, min(height, picture.height - top))
    return Words(box=(left, top, *size), text=words.text)


def _is_in_rows(box: Box, top: int, bottom: int) -> bool:
    return box[1] < bottom and top < box[1] + box[3]


def _overlap(one: Box, other: Box) -> bool:
    """Whether they are on one line, and share some of it."""
    left, top, width, height = one
    return top <= other[1] + other[3] // 2 <= top + height and other[0] - width < left < other[0] + other[2]
