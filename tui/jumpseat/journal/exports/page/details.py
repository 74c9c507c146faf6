"""What the page says of one row, in titled sections."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from jumpseat.journal.exports.page.pictures import Pictures
from jumpseat.journal.exports.page.rows import Row
from jumpseat.journal.files import sets
from jumpseat.journal.recording import Recording
from jumpseat.protocol.blocks import as_lines, spells_out, texts_of
from jumpseat.protocol.records import CallDetail, Json, ToolResult
from jumpseat.terminal.plain import plain_text
from jumpseat.text import counted, one_line, printable, without_middle

MAX_SECTION = 200_000  # characters
MAX_FILES = 200
Style = Literal["text", "words", "error", "diff"]
# Fields of built-in tools that read best by themselves.
_ARGUMENTS: dict[str, tuple[str, Style]] = {"command": ("Command", "text"), "content": ("Content", "text")}
_RESULTS: dict[str, tuple[str, Style]] = {
    "stdout": ("Output", "text"),
    "stderr": ("Errors", "error"),
    "output": ("Output", "text"),
    "content": ("Content", "text"),
    "text": ("Page", "text"),
    "diff": ("Diff", "diff"),
}


class _Section(NamedTuple):
    title: str
    style: Style
    text: str


def details_of(recording: Recording, row: Row, pictures: Pictures) -> Json:
    is_logged = row.entry.kind in ("call", "message", "command")
    detail = recording.call(row.entry.id) if is_logged else CallDetail(row.entry)
    changes = [*_changes(recording, detail.changes if row.changes is None else [row.changes])]
    is_edit = row.entry.own_name in ("compute_edit", "compute_write_file")
    sections = [*changes, *_sections(detail)] if is_edit else [*_sections(detail), *changes]
    blocks = detail.result.content if detail.result else []
    blobs = [block.get("blob") for block in blocks if block.get("type") == "image"]
    blobs += [blob for label, blob in detail.pictures.items() if label not in ("before", "after")]
    return {
        "sections": [
            (one_line(title, 600), style, printable(without_middle(text, MAX_SECTION)).removesuffix("\n"))
            for title, style, text in sections
            if text or style == "diff"
        ],
        "pictures": [pictures.number(blob) for blob in blobs if isinstance(blob, str)],
        **({"mark": detail.mark} if detail.mark else {}),
    }


def _sections(detail: CallDetail) -> Iterator[_Section]:
    entry, result = detail.entry, detail.result
    is_built_in = entry.own_name.startswith("comput") or entry.acts_on.kind == "shell"
    for message in detail.messages:
        is_tools = message.kind in ("tool_use", "tool_result", "error")
        title = {"tool_use": "Arguments", "tool_result": "Result", "error": "Error"}.get(message.kind, "")
        yield _Section(title, "text" if is_tools else "words", message.text)
    said = _Section(
        "From the server", "text", "\n".join(f"{line.label}: {line.text}" for line in detail.lines)
    )
    answer = [*_result(result, is_built_in=is_built_in, has_diffs=bool(detail.changes))] if result else []
    arguments = {key: value for key, value in detail.arguments.items() if key != "why" or not entry.why}
    asked = [*_fields("Arguments", arguments, _ARGUMENTS if is_built_in else {})]
    yield from [*answer, said, *asked] if result and result.is_error else [*asked, *answer, said]
    yield _Section("Output", "text", detail.output)
    effects = (f"{effect.kind.replace('_', ' ')}: {effect.text} {effect.detail}" for effect in detail.effects)
    yield _Section("In the browser", "text", "\n".join(effects))


def _result(result: ToolResult, *, is_built_in: bool, has_diffs: bool) -> Iterator[_Section]:
    texts = [text for text in texts_of(result) if not spells_out(text, result.structured)]
    if result.is_error:
        yield _Section("The agent read", "error", "\n".join(texts) or as_lines(result.structured))
        return
    shown_elsewhere = ("notices", "effects", *["diff"] * has_diffs) if is_built_in else ()
    fields = {key: value for key, value in (result.structured or {}).items() if key not in shown_elsewhere}
    yield from _fields("Result", fields, _RESULTS if is_built_in else {})
    rest = (text for text in texts if text != fields.get("summary") and text != fields.get("stdout"))
    yield _Section("Sent with it" if fields else "Result", "text", "\n".join(rest))


def _fields(title: str, fields: Json, apart: dict[str, tuple[str, Style]]) -> Iterator[_Section]:
    rest = {}
    for key, value in fields.items():
        if key in apart and isinstance(value, str):
            yield _Section(*apart[key], plain_text(value) if key in ("stdout", "stderr", "output") else value)
        else:
            rest[key] = value
    yield _Section(title, "text", as_lines(rest) if rest else "")


def _changes(recording: Recording, blobs: Iterable[str]) -> Iterator[_Section]:
    found = [sets.get(recording.folder, blob) for blob in blobs]
    files = [file for changes in found for file in changes.files]
    for file in files[:MAX_FILES]:
        yield _Section(f"{file.change} {file.path}  {file.facts}".strip(), "diff", file.diff)
    more = len(files[MAX_FILES:]) + sum(changes.more for changes in found)
    problems = [changes.problem for changes in found if changes.problem]
    yield _Section("Not listed", "text", "\n".join([*[counted(more, "more file")] * bool(more), *problems]))
