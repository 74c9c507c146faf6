"""A cell's colours and attributes as one integer, and the SGR sequences that set them.

The pen 0 is the default style. A colour is stored plus one, so that DEFAULT is zero.
"""

from __future__ import annotations

import re
from functools import lru_cache

from jumpseat.protocol import screen
from jumpseat.protocol.screen import DEFAULT, RGB

_CUBE = (0, 95, 135, 175, 215, 255)
# xterm's 256 numbered colours.
PALETTE = (
    *(0x000000, 0xCD0000, 0x00CD00, 0xCDCD00, 0x0000EE, 0xCD00CD, 0x00CDCD, 0xE5E5E5),
    *(0x7F7F7F, 0xFF0000, 0x00FF00, 0xFFFF00, 0x5C5CFF, 0xFF00FF, 0x00FFFF, 0xFFFFFF),
    *(red << 16 | green << 8 | blue for red in _CUBE for green in _CUBE for blue in _CUBE),
    *(0x010101 * grey for grey in range(8, 248, 10)),
)

_FG_SHIFT, _BG_SHIFT = 10, 36
_FLAGS = (1 << _FG_SHIFT) - 1
_COLOUR = (1 << 26) - 1
_FOREGROUND = _COLOUR << _FG_SHIFT
BACKGROUND = _COLOUR << _BG_SHIFT  # all that an erased cell takes from the pen
_EVERYTHING = _FLAGS | _FOREGROUND | BACKGROUND
_UNDERLINES = screen.UNDERLINE | screen.DOUBLE_UNDERLINE

_FLAG_CODES = {
    1: screen.BOLD,
    2: screen.DIM,
    3: screen.ITALIC,
    4: screen.UNDERLINE,
    5: screen.BLINK,
    7: screen.REVERSE,
    8: screen.CONCEAL,
    9: screen.STRIKE,
    21: screen.DOUBLE_UNDERLINE,
    53: screen.OVERLINE,
}

# For each code, the bits that it clears and those that it then sets.
_EFFECTS: dict[int, tuple[int, int]] = {
    **{code: (0, flag) for code, flag in _FLAG_CODES.items()},
    **{20 + code: (_FLAG_CODES[code], 0) for code in (3, 5, 7, 8, 9)},
    **{30 + n: (_FOREGROUND, n + 1 << _FG_SHIFT) for n in range(8)},
    **{40 + n: (BACKGROUND, n + 1 << _BG_SHIFT) for n in range(8)},
    **{90 + n: (_FOREGROUND, n + 9 << _FG_SHIFT) for n in range(8)},
    **{100 + n: (BACKGROUND, n + 9 << _BG_SHIFT) for n in range(8)},
    0: (_EVERYTHING, 0),
    4: (_UNDERLINES, screen.UNDERLINE),
    6: (0, screen.BLINK),
    21: (_UNDERLINES, screen.DOUBLE_UNDERLINE),
    22: (screen.BOLD | screen.DIM, 0),
    24: (_UNDERLINES, 0),
    39: (_FOREGROUND, 0),
    49: (BACKGROUND, 0),
    55: (screen.OVERLINE, 0),
}
_NOTHING = (0, 0)
_styles = re.compile(r"\x1b\[([0-9:;]*)m").findall


def pack(fg: int, bg: int, flags: int) -> int:
    return flags | fg + 1 << _FG_SHIFT | bg + 1 << _BG_SHIFT


@lru_cache(maxsize=1024)
def unpack(pen: int) -> tuple[int, int, int]:
    """The foreground, background and flags."""
    return (pen >> _FG_SHIFT & _COLOUR) - 1, (pen >> _BG_SHIFT) - 1, pen & _FLAGS


@lru_cache(maxsize=1024)
def masks(parameters: str) -> tuple[int, int]:
    """What the parameters of an SGR do, as `keep` and `add`: the new pen is `pen & keep | add`."""
    keep, add = _EVERYTHING, 0
    fields = ([int(part or 0) for part in field.split(":")] for field in parameters.split(";"))
    for code, *details in fields:
        if code in (38, 48, 58):
            if not details:  # the older form, in which the colour takes up the next parameters
                details = next(fields, [0])[:1]
                details += [next(fields, [-1])[0] for _ in range({5: 1, 2: 3}.get(details[0], 0))]
            clear, put = _colour_effect(code, details)
        elif code == 4 and details:  # curly, dotted and dashed lines show as plain ones
            clear, put = _EFFECTS[{0: 24, 2: 21}.get(details[0], 4)]
        else:
            clear, put = _NOTHING if details else _EFFECTS.get(code, _NOTHING)
        keep &= ~clear
        add = add & ~clear | put
    return keep, add


def pen_after(text: str, pen: int) -> int:
    """The pen at the end of a text in which only whole SGR sequences change it."""
    if "\x1b" in text:
        reset = max(text.rfind("\x1b[0m"), 0)
        for parameters in _styles(text, max(reset, text.rfind("\x1b[m", reset))):
            keep, add = masks(parameters)
            pen = pen & keep | add
    return pen


def _colour_effect(code: int, details: list[int]) -> tuple[int, int]:
    kind, *values = details
    if kind == 2 and len(values) > 3:  # the first names a colour space
        values = values[1:4]
    if code == 58 or not all(0 <= value <= 255 for value in values):
        return _NOTHING
    if kind == 5 and values:
        colour = values[0]
    elif kind == 2 and len(values) == 3:
        colour = RGB | int.from_bytes(bytes(values))
    else:
        return _NOTHING
    shift = _FG_SHIFT if code == 38 else _BG_SHIFT
    return _COLOUR << shift, colour + 1 << shift


def sgr(fg: int, bg: int, flags: int) -> str:
    """The sequence that sets exactly this style."""
    codes = ["0", *(str(code) for code, flag in _FLAG_CODES.items() if flags & flag)]
    for base, colour in ((30, fg), (40, bg)):
        if colour >= RGB:
            codes.append(f"{base + 8};2;{colour >> 16 & 255};{colour >> 8 & 255};{colour & 255}")
        elif colour >= 16:
            codes.append(f"{base + 8};5;{colour}")
        elif colour != DEFAULT:
            codes.append(str(base + colour if colour < 8 else base + 52 + colour))
    return f"\x1b[{';'.join(codes)}m"
