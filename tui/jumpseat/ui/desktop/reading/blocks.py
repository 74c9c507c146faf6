"""Joins a screen's stretches of text into the blocks that layout moves: labels, cells and paragraphs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from textual.geometry import Region

from jumpseat.protocol.page import MAX_STRETCH, MAX_WORDS, Box, ScreenText, Words
from jumpseat.ui.desktop.reading.letters import FIELD_ROLES, Letter, Stretch, cells_of, letters_of, wrapped

MAX_LETTERS = 40_000  # on one screen
LINE_PIXELS = 16  # the height of ordinary text
LETTER_PIXELS = 6  # and about the least width of its letters

_LEAST_FIELD_CELLS = 20
_TALLEST_ONE_LINE_FIELD = 56
_PROSE_CELLS = 40  # a shorter line is not taken to run on into the next
_LONG_PROSE_CELLS = 100
_COLUMN_FROM = 3  # stretches that share a left edge


@dataclass(eq=False)
class Block:
    box: Region
    first_line: Region
    lines: list[list[Letter]]

    @property
    def is_field(self) -> bool:
        return self.lines[0][0].stretch.role in FIELD_ROLES

    @property
    def width(self) -> int:
        """The cells that it needs if it is not to be wrapped."""
        longest = max(map(len, self.lines))
        if self.is_field:
            return max(3, min(max(longest + 1, _LEAST_FIELD_CELLS), self.box.width // LETTER_PIXELS + 2))
        return longest

    def fitted(self, width: int) -> list[list[Letter]]:
        """Its lines as the page broke them, or broken anew if one is too long."""
        if all(len(line) <= width for line in self.lines):
            return self.lines
        letters = list(self.lines[0])
        for line in self.lines[1:]:
            letters += line if letters[-1].text == "" else [_space_after(letters[-1]), *line]
        return wrapped(letters, width)


class _Piece(NamedTuple):
    letters: list[Letter]
    box: Region
    space_before: bool
    space_after: bool


def region_of(box: Box, within: Region) -> Region:
    """The part of an untrusted box that is inside `within`. It is empty, and so false, if none is."""
    left, top, width, height = box
    return Region(left, top, max(width, 0), max(height, 0)).intersection(within)


def blocks_of(text: ScreenText, area: Region) -> list[Block]:
    """In reading order."""
    return _paragraphs(_phrases(list(_pieces(text, area))))


def _pieces(text: ScreenText, area: Region) -> Iterator[_Piece]:
    letters_left = MAX_LETTERS
    for order, words in enumerate((*text.words[:MAX_WORDS], *text.recognised[:MAX_WORDS])[:MAX_WORDS]):
        box = region_of(words.box, area)
        cells = _cells(words) if box else []
        letters_left -= len(cells)
        if letters_left < 0:
            return
        if cells:
            stretch = Stretch(
                order=order,
                box=box,
                role=words.role,
                colour=words.colour,
                length=len(cells),
                recognised=order >= len(text.words),
            )
            if stretch.recognised and box.height < LINE_PIXELS:  # its box is only as high as its ink
                box = Region(box.x, box.y - (LINE_PIXELS - box.height) // 2, box.width, LINE_PIXELS)
            yield _Piece(letters_of(cells, stretch), box, words.text[:1].isspace(), words.text[-1:].isspace())


def _cells(words: Words) -> list[str]:
    text = words.text[:MAX_STRETCH]
    if words.role in FIELD_ROLES:
        return cells_of(f"{text} ▾" if words.role == "list" else text) or [" "]
    cells = cells_of(text.strip())
    return ["[", *cells, "]"] if cells and words.role == "button" else cells


def _phrases(pieces: list[_Piece]) -> list[Block]:
    """Stretches that follow each other on a line become one, unless they stand in columns."""
    lefts = Counter(piece.box.x for piece in pieces)
    phrases: list[Block] = []
    for before, piece in zip([None, *pieces], pieces, strict=False):
        box = piece.box
        if before is None or not _adjoins(before, piece, in_column=lefts[box.x] >= _COLUMN_FROM):
            phrases.append(Block(box=box, first_line=box, lines=[list(piece.letters)]))
            if phrases[-1].is_field and box.height > _TALLEST_ONE_LINE_FIELD:
                phrases[-1].first_line = box._replace(height=LINE_PIXELS + 8)
            continue
        phrase = phrases[-1]
        if _is_spaced(before, piece):
            phrase.lines[0].append(_space_after(before.letters[-1]))
        phrase.lines[0] += piece.letters
        phrase.box = phrase.first_line = phrase.box.union(box)
    return phrases


def _adjoins(before: _Piece, piece: _Piece, *, in_column: bool) -> bool:
    if any(each.letters[0].stretch.role in FIELD_ROLES for each in (before, piece)):
        return False
    height, gap = min(before.box.height, piece.box.height), piece.box.x - before.box.right
    level = abs(before.box.center[1] - piece.box.center[1]) <= height / 2
    return level and -2 <= gap <= (1 if in_column else height * 0.6)


def _is_spaced(before: _Piece, piece: _Piece) -> bool:
    return before.space_after or piece.space_before or piece.box.x - before.box.right > 1


def _paragraphs(phrases: list[Block]) -> list[Block]:
    margins: dict[int, int] = {}  # by left edge, the furthest right that a line reaches
    for phrase in phrases:
        margins[phrase.box.x] = max(phrase.box.right, margins.get(phrase.box.x, 0))
    blocks: list[Block] = []
    for before, phrase in zip([None, *phrases], phrases, strict=False):
        if before is not None and _runs_on(before, phrase, margins[before.first_line.x]):
            blocks[-1].lines += phrase.lines
            blocks[-1].box = blocks[-1].box.union(phrase.box)
        else:
            blocks.append(phrase)
    return blocks


def _runs_on(before: Block, phrase: Block, margin: int) -> bool:
    """Whether the page seems to have broken the line only for want of room. Items of a list stay apart."""
    above, below, line = before.first_line, phrase.first_line, before.lines[0]
    if before.is_field or phrase.is_field or len(line) < _PROSE_CELLS:
        return False
    stacked = abs(above.x - below.x) <= 2 and above.height * 0.7 <= below.y - above.y <= above.height * 1.7
    if not stacked or above.width < 0.75 * (margin - above.x):
        return False
    last, first = line[-1].text, phrase.lines[0][0].text
    return first.islower() or last == "" or (len(line) >= _LONG_PROSE_CELLS and last not in ".:!?")


def _space_after(letter: Letter) -> Letter:
    return Letter(" ", letter.stretch, letter.stretch.length)
