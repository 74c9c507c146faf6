"""How changed files and their diffs look, in a call's details and on the Changes screen."""

from __future__ import annotations

from collections.abc import Sequence

from textual.content import Content

from jumpseat.protocol.records import ChangeSet, FileChange
from jumpseat.text import one_line, printable

MAX_LISTED = 8
MAX_DIFF_LINES = 1500  # in a call's details
LETTERS = {"added": ("A", "$success"), "modified": ("M", "$warning"), "deleted": ("D", "$error")}
_SIGNS = {"+": "$success", "-": "$error", "@": "ansi_cyan", "\\": "$text-muted"}


def shown_line(text: str) -> str:
    return printable(text.removesuffix("\r")).expandtabs(4)


def diff_line(text: str) -> Content:
    return Content.styled(shown_line(text), _SIGNS.get(text[:1], ""))


def file_line(file: FileChange) -> Content:
    path, facts = one_line(file.path, 500), one_line(file.facts, 300)
    return Content.assemble(LETTERS[file.change], f" {path}  ", (facts, "$text-muted"))


def listing(changes: Sequence[ChangeSet]) -> Content:
    files = [file for found in changes for file in found.files]
    lines = [file_line(file) for file in files[:MAX_LISTED]]
    if more := len(files) - len(lines) + sum(found.more for found in changes):
        lines.append(Content.styled(f"… {more:,} more", "$text-muted"))
    lines += [Content.styled(one_line(found.problem), "$warning") for found in changes if found.problem]
    return Content("\n").join(lines)


def diffs(changes: Sequence[ChangeSet]) -> Content:
    lines: list[Content] = []
    for file in (file for found in changes for file in found.files if file.diff):
        lines.append(Content.styled(one_line(file.path, 500), "bold"))
        lines += map(diff_line, file.diff.split("\n")[:-1][:MAX_DIFF_LINES])
        if len(lines) > MAX_DIFF_LINES:
            lines[MAX_DIFF_LINES:] = [Content.styled("… The Changes screen has the rest.", "$warning")]
            break
    return Content("\n").join(lines)
