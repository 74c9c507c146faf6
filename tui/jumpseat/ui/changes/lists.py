"""The two panes of the Changes screen: the files, and the lines of one."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from textual.content import Content
from textual.message import Message

from jumpseat.protocol.changes import author_words
from jumpseat.protocol.records import LogEntry
from jumpseat.text import one_line
from jumpseat.ui.changes.diffs import LETTERS, diff_line, shown_line
from jumpseat.ui.changes.history import Change, FileHistory, diff_lines, writers
from jumpseat.ui.keys import bind
from jumpseat.ui.marks import clock, end_of, fit, justify
from jumpseat.ui.rows import Rows

_SIDEWAYS = 20  # cells for each press


class FileList(Rows):
    class Moved(Message):
        pass

    DOUBLE_CLICK = "go_to_call"

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.files: list[FileHistory] = []
        self.nothing = Content()
        self._has_several_computers = False

    @property
    def file(self) -> FileHistory | None:
        return self.files[self.cursor] if self.files else None

    def show(self, files: list[FileHistory]) -> None:
        """The cursor stays on its file."""
        was = self.file and self.file[:2]
        self.files, self._has_several_computers = files, len({file.computer for file in files}) > 1
        self.set_count(len(files))
        self.set_cursor(next((at for at, file in enumerate(files) if file[:2] == was), 0))

    def moved(self) -> None:
        self.post_message(self.Moved())

    def empty(self) -> Content:
        return self.nothing

    def row(self, index: int, width: int) -> Content:
        file = self.files[index]
        added, removed = (
            sum(getattr(change.file, key) for change in file.changes) for key in ("added", "removed")
        )
        numbers = f"+{added} -{removed} " if added or removed else ""
        right = Content.assemble(*((f"{mark} ", "$accent") for mark in file.marks), (numbers, "$text-muted"))
        where = f"{one_line(file.computer, 20)} " * self._has_several_computers
        left = Content.assemble(self.pointer(index), LETTERS[file.outcome], " ", (where, "$text-muted"))
        path, room = one_line(file.path, 4096), max(width - left.cell_length - right.cell_length - 1, 8)
        return justify(left + end_of(path, room), right, width)


class Line(NamedTuple):
    text: str
    change: Change | None  # that it belongs to, or that wrote it
    old: int = 0  # its numbers before and after the change; 0 for a change's heading
    new: int = 0


class LineList(Rows):
    """A file's diffs, the newest first, or the whole file with the call that wrote each line."""

    DOUBLE_CLICK = "go_to_call"
    BINDINGS = [
        bind("changes.left", "left", f"shift({-_SIDEWAYS})", "scroll left", "Show the lines' starts."),
        bind("changes.right", "right", f"shift({_SIDEWAYS})", "scroll right", "Show more of long lines."),
    ]

    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.lines: list[Line] = []
        self.wanted: re.Pattern[str] | None = None
        self._log: Mapping[str, LogEntry] = {}
        self._is_whole_file = False
        self._shift = self._gutter = 0

    @property
    def line(self) -> Line | None:
        return self.lines[self.cursor] if self.lines else None

    def show_diffs(self, file: FileHistory | None, log: Mapping[str, LogEntry]) -> None:
        lines = []
        for change in reversed(file.changes if file else []):
            lines.append(Line("", change))
            lines += (
                Line(text, change, max(old, 1), max(new, 1))
                for text, old, new in diff_lines(change.file.diff)
            )
        self._log = log
        self._show(lines, is_whole_file=False)

    def show_file(self, lines: list[Line]) -> None:
        self._gutter = max((len(_writer(line.change)) for line in lines if line.change), default=0)
        self._show(lines, is_whole_file=True)

    def hits(self) -> list[int]:
        """In diffs, only lines that changed count: those around them are another change's."""
        if (wanted := self.wanted) is None:
            return []
        signs = "" if self._is_whole_file else ("+", "-")
        return [
            at for at, (text, *_) in enumerate(self.lines) if text.startswith(signs) and wanted.search(text)
        ]

    def put_in_view(self, index: int) -> None:
        """With some lines below it too."""
        self.set_cursor(index + self.size.height // 2)
        self.set_cursor(index)

    def moved(self) -> None:
        self.post_message(self.Moved())

    def action_shift(self, by: int) -> None:
        self._shift = max(0, self._shift + by)
        self.refresh()

    def row(self, index: int, width: int) -> Content:
        text, change, old, new = self.lines[index]
        if change is not None and not new:
            return self.pointer(index) + self._heading(change, width - 1)
        if self._is_whole_file:
            gutter = f"{_writer(change):<{self._gutter}} {new:>{len(str(self.count))}} "
            shown = Content(shown_line(text[: 2 * (self._shift + width)]))
        else:
            number = {"-": old, "+": new, " ": new}.get(text[:1], "")
            gutter = f"{number:>4} "
            shown = diff_line(text)
        if self.wanted is not None:
            shown = shown.highlight_regex(self.wanted, style="bold reverse")
        return Content.assemble(self.pointer(index), (gutter, "$text-muted"), shown[self._shift :])

    def _show(self, lines: list[Line], *, is_whole_file: bool) -> None:
        self.lines, self._is_whole_file, self._shift = lines, is_whole_file, 0
        self.set_count(len(lines))
        self.set_cursor(0)

    def _heading(self, change: Change, width: int) -> Content:
        event, file = change
        facts = one_line("  ".join(filter(None, (file.change * (file.change != "modified"), file.facts))))
        style = "bold $primary" if event.by == "call" and not event.is_shared else "bold $accent"
        who = Content.assemble(
            (f"{clock(event.time)} ", "$text-muted"), (one_line(author_words(event, self._log), width), style)
        )
        return justify(who, fit(facts, min(len(facts), width * 2 // 3)) + " ", width)


def lines_of_file(data: bytes, changes: Sequence[Change]) -> list[Line]:
    """`changes` are those that led to it."""
    texts = data.decode(errors="replace").removesuffix("\n").split("\n") if data else []
    pairs = zip(texts, writers(texts, changes), strict=True)
    return [Line(text, change, number, number) for number, (text, change) in enumerate(pairs, 1)]


def _writer(change: Change | None) -> str:
    if change is None:
        return ""
    return one_line(change.event.calls[0], 12) if change.event.calls else change.event.by
