"""Passes over the frames of a full-screen program that a later clear wipes out.

The alternate screen has no scrollback, so all that is left of such frames is a pen, margins and whether the
cursor shows. The result is the same as emulating them.
"""

from __future__ import annotations

import re

from jumpseat.terminal.parser import parse
from jumpseat.terminal.pen import pen_after
from jumpseat.terminal.screen import Screen

_CLEAR = "\x1b[H\x1b[2J"
_NEAR = 8 * 1024  # characters. A program whose next clear is further off may never send one.
_DRAWING = r"\[[0-9:;]{0,200}+[m@A-HK-MPSTXbdf]|\[[012]?J|\(B|[DEM]"
_LASTING = r"\[\?25[hl]|\[[0-9;]{0,20}+r"
_find_other = re.compile(rf"\x1b(?!{_DRAWING}|{_LASTING})").search
_find_lasting = re.compile(rf"\x1b(?:{_LASTING})").findall


def skip(screen: Screen, text: str, start: int, limit: int) -> tuple[int, int]:
    """Applies `text` from `start` up to and with its last clear before `limit`, if it only draws until then.

    Returns how far that is, which may be `start`, and how far the text must be emulated before another try.
    """
    if text.find(_CLEAR, start, start + _NEAR) < 0:
        return start, start + _NEAR // 2
    retry = limit
    clear = text.rfind(_CLEAR, start, limit)
    if clear > start and (other := _find_other(text, start, clear)):
        clear, retry = text.rfind(_CLEAR, start, other.start()), other.end()
    wiped = text[start : max(clear, start)]
    if not wiped or "\x0e" in wiped or "\x0f" in wiped:  # These shift the character set.
        return start, retry
    screen.pen = pen_after(wiped, screen.pen)
    parse(screen, "".join(_find_lasting(wiped)) + _CLEAR)
    return clear + len(_CLEAR), retry
