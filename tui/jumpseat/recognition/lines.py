"""Turns tesseract's table of words into stretches of text, without those that it only guessed at."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from jumpseat.protocol.page import MAX_STRETCH, MAX_WORDS, Box, Words
from jumpseat.recognition.pixels import Prepared

# Of 100. Borders, icons and photographs come out as a letter or two, so a short stretch has to be surer.
WORD_CONFIDENCE = 20
STRETCH_CONFIDENCE = 50
SHORT_CONFIDENCE = 80
_SHORT = 2  # letters
_WORD_LEVEL = "5"
_GAP, _BORDER = 1.5, 1.3  # of a line's height
_BRACKETS = "|()[]{}"


class _Word(NamedTuple):
    line: tuple[str, ...]
    box: Box
    confidence: float
    text: str


def stretches(table: str, picture: Prepared) -> list[Words]:
    found = []
    for _, line in groupby(_words(table, picture), key=lambda word: word.line):
        found += [_joined(run) for run in _runs(list(line)) if _is_credible(run)]
    return found


def in_reading_order(found: Iterable[Words]) -> tuple[Words, ...]:
    rows: list[list[Words]] = []
    for words in sorted(found, key=_middle):
        if rows and _middle(words) - _middle(rows[-1][0]) <= words.box[3] / 2:
            rows[-1].append(words)
        else:
            rows.append([words])
    return tuple(words for row in rows for words in sorted(row, key=lambda words: words.box))[:MAX_WORDS]


def _middle(words: Words) -> float:
    return words.box[1] + words.box[3] / 2


def _words(table: str, picture: Prepared) -> Iterator[_Word]:
    for row in table.split("\n"):
        with contextlib.suppress(ValueError, OverflowError):
            level, *line, _, left, top, width, height, confidence, text = row.split("\t")
            if level == _WORD_LEVEL and text.strip() and float(confidence) >= WORD_CONFIDENCE:
                x, y, across, down = (round(int(n) / picture.scale) for n in (left, top, width, height))
                box = (max(0, picture.left + x), max(0, picture.top + y), across, down)
                yield _Word(line=tuple(line), box=box, confidence=float(confidence), text=text.strip())


def _runs(line: list[_Word]) -> Iterator[list[_Word]]:
    """A line's words, parted at wide gaps and at borders, which are read as tall brackets."""
    height = max((word.box[3] for word in line if word.text.strip(_BRACKETS)), default=0)
    run: list[_Word] = []
    for word in line:
        is_border = not word.text.strip(_BRACKETS) and word.box[3] > _BORDER * height
        if run and (is_border or word.box[0] - run[-1].box[0] - run[-1].box[2] > _GAP * height):
            yield run
            run = []
        if not is_border:
            run.append(word)
    if run:
        yield run


def _is_credible(run: list[_Word]) -> bool:
    letters = sum(character.isalnum() for word in run for character in word.text)
    confidence = sum(word.confidence * len(word.text) for word in run) / sum(len(word.text) for word in run)
    return letters > 0 and confidence >= (SHORT_CONFIDENCE if letters <= _SHORT else STRETCH_CONFIDENCE)


def _joined(run: list[_Word]) -> Words:
    left, top = (min(word.box[axis] for word in run) for axis in (0, 1))
    right, bottom = (max(word.box[axis] + word.box[axis + 2] for word in run) for axis in (0, 1))
    text = " ".join(word.text for word in run)
    return Words(box=(left, top, right - left, bottom - top), text=text[:MAX_STRETCH])
