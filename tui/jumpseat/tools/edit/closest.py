"""Measures how alike lines are, and shows the closest text to an edit that matches nothing."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from jumpseat.bulk import shown
from jumpseat.errors import JumpseatError
from jumpseat.tools.files.content import PLAIN_SIGNS

_MAX_COMPARED = 400  # characters of a line
_MAX_SCANNED = 50_000  # lines that are searched for words in common
_CANDIDATES = 10
_LINES_COMPARED = 20
_LINES_QUOTED = 30
_TOKEN = re.compile(r"\w+|\ufffd+|\S")


def tokens(line: str) -> list[str]:
    """Words and signs, without the spacing between them and with plain quotes and dashes."""
    return _TOKEN.findall(line.translate(PLAIN_SIGNS))


def token_spans(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _TOKEN.finditer(text)]


def likeness(one: str, other: str) -> float:
    """From 0 to 1. What lies past the part that is compared counts as different."""
    if one == other:
        return 1
    blocks = SequenceMatcher(None, one[:_MAX_COMPARED], other[:_MAX_COMPARED]).get_matching_blocks()
    return 2 * sum(block.size for block in blocks) / (len(one) + len(other))


def not_found(lines: Sequence[str], bare: Sequence[str], wanted: Sequence[str]) -> JumpseatError:
    """`bare` is the file's `lines` trimmed, and `wanted` the trimmed lines of the old text."""
    message = "old_string is not in the file. Nothing was changed."
    hint = "Read the file again with compute_read_file, and copy the text from there."
    if (at := _closest(bare, wanted)) is None:
        return JumpseatError("invalid_argument", message, hint=hint)
    block = bare[at : at + len(wanted)]
    first = next((number for number, line in enumerate(block) if line != wanted[number]), None)
    if first is not None:
        why = f"first differs at line {at + first + 1}"
    else:
        why = "is cut short by the end of the file" if len(block) < len(wanted) else "differs in white space"
    skipped = max(0, (first or 0) - _LINES_QUOTED // 2)
    quoted = ["…"] * bool(skipped) + list(lines[at : at + len(block)][skipped : skipped + _LINES_QUOTED])
    message += f" The closest text is at line {at + 1}, and {why}:\n"
    message += "".join(f"{shown(line[:_MAX_COMPARED])}\n" for line in quoted)
    return JumpseatError("invalid_argument", message, hint=hint, details={"closest_line": at + 1})


def _closest(bare: Sequence[str], wanted: Sequence[str]) -> int | None:
    offsets = {line: offset for offset, line in reversed(list(enumerate(wanted))) if line}
    if not offsets:
        return None
    same: Counter[int] = Counter()
    for number, line in enumerate(bare):
        if line in offsets:
            same[max(0, number - offsets[line])] += len(line)
    longest = max(offsets, key=len)
    words = _words(longest)
    overlaps = [
        (len(words & its) / len(words | its), -at)
        for at, line in enumerate(bare[offsets[longest] : _MAX_SCANNED])
        if (its := _words(line))
    ]
    candidates = {at for at, _ in same.most_common(_CANDIDATES)}
    candidates |= {-at for _, at in sorted(overlaps)[-_CANDIDATES:]}

    def score(at: int) -> float:
        pairs = zip(wanted, bare[at : at + _LINES_COMPARED], strict=False)
        return sum(likeness(one, other) * len(one) for one, other in pairs)

    return max(sorted(candidates), key=score, default=None)


def _words(line: str) -> set[str]:
    return set(_TOKEN.findall(line[:_MAX_COMPARED].lower()))
