"""Keeps a command's output within bounds: its head and tail in memory, and the rest on disk for paging."""

from __future__ import annotations

import asyncio
import os
import tempfile
from dataclasses import dataclass
from typing import IO, Literal

from jumpseat.daemon.callers import Caller
from jumpseat.daemon.hub import Hub, Service
from jumpseat.errors import JumpseatError
from jumpseat.text import human_size
from jumpseat.tools.files.content import whole_characters

HEAD = 8_000  # bytes of each stream
TAIL = 16_000
PAGE = HEAD + TAIL
MAX_KEPT = 64_000_000  # of one stream
MAX_KEPT_IN_ALL = 512_000_000
MAX_OUTPUTS = 32

StreamName = Literal["stdout", "stderr"]


def whole_lines(data: bytes) -> bytes:
    """`data` up to its last line break, unless that would lose more than half."""
    return data[: data.rfind(b"\n", len(data) // 2) + 1] or whole_characters(data)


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

    def excerpt(self, id: str, stream: StreamName) -> tuple[str, int]:
        """The text for a result, and how many bytes it leaves out."""
        if not self.is_long:
            return self._start.decode(errors="replace"), 0
        head = whole_lines(self._start[:HEAD])
        tail = self._tail[self._tail.find(b"\n", 0, TAIL // 2) + 1 :]
        tail = tail[:3].lstrip(bytes(range(0x80, 0xC0))) + tail[3:]
        left_out = self.size - len(head) - len(tail)
        which = ', "stream": "stderr"' if stream == "stderr" else ""
        how = f'Page through them with compute_exec {{"output_id": "{id}"{which}, "offset": {len(head)}}}.'
        if self.kept < self.size - len(tail):
            how = f"Only the first {human_size(self.kept)} are kept." + (f" {how}" if self.kept else "")
        note = f"[{left_out} bytes left out. {how}]"
        before = head.decode(errors="replace").removesuffix("\n")
        return f"{before}\n{note}\n{tail.decode(errors='replace')}", left_out

    async def page(self, offset: int) -> tuple[bytes, int | None]:
        """The bytes from `offset` on, and where the next page starts."""
        end = self.kept if self.is_long else self.size
        if offset > end:
            message = f"The offset {offset} is past the {end} bytes that are kept."
            raise JumpseatError("out_of_bounds", message, hint="Give a smaller one.")
        if self._file is None:
            return self._start[offset:end], None
        data = await asyncio.to_thread(os.pread, self._file.fileno(), min(PAGE, end - offset), offset)
        if offset + len(data) >= end:
            return data, None
        data = whole_lines(data)
        return data, offset + len(data)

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
class Output:
    caller: Caller
    computer: str
    streams: dict[StreamName, Capture]

    def close(self) -> None:
        for capture in self.streams.values():
            capture.close()


class Outputs(Service):
    """The latest long outputs. The oldest make room for new ones."""

    def __init__(self, hub: Hub) -> None:
        super().__init__(hub)
        self.folder = hub.paths.state
        self.used = 0
        self._finished: dict[str, Output] = {}

    def begin(self, caller: Caller, computer: str) -> Output:
        return Output(caller, computer, {"stdout": Capture(self), "stderr": Capture(self)})

    def keep(self, id: str, output: Output) -> None:
        if any(capture.is_long for capture in output.streams.values()):
            self._finished[id] = output
            if len(self._finished) > MAX_OUTPUTS:
                self._drop_oldest()

    def get(self, caller: Caller, id: str) -> Output:
        output = self._finished.get(id)
        if output is None or (caller.role == "agent" and output.caller is not caller):
            message = f"There is no output {id!r:.80}; only the latest {MAX_OUTPUTS} long ones are kept."
            raise JumpseatError("invalid_argument", message, hint="Run the command again, into a file.")
        return output

    def reserve(self, size: int) -> bool:
        while self.used + size > MAX_KEPT_IN_ALL:
            if not self._finished:
                return False
            self._drop_oldest()
        self.used += size
        return True

    async def close(self) -> None:
        while self._finished:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        self._finished.pop(next(iter(self._finished))).close()
