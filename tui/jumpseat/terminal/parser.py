"""Splits a program's output into text and control sequences, and applies them to a screen.

It takes the place of pyte's stream, which works a character at a time and passes on sequences that the screen
cannot take.
"""

from __future__ import annotations

import re

from jumpseat.terminal.screen import Screen
from jumpseat.terminal.sequences import Action, action_for, ignore
from jumpseat.terminal.syntax import AFTER_ESCAPE, MAX_SEQUENCE, is_unfinished

_CACHED_ACTIONS = 16_384
_CACHED_LENGTH = 64

# It opens with a plain set of characters, which the regex engine skips to quickly.
_split = re.compile(rf"([\x00-\x1f\x7f](?:(?<=\x1b)(?:{AFTER_ESCAPE})|(?<=\r)\n|))").split
_actions: dict[str, Action] = {}


def parse(screen: Screen, text: str) -> str:
    """Applies `text`, and returns the unfinished sequence at its end, to be put before the next text."""
    parts = _split(text)
    last = parts.pop()
    unfinished = ""
    if parts and not last and is_unfinished(parts[-1]):
        # One character past the limit is enough to remember that it was too long.
        unfinished = parts.pop()[: MAX_SEQUENCE + 1]
        last = parts.pop()
    draw, known = screen.draw, _actions.get
    pieces = iter(parts)
    for plain, sequence in zip(pieces, pieces, strict=False):
        if plain:
            draw(plain)
        (known(sequence) or _learn(sequence))(screen)
    if last:
        draw(last)
    return unfinished


def _learn(sequence: str) -> Action:
    if len(sequence) > MAX_SEQUENCE:
        return ignore
    action = action_for(sequence)
    if len(sequence) <= _CACHED_LENGTH:
        if len(_actions) >= _CACHED_ACTIONS:
            _actions.clear()
        _actions[sequence] = action
    return action
