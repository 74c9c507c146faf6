"""Counts the rows that lines of output will take, without emulating them.

It works on whole pages with the string operations that run in C, because even a short Python loop over
every line would be slower than tmux.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from jumpseat.terminal.cells import EMOJI_STYLE, HIDDEN, JOINER, MARK, NARROW, WIDE, shape

# Sequences that leave the cursor alone and touch no other row: colours, erasing within the row, and links.
_AFTER_ESCAPE = r"\[[0-9:;]{0,200}+m(?:\x1b\[K)?|\[[012]?K|\(B|\]8;[ -~]*+(?:\x07|\x1b\\)"
_INERT = rf"\x1b(?:{_AFTER_ESCAPE})"
_find_other = re.compile(rf"\x1b(?!{_AFTER_ESCAPE})").search
_flowing = re.compile(rf"(?:[^\x00-\x08\n-\x1f\x7f\ud800-\udfff]++|\r\n?|{_INERT})*+").match
_strip = re.compile(_INERT).sub

# An outline has a byte for each cell: "n" for a narrow character, "<>" for a wide one, "!" for a control that
# stops the count. The first byte of a character's UTF-8 nearly always tells its width, and the exceptions are
# replaced beforehand. Joined emoji come out no narrower than they are.
_FIRST_WIDE = "\u3000"
_RETURN, _TAB, _RIGHT_HALF = b"\r\t>"
_OUTLINE = bytes(
    byte if byte in b"\t\n\r" else ord("!" if byte < 0x20 or byte == 0x7F else "w" if byte >= 0xE3 else "n")
    for byte in range(256)
)
_ASCII = bytes(range(0x80))
_HARMLESS = b"\t\r\x1b" + bytes([*range(0x20, 0x7F), *range(0x80, 0x100)])
_CONTINUATION = bytes(range(0x80, 0xC0))
_drop_surely_wide = re.compile("[\u3041-\u3096\u30a1-\u30ff\u4e00-\u9fff\uac00-\ud7a3]+").sub
_FEW = 24  # passes of `replace` that cost about as much as one `translate`
_STAND_INS = {NARROW: "n", WIDE: "中", MARK: "", HIDDEN: ""}


def flowing_until(text: str, start: int, limit: int) -> int:
    """Where, from `start`, `text` first does anything other than write line after line."""
    match = _flowing(text, start, limit)
    return match.end() if match else start


def count_rows(text: str, columns: int, emulate: Callable[[str], int | None]) -> int | None:
    """The rows that these whole lines take, or None if they do more than write line after line.

    `emulate` gives the rows of one line, for the rare one that cannot be measured, or None to give up.
    """
    if "\x1b" in text and (count := _count_short_lines(text, columns)):
        return count
    bare = _strip("", text) if "\x1b" in text else text
    outline = _outline(bare)
    count = outline.count(b"\n")
    if b"!" in outline or outline.count(b"\r\n") != count:
        return None
    spread = outline.expandtabs() if b"\t" in outline else outline
    if len(spread) < 16 * count and _all_within(spread, columns):
        return count
    fits = columns + 1  # with its carriage return
    lines = spread.split(b"\n")
    long = [index for index, line in enumerate(lines) if len(line) > fits]
    if long and spread is not outline:
        lines = outline.split(b"\n")
    joined = JOINER in bare or EMOJI_STYLE in bare
    originals = None
    for index in long:
        rows = _rows_of(lines[index].rstrip(b"\r"), columns)
        if rows is None or joined:
            originals = originals or text.split("\n")
            if rows is None or JOINER in originals[index] or EMOJI_STYLE in originals[index]:
                rows = emulate(originals[index] + "\n")
        if rows is None:
            return None
        count += rows - 1
    return count


def _count_short_lines(text: str, columns: int) -> int:
    """0 unless each line would fit in a row even if its sequences took cells. Then none need be taken out."""
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return 0
    if not _all_within(data.expandtabs() if b"\t" in data else data, columns):
        return 0
    count = data.count(b"\r\n")
    is_flowing = len(data.translate(None, _HARMLESS)) == count and not _find_other(text)
    return count if is_flowing else 0


def _outline(text: str) -> bytes:
    try:
        data = text.encode()
    except UnicodeEncodeError:  # a lone surrogate, which a snapshot could not hold either
        return b"!"
    if text.isascii():
        return data.translate(_OUTLINE)
    rest = _drop_surely_wide("", data.translate(None, _ASCII).decode())
    if odd := {char: stand_in for char in set(rest) if (stand_in := _stand_in(char)) is not None}:
        if len(odd) > _FEW:
            text = text.translate(str.maketrans(odd))
        else:
            for char, stand_in in odd.items():
                text = text.replace(char, stand_in)
        data = text.encode()
    return data.translate(_OUTLINE, _CONTINUATION).replace(b"w", b"<>")


@lru_cache(maxsize=4096)
def _stand_in(char: str) -> str | None:
    """What to count in place of a character whose first byte would mislead."""
    form = NARROW if char == EMOJI_STYLE else shape(char)
    return None if form == (WIDE if char >= _FIRST_WIDE else NARROW) else _STAND_INS[form]


def _all_within(outline: bytes, columns: int) -> bool:
    """Whether no line is too long. It strides a row's width at a time, which suits short lines."""
    start, total, stride = 0, len(outline), columns + 2
    while start < total:
        start = outline.rfind(b"\n", start, start + stride) + 1
        if not start:
            return False
    return True


def _rows_of(line: bytes, columns: int) -> int | None:
    if _RETURN in line:
        return 1 if max(map(len, line.expandtabs().split(b"\r"))) <= columns else None
    if _TAB in line:
        if len(line[: line.rindex(_TAB) + 1].expandtabs()) >= columns:
            return None  # a tab stops at the right edge
        line = line.expandtabs()
    rows, end = 1, columns
    while end < len(line):
        rows += 1
        end += columns - (line[end] == _RIGHT_HALF)
    return rows
