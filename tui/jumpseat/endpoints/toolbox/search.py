"""Ranks tools and skills for a few words, by BM25 over names, descriptions and parameters."""

from __future__ import annotations

import functools
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\x00-\x7f]+")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a an and are at be by can do for from how i in into is it me my of on or that the this to with",
    )
)
_MAX_TEXT = 4000
_SATURATION, _LENGTH_EFFECT = 1.6, 0.4
_NAME_WEIGHT, _GIST_WEIGHT, _SYNONYM_WEIGHT = 6, 2, 0.6
# Words that agents and the authors of tools use for the same thing.
_ALIKE = (
    "screenshot capture picture image",
    "click tap",
    "type enter write input fill",
    "key keyboard hotkey shortcut keystroke",
    "launch start open",
    "close quit kill terminate stop",
    "navigate go visit url website",
    "exec execute run evaluate command",
    "app application program",
    "search find grep",
    "edit replace change",
    "mouse cursor pointer",
    "where position location",
    "list show enumerate",
    "dialog alert popup",
    "size resolution dimensions",
)


class Document(NamedTuple):
    name: str
    description: str
    parameters: str = ""


def rank(query: str, documents: Sequence[Document]) -> list[int]:
    """The indexes of the documents that match, best first."""
    counts = [_counts(document) for document in documents]
    lengths = [count.total() for count in counts]
    mean = max(sum(lengths) / max(len(lengths), 1), 1)
    scores = [0.0] * len(documents)
    asked = set(_terms(query))
    for term in asked:
        best = [0.0] * len(documents)
        for word, weight in ((term, 1.0), *((other, _SYNONYM_WEIGHT) for other in _synonyms().get(term, ()))):
            holders = [index for index, count in enumerate(counts) if word in count]
            rarity = math.log(1 + (len(counts) - len(holders) + 0.5) / (len(holders) + 0.5))
            for index in holders:
                times = counts[index][word]
                damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * lengths[index] / mean)
                best[index] = max(best[index], weight * rarity * times / (times + damping))
        scores = [score + gain for score, gain in zip(scores, best, strict=True)]
    for index, document in enumerate(documents):
        # Of two that match alike, the one whose whole name was asked for is the one meant.
        name = set(_terms(document.name))
        scores[index] *= 1 + 0.5 * len(name & asked) / max(len(name), 1)
        if query.strip().casefold().endswith(document.name.casefold()) and " " not in query.strip():
            scores[index] += 100 + len(document.name)
    return sorted((index for index, score in enumerate(scores) if score), key=lambda index: -scores[index])


@functools.lru_cache(maxsize=4096)
def _counts(document: Document) -> Counter[str]:
    text = document.description[:_MAX_TEXT]
    gist = re.split(r"\.\s|\n", text, maxsplit=1)[0]
    weighted = _terms(document.name) * _NAME_WEIGHT + _terms(gist) * _GIST_WEIGHT
    return Counter(weighted + _terms(text) + _terms(document.parameters[:_MAX_TEXT]))


@functools.cache
def _synonyms() -> dict[str, list[str]]:
    groups = [_terms(group) for group in _ALIKE]
    return {word: [other for other in group if other != word] for group in groups for word in group}


def _terms(text: str) -> list[str]:
    return [_stem(word) for word in map(str.casefold, _WORD.findall(text)) if word not in _FILLER]


def _stem(word: str) -> str:
    stem = re.sub(r"(?<=\w{3})(ing|ed|es|(?<!s)s|e)$", "", word)
    return re.sub(r"(\w)\1$", r"\1", stem)
