"""The W3C names of keys, and the X keysyms of keys and characters."""

from __future__ import annotations

import re
from collections.abc import Iterable

from jumpseat.errors import JumpseatError, nearest

MAX_CHORD = 8
PASTE = ("Shift", "Insert")  # Browsers, toolkits and terminals all take it, which is not so of ctrl+v.
_TABLE = """
    Shift ffe1 Control ffe3 Alt ffe9 Meta ffeb Super ffeb Hyper ffed AltGraph fe03
    CapsLock ffe5 NumLock ff7f ScrollLock ff14 Enter ff0d Tab ff09 Backspace ff08 Delete ffff Escape ff1b
    ArrowLeft ff51 ArrowUp ff52 ArrowRight ff53 ArrowDown ff54 Home ff50 End ff57 PageUp ff55 PageDown ff56
    Insert ff63 Clear ff0b Pause ff13 PrintScreen ff61 ContextMenu ff67 Select ff60 Execute ff62 Undo ff65
    Redo ff66 Again ff66 Find ff68 Cancel ff69 Help ff6a Copy 1008ff57 Cut 1008ff58 Paste 1008ff6d
    ZoomIn 1008ff8b ZoomOut 1008ff8c AudioVolumeDown 1008ff11 AudioVolumeMute 1008ff12 AudioVolumeUp 1008ff13
    MediaPlayPause 1008ff14 MediaStop 1008ff15 MediaTrackPrevious 1008ff16 MediaTrackNext 1008ff17
    BrowserHome 1008ff18 BrowserSearch 1008ff1b BrowserBack 1008ff26 BrowserForward 1008ff27
    BrowserStop 1008ff28 BrowserRefresh 1008ff29 BrowserFavorites 1008ff30
    Attn fd0e CrSel fd1c ExSel fd1b EraseEof fd06 Play fd16 Props 1005ff70 Eject 1008ff2c LogOff 1008ff61
    BrightnessUp 1008ff02 BrightnessDown 1008ff03 Power 1008ff2a PowerOff 1008ff2a Standby 1008ff10
    Hibernate 1008ffa8 WakeUp 1008ff2b
"""
NAMED: dict[str, int] = {name: int(code, 16) for name, code in re.findall(r"(\w+) (\w+)", _TABLE)}
NAMED |= {f"F{number}": 0xFFBD + number for number in range(1, 25)}
_BY_FOLDED = {name.casefold(): name for name in NAMED}
_USUAL = {
    "ctrl": "Control",
    "cmd": "Meta",
    "command": "Meta",
    "win": "Meta",
    "option": "Alt",
    "esc": "Escape",
    "return": "Enter",
    "del": "Delete",
    "ins": "Insert",
    "space": " ",
    "plus": "+",
    "minus": "-",
    "pgup": "PageUp",
    "pgdn": "PageDown",
    "page_up": "PageUp",
    "page_down": "PageDown",
    **{side: f"Arrow{side.title()}" for side in ("left", "right", "up", "down")},
}
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def keysym(key: str) -> int:
    """Of a key's W3C name, or of a character."""
    if len(key) > 1:
        return NAMED[key]
    if key in "\n\t":
        return NAMED["Enter" if key == "\n" else "Tab"]
    return ord(key) if ord(key) < 0x100 else 0x1000000 + ord(key)


def chord(keys: Iterable[str]) -> tuple[str, ...]:
    """The keys by their exact W3C names. Other spellings are refused, with the name that they meant."""
    names = tuple(dict.fromkeys(_name(key) for key in keys))
    if len(names) > MAX_CHORD:
        raise JumpseatError("invalid_argument", f"A chord has at most {MAX_CHORD} keys.")
    return names


def loose_chord(keys: Iterable[str]) -> tuple[str, ...]:
    """Also takes the usual spellings, such as `ctrl+L` and `Return`."""
    parts = [part for key in keys for part in re.split(r"(?<=[^+])\+(?=.)", key, maxsplit=MAX_CHORD)]
    # In "ctrl+L" the capital is how the key is labelled, not a wish for Shift.
    return chord(_USUAL.get(p.casefold(), p.lower() if len(parts) > 1 and p.isascii() else p) for p in parts)


def check_text(text: str) -> None:
    if found := _CONTROL.search(text):
        message = f"The text holds the control character U+{ord(found[0]):04X}, which cannot be typed."
        raise JumpseatError("invalid_argument", message, hint="Press such keys by name, with computer_key.")


def typable(text: str) -> str:
    """Pasted text without what `check_text` refuses."""
    return _CONTROL.sub("", re.sub(r"\r\n?", "\n", text))


def _name(key: str) -> str:
    if len(key) == 1:
        check_text(key)
        return key
    if name := _BY_FOLDED.get(key.casefold()):
        return name
    if "+" in key:
        hint = 'Give each key by itself, as in ["Control", "s"].'
    else:
        hint = f"Did you mean {_USUAL.get(key.casefold()) or nearest(key, NAMED)!r}?"
    raise JumpseatError("invalid_argument", f"{key!r:.60} is not the W3C name of a key.", hint=hint)
