"""Finds the moments at which words appeared on a recorded desktop."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.journal import texts
from jumpseat.journal.recording import Recording
from jumpseat.protocol.page import ScreenText, Words

# Text may follow its picture, so words have not gone unless there was no text for this long.
TEXTLESS_SECONDS = 5.0
_JOINT = "\x1f"  # between two stretches of a line: a blank, or the middle of a word
_REMEMBERED = 10_000  # texts that are not read again when they come back


class Appearance(NamedTuple):
    event: int  # the frame's number
    before: str
    match: str
    after: str


_Matches = dict[str, tuple[str, str, str]]  # by the place on the screen: the match between its neighbours


class Appearances:
    """Words appear when the page, address, title or dialog has them, and did not in the frame before."""

    def __init__(self, recording: Recording, wanted: str, fold: Callable[[str], str], context: int) -> None:
        self._recording, self._fold, self._context = recording, fold, context
        self._squeezed = _squeezed(wanted)
        # A line may break anywhere, as it does in Chinese or in a long address.
        words = (f"[\n{_JOINT}]?".join(map(re.escape, word)) for word in wanted.split())
        self._pattern = re.compile(r"\s+".join(f"({word})" for word in words))
        self._known: dict[str, _Matches] = {}

    def on(self, computer: str, stop: Callable[[], bool]) -> Iterator[Appearance]:
        times = self._recording.times
        shown: _Matches = {}
        textless_since = None
        for event, id in self._recording.texts[computer] if self._squeezed else ():
            if stop():
                return
            if id is None:
                textless_since = times[event]
                continue
            if textless_since is not None and times[event] - textless_since >= TEXTLESS_SECONDS:
                shown = {}
            matches = self._matches(id)
            if new := [match for place, match in matches.items() if place not in shown]:
                yield Appearance(event, *new[0])
            shown, textless_since = matches, None

    def _matches(self, id: str) -> _Matches:
        if id not in self._known:
            if len(self._known) == _REMEMBERED:
                self._known.clear()
            try:
                self._known[id] = dict(self._search(texts.get_unbounded(self._recording.folder, id)))
            except JumpseatError:
                self._known[id] = {}
        return self._known[id]

    def _search(self, text: ScreenText) -> Iterator[tuple[str, tuple[str, str, str]]]:
        places = {}
        stretches = text.words + text.recognised
        # Laying text out is slow, and most frames do not have the words at all.
        if self._squeezed in self._fold(_squeezed("".join([words.text for words in stretches]))):
            places["screen"] = _laid_out(stretches)
        if page := text.page:
            places |= {"dialog": page.dialog.message if page.dialog else ""}
            places |= {"title": page.title, "address": page.url}
        for place, whole in places.items():
            if found := self._pattern.search(self._fold(whole)):
                before = whole[max(0, found.start() - self._context) : found.start()].rpartition("\n")[2]
                match = " ".join(
                    _squeezed(whole[slice(*found.span(n + 1))]) for n in range(len(found.groups()))
                )
                after = whole[found.end() : found.end() + 4 * self._context].partition("\n")[0]
                yield place, (before.replace(_JOINT, " "), match, after.replace(_JOINT, " "))


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _laid_out(stretches: Sequence[Words]) -> str:
    pieces = [words.text for words in stretches[:1]]
    for before, words in pairwise(stretches):
        pieces += _between(before, words), words.text
    return "".join(pieces)


def _between(first: Words, second: Words) -> str:
    _, top, _, height = first.box
    return _JOINT if top <= second.box[1] + second.box[3] // 2 <= top + height else "\n"
