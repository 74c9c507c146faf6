"""Masks given texts in events, terminal output and desktops' text, keeping every screen's layout."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any
from urllib.parse import quote, quote_plus

import msgspec
from wcwidth import wcwidth

from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs
from jumpseat.journal.casts import Step
from jumpseat.protocol import events as ev
from jumpseat.protocol.page import Dialog, Page, ScreenText, Words
from jumpseat.protocol.records import ChangeSet, PageEffect, ServerLine, ToolResult
from jumpseat.terminal.syntax import AFTER_ESCAPE
from jumpseat.text import one_line

MAX_TEXT = 8192
MIN_FRAGMENT = 4  # the shortest start or end of a text that is masked where a string breaks off
MAX_DEPTH = 100  # of JSON
TOO_DEEP = "[Left out of this export: it is nested too deeply to be redacted.]"

_BATCH = 1 << 20
_OVERLAP = 128 << 10
_SEQUENCE = rf"\x1b(?>{AFTER_ESCAPE})"
# What a terminal puts between two characters that a reader sees side by side: colours and cursor moves, line
# ends, the space with which readline wraps a line, and a typo that is rubbed out.
_UNSEEN = rf"{_SEQUENCE}|[\x00-\x08\x0a-\x1a\x1c-\x1f]| (?=\r)|[!-~](?:\x08 \x08|\x08\x1b\[K)"
_SEEN = re.compile(rf"({_SEQUENCE})|[^\x00-\x20]")
_BLANK = re.compile(r"[\s\xad\u200b]")
_KEPT_IN_A_URL = "!$&()*+,/:;=?@[]"  # by a browser, unless it sends a form
# The fields that hold a word of the format or an id, which a reader needs as they are.
_STRUCTURE = frozenset(
    ("id", "run", "offsets", "before", "after", "blob", "picture", "picture_text", "pictures", "seen_by")  # noqa: RUF005
    + ("desktop", "ending", "kind", "level", "needs_input", "outcome", "role", "status")
    + ("by", "calls", "change", "led_by")
)


class Redactor:
    """Each character becomes an asterisk of the same width. `counts` says how often each text was found."""

    def __init__(self, texts: Sequence[str]) -> None:
        for text in texts:
            if not _words(text) or len(text) > MAX_TEXT:
                message = f"A text to redact has from 1 to {MAX_TEXT} characters, not counting blanks."
                raise JumpseatError("invalid_argument", message, hint="Is a shell variable unset?")
        self.counts = [0] * len(texts)
        self._texts = [text.strip() for text in texts]
        self._spellings = [(number, form) for number, text in enumerate(self._texts) for form in _forms(text)]
        self._patterns = [(number, _pattern(form)) for number, form in self._spellings]

    def mask(self, text: str, *, count: bool = True) -> str:
        return self._masked(text, text, len(text) if count else 0)

    def event(self, event: ev.AnyEvent) -> ev.AnyEvent:
        masked: ev.AnyEvent = self._record(blobs.without_repeats(event))
        return masked

    def screen(self, text: ScreenText) -> ScreenText:
        words, recognised = self._stretches(text.words), self._stretches(text.recognised)
        return ScreenText(words=words, page=self._record(text.page), recognised=recognised)

    def changes(self, changes: ChangeSet) -> ChangeSet:
        files = [(self._record(msgspec.structs.replace(file, diff="")), file.diff) for file in changes.files]
        masked = tuple(msgspec.structs.replace(file, diff=self._diff(diff)) for file, diff in files)
        return msgspec.structs.replace(changes, files=masked)

    def output(self, steps: Iterable[Step]) -> Iterator[Step]:
        """The same events, with a text masked even where it is spread over many."""
        held: list[Step] = []
        masked = ""
        size = 0
        for step in steps:
            held.append(step if step.code == "o" else step._replace(data=self._label(step)))
            size += len(step.data) + 1
            if size >= _BATCH:
                keep, size = len(held), 0
                while size < _OVERLAP:
                    keep -= 1
                    size += len(held[keep].data) + 1
                ready, masked = self._batch(held, keep, masked)
                held, size = held[keep:], 0
                yield from ready
        yield from self._batch(held, len(held), masked)[0]

    def _stretches(self, stretches: Sequence[Words]) -> tuple[Words, ...]:
        """A text may go on in the next stretch, and recognition may put blanks anywhere in it."""
        whole = "\n".join(words.text for words in stretches)
        masked = self._masked(_BLANK.sub("\n", whole), whole, len(whole))
        masked = self._masked(whole, masked, 0)  # for a text that has an unusual blank of its own
        done, at = [], 0
        for words in stretches:
            text = self._pieces(words.text, masked[at : at + len(words.text)])
            done.append(msgspec.structs.replace(words, text=text))
            at += len(words.text) + 1
        return tuple(done)

    def _diff(self, diff: str) -> str:
        """A text of several lines has a sign before each, and a hunk may show only some of them."""
        lines = diff.split("\n")
        bodies = "\n".join("" if line.startswith("@") else line[1:] for line in lines)
        has_parts = any("\n" in text for text in self._texts)
        done = []
        for line, masked in zip(lines, self._cut_short(bodies).split("\n"), strict=True):
            if line.startswith("@"):
                done.append(line)
            else:
                done.append(line[:1] + (self._pieces(line[1:], masked) if has_parts else masked))
        return "\n".join(done)

    def _pieces(self, text: str, masked: str) -> str:
        """Also masks what shows of a text whose rest is in another column, or out of view."""
        start, end = len(text) - len(text.lstrip()), len(text.rstrip().removesuffix("…"))
        if len(piece := text[start:end]) < MIN_FRAGMENT:
            return masked
        if any(piece in secret for secret in self._texts):
            return masked[:start] + "".join(map(_star, piece)) + masked[end:]
        return masked[:start] + self._edges(piece, masked[start:end]) + masked[end:]

    def _label(self, step: Step) -> str:
        return self.mask(step.data) if step.code == "m" else step.data

    def _batch(self, held: list[Step], ready: int, masked: str) -> tuple[list[Step], str]:
        """The first `ready` events masked, and the text of the rest as masked so far."""
        text = "".join(step.data for step in held if step.code == "o")
        final = sum(len(step.data) for step in held[:ready] if step.code == "o")
        masked = self._masked(text, masked + text[len(masked) :], final)
        done, at = [], 0
        for step in held[:ready]:
            if step.code == "o":
                step = step._replace(data=masked[at : at + len(step.data)])
                at += len(step.data)
            done.append(step)
        return done, masked[at:]

    def _masked(self, text: str, onto: str, counted: int) -> str:
        """Searches `text` and masks `onto`, so that one text's mask cannot hide another that overlaps it."""
        changes: dict[int, str] = {}
        starts: set[tuple[int, int]] = set()
        for number, pattern in self._patterns:
            position = 0
            while found := pattern.search(text, position):
                position = found.start() + 1
                starts.add((number, found.start()))
                for seen in _SEEN.finditer(text, *found.span()):
                    if not seen[1]:
                        changes[seen.start()] = _star(seen[0])
        for number, start in starts:
            self.counts[number] += start < counted
        if not changes:
            return onto
        cells = list(onto)
        for index, star in changes.items():
            cells[index] = star
        return "".join(cells)

    def _record(self, value: Any, *, may_be_cut: bool = False) -> Any:
        """What comes from a page or a reply `may_be_cut` anywhere, with no `…` to show it."""
        if isinstance(value, ToolResult):
            content = [self._block(block) for block in value.content]
            structured, meta = self._json(value.structured), self._json(value.meta)
            return msgspec.structs.replace(value, content=content, structured=structured, meta=meta)
        if isinstance(value, ServerLine):  # A text of several lines is spread over as many of these.
            has_parts = any("\n" in text for text in self._texts)
            masked = self._json(value.text)
            text = self._pieces(value.text, masked) if has_parts else masked
            return msgspec.structs.replace(value, text=text, level=self.mask(value.level))
        if isinstance(value, msgspec.Struct):
            mask = partial(
                self._record, may_be_cut=isinstance(value, Page | Dialog | PageEffect | ev.CallExplained)
            )
            changes = {
                name: (self._json if name in ("arguments", "form") else mask)(getattr(value, name))
                for name in value.__struct_fields__
                if name not in _STRUCTURE
            }
            return msgspec.structs.replace(value, **changes)
        if isinstance(value, tuple):
            return tuple(self._record(item, may_be_cut=may_be_cut) for item in value)
        if isinstance(value, str):
            return self._json(value) if may_be_cut else self._cut_short(value)
        return value

    def _block(self, block: dict[str, Any]) -> dict[str, Any]:
        return {key: item if key in ("type", "blob") else self._json(item) for key, item in block.items()}

    def _json(self, value: Any, depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            return TOO_DEEP
        if isinstance(value, dict):
            return {self.mask(key): self._json(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self._json(item, depth + 1) for item in value]
        if isinstance(value, str):
            return self._edges(value, self._cut_short(value))
        if isinstance(value, int | float) and not isinstance(value, bool):
            return value if (masked := self.mask(str(value))) == str(value) else masked
        return value

    def _cut_short(self, text: str) -> str:
        """Also masks what is left of a text where a longer one was shortened."""
        masked = self.mask(text)
        for found in re.finditer("…", text):
            end = found.start()
            for _, form in self._spellings:
                if size := _overlap(text[max(0, end - len(form)) : end], form):
                    masked = masked[: end - size] + "*" * size + masked[end:]
                if size := _overlap(form, text[end + 1 : end + 1 + len(form)]):
                    masked = masked[: end + 1] + "*" * size + masked[end + 1 + size :]
        return masked

    def _edges(self, text: str, masked: str) -> str:
        """A text can be split between two calls, as between two reads of a shell."""
        for secret in self._texts:
            if size := _overlap(text[-len(secret) :], secret):
                masked = masked[:-size] + "*" * size
            if size := _overlap(secret, text[: len(secret)]):
                masked = "*" * size + masked[size:]
        return masked


def _overlap(before: str, after: str) -> int:
    """The length of the longest end of `before` that starts `after`, if it is long enough to count."""
    at = before.find(after[:MIN_FRAGMENT]) if len(after) >= MIN_FRAGMENT else -1
    while at >= 0 and not after.startswith(before[at:]):
        at = before.find(after[:MIN_FRAGMENT], at + 1)
    return len(before) - at if at >= 0 else 0


def _words(text: str) -> list[str]:
    return re.findall(r"[^\x00-\x20]+", text)


def _forms(text: str) -> set[str]:
    """The text as it is, as JSON quotes it, as a summary shows it, and as an address holds it."""
    quoted = (json.dumps(text, ensure_ascii=only_ascii)[1:-1] for only_ascii in (False, True))
    raw = text.encode(errors="replace")
    in_a_url = quote(raw, safe=""), quote(raw, safe=_KEPT_IN_A_URL), quote_plus(raw)
    return {text, *quoted, one_line(text, MAX_TEXT), *in_a_url}


def _pattern(text: str) -> re.Pattern[str]:
    within, between = f"(?:{_UNSEEN}){{0,200}}", rf"(?:[ \t]|{_UNSEEN}){{0,200}}"
    return re.compile(between.join(within.join(map(re.escape, word)) for word in _words(text)))


def _star(character: str) -> str:
    return {0: "\u200b", 2: "＊"}.get(wcwidth(character), "*")
