"""The names and limits of the recording format, which docs/recording-format.md describes."""

from __future__ import annotations

import fcntl
import json
import os
import re
import time
from pathlib import Path
from typing import Any

import msgspec

from jumpseat.errors import JumpseatError

FORMAT = "jumpseat-session"
VERSION = 1

EVENTS = "events.jsonl"
BOOKMARKS = "bookmarks.jsonl"
NAME = "name.json"
SHELLS = "shells"
BLOBS = "blobs"
CACHE = "cache"
LOCK = "lock"

MAX_LINE = 64 << 20
MAX_COLS = 2000
MAX_ROWS = 1000
MAX_SCROLLBACK = 1_000_000
MAX_TIME = 253_402_000_000.0  # the end of the year 9999, past which dates cannot be shown

BLOB_ID = re.compile(r"[0-9a-f]{64}")
SHELL_ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
CAST_NAME = re.compile(r"([0-9]{12})\.cast")


class Header(msgspec.Struct, frozen=True):
    """The first line of the events file."""

    format: str
    version: int


def header_line() -> bytes:
    return encode_line(Header(FORMAT, VERSION))


def encode_line(value: Any) -> bytes:
    """`value` as one line of JSON. Half of a surrogate pair, which UTF-8 cannot hold, becomes `?`."""
    try:
        return msgspec.json.encode(value) + b"\n"
    except UnicodeEncodeError:
        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="replace") + b"\n"


def new_id(started: float) -> str:
    """A session's id: when it started, in local time, and a little chance."""
    return f"{time.strftime('%Y%m%d-%H%M%S', time.localtime(started))}-{os.urandom(2).hex()}"


def make_folders(session: Path) -> None:
    for folder in (session, session / SHELLS, session / BLOBS):
        folder.mkdir(mode=0o700, exist_ok=True)


def shell_folder(session: Path, shell: str) -> Path:
    if not SHELL_ID.fullmatch(shell):
        raise JumpseatError("invalid_argument", f"{shell[:80]!r} is not the id of a shell.")
    return session / SHELLS / shell


def cast_path(session: Path, shell: str, offset: int) -> Path:
    """The file of a shell's recording whose first event has the number `offset`."""
    return shell_folder(session, shell) / f"{offset:012d}.cast"


def private_opener(path: str | os.PathLike[str], flags: int) -> int:
    """For `open`: a file that it makes can be read by this user alone."""
    return os.open(path, flags, 0o600)


def is_live(session: Path) -> bool:
    """Whether a daemon is recording into this folder. The system drops the lock however the daemon ends."""
    try:
        with open(session / LOCK, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        pass
    return False
