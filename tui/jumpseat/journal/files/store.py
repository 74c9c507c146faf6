"""Every version of every tracked path, with contents stored once, by their hash.

A *step* is one look at a computer that found something. A version holds from the step `since` up to, and not
at, the step `until`, so the tree at any step is one query.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.journal.files.database import OPEN, Database
from jumpseat.paths import Paths
from jumpseat.protocol.changes import Side
from jumpseat.text import one_line

Kind = Literal["file", "folder", "link", "left_out"]
# "start" is nobody's doing. At "stopped", and at a "reading" that was cut short, the tree is unknown.
Cause = Literal["call", "outside", "person", "start", "reading", "stopped"]
NO_LONGER_STORED = "Whole files are kept only where they were recorded, until changes.store_mb is reached."


class Version(NamedTuple):
    kind: Kind
    mode: int
    content: str  # a file's hash, a link's target, or why it is left out


Tree = dict[str, Version]
Sides = tuple[Version | None, Version | None]  # before and after
PRIVATE = Version("left_out", 0, "private")


class Step(NamedTuple):
    id: int
    computer: str
    session: str
    time: float
    cause: Cause
    calls: tuple[str, ...]
    roots: dict[str, str]  # where each tracked folder really was, by the path that the computer shows


class Put(NamedTuple):
    """One path's part in an undo."""

    path: str
    now: Version | None
    wanted: Version | None


def hash_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class FileStore:
    """Its methods block, and raise JumpseatError."""

    def __init__(self, path: Path) -> None:
        self.database = Database(path)

    def add_step(
        self, computer: str, session: str, time: float, cause: Cause, roots: Mapping[str, str]
    ) -> int:
        with self.database.writing() as db:
            row = (computer, session, time, cause, json.dumps(roots))
            return db.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, '', ?)", row).lastrowid or 0

    def end_step(self, step: int, session: str, time: float, cause: Cause, calls: Sequence[str]) -> None:
        with self.database.writing() as db:
            row = (session, time, cause, " ".join(calls), step)
            db.execute("UPDATE steps SET session = ?, time = ?, cause = ?, calls = ? WHERE id = ?", row)

    def write(
        self, computer: str, step: int, versions: Mapping[str, Version | None], contents: Mapping[str, bytes]
    ) -> dict[str, Version | None]:
        """Makes `versions` the present ones, and returns those that they take the place of."""
        with self.database.reading() as db:
            new = [hash for hash in contents if not _has(db, hash)]
        deflated = {hash: zlib.compress(contents[hash], 1) for hash in new}
        with self.database.writing() as db:
            _add(db, contents, deflated)
            return {path: _replace(db, computer, step, path, version) for path, version in versions.items()}

    def stop(self, computer: str, session: str, time: float) -> None:
        """Notes that a computer's files are not known from now on, which lets its last tree be freed."""
        with self.database.writing() as db:
            db.execute(
                "UPDATE steps SET cause = 'stopped' WHERE computer = ? AND cause = 'reading'", [computer]
            )
            row = (computer, session, time)
            step = db.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?, 'stopped', '', '{}')", row).lastrowid
            db.execute(
                "UPDATE versions SET until = ? WHERE computer = ? AND until = ?", (step, computer, OPEN)
            )

    def forget(self, computer: str) -> None:
        """For one that is removed. What its sessions need stays."""
        with self.database.writing() as db:
            db.execute("DELETE FROM pending WHERE computer = ?", [computer])
            db.execute("DELETE FROM private_paths WHERE computer = ?", [computer])

    def steps(self, computer: str) -> list[Step]:
        return self._steps("computer = ? ORDER BY id", computer)

    def last_step(self, computer: str) -> Step | None:
        return next(iter(self._steps("computer = ? ORDER BY id DESC LIMIT 1", computer)), None)

    def tree(self, computer: str, step: int = OPEN - 1) -> Tree:
        """In the order of paths, so each folder comes before what is in it. By default, the present one."""
        return dict(self._versions("computer = ? AND since <= ? AND until > ?", computer, step, step))

    def left_out(self, computer: str) -> Tree:
        return dict(self._versions("computer = ? AND until = ? AND kind = 'left_out'", computer, OPEN))

    def changed_at(self, step: Step) -> dict[str, Sides]:
        before = dict(self._versions("computer = ? AND until = ?", step.computer, step.id))
        after = dict(self._versions("computer = ? AND since = ?", step.computer, step.id))
        return {path: (before.get(path), after.get(path)) for path in before | after}

    def changed_since(self, computer: str, step: int) -> dict[str, set[int]]:
        """By path, the later steps that changed it."""
        query = "SELECT path, since, until FROM versions WHERE computer = ? "
        query += "AND (since > ? OR until BETWEEN ? AND ?)"
        found: dict[str, set[int]] = {}
        with self.database.reading() as db:
            for path, *ends in db.execute(query, (computer, step, step + 1, OPEN - 1)):
                found.setdefault(path, set()).update(end for end in ends if step < end < OPEN)
        return found

    def content(self, hash: str) -> bytes:
        with self.database.reading() as db:
            row = db.execute(
                "SELECT deflated FROM contents WHERE start = ? AND hash = ?", _key(hash)
            ).fetchone()
            if row is None:
                raise JumpseatError(
                    "invalid_argument", "That file is no longer stored.", hint=NO_LONGER_STORED
                )
            return zlib.decompress(row[0])

    def file(self, session: str, step: int, path: str, side: Side) -> bytes:
        """A file's bytes, or a link's target, on one side of a step."""
        steps = self._steps("id = ? AND session = ?", step, session) if self.database.path.exists() else []
        if not steps:
            raise JumpseatError("invalid_argument", "Only its diffs are here.", hint=NO_LONGER_STORED)
        where, at = "computer = ? AND path = ? AND since <= ? AND until > ?", step - (side == "before")
        version = dict(self._versions(where, steps[0].computer, path, at, at)).get(path)
        if version is not None and version.kind in ("file", "link"):
            return self.content(version.content) if version.kind == "file" else version.content.encode()
        state = "did not exist"
        if version is not None:
            state = "was a folder" if version.kind == "folder" else "was not tracked"
        raise JumpseatError("invalid_argument", f"{one_line(path)} {state} then.")

    def intend(self, computer: str, title: str, puts: Iterable[Put], contents: Mapping[str, bytes]) -> None:
        """Notes what an undo is about to do, so that a later daemon can finish it. No puts is its end."""
        rows = [(computer, title, json.dumps(put), put.wanted and put.wanted.content) for put in puts]
        with self.database.writing() as db:
            db.execute("DELETE FROM pending WHERE computer = ?", [computer])
            _add(db, contents, {})
            db.executemany("INSERT INTO pending VALUES (?, ?, ?, ?)", rows)

    def intended(self, computer: str) -> tuple[str, list[Put]]:
        """The title and the puts of an undo that has not ended."""
        with self.database.reading() as db:
            rows = db.execute(
                "SELECT title, put FROM pending WHERE computer = ? ORDER BY rowid", [computer]
            ).fetchall()
        puts = (json.loads(put) for _, put in rows)
        title = rows[0][0] if rows else ""
        return title, [
            Put(path, now and Version(*now), wanted and Version(*wanted)) for path, now, wanted in puts
        ]

    def computers_with_intentions(self) -> list[str]:
        with self.database.reading() as db:
            return [computer for (computer,) in db.execute("SELECT DISTINCT computer FROM pending")]

    def _steps(self, where: str, *values: Any) -> list[Step]:
        with self.database.reading() as db:
            rows = db.execute(f"SELECT * FROM steps WHERE {where}", values).fetchall()
        return [Step._make((*row, tuple(calls.split()), json.loads(roots))) for *row, calls, roots in rows]

    def _versions(self, where: str, *values: Any) -> Iterator[tuple[str, Version]]:
        query = f"SELECT path, kind, mode, content FROM versions WHERE {where} ORDER BY path"
        with self.database.reading() as db:
            rows = db.execute(query, values).fetchall()
        return ((path, Version(kind, mode, content)) for path, kind, mode, content in rows)


