"""Aligns the calls of two sessions, and says where they part."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from jumpseat import diffing
from jumpseat.journal.compare.forms import Form, Forms, Renaming, is_tool_call
from jumpseat.journal.recording import Recording
from jumpseat.protocol.records import LogEntry
from jumpseat.text import counted

Aspect = Literal["tool", "arguments", "result", "files"]
ASPECTS: tuple[Aspect, ...] = ("tool", "arguments", "result", "files")
_NEARBY = 3  # calls, within which it is a matter of timing whose a change or an effect is found to be


class Pair(NamedTuple):
    """Two calls that stand for each other, or one that has no counterpart."""

    left: Form | None
    right: Form | None
    differs: tuple[Aspect, ...] = ()

    @property
    def agrees(self) -> bool:
        return bool(self.left and self.right and not self.differs)

    @property
    def either(self) -> Form:
        form = self.left or self.right
        assert form is not None
        return form

    @property
    def verdict(self) -> str:
        if self.left and self.right:
            return ", ".join(self.differs)
        return "only in the first" if self.left else "only in the second"

    def texts(self, aspect: Aspect) -> tuple[str, str]:
        left, right = (getattr(form, aspect) if form else "" for form in (self.left, self.right))
        return left, right


class Comparison(NamedTuple):
    pairs: list[Pair]

    @property
    def differences(self) -> list[Pair]:
        return [pair for pair in self.pairs if not pair.agrees]

    @property
    def words(self) -> str:
        if differing := len(self.differences):
            return f"{differing:,} of {counted(len(self.pairs), 'call')} differ{'s' * (differing == 1)}"
        return f"No difference in {counted(len(self.pairs), 'call')}"


def compare(
    left: Recording,
    right: Recording,
    ignore: Sequence[str] = (),
    counterparts: Mapping[str, str] | None = None,
) -> Comparison:
    """Text that matches a pattern of `ignore` is set aside. With `counterparts`, only those calls count."""
    if counterparts is None:
        ours, theirs = (
            [entry for entry in each.log.values() if is_tool_call(entry)] for each in (left, right)
        )
    else:
        ours, theirs = [left.log[id] for id in counterparts], [right.log[id] for id in counterparts.values()]
    renaming = Renaming(left, right, _same_computers(ours, theirs, are_aligned=counterparts is not None))
    one, other = Forms(left, renaming, ignore), Forms(right, renaming, ignore)
    lefts, rights = one.of(ours), other.of(theirs)
    aligned = list(_aligned(lefts, rights) if counterparts is None else zip(lefts, rights, strict=True))
    timing = _Timing(aligned, one.from_outside(), other.from_outside())
    return Comparison([timing.judged(at) for at in range(len(aligned))])


def _same_computers(ours: list[LogEntry], theirs: list[LogEntry], *, are_aligned: bool) -> dict[str, str]:
    """The first session's name for each of the second's: by name, and then in the order of use."""
    if are_aligned:
        both = ((b.computer, a.computer) for a, b in zip(ours, theirs, strict=True))
        return {new: old for new, old in both if new and old}
    one, other = (
        dict.fromkeys(entry.computer for entry in each if entry.computer) for each in (ours, theirs)
    )
    return dict(
        zip(
            (name for name in other if name not in one),
            (name for name in one if name not in other),
            strict=False,
        )
    )


_Aligned = tuple[Form | None, Form | None]


def _aligned(lefts: list[Form], rights: list[Form], *, is_exact: bool = True) -> Iterator[_Aligned]:
    """By tool and arguments, then what is left between those by the tool alone."""
    ours, theirs = (
        [f"{form.tool}\n{form.arguments * is_exact}" for form in each] for each in (lefts, rights)
    )
    done = shift = 0
    for start, end, new in [*diffing.edits(ours, theirs), diffing.Edit(len(lefts), len(lefts), [])]:
        yield from zip(lefts[done:start], rights[done + shift : start + shift], strict=True)
        gone, came = lefts[start:end], rights[start + shift : start + shift + len(new)]
        yield from _aligned(gone, came, is_exact=False) if is_exact else zip_longest(gone, came)
        done, shift = end, shift + len(new) - (end - start)


class _Timing:
    """Sets aside what happened in both sessions, but was seen by another call."""

    def __init__(self, aligned: list[_Aligned], *outside: set[str]) -> None:
        self._aligned, self._outside = aligned, outside
        lefts, rights = (_transcripts(pair[side] for pair in aligned) for side in (0, 1))
        self._same_shells = {shell for shell in lefts if lefts[shell] == rights.get(shell)}

    def judged(self, at: int) -> Pair:
        left, right = self._aligned[at]
        if left is None or right is None:
            return Pair(left, right)
        is_same_shell = left.shell in self._same_shells and left.shell == right.shell
        results = (left.status, right.status) if is_same_shell else (left.result, right.result)
        differs = {
            "tool": left.tool != right.tool,
            "arguments": left.arguments != right.arguments,
            "result": results[0] != results[1] or self._lacks(at, "effects"),
            "files": left.is_tracked and right.is_tracked and self._lacks(at, "changes"),
        }
        if differs["result"] and left.result == right.result:
            left, right = left.with_effects(), right.with_effects()
        return Pair(left, right, tuple(aspect for aspect in ASPECTS if differs[aspect]))

    def _lacks(self, at: int, field: Literal["changes", "effects"]) -> bool:
        """Whether either call has something that none near the other has."""
        near = self._aligned[max(at - _NEARBY, 0) : at + _NEARBY + 1]
        for side in (0, 1):
            others = {item for pair in near if pair[1 - side] for item in getattr(pair[1 - side], field)}
            if set(getattr(self._aligned[at][side], field)) - others - self._outside[1 - side]:
                return True
        return False


def _transcripts(forms: Iterable[Form | None]) -> dict[str, tuple[str, tuple[int, ...]]]:
    """All that was read from each shell, without blanks, and the statuses of its commands."""
    by_shell: dict[str, list[Form]] = {}
    for form in forms:
        if form is not None and form.shell:
            by_shell.setdefault(form.shell, []).append(form)
    return {
        shell: (
            "".join("".join(form.output.split()) for form in reads),
            tuple(form.exit_code for form in reads if form.exit_code is not None),
        )
        for shell, reads in by_shell.items()
    }
