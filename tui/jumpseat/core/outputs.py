"""Keeps long output within bounds: its head and tail in memory, and the rest on disk for paging."""

from __future__ import annotations

import asyncio
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, NamedTuple

from jumpseat.core.actors import Actor
from jumpseat.errors import JumpseatError
from jumpseat.text import human_size, whole_characters

HEAD = 8_000  # bytes of each stream
TAIL = 16_000
PAGE = HEAD + TAIL
MAX_KEPT = 64_000_000  # of one stream
MAX_KEPT_IN_ALL = 512_000_000
MAX_OUTPUTS = 32
MAX_KEPT_TEXT = 2_000_000  # of a result that was too long for its client, which is kept in memory

StreamName = Literal["stdout", "stderr"]


def whole_lines(data: bytes) -> bytes:
    """`data` up to its last line break, unless that would lose more than half."""
    return data[: data.rfind(b"\n", len(data) // 2) + 1] or whole_characters(data)


class Excerpt(NamedTuple):
    text: str
    left_out: int  # bytes


class Capture:
    """One stream of one command."""

    def __init__(self, outputs: Outputs) -> None:
        self._outputs = outputs
        self._start = b""
        self._tail = b""
        self._file: IO[bytes] | None = None
        self.size = 0
        self.kept = 0

    @property
    def is_long(self) -> bool:
        return self.size > PAGE

    async def add(self, data: bytes) -> None:
        before, self.size = self.size, self.size + len(data)
        unwritten = data if before > PAGE else self._start + data
        self._start += data[: PAGE - len(self._start)]
        self._tail = (self._tail + data[-TAIL:])[-TAIL:]
        # What is kept has no gaps, so once anything was dropped, so is all that follows.
        if self.is_long and self.kept == self.size - len(unwritten):
            unwritten = unwritten[: MAX_KEPT - self.kept]
            if unwritten and self._outputs.reserve(len(unwritten)):
                self.kept += len(unwritten)
                if not await asyncio.to_thread(self._write, unwritten):
                    self.kept -= len(unwritten)
                    self._outputs.used -= len(unwritten)

    def hold(self, data: bytes) -> None:
        """Takes bytes as `add` does, but keeps a longer start and writes no file."""
        self._start += data[: MAX_KEPT_TEXT - len(self._start)]
        self._tail = (self._tail + data[-TAIL:])[-TAIL:]
        self.size += len(data)

    @property
    def pageable(self) -> int:
        """How many bytes from the start can be read again."""
        return max(self.kept, len(self._start))

    def excerpt(self, id: str, stream: StreamName, most: int) -> Excerpt:
        """The text for a result: all of it, or `most` bytes from its start and end. `most` is up to PAGE."""
        if self.size <= most:
            return Excerpt(self._start.decode(errors="replace"), 0)
        head = whole_lines(self._start[: most * HEAD // PAGE])
        tail = self._tail[len(self._tail) - most * TAIL // PAGE :]
        tail = tail[tail.find(b"\n", 0, len(tail) // 2) + 1 :]
        tail = tail[:3].lstrip(bytes(range(0x80, 0xC0))) + tail[3:]
        left_out = self.size - len(head) - len(tail)
        which = ', "stream": "stderr"' if stream == "stderr" else ""
        how = f'Page through them with compute_exec {{"output_id": "{id}"{which}, "offset": {len(head)}}}.'
        if self.pageable < self.size - len(tail):
            how = f"Only the first {human_size(self.pageable)} are kept. {how}"
        note = f"[{left_out} bytes left out. {how}]"
        before = head.decode(errors="replace").removesuffix("\n")
        return Excerpt(f"{before}\n{note}\n{tail.decode(errors='replace')}", left_out)

    async def read(self, offset: int) -> bytes:
        """Up to PAGE bytes from `offset` on."""
        if offset > self.pageable:
            message = f"The offset {offset} is past the {self.pageable} bytes that are kept."
            raise JumpseatError("out_of_bounds", message, hint="Give a smaller one.")
        if self._file is None or self.kept < len(self._start):
            return self._start[offset : offset + PAGE]
        return await asyncio.to_thread(os.pread, self._file.fileno(), min(PAGE, self.kept - offset), offset)

    def close(self) -> None:
        self._outputs.used -= self.kept
        self.kept = 0
        if self._file is not None:
            # Freeing a large file takes a while.
            asyncio.get_running_loop().run_in_executor(None, self._file.close)
            self._file = None

    def _write(self, data: bytes) -> bool:
        try:
            # It has no name, so that nothing is left behind however the daemon ends.
            self._file = self._file or tempfile.TemporaryFile(dir=self._outputs.folder, buffering=0)  # noqa: SIM115
            return self._file.write(data) == len(data)
        except (OSError, ValueError):
            return False


@dataclass(frozen=True)
class Weighed:
    """What is known of a result that is too large to measure on the event loop."""

    size: int  # in bytes, as JSON
    text: Capture | None  # all but its pictures and sounds, if that part is large and a model is to read it


@dataclass(frozen=True)
class Output:
    actor: Actor
    computer: str | None
    streams: dict[StreamName, Capture]

    def close(self) -> None:
        for capture in self.streams.values():
            capture.close()


class Outputs:
    """The latest long outputs. The oldest make room for new ones."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.used = 0
        self._finished: dict[str, Output] = {}

    def begin(self, actor: Actor, computer: str | None) -> Output:
        return Output(
            actor=actor, computer=computer, streams={"stdout": Capture(self), "stderr": Capture(self)}
        )

    def keep(self, id: str, output: Output) -> None:
        self._finished[id] = output
        if len(self._finished) > MAX_OUTPUTS:
            self._drop_oldest()

    def keep_text(self, id: str, actor: Actor, computer: str | None, text: str) -> Capture:
        capture = Capture(self)
        capture.hold(text.encode())
        self.keep_capture(id, actor, computer, capture)
        return capture

    def keep_capture(self, id: str, actor: Actor, computer: str | None, capture: Capture) -> None:
        self.keep(
            id, Output(actor=actor, computer=computer, streams={"stdout": capture, "stderr": Capture(self)})
        )

    def get(self, actor: Actor, id: str) -> Output:
        output = self._finished.get(id)
        if output is None or (actor.role == "agent" and output.actor is not actor):
            message = f"There is no output {id!r:.80}; only the latest {MAX_OUTPUTS} long ones are kept."
            raise JumpseatError("invalid_argument", message, hint="Run the command again, into a file.")
        return output

    def computer_of(self, actor: Actor, id: str) -> str | None:
        return self.get(actor, id).computer

    def reserve(self, size: int) -> bool:
        while self.used + size > MAX_KEPT_IN_ALL:
            if not self._finished:
                return False
            self._drop_oldest()
        self.used += size
        return True

    def close(self) -> None:
        while self._finished:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        self._finished.pop(next(iter(self._finished))).close()
