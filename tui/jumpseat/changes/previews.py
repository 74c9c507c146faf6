"""Drafts an undo or a restore from the store, and says in advance what it will do."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from jumpseat.changes.moments import FoundCall, step_before
from jumpseat.changes.plans import Draft
from jumpseat.changes.report import above
from jumpseat.changes.scope import root_of
from jumpseat.errors import JumpseatError
from jumpseat.journal.files.store import NO_LONGER_STORED, FileStore, Put, Step
from jumpseat.protocol.changes import Action, Plan, PlanLine
from jumpseat.text import counted, one_line

MAX_LINES = 2000
_MAX_NAMED = 5  # conflicts


class Prepared(NamedTuple):
    plan: Plan
    puts: list[Put]
    merged: dict[str, bytes]  # contents that are not in the store yet


@dataclass(frozen=True, kw_only=True)
class Preparer:
    """Its methods block. The store's present tree must be up to date."""

    store: FileStore
    computer: str
    roots: dict[str, str]
    call: FoundCall

    def undo(self) -> Prepared:
        entry, steps = self.call.entry, self.store.steps(self.computer)
        if not (own := self.call.own_steps(steps)):
            step_before(self.call, self.computer, steps)  # It says so if nothing was tracked then.
            if entry.changed:
                raise JumpseatError(
                    "invalid_argument", f"The files of {entry.id} are gone.", hint=NO_LONGER_STORED
                )
        draft = self._draft()
        for step in reversed(own):
            changed = self.store.changed_at(step)
            draft.undo(
                {path: sides for path, sides in changed.items() if self._is_in_place(path, step, draft)}
            )
        others = dict.fromkeys(name for step in own for name in _authors(step) if name != entry.id)
        shared = [
            f"It overlapped with {', '.join(others)}, whose changes cannot be told from its own."
        ] * bool(others)
        since = own[0].id if own else 0
        later = [step for step in steps if own and step.id > since and step not in own]
        return self._prepared(draft, f"undo {entry.id}", later, shared, is_undo=True)

    def restore(self) -> Prepared:
        steps = self.store.steps(self.computer)
        step = step_before(self.call, self.computer, steps)
        draft, then = self._draft(), self.store.tree(self.computer, step.id)
        differing = [path for path in then | draft.now if then.get(path) != draft.now.get(path)]
        draft.restore(then, [path for path in differing if self._is_in_place(path, step, draft)])
        later = [each for each in steps if each.id > step.id]
        title = f"restore {self.computer} to before {self.call.entry.id}"
        return self._prepared(draft, title, later, [], is_undo=False)

    def _draft(self) -> Draft:
        return Draft(now=self.store.tree(self.computer), roots=self.roots, load=self.store.content)

    def _is_in_place(self, path: str, step: Step, draft: Draft) -> bool:
        """Whether the path names the same folder now as it did then. A computer can be defined anew."""
        if step.roots == self.roots:
            return True
        root = root_of(path, step.roots | self.roots) or path
        if step.roots.get(root) != self.roots.get(root):
            draft.stays[root] = "another folder, or none, was tracked here then"
            return False
        return True

    def _prepared(
        self, draft: Draft, title: str, later: list[Step], obstacles: list[str], *, is_undo: bool
    ) -> Prepared:
        puts, others = draft.puts(), self._later_steps(later)
        lines = list(_lines(draft, puts, others, is_undo))
        lines.sort(key=lambda line: (not line.loses, not line.note, line.path))
        paths = [put.path for put in puts if put.path in draft.conflicts]
        conflicts = [
            _conflict(path, draft.conflicts[path], others.get(path, [])) for path in paths[:_MAX_NAMED]
        ]
        if more := len(paths) - len(conflicts):
            conflicts.append(f"So it is with {counted(more, 'more file')}.")
        obstacles = [*conflicts, *obstacles]
        plan = Plan(
            computer=self.computer,
            title=title,
            summary=self.call.entry.summary,
            lines=tuple(lines[:MAX_LINES]),
            more=max(0, len(lines) - MAX_LINES),
            files=sum(line.action != "stays" for line in lines),
            obstacles=tuple(obstacles),
            token=hashlib.sha256(msgspec.json.encode([lines, obstacles])).hexdigest(),
        )
        wanted = {put.wanted.content for put in puts if put.wanted}
        return Prepared(plan, puts, {hash: data for hash, data in draft.merged.items() if hash in wanted})

    def _later_steps(self, later: list[Step]) -> dict[str, list[Step]]:
        """By path, those of `later` that changed it."""
        steps = {step.id: step for step in later}
        touched = self.store.changed_since(self.computer, later[0].id - 1) if later else {}
        return {path: [steps[id] for id in sorted(ids) if id in steps] for path, ids in touched.items()}


def _lines(draft: Draft, puts: list[Put], others: dict[str, list[Step]], is_undo: bool) -> Iterator[PlanLine]:
    holders = {folder for put in puts for folder in above(put.path)}
    for path, now, wanted in puts:
        is_outside = any(step.cause != "call" for step in others.get(path, ()))
        theirs = "a change from outside" if is_outside else "later changes"
        is_implied = path in holders and None in (now, wanted)  # a folder that comes or goes with its files
        if path in draft.conflicts:
            lost = theirs if others.get(path) else "it"
            yield PlanLine(path, _action(now, wanted), f"overwrites {lost}", loses=True)
        elif path in draft.merges:
            yield PlanLine(path, "merge", f"keeps {theirs}")
        elif not is_implied:
            loses = is_outside and not is_undo
            yield PlanLine(path, _action(now, wanted), f"overwrites {theirs}" * loses, loses=loses)
    yield from (PlanLine(path, "stays", why) for path, why in draft.stays.items())


def _conflict(path: str, why: str, later: list[Step]) -> str:
    """It names the later calls, which a person may rather undo first."""
    names = dict.fromkeys(name for step in later for name in _authors(step) or ["a change from outside"])
    return f"{one_line(path)}: {why}" + f" ({', '.join(list(names)[-_MAX_NAMED:])})" * bool(names) + "."


def _action(now: object, wanted: object) -> Action:
    return "bring back" if now is None else "delete" if wanted is None else "revert"


def _authors(step: Step) -> tuple[str, ...]:
    return (*step.calls, "a person's takeover") if step.cause == "person" else step.calls
