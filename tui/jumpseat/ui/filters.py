"""What a person types to narrow a list."""

from __future__ import annotations

Words = list[tuple[str, bool]]  # each with whether it is wanted


def words_of(typed: str) -> Words:
    """One that starts with `!` is unwanted."""
    return [(word.removeprefix("!"), word[0] != "!") for word in typed.casefold().split() if word != "!"]


def fits(text: str, words: Words) -> bool:
    text = text.casefold()
    for word, wanted in words:  # noqa: SIM110 - a generator doubles the time of a pass over the log
        if (word in text) is not wanted:
            return False
    return True
