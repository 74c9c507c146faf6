"""Raw terminal output as the text that a reader would see, line by line."""

from __future__ import annotations

import re

from jumpseat.terminal.cells import MARK, MAX_CLUSTER, shape, spread
from jumpseat.terminal.syntax import AFTER_ESCAPE

MAX_MOVE = 500  # columns that one sequence can move the cursor, or leave blank

_GAP = "\0"  # a cell that was erased or passed over
EDIT = r"\[[0-9]{0,9}[CDGK]|\[[0-9;]{0,19}[Hdf]"
_CONTROLS = r"\x00-\x07\x0b\x0c\x0e-\x1a\x1c-\x1f\x7f-\x9f"
drop_controls = re.compile(f"[{_CONTROLS}]+").sub
_drop_sequences = re.compile(rf"\x1b(?!{EDIT})(?:{AFTER_ESCAPE})").sub
# Compilers and grep erase to the end of the line after each colour, which does nothing as a line grows.
_moves = re.compile(r"[\r\x08]|\x1b(?!\[0?K)").search
_split_edits = re.compile(rf"(\r|\x08+|\x1b(?:{EDIT}))").split
# Before a prompt zsh prints a mark and a row of blanks, which wrap if the last line is unfinished, then rubs
# the mark out. The mark may be set to nothing.
_replace_end_marks = re.compile(r"[^\s\x1b] +\r \r|(?<! ) {20,}\r\r\r").sub
_ASCII_CONTROLS = bytes(code for code in range(0x80) if not drop_controls("", chr(code)))
_find_style = re.compile(r"\x1b\[[0-9:;]{0,20}m").search
_FEW_STYLES = 8


def plain_text(raw: str) -> str:
    """`raw` without its sequences, and with overwrites within each line applied.

    A jump to another row starts a new line. A sequence that is unfinished at the end is dropped.
    """
    text = _drop_sequences("", _cancel_styles(raw)) if "\x1b" in raw else raw
    text = (
        text.encode().translate(None, _ASCII_CONTROLS).decode() if text.isascii() else drop_controls("", text)
    )
    text = text.replace("\r\n", "\n")
    if "\r" not in text and "\b" not in text and "\x1b" not in text:
        return text
    return "\n".join(
        [
            overwritten(line) if _moves(line) else line.replace("\x1b[K", "").replace("\x1b[0K", "")
            for line in without_end_marks(text).split("\n")
        ]
    )


def _cancel_styles(raw: str) -> str:
    """Overwrites the first few kinds of SGR, which in a log are all, several times as fast as a regex would.

    CAN fills their places, since it cuts an unfinished sequence short just as their ESC did.
    """
    at = 0
    for _ in range(_FEW_STYLES if raw.isascii() else 0):
        if (style := _find_style(raw, at)) is None:
            break
        raw, at = raw.replace(style[0], "\x18" * len(style[0])), style.end()
    return raw


def without_end_marks(text: str) -> str:
    """Puts a jump in place of each, which starts a new line unless the line is empty."""
    return _replace_end_marks("\x1b[H", text) if "\r \r" in text or " \r\r\r" in text else text


def overwritten(line: str) -> str:
    """What is left of a line whose only sequences are edits."""
    done: list[str] = []
    cells: list[str] = []
    x = erased = 0  # the cells before `erased` are gaps, which keeps repeated erasing linear
    for index, piece in enumerate(_split_edits(line.rstrip("\r"))):
        if not piece:
            continue
        if index % 2 == 0:
            cells += _GAP * (x - len(cells))
            new = piece if piece.isascii() else cells_of(piece)
            cells[x : x + len(new)] = new
            erased, x = min(erased, x), x + len(new)
        elif piece == "\r":
            x = 0
        elif piece[0] == "\b":
            x = max(x - len(piece), 0)
        elif piece[-1] in "Hdf":
            if text := _joined(cells, 0):
                done.append(text)
            cells, x, erased = [], 0, 0
        elif piece[-1] == "K":
            how = int(piece[2:-1] or 0)
            if how in (0, 2):
                del cells[x:]
            if how in (1, 2) and (end := min(x + 1, len(cells))) > erased:
                cells[erased:end] = _GAP * (end - erased)
                erased = end
        else:
            count = min(int(piece[2:-1] or 1) or 1, MAX_MOVE)
            if piece[-1] == "C":
                x = min(x + count, len(cells) + MAX_MOVE)
            else:
                x = max(x - count, 0) if piece[-1] == "D" else count - 1
    return "\n".join([*done, _joined(cells, x)])


def cells_of(text: str) -> list[str]:
    form = shape(text)
    if text.isprintable() and MARK not in form:
        return spread(text, form)
    cells: list[str] = []
    base = -1
    for char in text:
        form = shape(char)
        if form == MARK and base >= 0:
            cells[base] = (cells[base] + char)[:MAX_CLUSTER]
        else:
            base = len(cells)
            cells += [char, ""] if len(form) == 2 else [char]
    return cells


def _joined(cells: list[str], x: int) -> str:
    """Blanks past the cursor were written to rub something out; those before it, as in a prompt, are text."""
    text = "".join(cells[:x]) + "".join(cells[x:]).rstrip(" " + _GAP)
    return text.rstrip(_GAP).replace(_GAP, " ")
