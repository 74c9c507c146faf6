"""Reads JSON values from a file, one a line or indented, and the times and arguments in them."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from jumpseat.errors import JumpseatError
from jumpseat.journal import layout
from jumpseat.protocol.records import Json
from jumpseat.text import decoded, human_size, one_line

MAX_TEXT = 4 << 30
MAX_DOCUMENT = 64 << 20  # one that is not written a value to a line, and so has to be held whole
MAX_USELESS_LINES = 10_000  # in a row
_MAX_NOTICES = 10
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_BETWEEN = re.compile(r"(?:[\s,]+|#[^\n]*)*+")
_TORN_CHARACTER = ("unexpected end of data", "truncated data")  # as the UTF-8 and UTF-16 codecs say it


def refusal(cause: str, hint: str | None = None, code: str = "invalid_argument") -> JumpseatError:
    """An error that completes the sentence "Cannot open FILE:"."""
    return JumpseatError(code, f"{cause}.", hint=hint)


class JsonValues:
    """Iterate over it once. It skips blank lines, comments and, with a notice, lines that are not JSON."""

    def __init__(self, file: IO[bytes]) -> None:
        self._text = decoded(file)
        self.line = 0
        self.skipped = 0
        self.notices: list[str] = []
        self._useless = 0
        self._read = 0

    def skip(self, why: str) -> None:
        """Notes that the current line is left out."""
        self.skipped += 1
        self.note(f"Line {self.line} {why}, and is skipped.")
        self._count_useless()

    def note(self, text: str) -> None:
        if len(self.notices) < _MAX_NOTICES:
            self.notices.append(text)
        elif len(self.notices) == _MAX_NOTICES:
            self.notices.append("More lines are skipped than are listed here.")

    def __iter__(self) -> Iterator[Any]:
        first = True
        while line := self._next(layout.MAX_LINE):
            self.line += 1
            if len(line) == layout.MAX_LINE:
                cause = f"line {self.line} is longer than {human_size(layout.MAX_LINE)}"
                raise refusal(cause, code="limit_exceeded")
            text = line.strip()
            if not text or text[0] == "#":
                self._count_useless()
                continue
            try:
                value, end = _LENIENT.raw_decode(text)
                if text[0] not in "[{":
                    raise ValueError
            except (ValueError, RecursionError):
                if first and text[0] in "[{":
                    yield from self._document(line)
                    return
                self.skip("is not JSON" if line.endswith("\n") else "is torn")
                continue
            first, skipped = False, self.skipped
            yield value
            if self.skipped == skipped:
                self._useless = 0
            if end < len(text):
                yield from self._values(text[end:])

    def _document(self, start: str) -> Iterator[Any]:
        rest = []
        size = 0
        while line := self._next(MAX_DOCUMENT):
            rest.append(line)
            size += len(line)
            if size >= MAX_DOCUMENT or len(rest) > MAX_DOCUMENT // 16:
                cause = f"it is a JSON document of over {human_size(MAX_DOCUMENT)}"
                raise refusal(cause, "Convert it to a form with one event a line.", "limit_exceeded")
        yield from self._values(start + "".join(rest), whole=True)

    def _values(self, text: str, whole: bool = False) -> Iterator[Any]:
        position = counted = 0
        while (position := _BETWEEN.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            self.line += text.count("\n", counted, position)
            counted = position
            try:
                value, position = _LENIENT.raw_decode(text, position)
            except (ValueError, RecursionError) as error:
                if whole and position <= len(text) - len(text.lstrip()):
                    where = self.line + getattr(error, "lineno", 1) - 1
                    why = getattr(error, "msg", "too deep or too large")
                    raise refusal(f"its JSON is broken or cut short at line {where} ({why})") from error
                self.skip("is not JSON")
                position = text.find("\n", position) + 1 or len(text)
            else:
                yield value

    def _next(self, limit: int) -> str:
        try:
            line = self._text.readline(limit)
        except (EOFError, zlib.error):
            if not self.line:
                raise
            self.note(f"The compressed file breaks off after line {self.line}.")
            return ""
        except UnicodeDecodeError as error:
            if error.reason not in _TORN_CHARACTER:
                hint = "If it is a recording, save it as UTF-8."
                raise refusal("it is not text in UTF-8 or UTF-16", hint) from error
            self.note(f"Line {self.line + 1} is torn, and is skipped.")
            return ""
        self._read += len(line)
        if self._read > MAX_TEXT:
            raise refusal(f"it holds more than {human_size(MAX_TEXT)} of text", code="limit_exceeded")
        return line

    def _count_useless(self) -> None:
        self._useless += 1
        if self._useless > MAX_USELESS_LINES:
            raise refusal(f"{MAX_USELESS_LINES:,} lines in a row, up to line {self.line}, hold no event")


def sentence(arguments: Json) -> str:
    """A call's summary."""
    given = (f"{k}={json.dumps(v, ensure_ascii=False)[:200]}" for k, v in arguments.items() if v is not None)
    return one_line(" ".join(given))


def time_in(value: object) -> float | None:
    """From ISO 8601, or from seconds or milliseconds since the epoch."""
    try:
        if isinstance(value, int | float):
            seconds = value / 1000 if value > 1e11 else float(value)
        else:
            moment = datetime.fromisoformat(str(value).strip().removesuffix(" UTC").upper())
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None
    return seconds if 0 < seconds < layout.MAX_TIME else None


def modified(path: Path) -> float:
    """The start of a recording that gives no time. It is never 0, which stands for none."""
    return max(1.0, path.stat().st_mtime)
