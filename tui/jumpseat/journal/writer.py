"""The daemon's side of a session: records events, shells and blobs as they happen."""

from __future__ import annotations

import asyncio
import fcntl
import math
import shutil
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from jumpseat import clock
from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs, layout, reader
from jumpseat.journal.cap import Cap
from jumpseat.journal.recorder import ShellRecorder
from jumpseat.journal.spool import Piece, Spool, write_failure
from jumpseat.paths import private_folder, unwritable
from jumpseat.protocol import events as ev

__all__ = ["Journal", "ShellRecorder"]

INDEXED_CALLS = 10_000  # older ones are found by reading the file
# While the disk fails, events wait in memory up to this size. Past it only those that say what exists are
# kept, up to twice as much, because a replay cannot do without them.
MAX_UNWRITTEN_EVENTS = 32 << 20
_PIECE_OVERHEAD = 256
_LARGE_RESULT_SIZE = MAX_UNWRITTEN_EVENTS // 2  # assumed, since measuring one would hold up the event loop
_Frequent = (
    reader.CallEvent
    | ev.CallHeld
    | ev.NetworkRequest
    | ev.UsageMeasured
    | ev.FrameRecorded
    | ev.PageAffected
    | ev.ServerSpoke
    | ev.FilesChanged
    | ev.CallTallied
    | ev.CallExplained
    | ev.Said
    | ev.TokensUsed
    | ev.CommandStarted
    | ev.CommandFinished
    | ev.Noticed
)


