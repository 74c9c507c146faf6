"""The SQLite file that holds tracked files, and what goes wrong with it in a person's words."""

from __future__ import annotations

import contextlib
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path

from jumpseat.errors import JumpseatError

VERSION = 1
OPEN = 2**62  # the `until` of a version that is the present one
_BUSY_SECONDS = 60
_TUNING = """
PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8000;
PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 8000000;
"""
_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS contents (start INTEGER, hash TEXT, deflated BLOB);
-- Each write lands all over this index, so it holds only the start of a hash.
CREATE INDEX IF NOT EXISTS contents_by_start ON contents (start);
CREATE TABLE IF NOT EXISTS steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    computer TEXT, session TEXT, time REAL, cause TEXT, calls TEXT, roots TEXT
);
CREATE INDEX IF NOT EXISTS steps_of_computer ON steps (computer, id);
CREATE TABLE IF NOT EXISTS versions (
    computer TEXT, path TEXT, until INTEGER, since INTEGER, kind TEXT, mode INTEGER, content TEXT,
    PRIMARY KEY (computer, path, until)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS pending (computer TEXT, title TEXT, put TEXT, content TEXT);
CREATE TABLE IF NOT EXISTS private_paths (computer TEXT, path TEXT, PRIMARY KEY (computer, path));
CREATE TABLE IF NOT EXISTS private_spells (holder TEXT, since REAL, spell TEXT, PRIMARY KEY (holder, since));
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Database:
    """Its methods block, and any thread may call them. The file is made at first use."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._turn = threading.RLock()

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Raises JumpseatError for any fault of the file."""
        with self._turn:
            try:
                if self._connection is None:
                    self._connection = self._connect()
                yield self._connection
            except (sqlite3.Error, OSError, zlib.error) as error:
                self.close()
                raise self._explained(error) from error

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All that is written within is kept, or none of it."""
        with self.reading() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def size(self) -> int:
        with self.reading() as connection:
            pragmas = ("page_count", "freelist_count", "page_size")
            pages, free, size = (connection.execute(f"PRAGMA {name}").fetchone()[0] for name in pragmas)
        return int((pages - free) * size)

    def shrink(self) -> None:
        with self.reading() as connection:
            connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

    def close(self) -> None:
        with self._turn:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if not self.path.exists():  # Closing any descriptor of the file would drop this process's locks.
            self.path.touch(mode=0o600)
        connection = sqlite3.connect(
            self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            connection.executescript(_TUNING)
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version == 0:
                connection.executescript(_SCHEMA)
            elif version > VERSION:
                message = f"{self.path} is in version {version} of its format; this Jumpseat reads {VERSION}."
                raise JumpseatError("unsupported", message, hint="Upgrade Jumpseat.")
        except BaseException:
            connection.close()
            raise
        return connection

    def _explained(self, error: Exception) -> JumpseatError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if isinstance(error, zlib.error) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            hint = "Stop the daemon and delete that file. Recordings keep their diffs."
            return JumpseatError(
                "internal", f"The store of tracked files, {self.path}, is damaged.", hint=hint
            )
        cause = error.strerror if isinstance(error, OSError) else error
        hint = "Free some space there, or check its rights."
        return JumpseatError("permission_denied", f"Cannot use {self.path}: {cause}.", hint=hint)
