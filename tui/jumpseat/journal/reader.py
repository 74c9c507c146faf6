"""Reads a session's events as a stream. A damaged line costs only itself."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple

import msgspec
from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs, layout
from jumpseat.protocol import events as ev
from jumpseat.protocol.endings import with_ending
from jumpseat.protocol.records import CallDetail, LogEntry, PageEffect, ServerLine
from jumpseat.text import one_line

MAX_EFFECTS = 200  # in one call's details
MAX_LINES = 500  # of its server's, of which the last are kept
CallEvent = ev.CallStarted | ev.CallDecided | ev.CallFinished
_WithId = (
    CallEvent | ev.PageAffected | ev.CallTallied | ev.CallExplained | ev.CommandStarted | ev.CommandFinished
)
Notify = Callable[[str], None]
_COMMAND_TOOLS = ("compute_exec", "computer_exec", "agentenv_exec")
_decode = msgspec.json.Decoder(ev.AnyEvent).decode


class WholeCall(NamedTuple):
    started: ev.CallStarted  # as a person may have edited it
    finished: ev.CallFinished | None
    texts: dict[str, str]  # of the pictures of `finished`, by their labels
    effects: tuple[PageEffect, ...]
    changes: tuple[str, ...]
    lines: tuple[ServerLine, ...]

    def detail(self, entry: LogEntry) -> CallDetail:
        detail = CallDetail(
            entry,
            arguments=self.started.arguments,
            texts=self.texts,
            effects=self.effects,
            changes=self.changes,
            lines=self.lines,
        )
        if (finished := self.finished) is None:
            return detail
        return replace(detail, result=finished.result, pictures=finished.pictures, mark=finished.mark)


def scan(folder: Path, on_notice: Notify | None = None, start: int = 0) -> Iterator[tuple[int, ev.AnyEvent]]:
    """Each event as it is stored, with its position in the file, from the line at `start`.

    `on_notice` is told of each line that is skipped. Raises JumpseatError for a newer format.
    """
    commands: set[str] = set()
    for position, event in _lines(folder, on_notice, start):
        if isinstance(event, ev.CallFinished):
            # A recording may say only in a command's result that it was cut short. A long result is in a
            # blob, which is worth reading for the log, but not at every seek.
            is_worth_reading = event.id in commands and blobs.bodies_of(event)
            result = blobs.unpack(folder, event).result if is_worth_reading else event.result
            commands.discard(event.id)
            event = with_ending(event, result.structured if result else None)
        elif not start and isinstance(event, ev.CallStarted) and event.own_name in _COMMAND_TOOLS:
            commands.add(event.id)
        yield position, event


def _lines(folder: Path, on_notice: Notify | None, start: int) -> Iterator[tuple[int, ev.AnyEvent]]:
    with open_events(folder) as file:
        if start:
            file.seek(start)
        position = file.tell()
        for number, (line, size) in enumerate(lines_of(file), 2 if position else 1):
            if event := decode_event(line):
                yield position, event
            elif on_notice and (line.strip() or size > len(line)):
                if line.endswith(b"\n") or size > len(line):
                    on_notice(f"Line {number} of {layout.EVENTS} cannot be read, and is skipped.")
                elif not layout.is_live(folder):
                    on_notice(f"The last line of {layout.EVENTS} is torn, and is skipped.")
            position += size


def open_events(folder: Path) -> BinaryIO:
    """The events file, checked for its version and placed after its header."""
    path = folder / layout.EVENTS
    try:
        if not path.is_file():
            raise FileNotFoundError(0, f"it has no {layout.EVENTS}")
        file = path.open("rb")
    except OSError as error:
        message = f"Cannot read the session {folder}: {error.strerror}."
        raise JumpseatError("invalid_argument", message) from error
    try:
        if not check_header(file.readline(1 << 16)):
            file.seek(0)
    except JumpseatError:
        file.close()
        raise
    return file


def check_header(line: bytes) -> bool:
    """Whether `line` is a session's header. Raises for the header of a format that is too new."""
    try:
        header = msgspec.convert(json.loads(line), layout.Header)
    except (ValueError, RecursionError):
        return False
    if header.format == layout.FORMAT and header.version > layout.VERSION:
        raise JumpseatError(
            "unsupported",
            f"This recording is in version {header.version} of the {layout.FORMAT} format; "
            f"this Jumpseat reads up to version {layout.VERSION}.",
            hint="Upgrade Jumpseat to open it.",
        )
    return header.format == layout.FORMAT


