"""Turns files from elsewhere into session folders. A file's content says what it is, never its name."""

from __future__ import annotations

import contextlib
import gzip
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from jumpseat.errors import JumpseatError
from jumpseat.journal import layout, reader
from jumpseat.journal.builder import Builder
from jumpseat.journal.imports import archive, asciicast, atif, trajectory, transcript
from jumpseat.journal.imports.values import JsonValues, refusal
from jumpseat.paths import private_folder

_LOOK_AHEAD = 20
_KINDS = (
    "It can be a session's folder or zip, an asciicast (v1, v2 or v3), an ATIF or AgentEnv trajectory, "
    "or a transcript of Claude Code or Codex."
)


class Opened(NamedTuple):
    folder: Path
    notices: list[str]  # what the import skipped
    temporary: bool


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Opened]:
    """`path` as a session's folder. A file is imported into a private one, which is removed afterwards."""
    if path.is_dir():
        yield Opened(folder=path, notices=[], temporary=False)
        return
    with tempfile.TemporaryDirectory(prefix="jumpseat-") as temporary:
        folder = Path(temporary) / "session"
        yield Opened(folder=folder, notices=convert(path, folder), temporary=True)


def keep(path: Path, root: Path) -> tuple[Path, list[str]]:
    """Imports a file as one of the sessions under `root`. Returns its folder and what was skipped."""
    with tempfile.TemporaryDirectory(prefix=".import-", dir=private_folder(root)) as temporary:
        folder = Path(temporary) / "session"
        notices = convert(path, folder)
        for _, first in reader.scan(folder):
            return folder.rename(root / layout.new_id(first.time)), notices
    raise JumpseatError("invalid_argument", f"Cannot open {path}: it holds no readable event.")


def convert(path: Path, folder: Path) -> list[str]:
    """Makes the session `folder` from a file, and returns what had to be skipped."""
    try:
        with contextlib.ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
            if not file.seekable():
                file, pipe = stack.enter_context(tempfile.TemporaryFile()), file
                shutil.copyfileobj(pipe, file)
                file.seek(0)
            magic = file.read(4)
            file.seek(0)
            if magic.startswith(b"PK"):
                with zipfile.ZipFile(file) as zipped:
                    if (member := archive.lone_file(zipped)) is None:
                        return archive.extract(zipped, folder)
                    return _convert_text(stack.enter_context(zipped.open(member)), path, folder)
            if magic.startswith(b"\x1f\x8b"):
                file = stack.enter_context(gzip.open(file))  # type: ignore[arg-type]
            elif magic == b"\x28\xb5\x2f\xfd":
                raise refusal("it is compressed with zstd", "Unpack it first, with `zstd -d`.")
            return _convert_text(file, path, folder)
    except JumpseatError as error:
        message = error.message if error.code == "unsupported" else f"Cannot open {path}: {error.message}"
        raise JumpseatError(error.code, message, hint=error.hint) from error
    except OSError as error:
        cause = error.strerror or f"it is damaged ({error})"
        raise JumpseatError("invalid_argument", f"Cannot open {path}: {cause}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
        message = f"Cannot open {path}: it is a damaged or incomplete archive ({error})."
        raise JumpseatError("invalid_argument", message, hint="Get the file again.") from error


def _convert_text(file: IO[bytes], path: Path, folder: Path) -> list[str]:
    source = JsonValues(file)
    values: Iterator[Any] = iter(source)
    first: list[Any] = list(islice(values, 1))
    if not first:
        raise refusal("it holds no JSON" if source.skipped else "it is empty", _KINDS)
    head = first[0]
    if isinstance(head, dict) and head.get("format") == layout.FORMAT:
        reader.check_header(layout.encode_line({key: head.get(key) for key in ("format", "version")}))
        raise refusal("it is only one file of a session", "Give the session's folder, or a zip of it.")
    if isinstance(head, list) and head and isinstance(head[0], dict):  # all lines in one array
        head, values = head[0], chain(head[1:], values)
    with Builder(folder) as builder:
        if atif.is_trajectory(head):
            atif.convert(head, source, builder, path)
            return source.notices
        if isinstance(head, dict) and "version" in head and not head.keys() & {"event_type", "sessionId"}:
            asciicast.convert(head, values, source, builder, path)
            return source.notices
        first = [head, *islice(values, _LOOK_AHEAD)]
        if any(map(trajectory.is_event, first)):
            trajectory.convert(chain(first, values), source, builder, path)
            return source.notices
        if client := transcript.reader_for(first):
            transcript.convert(client, chain(first, values), source, builder, path)
            return source.notices
    if asciicast.is_event(head):
        raise refusal("it has asciicast events, but no header line that gives the version and size")
    raise refusal("it is not a recording", _KINDS)
