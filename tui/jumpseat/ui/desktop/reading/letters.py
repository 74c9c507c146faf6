"""Turns untrusted text into letters that each fill one cell of a terminal."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rich.cells import get_character_cell_size
from textual.geometry import NULL_REGION, Region

from jumpseat.protocol.page import Role

MAX_ACCENTS = 2  # on one letter
FIELD_ROLES = ("field", "hint", "list")

_SKIN_TONES = range(0x1F3FB, 0x1F400)
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)
_FIELD_LETTER_PIXELS = 7


@dataclass(frozen=True, eq=False, slots=True)
class Stretch:
    """What some letters belong to: one element's text on one line, or a part of the drawn browser."""

    order: int  # for reading, and so for selecting
    box: Region = NULL_REGION  # on the desktop
    role: Role = "text"
    colour: int | None = None
    length: int = 1  # in cells
    recognised: bool = False
    chord: tuple[str, ...] = ()  # what a click on it presses, if it has no box

    def point(self, at: int) -> tuple[int, int]:
        """Where on the desktop its cell `at` is. That is always inside its box."""
        box = self.box
        if self.role in FIELD_ROLES:  # its text does not fill it
            across = min((at + 1) * _FIELD_LETTER_PIXELS, box.width * 9 // 10)
        else:
            across = int(box.width * (min(max(at, 0), self.length - 1) + 0.5) / self.length)
        return box.x + across, box.y + box.height // 2


class Letter(NamedTuple):
    text: str  # empty in the second cell of a wide one
    stretch: Stretch
    at: int

    @property
    def order(self) -> tuple[int, int]:
        return self.stretch.order, self.at


def letters_of(cells: list[str], stretch: Stretch) -> list[Letter]:
    return [Letter(text, stretch, at) for at, text in enumerate(cells)]


def cells_of(text: str) -> list[str]:
    """One string for each cell, with nothing in it that could move a cursor or turn a line round."""
    if text.isascii() and text.isprintable():
        return list(text)
    cells: list[str] = []
    base = None
    for character in unicodedata.normalize("NFC", text):
        shown, width = _shape(character)
        if width:
            base = len(cells)
            cells += [shown, ""][:width]
        elif base is not None and len(cells[base]) <= MAX_ACCENTS:
            cells[base] += shown
    return cells


def shortened(cells: list[str], width: int) -> list[str]:
    if len(cells) <= width:
        return cells
    if width < 1:
        return []
    end = width - 1 if cells[width - 1] else width - 2
    return [*cells[:end], "…"]


def wrapped(letters: list[Letter], width: int) -> list[list[Letter]]:
    """Breaks after a space or beside a wide letter, and elsewhere only if it must."""
    width = max(width, 2)
    lines, start = [], 0
    while len(letters) - start > width:
        ends = range(start + width, start, -1)
        whole = ends[0] if letters[ends[0]].text else ends[1]
        end = next((at for at in ends if _may_break(letters, at)), whole)
        lines.append(letters[start:end])
        start = end + (letters[end].text == " ")
    return [*lines, letters[start:]]


def _may_break(letters: list[Letter], at: int) -> bool:
    return letters[at].text == " " or (letters[at].text != "" and letters[at - 1].text == "")


@lru_cache(maxsize=8192)
def _shape(character: str) -> tuple[str, int]:
    category, code = unicodedata.category(character), ord(character)
    if character.isspace():
        return " ", 1
    if category == "Cf" or code in _SKIN_TONES or code in _VARIATION_SELECTORS:
        return "", 0  # terminals disagree on what these do to their neighbours
    if category == "Co":
        return "▫", 1  # an icon in the page's own font
    if category.startswith("C"):
        return "\ufffd", 1
    if category in ("Mn", "Me"):
        return character, 0
    return character, max(1, get_character_cell_size(character))