def lines_of(file: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each line and its size in the file. One longer than MAX_LINE is given as empty."""
    while line := file.readline(layout.MAX_LINE):
        size = len(line)
        if size == layout.MAX_LINE and not line.endswith(b"\n"):
            while (line := file.readline(1 << 20)) and not line.endswith(b"\n"):
                size += len(line)
            size, line = size + len(line), b""
        yield line, size


def decode_event(line: bytes) -> ev.AnyEvent | None:
    try:
        event: ev.AnyEvent = _decode(line)
    except (ValueError, RecursionError):
        return None
    return event if 0 <= event.time < layout.MAX_TIME else None


def events_at(folder: Path, positions: Iterable[int]) -> Iterator[ev.AnyEvent]:
    """The whole events whose lines start at `positions`."""
    with open_events(folder) as file:
        for position in positions:
            file.seek(position)
            if event := decode_event(file.readline(layout.MAX_LINE)):
                yield blobs.unpack(folder, event)


def calls_of(event: ev.AnyEvent) -> tuple[str, ...]:
    """The calls, commands or messages whose detail the event is a part of."""
    if isinstance(event, ev.FrameRecorded):
        return tuple(dict.fromkeys(event.before + event.after + event.seen_by))
    if isinstance(event, ev.FilesChanged | ev.ServerSpoke):
        return event.calls
    if isinstance(event, ev.Said):
        return (event.message.id,) if event.message.id else ()
    return (event.id,) if isinstance(event, _WithId) else ()


def events_of_call(folder: Path, id: str) -> Iterator[ev.AnyEvent]:
    """The whole events of one call, found by reading the file."""
    wanted = layout.encode_line(id).strip()
    with open_events(folder) as file:
        for line, _ in lines_of(file):
            if wanted in line and (event := decode_event(line)) and id in calls_of(event):
                yield blobs.unpack(folder, event)


def whole_call(id: str, events: Iterable[ev.AnyEvent]) -> WholeCall:
    """Folds one call's events."""
    started, finished = None, None
    frames: list[ev.FrameRecorded] = []
    effects: list[PageEffect] = []
    changes: list[str] = []
    lines: list[ServerLine] = []
    for event in events:
        if isinstance(event, ev.CallStarted):
            started = event
        elif isinstance(event, ev.CallFinished):
            finished = event
        elif isinstance(event, ev.FrameRecorded) and event.blob:
            frames.append(event)
        elif isinstance(event, ev.FilesChanged):
            changes.append(event.blob)
        elif isinstance(event, ev.ServerSpoke):
            lines = [*lines, *event.lines][-MAX_LINES:]
        elif isinstance(event, ev.PageAffected):
            effects += event.effects[: MAX_EFFECTS - len(effects)]
        elif isinstance(event, ev.CallDecided) and started and event.arguments is not None:
            started = replace(started, arguments=event.arguments, summary=event.summary or started.summary)
    if started is None:
        raise no_call(id)
    shown = _frames_by_label(finished, frames) if finished else {}
    pictures = {label: frame.blob for label, frame in shown.items()}
    return WholeCall(
        started=started,
        finished=finished and replace(finished, pictures=finished.pictures | pictures),
        texts={label: frame.text for label, frame in shown.items() if frame.text},
        effects=tuple(effects),
        changes=tuple(changes),
        lines=tuple(lines),
    )


def no_call(id: str) -> JumpseatError:
    message = f"This session has no call {one_line(id, 80)!r}."
    return JumpseatError("invalid_argument", message, hint="`jumpseat log` lists its calls.")


def detail_of(entry: LogEntry, events: Iterable[ev.AnyEvent]) -> CallDetail:
    """That of any entry of the log, from its events."""
    if entry.kind == "call":
        return whole_call(entry.id, events).detail(entry)
    detail = CallDetail(entry)
    for event in events:
        if isinstance(event, ev.Said):
            detail = replace(detail, messages=(*detail.messages, event.message))
        elif isinstance(event, ev.CommandStarted):
            detail = replace(detail, arguments={"command": event.text})
        elif isinstance(event, ev.CommandFinished):
            detail = replace(detail, output=event.output)
    return detail


def _frames_by_label(call: ev.CallFinished, frames: list[ev.FrameRecorded]) -> dict[str, ev.FrameRecorded]:
    found = {
        side: frame for frame in frames for side in ("before", "after") if call.id in getattr(frame, side)
    }
    if "after" not in found and call.result:
        # A frame's text fits a screenshot only if that was neither scaled nor cropped.
        returned = [block.get("blob") for block in call.result.content]
        if seen := [frame for frame in frames if frame.text and frame.blob in returned]:
            found["picture"] = seen[-1]
    return found
