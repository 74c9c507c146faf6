"""Tells from a file's bytes what it holds, and turns text to bytes and back without changing any."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from typing import AnyStr

from jumpseat.bulk import SURROGATES
from jumpseat.errors import JumpseatError
from jumpseat.pictures import image_type
from jumpseat.text import human_size

SNIFFED = 8192
UNREADABLE = "\ufffd"
PLAIN_SIGNS = str.maketrans("‘’“”–—\xa0", "''\"\"-- ")
# One string operation keeps the event loop waiting even from a thread, so long texts are worked in pieces.
PIECE = 256 * 1024
# UTF-32's mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


def first_invalid(text: str) -> int | None:
    """Where `text` first has a byte that was not valid in its encoding."""
    if not text.isascii():
        for at in range(0, len(text), PIECE):
            if found := SURROGATES.search(text, at, at + PIECE):
                return found.start()
    return None


def runs_of_lines(text: str) -> Iterator[str]:
    """`text` in pieces that end with a newline, where it has one."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + PIECE) + 1 or len(text)
        yield text[start:end]
        start = end


def pieces(whole: AnyStr, start: int = 0) -> Iterator[AnyStr]:
    return (whole[at : at + PIECE] for at in range(start, len(whole), PIECE))


@dataclass(frozen=True)
class Encoding:
    """UTF-8, unless a byte order mark says otherwise. Invalid bytes travel as lone surrogates."""

    name: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def of(cls, start: bytes, path: str, size: int) -> Encoding:
        """Refuses a file that is not text, by its first bytes."""
        found = next((cls(name, mark) for mark, name in _MARKS.items() if start.startswith(mark)), cls())
        if b"\0" in start[:SNIFFED] and found.name == "utf-8":
            mime = image_type(start)
            what = f"an image ({mime}, " if mime else "a binary file ("
            hint = "Inspect it with compute_exec (file, xxd), or hand it over with compute_download."
            raise JumpseatError(
                "invalid_argument",
                f"{path} is {what}{human_size(size)}), not text.",
                hint="Look at it with compute_view." if mime else hint,
            )
        return found

    @property
    def _errors(self) -> str:
        return "surrogateescape" if self.name == "utf-8" else "surrogatepass"

    def decode(self, data: bytes) -> str:
        return "".join(codecs.iterdecode(pieces(data, len(self.mark)), self.name, self._errors))

    def encode(self, text: str) -> bytes:
        return b"".join([self.mark, *(piece.encode(self.name, self._errors) for piece in pieces(text))])
