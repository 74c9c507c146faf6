"""What the next daemon needs in order to go on with this one's work, should this one end at any moment.

It is a file of changes to a table. The first line gives the version, and each other is `[KEY, VALUE]`, or
`[KEY]` to take a key out. All that changes in one turn of the event loop is written at once.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import shutil
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from jumpseat.core.store import VERSION, Stored
from jumpseat.errors import JumpseatError
from jumpseat.journal.spool import Piece, Spool
from jumpseat.paths import replacing
from jumpseat.protocol.wire import encode

REMAINS = "remains.jsonl"  # beside it: the keys that outlast a stop
_SLACK_BYTES = 4 << 20  # of outdated lines, past which the file is written afresh
_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)
T = TypeVar("T")


def read(path: Path) -> dict[str, bytes]:
    """Each key's line. This blocks."""
    lines: dict[str, bytes] = {}
    with contextlib.suppress(OSError, ValueError), path.open("rb") as file:
        if (version := msgspec.json.decode(file.readline(), type=Stored).version) > VERSION:
            message = f"A newer Jumpseat has left work running ({path} is in format {version})."
            hint = "Upgrade Jumpseat to take it up, or end it with `jumpseat daemon stop`."
            raise JumpseatError("unsupported", message, hint=hint)
        for line in file:
            with contextlib.suppress(ValueError, RecursionError):
                key, *value = msgspec.json.decode(line, type=list[msgspec.Raw])
                name = msgspec.json.decode(key, type=str)
                if value:
                    lines[name] = line.rstrip() + b"\n"
                else:
                    lines.pop(name, None)
    return lines


def values(lines: dict[str, bytes], kind: str, shape: type[T]) -> dict[str, T]:
    """Those whose keys are `KIND/NAME`, by name. One that cannot be understood is left out."""
    found: dict[str, T] = {}
    pair: Any = tuple[str, shape]  # type: ignore[valid-type]
    for key, line in lines.items():
        if key.startswith(f"{kind}/"):
            try:
                found[key.partition("/")[2]] = msgspec.json.decode(line, type=pair)[1]
            except (ValueError, RecursionError) as error:
                _log.warning("%s cannot be taken up: %s", key, error)
    return found


class Ledger:
    """While it cannot be written, its file is deleted: an outdated one could have something run twice."""

    def __init__(self, path: Path) -> None:
        self.folder = path.parent  # which also has room for files that go when the ledger does
        self._path = path
        self._lines: dict[str, bytes] = {}
        self._unwritten: list[bytes] = []
        self._size = self._file_size = 0
        self._spool: Spool | None = None
        self._retry: asyncio.TimerHandle | None = None

    async def read(self) -> None:
        self._lines = await asyncio.to_thread(read, self._path)
        self._size = sum(map(len, self._lines.values()))

    def open(self) -> None:
        self._spool = spool = Spool(lambda reason: self._failed(spool, reason))
        self._write_afresh(spool)

    def all(self, kind: str, shape: type[T]) -> dict[str, T]:
        return values(self._lines, kind, shape)

    def put(self, key: str, value: object) -> None:
        line, before = encode((key, value)) + b"\n", self._lines.get(key, b"")
        if line != before:
            self._lines[key] = line
            self._size += len(line) - len(before)
            self._add(line)

    def drop(self, key: str) -> None:
        if line := self._lines.pop(key, None):
            self._size -= len(line)
            self._add(encode((key,)) + b"\n")

    async def flush(self, *, to_disk: bool = False) -> None:
        """Returns once the next daemon would find no less. `to_disk`, that holds after a power cut too."""
        self._write()
        if (spool := self._spool) is not None:
            await spool.settle()
            if spool.failure:
                self._failed(spool, str(spool.failure))
            elif to_disk:
                await asyncio.to_thread(self._sync)

    async def close(self, kept: str) -> None:
        """All work has ended. Only the keys of the kind `kept` stay."""
        await self.flush()
        self._spool = None
        if self._retry is not None:
            self._retry.cancel()
        await asyncio.to_thread(shutil.rmtree, self.folder, ignore_errors=True)
        if lines := [line for key, line in self._lines.items() if key.startswith(f"{kept}/")]:
            with contextlib.suppress(OSError):
                await asyncio.to_thread(_replace, self.folder / REMAINS, lines)

    def _add(self, line: bytes) -> None:
        if self._spool is not None:
            if not self._unwritten:
                asyncio.get_running_loop().call_soon(self._write)
            self._unwritten.append(line)

    def _write(self) -> None:
        data, self._unwritten = b"".join(self._unwritten), []
        if not data or (spool := self._spool) is None:
            return
        self._file_size += len(data)
        if self._file_size > 2 * self._size + _SLACK_BYTES:
            self._write_afresh(spool)
        else:
            spool.add(Piece(path=self._path, data=data, size=len(data)), at_once=True)

    def _write_afresh(self, spool: Spool) -> None:
        lines, self._file_size = list(self._lines.values()), self._size
        self._path = self.folder / self._path.name  # A spool opens the file anew for another `Path`.
        spool.add(
            Piece(path=self._path, data=partial(_replace, self._path, lines), size=self._size), at_once=True
        )

    def _sync(self) -> None:
        with contextlib.suppress(OSError), self._path.open("rb") as file:
            os.fsync(file.fileno())

    def _failed(self, spool: Spool, reason: str | None) -> None:
        if reason is not None and spool is self._spool:
            spool.abandon()
            self._spool = None
            with contextlib.suppress(OSError):
                self._path.unlink()
            self._retry = asyncio.get_running_loop().call_later(_RETRY_SECONDS, self.open)


def _replace(path: Path, lines: list[bytes]) -> bytes:
    """Returns what is left for a spool to append."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with replacing(path) as file:
        file.writelines([encode(Stored()) + b"\n", *lines])
    return b""
