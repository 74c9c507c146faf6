"""Reads on in a transcript that its client is still writing."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from jumpseat import bulk
from jumpseat.protocol.heard import Heard
from jumpseat.protocol.records import Tokens
from jumpseat.transcripts.claude import ClaudeReader
from jumpseat.transcripts.codex import CodexReader
from jumpseat.transcripts.items import Item, Script, Use
from jumpseat.transcripts.messages import Messages, time_of

MAX_LINE = 16 << 20
MAX_BEHIND = 16 << 20  # bytes of a file that is new to it, from the end


class Tail:
    """A transcript that is resumed holds earlier talk, so only what was said after `since` counts.

    With `in_a_turn` the agent is known to be at work, and the prompt that it works on counts however old.
    """

    def __init__(self, path: Path, reader: ClaudeReader | CodexReader, since: float, in_a_turn: bool) -> None:
        self.path, self._reader, self._since, self._in_a_turn = path, reader, since, in_a_turn
        self._messages = Messages(path.stem)
        self._identity: tuple[int, int] | None = None
        self._position = 0
        self._latest = since

    def read(self) -> list[Heard]:
        """What is new. Raises OSError."""
        with open_regular(self.path) as file:
            found = os.fstat(file.fileno())
            if (found.st_dev, found.st_ino) != self._identity or found.st_size < self._position:
                self._identity, self._since = (found.st_dev, found.st_ino), self._latest
                self._position = max(0, found.st_size - MAX_BEHIND)
            file.seek(self._position)
            heard = [each for line in self._lines(file) for each in self._in_line(line)]
        if self._in_a_turn:
            self._in_a_turn = False
            prompts = [at for at, each in heard if each.message and each.message.kind == "prompt"]
            self._since = min([self._since, *prompts[-1:]])
        self._latest = max([self._latest, *(at for at, _ in heard)])
        return [each for at, each in heard if at >= self._since]

    def _lines(self, file: BinaryIO) -> Iterator[bytes]:
        """One that has no end yet is left for later. One that is too long comes in useless pieces."""
        end = self._position + MAX_BEHIND
        while self._position < end:
            line = file.readline(MAX_LINE)
            if not line.endswith(b"\n") and len(line) < MAX_LINE:
                return
            self._position += len(line)
            yield line

    def _in_line(self, data: bytes) -> list[tuple[float, Heard]]:
        try:
            if not isinstance(line := bulk.parse(data), dict):
                return []
            at = time_of(line) or time.time()
            return [(at, heard) for item in self._reader.read(line) if (heard := self._heard(item, at))]
        except (ValueError, RecursionError):
            return []

    def _heard(self, item: Item, at: float) -> Heard | None:
        if isinstance(item, Tokens):
            return Heard(tokens=item)
        if isinstance(item, Script):
            return Heard(call=item.id, reason=self._messages.reason)
        message = self._messages.of(item, at)
        if isinstance(item, Use):
            return Heard(message=message, call=item.id, reason=self._messages.reason)
        return Heard(message=message) if message else None


def open_regular(path: Path) -> BinaryIO:
    """It never waits, as it would for a FIFO. Raises OSError."""
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(f"{path} is not a regular file")
    return file
