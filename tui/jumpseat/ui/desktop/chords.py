"""Reads a terminal's keys as the chords and text that a desktop takes."""

from __future__ import annotations

import re

from jumpseat.protocol.desktop import Chord, Text
from jumpseat.terminal import keys
from jumpseat.terminal.keys import Mouse
from jumpseat.ui.terminal.layouts import in_latin

_BY_LETTER = {
    **dict(zip("ABCD", ("ArrowUp", "ArrowDown", "ArrowRight", "ArrowLeft"), strict=True)),
    **dict(zip("HFPQRSM", ("Home", "End", "F1", "F2", "F3", "F4", "Enter"), strict=True)),
}
_BY_NUMBER = {
    **dict(enumerate(("Home", "Insert", "Delete", "End", "PageUp", "PageDown", "Home", "End"), 1)),
    **{code: f"F{n}" for n, code in enumerate((11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24), 1)},
}
_KEYPAD = "Enter = , ArrowLeft ArrowRight ArrowUp ArrowDown PageUp PageDown Home End Insert Delete"
_BY_CODE = {
    9: "Tab",
    13: "Enter",
    27: "Escape",
    127: "Backspace",
    **dict(enumerate([*"0123456789./*-+", *_KEYPAD.split()], 57399)),  # kitty's numbers for the keypad
}
_MODIFIERS = {4: "Control", 2: "Alt", 1: "Shift", 8: "Meta"}
_SEQUENCE = re.compile(r"\x1b[\[O](\d*)[\d:]*(?:;(\d*)[\d:]*)?(?:;(\d*)[\d:]*)?([A-Z~u])")
_PRIVATE_USE = range(0xE000, 0xF900)


def read_key(data: bytes) -> Chord | Text | None:
    """None for a key that a desktop has no name for."""
    try:
        text = in_latin(data).decode()
    except UnicodeDecodeError:
        return None
    if found := _SEQUENCE.fullmatch(text):
        number, held = int(found[1] or 1), int(found[2] or 1) - 1
        code, final = found[3], found[4]
        if final == "u":
            return _of_code(number, held)
        if final == "~" and number == 27 and code:
            return _of_code(int(code), held)
        if final == "Z":
            return Chord(("Shift", "Tab"))
        name = _BY_NUMBER.get(number) if final == "~" else _BY_LETTER.get(final)
        return Chord((*_held(held), name)) if name else None
    if len(text) == 2 and text[0] == "\x1b":
        return _of_character(text[1], 2)
    return _of_character(text, 0) if len(text) == 1 else None


def modifiers_of(mouse: Mouse) -> tuple[str, ...]:
    names = {keys.CONTROL: "Control", keys.ALT: "Alt", keys.SHIFT: "Shift"}
    return tuple(name for bit, name in names.items() if mouse.code & bit)


def _of_character(character: str, held: int) -> Chord | Text | None:
    code = ord(character)
    if code == 8:  # more often a terminal's Backspace than ctrl+h
        code = 127
    elif code < 32 and code not in _BY_CODE:
        code, held = ord(" abcdefghijklmnopqrstuvwxyz[\\]6/"[code]), held | 4
    elif held and "A" <= character <= "Z":
        code, held = code + 32, held | 1
    return _of_code(code, held)


def _of_code(code: int, held: int) -> Chord | Text | None:
    name = _BY_CODE.get(code)
    if name is None:
        if code < 32 or code in _PRIVATE_USE or code > 0x10FFFF or 0xD800 <= code < 0xE000:
            return None
        name = chr(code)
    modifiers = _held(held)
    return Text(name) if len(name) == 1 and not modifiers else Chord((*modifiers, name))


def _held(bits: int) -> tuple[str, ...]:
    return tuple(name for bit, name in _MODIFIERS.items() if max(bits, 0) & bit)
