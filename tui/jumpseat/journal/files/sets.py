"""A recording's lists of changed files. One that is damaged or missing costs only itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs, layout, reader
from jumpseat.protocol.events import FilesChanged
from jumpseat.protocol.records import ChangeSet, FileChange

MAX_BYTES = 32 << 20
NOT_LISTED = ChangeSet(
    problem="The list of these files was not recorded: the session's cap or its disk was full."
)
_decode = msgspec.json.Decoder(ChangeSet).decode


def encode(changes: ChangeSet) -> bytes:
    return layout.encode_line(changes).rstrip()


def decode(data: bytes) -> ChangeSet:
    try:
        if len(data) <= MAX_BYTES:
            return _decode(data)
    except (ValueError, RecursionError):
        pass
    return ChangeSet(problem="A list of changed files in this recording cannot be read.")


def get(session: Path, blob: str) -> ChangeSet:
    try:
        return decode(blobs.get(session, blob, MAX_BYTES)) if blob else NOT_LISTED
    except JumpseatError as error:
        return ChangeSet(problem=error.message)


def files_in(session: Path, blob_ids: Iterable[str]) -> list[FileChange]:
    return [file for blob in blob_ids for file in get(session, blob).files]


def events(session: Path) -> Iterator[FilesChanged]:
    """Found without decoding the other events."""
    with reader.open_events(session) as file:
        for line, _ in reader.lines_of(file):
            if b'"files_changed"' in line and isinstance(event := reader.decode_event(line), FilesChanged):
                yield event
