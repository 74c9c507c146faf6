"""How characters fill a terminal's cells.

A cell is a string: one character and the marks that join it. The right half of a wide one is the empty
string. Emoji sequences take two cells as a whole, which is how the interface will draw them.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from wcwidth import wcswidth, wcwidth

MAX_CLUSTER = 16  # characters in one cell; the longest emoji has 10
JOINER = "\u200d"
EMOJI_STYLE = "\ufe0f"

NARROW, WIDE, MARK, HIDDEN = "n", "<>", "m", ""

_TABLE_SIZE = 50_000
# Controls and direction overrides would act on the terminal of whoever watches.
_HIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PICTURE = re.compile("[\u2194-\u21aa\u2600-\u2bff\U0001f000-\U0001faff]")
# Whether a text has only the commonest characters that take one cell each: Latin, Cyrillic and box drawing.
is_narrow = re.compile("[ -~\xa0-\xac\xae-\u02ff\u0400-\u0482\u2010-\u2027\u2500-\u25fc]+").fullmatch


class _Table(dict[int, str]):
    """A table for `str.translate` that fills as it is used, up to a bound."""

    def __init__(self, compute: Callable[[str], str]) -> None:
        self._compute = compute

    def __missing__(self, code: int) -> str:
        if len(self) >= _TABLE_SIZE:
            self.clear()
        value = self[code] = self._compute(chr(code))
        return value


def _shape(char: str) -> str:
    if _HIDDEN.match(char):
        return HIDDEN
    if "\U0001f1e6" <= char <= "\U0001f1ff":  # half a flag
        return NARROW
    if "\U0001f3fb" <= char <= "\U0001f3ff":  # a skin tone
        return MARK
    return {0: MARK, 2: WIDE}.get(wcwidth(char), NARROW)


SHAPES = _Table(_shape)


def shape(text: str) -> str:
    """`text` with each character replaced by NARROW, WIDE, MARK or HIDDEN."""
    return text.translate(SHAPES)


def visible(text: str) -> str:
    """`text` without the characters that are never shown."""
    return _HIDDEN.sub("", text)


def spread(text: str, form: str) -> list[str]:
    """The cells of a text without marks or hidden characters, given its shape."""
    if len(form) == len(text):
        return list(text)
    if len(form) == 2 * len(text):
        cells = [""] * len(form)
        cells[::2] = text
        return cells
    take = iter(text).__next__
    return ["" if half == ">" else take() for half in form]


def is_picture(char: str) -> bool:
    """Whether a joiner before `char` makes it part of the emoji before that."""
    return _PICTURE.match(char) is not None


def widens(cell: str, char: str) -> bool:
    """Whether `char` turns the narrow `cell` into a wide emoji."""
    return char == EMOJI_STYLE and len(cell) == 1 and bool(wcswidth(cell + char) == 2)


def is_cluster(text: str) -> bool:
    """Whether a span's text is one cell of several characters."""
    return len(text) > 1 and SHAPES[ord(text[1])] == MARK
