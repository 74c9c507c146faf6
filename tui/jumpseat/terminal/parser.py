"""Splits a program's output into text and control sequences, and applies them to a screen.

It takes the place of pyte's stream, which works a character at a time and passes on sequences that the screen
cannot take. A full-screen program mostly sends a move, a colour and a few letters, over and over. A call for
each would cost more than the work, so those three are done here, and the rest is left to the screen.
"""

from __future__ import annotations

import re
from functools import lru_cache

from jumpseat.terminal.cells import is_narrow
from jumpseat.terminal.line import Line, Strokes
from jumpseat.terminal.pen import BACKGROUND, masks
from jumpseat.terminal.screen import Screen
from jumpseat.terminal.sequences import Action, action_for, ignore
from jumpseat.terminal.syntax import AFTER_ESCAPE, MAX_SEQUENCE, is_unfinished

_CACHED_EFFECTS = 16_384
_CACHED_LENGTH = 96
_MAX_STROKES = 200  # that a row may have waiting when the cursor comes back to it

# Sequences that only set the pen or move the cursor. A run of them is taken as one, and so is the erasing to
# the row's end that often comes just before.
_LIGHT = r"(?:\[[0-9:;]{0,60}+[mHCGd]|\(B)"
_RUN = rf"(?:{_LIGHT}|\[K)(?:\x1b{_LIGHT}){{0,7}}+"
_ERASE = "\x1b[K"
_is_run = re.compile(rf"\x1b{_RUN}").fullmatch
# It opens with a plain set of characters, which the regex engine skips to quickly.
_split = re.compile(rf"([\x00-\x1f\x7f](?:(?<=\x1b)(?:{_RUN}|{AFTER_ESCAPE})|(?<=\r)\n|))").split

# The row and column to go to, counted from 1, then how far to the right. 0 is no change.
_Move = tuple[int, int, int]
# An action; or, for a run, None, whether it erases, its pen's `keep` and `add`, and its move. A class would
# unpack too slowly.
_Effect = tuple[Action | None, bool, int, int, _Move | None]
_effects: dict[str, _Effect] = {}


def parse(screen: Screen, text: str) -> str:
    """Applies `text`, and returns the unfinished sequence at its end, to be put before the next text."""
    parts = _split(text)
    unfinished = ""
    if len(parts) > 1 and not parts[-1] and is_unfinished(parts[-2]):
        # One character past the limit is enough to remember that it was too long.
        unfinished = parts[-2][: MAX_SEQUENCE + 1]
        del parts[-2:]
    parts.append("\0")  # It does nothing, but as an action it gives the screen its cursor and pen back.
    _apply(screen, parts)
    return unfinished


def _apply(screen: Screen, parts: list[str]) -> None:
    """Takes text and sequences by turns. Between actions, the cursor and the pen are held in variables."""
    cursor, known, columns, lines = screen.cursor, _effects.get, screen.columns, screen.lines
    x, y, pen = cursor.x, cursor.y, screen.pen
    is_direct = screen.draws_directly()
    strokes: Strokes | None = None  # those of the cursor's row, once it is written to
    pieces = iter(parts)
    for text, sequence in zip(pieces, pieces, strict=False):
        if text:
            end = x + len(text)
            if is_direct and end <= columns and (text.isascii() or is_narrow(text)):
                if strokes is None:
                    line = screen.grid[y]
                    if type(line) is not Line or len(line.strokes) > _MAX_STROKES:
                        line = screen.edit(y)
                    strokes = line.strokes
                span = x * columns + end
                if span in strokes:
                    del strokes[span]  # The new one must come last.
                strokes[span] = x, text, pen
                x = end
            else:
                cursor.x, cursor.y, screen.pen = x, y, pen
                screen.draw(text)
                x, y, strokes = cursor.x, cursor.y, None

        action, erases, keep, add, move = known(sequence) or _learn(sequence)
        if action is None and is_direct:
            if erases and strokes is not None and 0 < x < columns and not pen & BACKGROUND:
                strokes.pop(-x, None)
                strokes[-x] = x, "", 0
            elif erases:
                cursor.x, cursor.y, screen.pen, strokes = x, y, pen, None
                screen.erase_in_line()
            if keep != -1:  # Pens are large numbers, so this saves making two.
                pen = pen & keep | add if keep else add
            if move:
                row, column, right = move
                if row:
                    y, strokes = (row if row < lines else lines) - 1, None
                if column or right:
                    x = (column - 1 if column else x) + right
                    if x >= columns:
                        x = columns - 1
        else:
            cursor.x, cursor.y, screen.pen = x, y, pen
            if action is None:
                for step in _steps_of_run(sequence):
                    step(screen)
            else:
                action(screen)
            cursor = screen.cursor  # A reset makes a new one.
            x, y, pen, strokes = cursor.x, cursor.y, screen.pen, None
            is_direct = screen.draws_directly()


def _learn(sequence: str) -> _Effect:
    if len(sequence) > MAX_SEQUENCE:
        return ignore, False, 0, 0, None
    effect = _effect_of_run(sequence) if _is_run(sequence) else (action_for(sequence), False, 0, 0, None)
    if len(sequence) <= _CACHED_LENGTH:
        if len(_effects) >= _CACHED_EFFECTS:
            _effects.clear()
        _effects[sequence] = effect
    return effect


@lru_cache(maxsize=1024)
def _steps_of_run(run: str) -> list[Action]:
    return [action_for("\x1b" + rest) for rest in run.split("\x1b")[1:]]


def _effect_of_run(run: str) -> _Effect:
    keep, add = -1, 0
    row = column = right = 0
    for sequence in run.split("\x1b")[1:]:
        parameters, final = sequence[1:-1], sequence[-1]
        if final == "m":
            kept, added = masks(parameters)
            keep, add = keep & kept, add & kept | added
        elif final not in "BK" and ":" not in parameters:
            first, second, *_ = (int(field or 0) or 1 for field in f"{parameters};".split(";"))
            if final == "H":
                row, column, right = first, second, 0
            elif final == "G":
                column, right = first, 0
            elif final == "d":
                row = first
            else:
                right += first
    return None, run.startswith(_ERASE), keep, add, (row, column, right) if row or column or right else None
