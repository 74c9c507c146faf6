"""Finds the one place that an edit means, forgiving drift but never a clear difference."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import cache, cached_property
from typing import Literal, NamedTuple

from jumpseat.bulk import shown
from jumpseat.errors import JumpseatError
from jumpseat.tools.edit.closest import likeness, not_found, tokens
from jumpseat.tools.edit.reindent import indentation, reindent
from jumpseat.tools.edit.wording import Rewording
from jumpseat.tools.files.content import UNREADABLE, runs_of_lines
from jumpseat.tools.files.diff import Replacement, line_starts, split_lines

MAX_REPLACEMENTS = 100_000
MAX_ADDED = 16 * 1024 * 1024  # characters
MAX_LOOSE_LINES = 2_000  # of `old_string`
MAX_ANCHORED = 200  # blocks that are compared
MAX_SLIPS = 5  # lines of a block that differ in their words
MIN_LIKENESS = 0.9
_NEAR = 64 * 1024
_PLACES_NAMED = 20

Strategy = Literal["exact", "line_endings", "trimmed_lines", "indentation", "block_anchor"]


class Match(NamedTuple):
    strategy: Strategy
    replacements: list[Replacement]


def match(text: str, old: str, new: str, everywhere: bool) -> Match:
    """The first strategy that finds anything decides, so a looser one never settles an ambiguity."""
    found = _as_read(text, old, new, everywhere) if UNREADABLE in old else None
    return found or _literally(text, old, new, everywhere) or _Loose(text, old, new).find(everywhere)


def _as_read(text: str, old: str, new: str, everywhere: bool) -> Match | None:
    """Matches parts of lines as a read shows them, with U+FFFD for each byte that is not valid."""
    if (found := _literally(shown(text), old, new, everywhere)) is None:
        return None
    if len({_with_newlines(text[start:end]) for start, end, _ in found.replacements}) > 1:
        raise JumpseatError(
            "invalid_argument",
            "The places look alike, but differ in bytes that are not UTF-8. Nothing was changed.",
            hint="Edit them one at a time, with the text around each.",
        )
    if all(_is_whole_lines(text, start, end) for start, end, _ in found.replacements):
        return None  # `_Loose` takes these, line by line
    reword = cache(Rewording().apply)
    edits = [Replacement(a, b, reword(old, fitted, text[a:b])) for a, b, fitted in found.replacements]
    return Match(found.strategy, edits)


def _is_whole_lines(text: str, start: int, end: int) -> bool:
    ends_line = end == len(text) or text.startswith(("\n", "\r\n"), end) or text[end - 1] == "\n"
    return ends_line and text[start - 1 : start] in ("", "\n")


def _ending_near(text: str, at: int) -> str | None:
    """The ending of the line that `at` is in, else of the one before."""
    near = text.find("\n", at, at + _NEAR)
    near = text.rfind("\n", max(0, at - _NEAR), at) if near < 0 else near
    if near < 0:
        return None
    return "\r\n" if text[near - 1 : near] == "\r" else "\n"


def _literally(text: str, old: str, new: str, everywhere: bool) -> Match | None:
    """Matches character for character or, failing that, with either line ending standing for the other."""
    is_explicit = "\r" in old and old in text
    plain, wanted = (text, old) if is_explicit else (_with_newlines(text), _with_newlines(old))
    if not (spans := _occurrences(plain, wanted, overlapping=not everywhere)):
        return None
    if len(plain) < len(text):
        dropped = [found.start() - count for count, found in enumerate(re.finditer("\r\n", text))]
        spans = [(a + bisect.bisect_left(dropped, a), b + bisect.bisect_left(dropped, b)) for a, b in spans]
    exact = [(start, end) for start, end in spans if text[start:end] == old]
    spans = exact or spans
    if len(spans) > 1 and not everywhere:
        raise _ambiguous([text.count("\n", 0, at) + 1 for at, _ in spans[:_PLACES_NAMED]], len(spans), "")
    _check_growth(len(spans), new)
    strategy: Strategy = "exact" if exact else "line_endings"
    if is_explicit or "\n" not in new or (exact and ("\r" in new or len(plain) == len(text))):
        return Match(strategy, [Replacement(start, end, new) for start, end in spans])
    forms = {None: new} | {each: new.replace("\r\n", "\n").replace("\n", each) for each in ("\n", "\r\n")}
    return Match(strategy, [Replacement(a, b, forms[_ending_near(text, a)]) for a, b in spans])


def _with_newlines(text: str) -> str:
    return "".join(run.replace("\r\n", "\n") for run in runs_of_lines(text)) if "\r" in text else text


def _occurrences(text: str, wanted: str, *, overlapping: bool) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    at = text.find(wanted)
    while at >= 0:
        spans.append((at, at + len(wanted)))
        if len(spans) > MAX_REPLACEMENTS:
            message = f"old_string is in more than {MAX_REPLACEMENTS} places."
            raise JumpseatError("limit_exceeded", message, hint="Give more of it, or use compute_exec (sed).")
        # One overlap proves the ambiguity; counting all of a long text that overlaps itself is slow.
        at = text.find(wanted, at + (1 if overlapping and len(spans) == 1 else len(wanted)))
    return spans


def _check_growth(places: int, new: str) -> None:
    if places * len(new) > MAX_ADDED:
        message = f"The edit would write more than {MAX_ADDED >> 20} MiB of new text."
        raise JumpseatError("limit_exceeded", message, hint="Use compute_exec (sed).")


def _ambiguous(lines: list[int], count: int, how: str) -> JumpseatError:
    named = ", ".join(map(str, lines)) + (", …" if count > len(lines) else "")
    return JumpseatError(
        "invalid_argument",
        f"old_string matches {count} places{how}, at lines {named}. Nothing was changed.",
        hint="Add lines around it until it is unique" + ("." if "anchor" in how else ", or set replace_all."),
        details={"count": count, "lines": lines},
    )


class _Loose:
    """Matches whole lines."""

    def __init__(self, text: str, old: str, new: str) -> None:
        self._text = text
        lines = split_lines(text)
        self._starts = line_starts(lines)
        self._lines = [line.removesuffix("\n").removesuffix("\r") for line in lines]
        self._bare = [line.strip() for line in split_lines(shown(text))]
        self._old = old.replace("\r\n", "\n").split("\n")
        self._new = new.replace("\r\n", "\n").split("\n") if new else []
        self._takes_ending = not self._old[-1].strip()
        # Blank lines at the edges identify nothing. Those that both texts have stay as they are in the file.
        for edge in (0, -1):
            while self._old and not self._old[edge].strip():
                del self._old[edge]
                if self._new and not self._new[edge].strip():
                    del self._new[edge]
        self._wanted = [line.strip() for line in self._old]
        self._rewording = Rewording()

    def find(self, everywhere: bool) -> Match:
        if 0 < len(self._old) <= MAX_LOOSE_LINES:
            places = self._same_when_trimmed()
            _check_growth(len(places), "\n".join(self._new))
            strategies: list[tuple[Strategy, Callable[[], list[int]]]] = [
                ("trimmed_lines", lambda: [at for at in places if self._is_indented_alike(at)]),
                ("indentation", lambda: places),
                ("block_anchor", self._anchored),
            ]
            for strategy, search in strategies:
                edits = [(at, edit) for at in search() if (edit := self._replacement(at))]
                if len(edits) > 1 and (not everywhere or strategy == "block_anchor"):
                    lines = [at + 1 for at, _ in edits[:_PLACES_NAMED]]
                    raise _ambiguous(lines, len(edits), f" ({strategy} match)")
                if edits:
                    return Match(strategy, _apart([edit for _, edit in edits]))
        raise not_found(self._lines, self._bare, self._wanted)

    def _same_when_trimmed(self) -> list[int]:
        text, wanted = "\n".join(["", *self._bare, ""]), "\n".join(["", *self._wanted, ""])
        places: list[int] = []
        at, line, counted = text.find(wanted), 0, 0
        while at >= 0:
            line, counted = line + text.count("\n", counted, at), at
            places.append(line)
            if len(places) * len(self._wanted) > MAX_REPLACEMENTS:
                raise _ambiguous([at + 1 for at in places[:_PLACES_NAMED]], len(places), " or more")
            at = text.find(wanted, at + 1)
        return places

    def _pairs(self, at: int) -> list[tuple[str, str]]:
        return list(zip(self._old, self._lines[at : at + len(self._old)], strict=True))

    def _is_indented_alike(self, at: int) -> bool:
        return all(indentation(old) == indentation(real) for old, real in self._pairs(at) if old.strip())

    def _anchored(self) -> list[int]:
        size, bare = len(self._wanted), self._bare
        if size < 3:
            return []
        edges = (self._wanted[0], self._wanted[-1])
        places = [at for at in range(len(bare) - size + 1) if (bare[at], bare[at + size - 1]) == edges]
        # Without comparing them all, no one of them is known to be the only match.
        return [at for at in places if self._is_near(at)] if len(places) <= MAX_ANCHORED else []

    def _is_near(self, at: int) -> bool:
        """Whether the block differs only in spacing and typography, or slightly in lines that stay."""
        kept = self._kept
        slips = 0
        for number, (wanted, real) in enumerate(
            zip(self._wanted, self._bare[at : at + len(self._wanted)], strict=True)
        ):
            if wanted == real or tokens(wanted) == tokens(real):
                continue
            slips += 1
            if number not in kept.values() or slips > min(MAX_SLIPS, len(self._wanted) // 3):
                return False
            if (
                re.findall(r"\d+", wanted) != re.findall(r"\d+", real)
                or likeness(wanted, real) < MIN_LIKENESS
            ):
                return False
        return True

    @cached_property
    def _kept(self) -> dict[int, int]:
        """For each line of the new text that the edit leaves alone, its number in the old."""
        blocks = SequenceMatcher(None, self._old, self._new[: 2 * MAX_LOOSE_LINES]).get_matching_blocks()
        return {new + n: old + n for old, new, size in blocks for n in range(size)}

    def _reworded(self, at: int, fitted: list[str]) -> list[str]:
        """The new lines, in which what a changed line repeats is spelt as in the file."""
        changed = [line for number, line in enumerate(fitted) if number not in self._kept]
        replaced = sorted(set(range(len(self._old))) - set(self._kept.values()))
        quoted = "\n".join(self._old[number] for number in replaced)
        real = "\n".join(self._lines[at + number] for number in replaced)
        reworded = iter(self._rewording.apply(quoted, "\n".join(changed), real).split("\n"))
        return [line if number in self._kept else next(reworded) for number, line in enumerate(fitted)]

    def _replacement(self, at: int) -> Replacement | None:
        """None where the block is nested otherwise. Lines that the edit keeps stay as the file has them."""
        if (fitted := reindent(self._pairs(at), self._new)) is None:
            return None
        last = at + len(self._old) - 1
        start, end = self._starts[at], self._starts[last] + len(self._lines[last])
        if not fitted:
            return Replacement(start, self._starts[last + 1] if self._takes_ending else end, "")
        kept, pieces = self._kept, []
        usual = _ending_near(self._text, start) or "\n"
        for number, line in enumerate(self._reworded(at, fitted)):
            ending = usual
            if number in kept:
                source = at + kept[number]
                line = self._lines[source]
                ending = self._text[self._starts[source] + len(line) : self._starts[source + 1]] or usual
            pieces += [line, ending]
        return Replacement(start, end, "".join(pieces[:-1]))


def _apart(edits: list[Replacement]) -> list[Replacement]:
    kept: list[Replacement] = []
    for edit in edits:
        if not kept or edit.start >= kept[-1].end:
            kept.append(edit)
    return kept
