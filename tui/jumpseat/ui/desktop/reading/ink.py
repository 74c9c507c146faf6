"""Chooses colours in which letters can be read, among those that the terminal has."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from jumpseat.ui.desktop import encode
from jumpseat.ui.desktop.encode import Colour as Colour
from jumpseat.ui.desktop.graphics import Graphics
from jumpseat.ui.desktop.reading.letters import FIELD_ROLES, Stretch

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
LEAST_CONTRAST = 4.5  # as WCAG asks of ordinary text

_FOCUS_TINT = (66, 133, 244)


class Ink(NamedTuple):
    colour: Colour
    paper: Colour
    bold: bool = False
    italic: bool = False
    underline: bool = False
    reverse: bool = False


def colour_of(number: int) -> Colour:
    red, green, blue = (number & 0xFFFFFF).to_bytes(3)
    return red, green, blue


def ink_of(stretch: Stretch, paper: Colour, *, focused: bool) -> Ink:
    """Each role also shows without colour."""
    role, opposite = stretch.role, _opposite(paper)
    colour = opposite if stretch.colour is None else colour_of(stretch.colour)
    if role == "hint":
        colour = _mixed(colour, paper, 0.6)
    if focused:
        paper = _mixed(paper, _FOCUS_TINT, 0.3)
    elif role in FIELD_ROLES:
        paper = _mixed(paper, opposite, 0.1)
    return Ink(
        colour=colour,
        paper=paper,
        bold=focused or role in ("heading", "button"),
        italic=stretch.recognised or role == "hint",
        underline=role == "link" or role in FIELD_ROLES,
    )


@lru_cache(maxsize=4096)
def legible(ink: Ink, graphics: Graphics) -> Ink:
    """In the terminal's own colours, with the letters made darker or lighter as far as they need."""

    def shown(colour: Colour) -> Colour:
        if graphics.grey:
            grey = round(0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2])
            colour = grey, grey, grey
        return encode.nearest(colour, graphics.colours)

    if graphics.colours < 256:  # each terminal has its own sixteen, so only black and white are sure
        colour = _opposite(ink.paper)
        return ink._replace(colour=shown(colour), paper=shown(_opposite(colour)), bold=False)
    paper = shown(ink.paper)
    tries = [shown(_mixed(ink.colour, _opposite(paper), step / 5)) for step in range(6)]
    colour = next((colour for colour in tries if contrast(colour, paper) >= LEAST_CONTRAST), tries[-1])
    return ink._replace(colour=colour, paper=paper)


def contrast(one: Colour, other: Colour) -> float:
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


@lru_cache(maxsize=4096)
def _opposite(paper: Colour) -> Colour:
    return max(BLACK, WHITE, key=lambda colour: contrast(colour, paper))


def _luminance(colour: Colour) -> float:
    red, green, blue = (n / 3294.6 if n <= 10 else ((n / 255 + 0.055) / 1.055) ** 2.4 for n in colour)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def _mixed(colour: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(colour, other, strict=True))
    return red, green, blue
