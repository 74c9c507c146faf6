"""The daemon's end of one tracker process. All that comes from it is untrusted."""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from jumpseat import clock
from jumpseat.changes.scope import Scope
from jumpseat.changes.tracker import watcher, wire
from jumpseat.errors import JumpseatError
from jumpseat.journal.files.store import Kind, Put, Tree, Version
from jumpseat.protocol.records import Json
from jumpseat.targets.base import Process, Reader, Spawn, Target
from jumpseat.targets.running import Tail
from jumpseat.targets.shipping import program, python_command
from jumpseat.text import one_line

ANSWER_SECONDS = 60.0
_MAX_HEAD = 32 << 20
_MAX_ENTRIES = 6_000_000  # in one look: the largest tree that settings allow, gone and come again
_RECALLED_AT_ONCE = 5000
_MODULES = ("wire", "places", "rules", "watcher", "reading", "tree", "putting", "server")
_Text = Annotated[str, msgspec.Meta(max_length=32_000)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]


class Lost(JumpseatError):
    """The tracker has ended, and another may do better."""

    def __init__(self, last_words: str) -> None:
        said = f" ({one_line(last_words.strip().splitlines()[-1])})" if last_words.strip() else ""
        super().__init__("target_unavailable", f"The program that reads the files has ended{said}.")


class Entry(NamedTuple):
    path: str
    version: Version | None
    changed: tuple[float, float]  # the earliest and the latest that it can have, by the daemon's clock
    data: bytes


class Batch(NamedTuple):
    entries: list[Entry]
    left: int  # how many more there are, at most


class _Head(msgspec.Struct):
    entries: Annotated[
        list[tuple[_Text, tuple[Kind, _Count, _Text] | None, float, _Count]],
        msgspec.Meta(max_length=wire.BATCH_ENTRIES),
    ] = []
    left: _Count = 0
    is_watched: bool = False
    failed: dict[_Text, _Text] = {}
    too_large: _Text = ""


