"""The letters in a pane's cells, and one row of them over its picture as a terminal takes it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from PIL import Image
from rich.cells import get_character_cell_size, set_cell_size
from rich.color import Color
from rich.segment import Segment
from rich.style import Style

from jumpseat.ui.desktop import encode
from jumpseat.ui.desktop.reading.ink import Ink
from jumpseat.ui.desktop.reading.letters import Letter

# What is in a cell, and how it looks. None leaves the picture.
Look = tuple[str, Ink] | None

_FIRST_UNSURE = "\u0530"  # terminals agree on the widths of Latin, Greek and Cyrillic letters
_IDEOGRAPHS = ("\u3041", "\ud7a3")


class Grid:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.letters: list[list[Letter | None]] = [[None] * width for _ in range(height)]
        self.looks: list[list[Look]] = [[None] * width for _ in range(height)]

    def write(self, x: int, y: int, letters: Iterable[Letter], inks: Iterable[Ink]) -> None:
        """What falls outside is left out."""
        if 0 <= y < self.height:
            for column, (letter, ink) in enumerate(zip(letters, inks, strict=False), x):
                if 0 <= column < self.width:
                    self.letters[y][column], self.looks[y][column] = letter, (letter.text, ink)

    def sign(self, x: int, y: int, text: str, ink: Ink) -> bool:
        """Draws one character unless that would hide a letter, and says whether it did."""
        if not (0 <= x < self.width and 0 <= y < self.height):
            return False
        look = self.looks[y][x]
        if look is None or look[0] == " ":
            self.looks[y][x] = text, ink
            return True
        return False


class TextRow(NamedTuple):
    sequence: str
    pixels: Image.Image
    looks: tuple[Look, ...]

    @classmethod
    def of(cls, pixels: Image.Image, looks: tuple[Look, ...], colours: int) -> TextRow:
        codes = encode.colour_codes(pixels, colours)
        upper, lower = codes[: pixels.width], codes[pixels.width :]
        parts = []
        for start, end, ink in _runs(looks):
            if ink is None:
                parts.append(encode.half_blocks(upper[start:end], lower[start:end]))
            else:
                text = "".join(_pinned(*letter) for letter in _whole_letters(looks[start:end]))
                parts.append(f"{_sequence(ink, colours)}{text}\x1b[0m")
        return cls(sequence="".join(parts), pixels=pixels, looks=looks)

    def segments(self) -> list[Segment]:
        segments = []
        for start, end, ink in _runs(self.looks):
            if ink is None:
                segments += encode.block_segments(self.pixels.crop((start, 0, end, 2)), end - start)
            else:
                text = "".join(set_cell_size(*letter) for letter in _whole_letters(self.looks[start:end]))
                segments.append(Segment(text, _style(ink)))
        return segments


def _runs(looks: tuple[Look, ...]) -> Iterator[tuple[int, int, Ink | None]]:
    start = 0
    for ink, run in groupby(look[1] if look else None for look in looks):
        end = start + len(list(run))
        yield start, end, ink
        start = end


def _whole_letters(looks: tuple[Look, ...]) -> Iterator[tuple[str, int]]:
    """Each with its width. Half of a wide letter, cut by an edge or a box, becomes a space."""
    texts = [look[0] for look in looks if look]
    wide = False
    for text, following in zip(texts, [*texts[1:], " "], strict=True):
        if text >= _FIRST_UNSURE and get_character_cell_size(text[0]) == 2:
            wide = following == ""
            yield (text, 2) if wide else (" ", 1)
        else:
            if text or not wide:
                yield text or " ", 1
            wide = False


def _pinned(text: str, width: int) -> str:
    """Leaves the cursor `width` cells on, however wide the terminal takes the letter to be."""
    if len(text) == 1 and (text < _FIRST_UNSURE or _IDEOGRAPHS[0] <= text <= _IDEOGRAPHS[1]):
        return text
    return f"\x1b7{' ' * width}\x1b8{text}\x1b8\x1b[{width}C"


@lru_cache(maxsize=4096)
def _sequence(ink: Ink, colours: int) -> str:
    colour, paper = (encode.colour_code(each, colours).decode() for each in (ink.colour, ink.paper))
    flags = {";1": ink.bold, ";3": ink.italic, ";4": ink.underline, ";7": ink.reverse}
    return f"\x1b[0;3{colour};4{paper}{''.join(flag for flag, is_set in flags.items() if is_set)}m"


@lru_cache(maxsize=4096)
def _style(ink: Ink) -> Style:
    return Style(
        color=Color.from_rgb(*ink.colour),
        bgcolor=Color.from_rgb(*ink.paper),
        bold=ink.bold,
        italic=ink.italic,
        underline=ink.underline,
        reverse=ink.reverse,
    )