class Journal:
    """One session being recorded. Make it with `open`, and use it from the event loop only."""

    def __init__(
        self, folder: Path, lock: BinaryIO, shell_cap: int, cap: Cap, on_problem: Callable[[str | None], None]
    ) -> None:
        self.folder = folder
        self.session = folder.name
        self.cap = cap
        self._events = folder / layout.EVENTS
        self._lock, self._shell_cap, self._on_problem = lock, shell_cap, on_problem
        self._spool = Spool(self._problem_changed)
        self._recorders: list[ShellRecorder] = []
        self._moved: dict[str, int] = {}
        self._positions: OrderedDict[str, list[int]] = OrderedDict()
        self._unwritten: dict[str, list[ev.AnyEvent]] = {}
        self._dropped = 0

    @classmethod
    async def open(
        cls,
        root: Path,
        *,
        shell_cap: int,
        events_cap: float = math.inf,
        on_problem: Callable[[str | None], None],
        on_capped: Callable[[str], None] = lambda _: None,
    ) -> Journal:
        """Starts a session in a new folder under `root`. The caps are in bytes."""
        folder, lock = await asyncio.to_thread(_create, root)
        loop = asyncio.get_running_loop()

        def announce(text: str) -> None:
            loop.call_soon(on_capped, text)  # Its notice must not overtake the event that is being recorded.

        journal = cls(folder, lock, shell_cap, Cap(events_cap, announce), on_problem)
        header = layout.header_line()
        journal._spool.add(Piece(path=journal._events, data=header, size=len(header)))
        return journal

    def record(self, event: ev.AnyEvent) -> None:
        """Queues an event. It never blocks or raises."""
        if self._lock.closed or (fitted := self.cap.fitted(event)) is None:
            return
        event = fitted
        room = MAX_UNWRITTEN_EVENTS * (1 if isinstance(event, _Frequent) else 2)
        if self._spool.failure and self._spool.waiting_bytes > room:
            self._dropped += 1
            return
        if self._moved or event.offsets:
            event = replace(event, offsets=dict(self._moved))
            self._moved.clear()
        try:
            piece = self._piece(event)
        except (TypeError, ValueError, RecursionError):
            event = _without_body(event)
            piece = self._piece(event)
        if calls := reader.calls_of(event):
            for id in calls:
                self._unwritten.setdefault(id, []).append(event)
            piece.on_written = partial(self._written, calls)
        self._spool.add(piece)

    async def flush(self) -> None:
        """Returns once all that was recorded so far would survive the daemon being killed."""
        await self._spool.settle()
        if failure := self._spool.failure:
            raise JumpseatError(failure.code, failure.message, hint=failure.hint)

    async def put_blob(self, data: bytes) -> str:
        try:
            return await asyncio.to_thread(blobs.put, self.folder, data, self.cap.count)
        except OSError as error:
            raise write_failure(error) from error

    async def blob(self, id: str) -> bytes:
        return await asyncio.to_thread(blobs.get, self.folder, id)

    async def call(self, id: str) -> reader.WholeCall:
        """All that has been recorded of a call."""
        return await asyncio.to_thread(reader.whole_call, id, await self.events_of(id))

    async def events_of(self, id: str) -> list[ev.AnyEvent]:
        """Those of a call, a command or a message."""
        await self._spool.settle()
        positions, unwritten = list(self._positions.get(id, ())), list(self._unwritten.get(id, ()))

        def read() -> list[ev.AnyEvent]:
            found = [*reader.events_at(self.folder, positions), *unwritten]
            if any(map(_opens_entry, found)):
                return found
            return [*reader.events_of_call(self.folder, id), *unwritten]

        return await asyncio.to_thread(read)

    def shell(
        self, id: str, cols: int, rows: int, *, title: str, scrollback: int, repaint: Callable[[], str]
    ) -> ShellRecorder:
        """Starts a shell's recording on an empty screen. For a running shell, output `repaint()` first."""
        recorder = ShellRecorder(
            self.folder,
            id,
            self._spool,
            size=(cols, rows),
            title=title,
            scrollback=scrollback,
            cap=self._shell_cap,
            repaint=repaint,
            moved=self._moved,
        )
        self._recorders = [*(other for other in self._recorders if not other.closed), recorder]
        return recorder

    async def close(self) -> None:
        """Writes what it can, and marks the session as over."""
        for recorder in self._recorders:
            recorder.close(None)
        await self._spool.settle()
        self._spool.abandon()
        self._lock.close()

    def _piece(self, event: ev.AnyEvent) -> Piece:
        if blobs.has_large_result(event):
            return Piece(path=self._events, data=partial(self._packed, event), size=_LARGE_RESULT_SIZE)
        event = blobs.without_repeats(event)
        size = blobs.media_size(event)
        if not size:
            line = layout.encode_line(event)
            size = len(line)
            if size <= blobs.INLINE_LIMIT and not blobs.looks_moved(event):
                self.cap.count(size)
                return Piece(path=self._events, data=line, size=size + _PIECE_OVERHEAD)
        return Piece(path=self._events, data=partial(self._packed, event), size=size + _PIECE_OVERHEAD)

    def _packed(self, event: ev.AnyEvent) -> bytes:
        try:
            line = layout.encode_line(blobs.pack(self.folder, event, self.cap.count))
        except (TypeError, ValueError, RecursionError):
            line = layout.encode_line(_without_body(event))
        self.cap.count(len(line))
        return line

    def _written(self, calls: tuple[str, ...], piece: Piece) -> None:
        for id in calls:
            del self._unwritten[id][0]
            if not self._unwritten[id]:
                del self._unwritten[id]
            self._positions.setdefault(id, []).append(piece.position)
            if len(self._positions) > INDEXED_CALLS:
                self._positions.popitem(last=False)

    def _problem_changed(self, reason: str | None) -> None:
        if self._lock.closed:
            return
        if reason is None:
            for recorder in self._recorders:
                recorder.resume()
            if dropped := self._dropped:
                self._dropped = 0
                text = f"{dropped} events were lost while the journal could not be written."
                self.record(ev.Noticed(text=text, level="error", time=clock.now()))
        self._on_problem(reason)


def _opens_entry(event: ev.AnyEvent) -> bool:
    is_message = isinstance(event, ev.Said) and event.message.kind not in ("tool_result", "error")
    return is_message or isinstance(event, ev.CallStarted | ev.CommandStarted)


def _without_body(event: ev.AnyEvent) -> ev.AnyEvent:
    """What is kept of an event whose body JSON cannot hold, such as one nested too deeply."""
    match event:
        case ev.CallStarted() | ev.CallDecided():
            return replace(event, arguments={"lost": "These arguments cannot be written as JSON."})
        case ev.CallFinished():
            return replace(event, result=None)
    text = f"A {type(event).__name__} event cannot be written as JSON."
    return ev.Noticed(text=text, level="warning", seq=event.seq, time=event.time, offsets=event.offsets)


def _create(root: Path) -> tuple[Path, BinaryIO]:
    private_folder(root)
    folder = root / layout.new_id(time.time())
    try:
        folder.mkdir(mode=0o700)
    except FileExistsError:
        return _create(root)
    except OSError as error:
        raise unwritable(root, error) from error
    try:
        layout.make_folders(folder)
        lock = open(folder / layout.LOCK, "wb", opener=layout.private_opener)  # noqa: SIM115
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Last, because a folder counts as a session once it has this file, and it must be live by then.
        (folder / layout.EVENTS).touch(mode=0o600)
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise unwritable(folder, error) from error
    return folder, lock
