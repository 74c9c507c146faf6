"""Keeps what was written in a private takeover out of the store and the recording, on any computer.

Such a file stays left out until a person says otherwise, since its next diff would show what it holds.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

import msgspec

from jumpseat.changes.scope import is_within
from jumpseat.journal.files.database import Database

MAX_SPELLS = 200
CLOCK_SLACK = 0.02  # seconds by which a file's time of change can be behind the clock


class Spell(msgspec.Struct):
    """One private takeover, and the folders in which its holder can write, beside its own."""

    holder: str
    machine: str
    folders: tuple[str, ...]
    since: float
    until: float | None = None

    def reaches(self, machine: str, real_path: str) -> bool:
        return machine == self.machine and any(is_within(real_path, folder) for folder in self.folders)

    def lasted_past(self, moment: float) -> bool:
        return self.until is None or self.until >= moment

    def spans(self, between: tuple[float, float], *, is_open_ended: bool) -> bool:
        """A file that changed after the spell may have changed in it too, and that would leave no trace."""
        until = math.inf if self.until is None or is_open_ended else self.until + CLOCK_SLACK
        return self.since - CLOCK_SLACK <= between[1] and between[0] <= until


class Privacy:
    """`spells` is for the event loop. The methods block, and raise JumpseatError."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.spells: list[Spell] = []

    def stored_spells(self) -> list[Spell]:
        with self._database.reading() as db:
            rows = db.execute("SELECT spell FROM private_spells ORDER BY since").fetchall()
        return [msgspec.json.decode(spell, type=Spell) for (spell,) in rows]

    def store_spell(self, spell: Spell) -> None:
        with self._database.writing() as db:
            row = (spell.holder, spell.since, msgspec.json.encode(spell).decode())
            db.execute("INSERT OR REPLACE INTO private_spells VALUES (?, ?, ?)", row)
            newest = "SELECT since FROM private_spells ORDER BY since DESC LIMIT ?"
            db.execute(f"DELETE FROM private_spells WHERE since NOT IN ({newest})", [MAX_SPELLS])

    def paths(self, computer: str) -> set[str]:
        with self._database.reading() as db:
            return {
                path
                for (path,) in db.execute("SELECT path FROM private_paths WHERE computer = ?", [computer])
            }

    def change_paths(self, computer: str, *, add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
        with self._database.writing() as db:
            db.executemany(
                "INSERT OR IGNORE INTO private_paths VALUES (?, ?)", [(computer, path) for path in add]
            )
            rows = [(computer, path) for path in remove]
            db.executemany("DELETE FROM private_paths WHERE computer = ? AND path = ?", rows)
