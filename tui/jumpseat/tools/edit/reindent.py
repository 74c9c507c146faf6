"""Moves new text from the indentation that an agent assumed to the one that the file has."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

_USUAL_STEP = 4


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def reindent(pairs: Sequence[tuple[str, str]], new: Sequence[str]) -> list[str] | None:
    """`pairs` holds each line of the old text with the file's. None if the two are not nested alike."""
    levels = [(indentation(old), indentation(real)) for old, real in pairs if old.strip()]
    if (known := _correspondence(levels)) is not None:
        return [_moved(line, known) for line in new]
    # Text that was copied from its first word on lacks the indentation of that line only.
    if levels[0][0] == "" and new and all(old == real for old, real in levels[1:]):
        return [levels[0][1] + new[0] if new[0] and not indentation(new[0]) else new[0], *new[1:]]
    return None


def _width(indent: str) -> int:
    return len(indent.expandtabs(_USUAL_STEP))


def _correspondence(levels: list[tuple[str, str]]) -> dict[str, str] | None:
    """The file's indentation for each of the agent's, shallowest first, if deeper always means deeper."""
    known = dict(sorted(levels, key=lambda level: _width(level[0])))
    if any(_width(known[old]) != _width(real) for old, real in levels):
        return None
    for (old, real), (next_old, next_real) in itertools.pairwise(known.items()):
        grown, really = _width(next_old) - _width(old), _width(next_real) - _width(real)
        if really < 0 or (grown == 0) != (really == 0):
            return None
    return known


def _moved(line: str, known: dict[str, str]) -> str:
    own = indentation(line)
    if not line.strip():
        return line
    if own in known:
        return known[own] + line[len(own) :]
    if all(old == real for old, real in known.items()):
        return line
    levels = list(known.items())
    old, real = next((level for level in reversed(levels) if _width(level[0]) < _width(own)), levels[0])
    span = _width(levels[-1][0]) - _width(levels[0][0])
    scale = (_width(levels[-1][1]) - _width(levels[0][1])) / span if span else 1
    width = max(0, _width(real) + round((_width(own) - _width(old)) * scale))
    has_tabs = any("\t" in real for real in known.values()) or ("\t" in own and not any(known.values()))
    tabs, spaces = divmod(width, _USUAL_STEP) if has_tabs else (0, width)
    return "\t" * tabs + " " * spaces + line[len(own) :]
