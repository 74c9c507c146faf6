"""The refs that agents are given, such as `e12`, and what each stands for."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass
from typing import Literal

from jumpseat.desktop.page.document import Document
from jumpseat.desktop.page.tabs import OpenDialog, Tab
from jumpseat.errors import JumpseatError

MAX_REFS = 100_000  # of one desktop
_numbers = itertools.count(1)  # shared, so that one from another computer or an earlier life is never taken


@dataclass(frozen=True, slots=True)
class Element:
    tab: Tab
    document: Document
    key: tuple[str, int]  # the page that the document showed, and the element's number there


@dataclass(frozen=True)
class DialogControl:
    tab: Tab
    dialog: OpenDialog
    name: Literal["OK", "Cancel", "Answer"]


Referent = Element | DialogControl | Tab


class Refs:
    def __init__(self) -> None:
        self._referents: dict[str, Referent] = {}
        self._refs: dict[Referent, str] = {}

    def of(self, referent: Referent) -> str:
        if referent not in self._refs:
            if len(self._refs) >= MAX_REFS:
                self._refs = dict(itertools.islice(self._refs.items(), MAX_REFS // 2, None))
                self._referents = {ref: each for each, ref in self._refs.items()}
            ref = self._refs[referent] = f"e{next(_numbers)}"
            self._referents[ref] = referent
        return self._refs[referent]

    def get(self, ref: str) -> Referent:
        name = ref.strip("[] ")
        if not re.fullmatch(r"e\d+", name):
            hint = "Give one such as e12 from action read, or give a label."
            raise JumpseatError("invalid_argument", f"{ref!r:.80} is not a ref.", hint=hint)
        if name not in self._referents:
            raise stale(f"There is no {name} on this page.")
        return self._referents[name]


def stale(message: str) -> JumpseatError:
    hint = "Nothing was done. Read the page again."
    return JumpseatError("stale_frame", message, hint=hint, details={"applied": "no"})
