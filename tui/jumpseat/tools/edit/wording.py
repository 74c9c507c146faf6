"""Keeps the file's own characters wherever an edit repeats text that it quoted inexactly."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from difflib import SequenceMatcher

from jumpseat.bulk import shown
from jumpseat.diffing import common_ends
from jumpseat.errors import JumpseatError
from jumpseat.tools.edit.closest import token_spans
from jumpseat.tools.files.content import UNREADABLE

MAX_ALIGNED = 500  # words and signs; aligning takes up to cubic time, so of more only the ends are compared


class Rewording:
    """One edit's changes, word by word. They are worked out once, however many places it has."""

    def __init__(self) -> None:
        self._align = functools.cache(_align)

    def apply(self, old: str, new: str, real: str) -> str:
        """`real`, changed as `new` changes `old`. `old` and `real` must have the same `tokens`."""
        if not new or _trimmed(old) == _trimmed(real):
            return new
        return _Change(old, new, self._align(_words(old), _words(new))).apply(real)


def _align(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """For each new token that repeats an old one, or takes an old word's place, the old one's number."""
    head, tail = common_ends(old, new)
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    runs = [(0, 0, head)]
    if len(before) * len(after) <= MAX_ALIGNED**2:
        for at, to, size in SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks():
            # A quote that is alike with no word beside it may well be another quote.
            if any(map(_is_word, before[at : at + size])):
                runs.append((head + at, head + to, size))
    runs += [(len(old) - tail, len(new) - tail, tail), (len(old), len(new), 0)]
    sources: dict[int, int] = {}
    for (at, to, size), (next_at, next_to, _) in itertools.pairwise(runs):
        if _shape(old[at + size : next_at]) == _shape(new[to + size : next_to]):
            size = next_at - at
        sources |= {to + step: at + step for step in range(size)}
    return sources


class _Change:
    def __init__(self, old: str, new: str, sources: dict[int, int]) -> None:
        self._old, self._new = _words(old), _words(new)
        self._old_gaps, self._new_gaps = _gaps(old), _gaps(new)
        self._sources = sources
        self._kept = {at: source for at, source in sources.items() if self._new[at] == self._old[source]}
        self._dropped = set(range(len(self._old))) - set(self._kept.values())
        self._added = {word for at, word in enumerate(self._new) if at not in self._kept}

    def apply(self, real: str) -> str:
        words, gaps = _words(real), _gaps(real)
        self._refuse_doubt(words)
        pieces = []
        for at, word in enumerate(self._new):
            gap, source = self._new_gaps[at], self._sources.get(at)
            # The space around a line is the caller's to fit.
            if at and source and gap == self._old_gaps[source] and "\n" not in gap:
                gap = gaps[source]
            pieces += [gap, words[self._kept[at]] if at in self._kept else word]
        return "".join([*pieces, self._new_gaps[-1]])

    def _refuse_doubt(self, real: Sequence[str]) -> None:
        for at in sorted(self._dropped):
            if real[at] != self._old[at] and self._old[at] in self._added:
                raise _in_doubt(real[at], self._old[at])
        # Runs of bytes that show alike can be told apart only by their order.
        unreadable = {word: at for at, word in enumerate(real) if self._old[at].startswith(UNREADABLE)}
        if len(unreadable) > len(set(map(len, unreadable))) and UNREADABLE in "".join(self._new):
            for word in (self._old[at] for at in self._dropped):
                if word.startswith(UNREADABLE) or (_is_word(word) and word in self._added):
                    raise unreadable_moved()


def _in_doubt(real: str, quoted: str) -> JumpseatError:
    if quoted.startswith(UNREADABLE):
        return unreadable_moved()
    message = f"The file has {real} where old_string has {quoted}, and new_string could mean either."
    hint = "Copy the file's own quotes and dashes into both."
    return JumpseatError("invalid_argument", f"{message} Nothing was changed.", hint=hint)


def unreadable_moved() -> JumpseatError:
    return JumpseatError(
        "invalid_argument",
        "U+FFFD stands for bytes of the file that are not UTF-8, and it is not clear which ones "
        "new_string means, so letters could be lost. Nothing was changed.",
        hint="Edit only the text around them, or use compute_exec (iconv, sed).",
    )


def _words(text: str) -> tuple[str, ...]:
    return tuple(text[start:end] for start, end in token_spans(shown(text)))


def _gaps(text: str) -> list[str]:
    """The space before each token, and then after the last."""
    edges = [0, *itertools.chain.from_iterable(token_spans(shown(text))), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _trimmed(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n")]


def _is_word(token: str) -> bool:
    return token[0].isalnum() or token[0] == "_"


def _shape(words: Sequence[str]) -> list[str]:
    return ["" if _is_word(word) else word for word in words]
