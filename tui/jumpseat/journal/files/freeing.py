"""Frees the tracked files that no session needs, and keeps the store within its size."""

from __future__ import annotations

import contextlib
import shutil
import sqlite3
from pathlib import Path

from jumpseat.errors import JumpseatError
from jumpseat.journal import layout
from jumpseat.journal.files.database import OPEN, Database
from jumpseat.paths import Paths
from jumpseat.text import human_size

MIN_FREE_DISK = 200_000_000  # is left for the journal, without which agents cannot work
# A step needs the tree that it found, and unless it is a start, the one before.
_UNNEEDED = """
DELETE FROM versions WHERE until <= ? AND NOT EXISTS (
    SELECT 1 FROM steps WHERE steps.computer = versions.computer AND id BETWEEN since AND until
    AND cause != 'stopped' AND (id < until OR cause != 'start')
)"""
_UNUSED = """
DELETE FROM contents WHERE hash NOT IN (
    SELECT content FROM versions WHERE kind = 'file' UNION SELECT content FROM pending WHERE content NOT NULL
)"""


def free_after_removal(paths: Paths) -> None:
    """For a command that has removed sessions."""
    with contextlib.closing(Database(paths.file_store)) as database:
        free(database, paths.recordings)


def free(database: Database, recordings: Path, *, also: str | None = None) -> None:
    """Frees what only removed sessions, and the session `also`, needed."""
    if not database.path.exists():
        return
    with database.writing() as db:
        gone = [
            name for name in _sessions(db) if name == also or not (recordings / name / layout.EVENTS).exists()
        ]
        db.executemany("DELETE FROM steps WHERE session = ?", [[name] for name in gone])
        # A daemon's trackers report only what differs from the present trees, so those stay while one runs.
        is_running = any(map(layout.is_live, recordings.glob("*/")))
        if db.execute(_UNNEEDED, [OPEN - is_running]).rowcount:
            db.execute(_UNUSED)
    database.shrink()


def make_room(database: Database, recordings: Path, wanted: int, limit: int) -> None:
    """For `wanted` more bytes. The oldest sessions give up their whole files first. Raises JumpseatError."""
    if (left := shutil.disk_usage(database.path.parent).free) < MIN_FREE_DISK + wanted:
        message = f"The disk that holds {database.path.parent} is nearly full ({human_size(left)} free)."
        raise JumpseatError("limit_exceeded", message, hint="Free some space.")
    if database.size() + wanted <= limit:
        return
    with database.reading() as db:
        ended = [name for name in _sessions(db) if not layout.is_live(recordings / name)]
    for session in (None, *ended):
        free(database, recordings, also=session)
        if database.size() + wanted <= limit:
            return
    message = f"This session's tracked files have filled the {human_size(limit)} of changes.store_mb."
    raise JumpseatError("limit_exceeded", message, hint="Raise it, or run `jumpseat sessions new`.")


def _sessions(db: sqlite3.Connection) -> list[str]:
    """Oldest first."""
    return [name for (name,) in db.execute("SELECT session FROM steps GROUP BY session ORDER BY min(id)")]
