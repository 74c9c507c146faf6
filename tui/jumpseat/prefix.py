"""The one place that knows how a computer's prefix turns a tool's own name into a served name."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from jumpseat.errors import JumpseatError

MAX_LENGTH = 16
MAX_SERVED_NAME = 64
_WORD = re.compile(r"(?<![\w-])\w+\*?(?![\w*-])")


def prefix_for(name: str) -> str:
    """As much of a computer's name as fits, and the separator."""
    return f"{name[: MAX_LENGTH - 1]}_"


@dataclass(frozen=True)
class Prefix:
    """A valid prefix, separator included. It may be empty."""

    text: str

    def __post_init__(self) -> None:
        cleaned = re.sub(r"[^A-Za-z0-9_-]", "_", self.text)
        if cleaned != self.text:
            problem = "may hold only letters, digits, '_' and '-'"
        elif len(self.text) > MAX_LENGTH:
            problem = f"has {len(self.text)} characters, and the limit is {MAX_LENGTH}"
        else:
            return
        suggestion = cleaned[: MAX_LENGTH - 1].rstrip("_") + "_"
        raise JumpseatError(
            "invalid_argument", f"The prefix {self.text!r:.80} {problem}.", hint=f"Try {suggestion!r}."
        )

    def serve(self, own_name: str) -> str:
        return self.text + own_name

    def own(self, served_name: str) -> str | None:
        """The name without this prefix, or None when it does not start with it."""
        return served_name[len(self.text) :] if served_name.startswith(self.text) else None

    def rewrite(self, text: str, own_names: Collection[str]) -> str:
        """Jumpseat's own text with served names in place of `own_names` and families such as `computer_*`."""
        pieces, done = [], 0
        for start, _ in self.mentions(text, own_names):
            pieces += [text[done:start], self.text]
            done = start
        return "".join(pieces) + text[done:]

    @staticmethod
    def mentions(text: str, names: Collection[str]) -> Iterator[tuple[int, int]]:
        """Where `text` holds one of `names`, or a family of them, as a whole word."""
        for found in _WORD.finditer(text):
            word = found[0]
            family = word.endswith("_*") and any(name.startswith(word[:-1]) for name in names)
            if family or word in names:
                yield found.span()