def recorded_file(paths: Paths, session: Path, step: int, path: str, side: Side) -> bytes:
    """As `FileStore.file`, without a daemon. An export of a session, which may be redacted, gets none."""
    store, is_original = FileStore(paths.file_store), session.resolve().parent == paths.recordings.resolve()
    with contextlib.closing(store.database):
        return store.file(session.name if is_original else "", step, path, side)


def _key(hash: str) -> tuple[int, str]:
    return int(hash[:7], 16), hash


def _has(db: sqlite3.Connection, hash: str) -> bool:
    return (
        db.execute("SELECT 1 FROM contents WHERE start = ? AND hash = ?", _key(hash)).fetchone() is not None
    )


def _add(db: sqlite3.Connection, contents: Mapping[str, bytes], deflated: Mapping[str, bytes]) -> None:
    """`deflated` was made before the turn to write came. Others may have been freed since."""
    for hash, data in contents.items():
        if not _has(db, hash):
            row = *_key(hash), deflated.get(hash) or zlib.compress(data, 1)
            db.execute("INSERT INTO contents VALUES (?, ?, ?)", row)


def _replace(
    db: sqlite3.Connection, computer: str, step: int, path: str, version: Version | None
) -> Version | None:
    present, key = "computer = ? AND path = ? AND until = ?", (computer, path, OPEN)
    row = db.execute(f"SELECT since, kind, mode, content FROM versions WHERE {present}", key).fetchone()
    if row is not None and row[0] == step:
        db.execute(f"DELETE FROM versions WHERE {present}", key)
    elif row is not None:
        db.execute(f"UPDATE versions SET until = ? WHERE {present}", (step, *key))
    if version is not None:
        db.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?)", (*key, step, *version))
    return row and Version(*row[1:])
