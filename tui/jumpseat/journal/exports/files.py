"""Writes a session as a zip, its calls as JSON lines, or one shell as an asciicast."""

from __future__ import annotations

import base64
import contextlib
import heapq
import re
import shutil
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs, layout, texts
from jumpseat.journal.casts import DAMAGED, steps
from jumpseat.journal.files import sets
from jumpseat.journal.recording import Recording
from jumpseat.journal.survey import CAPPED
from jumpseat.protocol.events import FilesChanged
from jumpseat.protocol.records import Json

_CastEvent = tuple[int, str, str]


def write_zip(recording: Recording, out: IO[bytes], notices: list[str]) -> int:
    """Returns how many pictures it holds."""
    folder = recording.folder
    root = re.sub(r"[^\w.-]+", "_", recording.name)[:100].strip(".") or "session"
    pictures: set[str] = set()
    bodies: set[str] = set()
    for event in recording.events(0, recording.stored):
        bodies.update(blobs.bodies_of(event))
        if text := texts.id_in(event):
            bodies.add(text)
        if isinstance(event, FilesChanged) and event.blob:
            bodies.add(event.blob)
        pictures.update(blobs.pictures_of(blobs.unpack(folder, event)))
    names = [layout.EVENTS, layout.BOOKMARKS]
    names += [str(cast.path.relative_to(folder)) for id in recording.shells for cast in recording.casts(id)]
    with zipfile.ZipFile(out, "w") as zipped:
        # The events go first: in a live session, the output that they point to is then there too.
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                _add(zipped, folder / name, f"{root}/{name}")
        missing = set()
        for id in sorted(pictures | bodies):
            try:
                data = blobs.get(folder, id)
            except JumpseatError as error:
                missing.add(id)
                if len(missing) <= 10:
                    notices.append(error.message)
            else:
                zipped.writestr(_entry(f"{root}/{layout.BLOBS}/{id}", deflate=id in bodies), data)
    return len(pictures - missing)


def write_calls(recording: Recording, out: IO[bytes], notices: list[str]) -> int:
    """One object a call, in the order they began, with pictures as base64. Returns how many pictures."""
    pictures = 0

    def inline(block: Json) -> Json:
        nonlocal pictures
        if not isinstance(block.get("blob"), str):
            return block
        try:
            data = base64.b64encode(blobs.get(recording.folder, block["blob"])).decode()
        except JumpseatError as error:
            notices.append(error.message)
            return {"type": "text", "text": error.message}
        pictures += 1
        return {**{key: value for key, value in block.items() if key != "blob"}, "data": data}

    for entry in recording.log.values():
        if entry.kind != "call":
            continue
        detail = recording.call(entry.id)
        line = {**msgspec.structs.asdict(entry), "arguments": detail.arguments, "result": None}
        if result := detail.result:
            line["result"] = {
                "content": [inline(block) for block in result.content],
                "structuredContent": result.structured,
                "isError": result.is_error,
            }
        if detail.effects:
            line["effects"] = detail.effects
        if detail.lines:
            line["server_output"] = detail.lines
        if detail.changes:
            line["changes"] = sets.files_in(recording.folder, detail.changes)
        out.write(layout.encode_line(line))
    return pictures


def write_cast(recording: Recording, shell: str, out: IO[bytes], *, version: int) -> None:
    """Bookmarks and gaps become markers."""
    first = recording.casts(shell)[0]
    term, start = first.header.term, first.start.clock
    header: Json = {"version": version}
    if version == 3:
        header["term"] = term
    else:
        header |= {"width": term.cols, "height": term.rows, "env": {"TERM": term.type}}
    out.write(layout.encode_line({**header, "timestamp": start // 1_000_000, "title": first.header.title}))
    computer = recording.shells[shell].computer
    marks = [
        (round(entry.time * 1e6), "m", entry.summary)
        for entry in recording.log.values()
        if entry.kind == "bookmark" and entry.computer in (None, computer) and entry.time * 1e6 >= start - 1
    ]
    before = start
    for clock, code, data in heapq.merge(_output(recording, shell), marks, key=lambda event: event[0]):
        if code != "x" or version == 3:
            clock = max(clock, before)
            since = before if version == 3 else start
            out.write(layout.encode_line(((clock - since) / 1e6, code, data)))
            before = clock


def _output(recording: Recording, shell: str) -> Iterator[_CastEvent]:
    ended = False
    for number, step in enumerate(steps(recording.casts(shell))):
        clock = step.place.clock
        if step.fresh and number:
            header = step.fresh.header
            yield clock, "m", f"gap: {header.jumpseat.gap or CAPPED}"
            yield clock, "r", f"{header.term.cols}x{header.term.rows}"
        if step.code != DAMAGED and step.data:
            ended |= step.code == "x"
            yield clock, step.code, f"gap: {step.data}" if step.code == "m" else step.data
    if not ended and (code := recording.shells[shell].exit_code) is not None:
        yield clock, "x", str(code)


def _entry(name: str, *, deflate: bool) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(name, time.localtime()[:6])
    info.compress_type = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
    info.external_attr = 0o100600 << 16
    return info


def _add(zipped: zipfile.ZipFile, path: Path, name: str) -> None:
    if path.is_symlink():  # a folder from someone else must not pull this user's files into a zip
        return
    with path.open("rb") as source:
        info = _entry(name, deflate=True)
        info.file_size = path.stat().st_size
        with zipped.open(info, "w") as copy:
            shutil.copyfileobj(source, copy)
