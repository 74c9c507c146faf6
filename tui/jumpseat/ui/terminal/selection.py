"""A selection in a shell's lines, and its way to the person's clipboard."""

from __future__ import annotations

import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from textual.app import App

from jumpseat.errors import JumpseatError
from jumpseat.protocol.screen import Row
from jumpseat.protocol.source import Source
from jumpseat.text import printable
from jumpseat.ui.terminal.host import host_of
from jumpseat.ui.terminal.rows import text_between

MAX_COPIED_LINES = 100_000
LINE_END = 1 << 20  # a column past any row's end
_PAGE = 500

Point = tuple[int, int]  # line, column


@dataclass(frozen=True)
class TextSelection:
    """The cells from `anchor` to `head`, both included, in either order."""

    anchor: Point
    head: Point
    whole_lines: bool = False

    @property
    def lines(self) -> range:
        return range(min(self.anchor, self.head)[0], max(self.anchor, self.head)[0] + 1)

    def columns(self, line: int) -> tuple[int, int] | None:
        (first, start), (last, end) = sorted((self.anchor, self.head))
        if not first <= line <= last:
            return None
        if self.whole_lines:
            return 0, LINE_END
        left = start if line == first else 0
        right = end + 1 if line == last else LINE_END
        return left, right

    async def text(self, source: Source, shell: str) -> str:
        """A line that the terminal wrapped comes back as one."""
        lines = self.lines
        if len(lines) > MAX_COPIED_LINES:
            message = f"At most {MAX_COPIED_LINES:,} lines can be copied at once."
            raise JumpseatError("limit_exceeded", message, hint="Select fewer, or export the session.")
        parts = []
        for start in lines[::_PAGE]:
            page = await source.lines(shell, start, min(_PAGE, lines.stop - start))
            parts += [self._text_on(line, row) for line, row in enumerate(page.rows, page.start)]
        return printable("".join(parts)).rstrip("\n")

    def _text_on(self, line: int, row: Row) -> str:
        columns = self.columns(line)
        if columns is None:
            return ""
        text = text_between(row, *columns)
        return text if row.wrapped else text.rstrip() + "\n"


def copy(app: App[Any], text: str) -> None:
    """Copies through the terminal (OSC 52), and through a program where that is ignored by default."""
    app.copy_to_clipboard(text)
    if host_of(app) is None:
        return
    if "TMUX" in os.environ:
        command = ["tmux", "load-buffer", "-w", "-"]
    elif sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ:
        command = ["pbcopy"]
    else:
        return

    def run() -> None:
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(command, input=text.encode(), capture_output=True, timeout=5)

    app.run_worker(run, thread=True, group="clipboard")
