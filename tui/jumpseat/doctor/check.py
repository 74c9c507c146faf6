"""One line of the doctor's report."""

from __future__ import annotations

from typing import Literal

from jumpseat.protocol.records import Record


class Check(Record, frozen=True):
    name: str
    status: Literal["ok", "missing", "failed"]  # only "failed" is essential
    detail: str
    fix: str | None = None
