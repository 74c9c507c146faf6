"""Reads a terminal's report of a chord on a keyboard layout other than the US one."""

from __future__ import annotations

import re
from typing import NamedTuple

_KITTY = re.compile(rb"\x1b\[(?P<key>\d{1,7})(?::\d*(?::(?P<base>\d{1,7}))?)?;(?P<held>\d{1,3})(?::\d)?u")
_XTERM = re.compile(rb"\x1b\[27;(?P<held>\d{1,3});(?P<key>\d{1,7})~")
_SHIFT, _LOCKS = 1, 64 | 128
_ASCII = range(32, 127)
_NAMED_KEYS = range(0xE000, 0xF900)  # kitty's numbers for keys that are no character
# For terminals that do not say where a key is: the usual layouts' letters, and the US keys in their places.
_PLACES = {
    "ёйцукенгшщзхъфывапролджэячсмитьбю": "`qwertyuiop[]asdfghjkl;'zxcvbnm,.",
    "їієґў": "]s'\\o",
    "ςερτυθιοπασδφγηξκλζχψωβνμ": "wertyuiopasdfghjklzxcvbnm",
    "קראטוןםפשדגכעיחלךףזסבהנמצתץ": "ertyuiopasdfghjkl;zxcvbnm,.",
}
_US_KEYS = {ord(own): ord(us) for row in _PLACES.items() for own, us in zip(*row, strict=True)}


class _Chord(NamedTuple):
    key: int
    place: int | None  # the US layout's key there
    held: int

    def report(self, key: int) -> bytes:
        return b"\x1b[%d;%du" % (key, self.held + 1)


def in_latin(data: bytes) -> bytes:
    """ctrl+ф becomes ctrl+a. A Latin layout's chords follow its letters, and any other key is unchanged."""
    if (chord := _read(data)) is None:
        return data
    return chord.report(chord.key if chord.key in _ASCII else chord.place or chord.key)


def by_place(data: bytes) -> bytes:
    """As a US keyboard would report a chord with a sign, which other layouts may have only behind AltGr."""
    if (chord := _read(data)) is None or chord.place is None:
        return data
    # Dvorak has every sign in plain reach, and "=" in the place of "]".
    if chord.place not in _ASCII or chr(chord.place).isalpha() or chord.key == ord("="):
        return data
    return chord.report(chord.place)


def _read(data: bytes) -> _Chord | None:
    if found := _KITTY.fullmatch(data) or _XTERM.fullmatch(data):
        key, held = int(found["key"]), max(int(found["held"]) - 1, 0) & ~_LOCKS
        if held & ~_SHIFT and key not in _NAMED_KEYS:
            base = found.groupdict().get("base")
            return _Chord(key=key, place=int(base) if base else _US_KEYS.get(key), held=held)
    return None