class Link:
    """One request at a time. After any failure or cancellation it is of no more use."""

    def __init__(self, scope: Scope, target: Target | None) -> None:
        """Without a `target`, the tracker runs beside the daemon, where no sandbox can reach it."""
        self.scope, self._target = scope, target
        self._process: Process | asyncio.subprocess.Process | None = None
        self._stdout: Reader
        self._stderr = Tail(2048)
        self._listening: asyncio.Task[str] | None = None
        self._queue: int | None = None  # the tracker's inotify, of which the daemon only asks the length
        self._is_watched = False
        self._stirred = asyncio.Event()  # by the queue, or from afar by a line on the tracker's stderr

    @property
    def is_quiet(self) -> bool:
        """Whether it is certain that nothing has changed since the last look."""
        return self._is_watched and self._queue is not None and not watcher.waiting(self._queue)

    async def until_stirred(self) -> None:
        """Returns when it may no longer be quiet. One task at a time waits."""
        if self._target is not None and self._is_watched:
            await self._stirred.wait()
        elif self.is_quiet and self._queue is not None:
            self._stirred.clear()
            asyncio.get_running_loop().add_reader(self._queue, self._stir)
            try:
                await self._stirred.wait()
            finally:
                self._stir()

    async def start(self, known: Tree) -> None:
        setup = self.scope.as_json()
        async with self._patience():
            if self._target is None:
                self._queue = setup["queue"] = watcher.open_queue()
            self._process = process = await self._spawn()
            assert process.stdout is not None and process.stderr is not None
            self._stdout = process.stdout
            self._listening = asyncio.create_task(self._stderr.follow(process.stderr, self._stirred.set))
            self._listening.add_done_callback(lambda _: self._stirred.set())
            await self._send(program(Path(__file__).with_name("tracker"), _MODULES))
            await self._take(1)
            await self._send(wire.encode(setup))
            paths = list(known)
            for at in range(0, len(paths), _RECALLED_AT_ONCE):
                rows = [(path, *known[path]) for path in paths[at : at + _RECALLED_AT_ONCE]]
                await self._send(wire.encode({"op": "recall", "known": rows}))

    def look(self, *, is_thorough: bool = False) -> AsyncIterator[Batch]:
        """What differs from the last look. One that is thorough does not rely on watching."""
        return self._batches({"op": "look", "is_thorough": is_thorough})

    def look_at(self, paths: Iterable[str]) -> AsyncIterator[Batch]:
        return self._batches({"op": "look_at", "paths": list(paths)})

    async def put(self, puts: Iterable[Put], load: Callable[[str], bytes]) -> dict[str, str]:
        """`load` gives a file's bytes by their hash, in a thread. Returns the failures, by path."""
        failed: dict[str, str] = {}
        waiting = iter(puts)
        while batch := await asyncio.to_thread(_next_batch, waiting, load):
            steps = [(*put, len(data)) for put, data in batch]
            await self._ask({"op": "put", "steps": steps}, b"".join(data for _, data in batch))
            head, _ = await self._answer()
            failed |= head.failed
        return failed

    async def close(self) -> None:
        self._stir()
        process, self._process, self._is_watched = self._process, None, False
        if self._queue is not None:
            # Closing the last descriptor of an inotify takes a while, so that is left to the tracker's end.
            os.close(self._queue)
            self._queue = None
        if isinstance(process, Process):
            process.close_stdin()
            process.close()
        elif process is not None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            while await self._stdout.read(wire.BATCH_BYTES):  # It is not reaped while output waits.
                pass
            await process.wait()
        if self._listening is not None:
            self._listening.cancel()

    def _stir(self) -> None:
        self._stirred.set()
        if self._queue is not None:
            asyncio.get_running_loop().remove_reader(self._queue)

    async def _spawn(self) -> Process | asyncio.subprocess.Process:
        try:
            if self._target is not None:
                return await self._target.spawn(Spawn(python_command("python3"), cwd="/"))
            pipe = asyncio.subprocess.PIPE
            return await asyncio.create_subprocess_exec(
                *python_command(sys.executable),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd="/",
                pass_fds=[] if self._queue is None else [self._queue],
                start_new_session=True,
                limit=wire.BATCH_BYTES,
            )
        except OSError as error:
            message = f"Cannot start Python to read the files: {error.strerror}."
            raise JumpseatError("unsupported", message, hint="It takes python3, 3.9 or later.") from error

    async def _batches(self, request: Json) -> AsyncIterator[Batch]:
        self._stir()
        self._stirred.clear()
        self._is_watched, total = False, 0
        asked = await self._ask(request)
        while True:
            head, body = await self._answer()
            between, entries, at = (asked, clock.now()), [], 0
            if head.left:  # The tracker reads on while this batch is stored.
                asked = await self._ask({"op": "more"})
            for path, version, age, size in head.entries:
                changed = between[0] - age, between[1] - age
                entries.append(Entry(path, version and Version(*version), changed, body[at : at + size]))
                at += size
            if (total := total + max(len(entries), 1)) > _MAX_ENTRIES:
                raise _nonsense()
            yield Batch(entries, head.left)
            if not head.left:
                self._is_watched = head.is_watched
                return

    async def _ask(self, request: Json, body: bytes = b"") -> float:
        """Returns the time just before."""
        asked = clock.now()
        async with self._patience():
            await self._send(wire.encode(request, body))
        return asked

    async def _answer(self) -> tuple[_Head, bytes]:
        async with self._patience():
            head_size, body_size = wire.LENGTHS.unpack(await self._take(wire.LENGTHS.size))
            if head_size > _MAX_HEAD or body_size > wire.BATCH_BYTES + self.scope.file_size:
                raise _nonsense()
            text, body = await self._take(head_size), await self._take(body_size)
        try:
            head = msgspec.json.decode(text, type=_Head)
        except (ValueError, RecursionError):
            raise _nonsense() from None
        if head.too_large:
            message = f"The tree is too large: {one_line(head.too_large)}."
            raise JumpseatError("limit_exceeded", message, hint="Raise that, or add to changes.leave_out.")
        return head, body

    @contextlib.asynccontextmanager
    async def _patience(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                yield
        except TimeoutError:
            message = f"The files could not be read for {ANSWER_SECONDS:.0f} s."
            raise JumpseatError("timeout", message, hint="Does their disk still answer?") from None

    async def _send(self, data: bytes) -> None:
        if isinstance(self._process, Process):
            await self._process.write(data)
        elif self._process is not None and (stdin := self._process.stdin) is not None:
            with contextlib.suppress(ConnectionError):  # The next read says so, with its last words.
                if not stdin.is_closing():
                    stdin.write(data)
                    await stdin.drain()

    async def _take(self, count: int) -> bytes:
        pieces = []
        while count:
            if not (piece := await self._stdout.read(count)):
                if self._listening is not None:
                    await asyncio.wait([self._listening], timeout=1)
                raise Lost(self._stderr.text)
            pieces.append(piece)
            count -= len(piece)
        return b"".join(pieces)


def _next_batch(puts: Iterator[Put], load: Callable[[str], bytes]) -> list[tuple[Put, bytes]]:
    batch, size = [], 0
    for put in puts:
        data = load(put.wanted.content) if put.wanted and put.wanted.kind == "file" else b""
        batch.append((put, data))
        if (size := size + len(data)) >= wire.BATCH_BYTES or len(batch) == wire.BATCH_ENTRIES:
            break
    return batch


def _nonsense() -> JumpseatError:
    return JumpseatError("internal", "The program that reads the files sent something that makes no sense.")
