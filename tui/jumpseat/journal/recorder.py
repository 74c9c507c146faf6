"""Records one shell as a run of asciicast v3 files, within a cap."""

from __future__ import annotations

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

from jumpseat import clock
from jumpseat.journal import casts, layout
from jumpseat.journal.spool import Piece, Spool

CASTS_PER_CAP = 8
HEAD_CASTS = 2  # kept for good; the other casts hold the latest output
BACKPRESSURE_BYTES = 4 << 20
MAX_UNWRITTEN_OUTPUT = 16 << 20
UNWRITABLE = "output was lost while the journal could not be written"


class ShellRecorder:
    """Each method is called just after the emulator did the same, so that `repaint()` is up to date."""

    def __init__(
        self,
        session: Path,
        id: str,
        spool: Spool,
        *,
        size: tuple[int, int],
        title: str,
        scrollback: int,
        cap: int,
        repaint: Callable[[], str],
        moved: dict[str, int],
    ) -> None:
        self.id = id
        self.closed = False
        self._session, self._spool, self._moved = session, spool, moved
        self._size, self._title, self._scrollback, self._repaint = size, title, scrollback, repaint
        self._cast_limit = max(1, cap // CASTS_PER_CAP)
        self._casts: deque[Path] = deque()
        self._offset = 0
        self._clock = 0  # microseconds; whole numbers, so that intervals add up without drift
        self._losing = False
        self._begin_cast(screen="")

    @property
    def place(self) -> casts.Place:
        first = int(self._path.name.partition(".")[0])
        return casts.Place(offset=self._offset, cast=first, position=self._cast_bytes, clock=self._clock)

    def output(self, text: str) -> None:
        if text:
            self._record("o", text)

    def resize(self, cols: int, rows: int) -> None:
        self._size = cols, rows
        self._record("r", f"{cols}x{rows}")

    def gap(self, reason: str) -> None:
        """Marks that what the shell shows from here on is not recorded, until the next output."""
        self._record("m", reason)

    async def drained(self) -> None:
        """Waits for a slow disk. A full one stalls no shell, since a person may need it to make room."""
        if self._spool.waiting_bytes > BACKPRESSURE_BYTES and not self._spool.failure:
            await self._spool.settle()

    def close(self, exit_code: int | None) -> None:
        self.resume()
        if exit_code is not None:
            self._record("x", str(exit_code))
        self.closed = True

    def resume(self) -> None:
        """Starts again from the current screen, if output was dropped."""
        if self._losing and not self.closed:
            self._losing = False
            self._begin_cast(self._repaint(), gap=UNWRITABLE)

    def _record(self, code: str, data: str) -> None:
        if self.closed:
            return
        self._offset += 1
        self._moved[self.id] = self._offset
        if self._spool.failure and code != "x" and self._spool.waiting_bytes > MAX_UNWRITTEN_OUTPUT:
            self._losing = True
        elif self._losing:
            self.resume()
        else:
            before, self._clock = self._clock, max(self._clock, clock.now_ns() // 1000)
            line = layout.encode_line(((self._clock - before) / 1e6, code, data))
            self._cast_bytes += len(line)
            self._spool.add(Piece(path=self._path, data=line, size=len(line)))
            if self._cast_bytes >= self._cast_limit:
                self._begin_cast(self._repaint())

    def _begin_cast(self, screen: str, gap: str | None = None) -> None:
        self._clock = max(self._clock, clock.now_ns() // 1000)
        self._path = layout.cast_path(self._session, self.id, self._offset)
        self._casts.append(self._path)
        own = casts.Own(time=self._clock / 1e6, scrollback=self._scrollback, screen=screen, gap=gap)
        line = layout.encode_line(casts.make_header(self._size, self._title, own))
        self._cast_bytes = len(line)
        drop = None
        if len(self._casts) > CASTS_PER_CAP:
            drop = partial(_remove_soon, self._casts[HEAD_CASTS])
            del self._casts[HEAD_CASTS]
        # The surplus cast goes only after this header, and so all of its own lines, have been written.
        self._spool.add(Piece(path=self._path, data=line, size=len(line), on_written=drop))


def _remove_soon(path: Path, _: Piece) -> None:
    def remove() -> None:
        with contextlib.suppress(OSError):
            path.unlink()

    asyncio.get_running_loop().run_in_executor(None, remove)
