"""Writes a session, or a part of it, as a file to share."""

from __future__ import annotations

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal, NamedTuple

from jumpseat import paths
from jumpseat.errors import JumpseatError, unknown
from jumpseat.journal.exports import files
from jumpseat.journal.exports.redact import Redactor
from jumpseat.journal.exports.rewrite import Rewrite, TimeSpan
from jumpseat.journal.index import Index
from jumpseat.journal.recording import Recording
from jumpseat.journal.sessions import title_of
from jumpseat.text import human_duration, one_line

Format = Literal["zip", "cast", "cast-v2", "gif", "jsonl", "html", "atif"]
BY_SUFFIX: dict[str, Format] = {
    ".zip": "zip",
    ".cast": "cast",
    ".gif": "gif",
    ".jsonl": "jsonl",
    ".html": "html",
    ".htm": "html",
}
_OF_ANY_SHELLS = ("zip", "jsonl", "html", "atif")  # The others show one.
# Endings that promise a format which no export has. Any other, as in `run.v2` or `run.bak`, is just a name.
_OTHER_FORMATS = """
    mp4 m4v mov webm mkv avi mpg mpeg ogv wmv flv png apng jpg jpeg webp avif bmp tif tiff svg
    pdf md txt text log csv tsv json ndjson xml yaml yml har doc docx xls xlsx
    asciicast ttyrec tar tgz gz bz2 xz zst 7z rar
"""


class Options(NamedTuple):
    """`start` and `end` are seconds from the start of the session."""

    format: Format = "zip"
    computer: str | None = None
    shell: str | None = None
    start: float | None = None
    end: float | None = None
    redact: tuple[str, ...] = ()
    pictures: bool = True
    diffs: bool = True
    conversation: bool = True


class Report(NamedTuple):
    redactions: list[int]  # places masked, for each text
    pictures: int  # how many the file holds
    notices: list[str]


def format_for(path: Path) -> Format:
    """The format that a file's name asks for."""
    suffix = path.suffix.lower()
    if suffix[1:] in _OTHER_FORMATS.split():
        raise JumpseatError(
            "invalid_argument",
            f"A session cannot be exported as {suffix}. The formats are {', '.join(BY_SUFFIX)}.",
            hint="End the name with one of them, or keep the name and give --format.",
        )
    return BY_SUFFIX.get(suffix, "zip")


def export(folder: Path, out: IO[bytes], options: Options, path: Path | None = None) -> Report:
    """Raises JumpseatError for options that do not fit the session, and OSError if writing fails.

    `path` is where `out` will be, if it is a file.
    """
    recording = _surveyed(folder)
    notices = recording.notices
    computer, shell = _subject(recording, options)
    span = _span(recording, options)
    redactor = Redactor(options.redact) if options.redact else None
    passes = _passes(options, computer, shell, span, redactor)
    with tempfile.TemporaryDirectory(prefix="jumpseat-") as temporary:
        for number, rewrite in enumerate(passes):
            copy = Path(temporary) / str(number)
            notices += rewrite.write(recording, copy)
            recording = _surveyed(copy)
        if shell and not recording.casts(shell):
            raise JumpseatError("invalid_argument", f"Nothing of {shell} was recorded in that time.")
        if redactor and computer:
            computer = redactor.mask(computer, count=False)
        if options.format == "zip":
            pictures = files.write_zip(recording, out, notices)
        elif options.format == "jsonl":
            pictures = files.write_calls(recording, out, notices)
        elif options.format == "html":
            from jumpseat.journal.exports.page import write_page

            title = title_of(folder, recording.name)
            pictures = write_page(
                recording, redactor.mask(title, count=False) if redactor else title, out, notices
            )
        elif options.format == "atif":
            from jumpseat.journal.exports.atif import write_atif

            pictures = write_atif(recording, out, path, notices)
        elif options.format == "gif":
            from jumpseat.journal.exports.gif import write_gif

            pictures = write_gif(recording, computer, shell, out)
        else:
            assert shell is not None
            files.write_cast(recording, shell, out, version=2 if options.format == "cast-v2" else 3)
            pictures = 0
    counts = redactor.counts if redactor else []
    return Report(redactions=counts, pictures=pictures, notices=list(dict.fromkeys(notices)))


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file to export into. It takes the place of `path` once it is whole, unless that is a pipe."""
    try:
        is_special = path.exists() and not path.is_file()
        with path.open("wb") if is_special else paths.replacing(path.resolve()) as file:
            yield file
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror or error}."
        raise JumpseatError("permission_denied", message, hint="Give another place with -o.") from error


def _passes(
    options: Options,
    computer: str | None,
    shell: str | None,
    span: TimeSpan | None,
    redactor: Redactor | None,
) -> list[Rewrite]:
    """The copies to make, each of the one before."""
    shells = set[str]() if options.format in ("jsonl", "gif", "atif") else None
    narrowing = Rewrite(computer=computer, shells={shell} if shell else shells)
    if redactor or not (options.pictures and options.diffs and options.conversation):
        # Redaction comes first and sees everything, since a text may straddle the edge of the range.
        masking = dataclasses.replace(
            narrowing,
            pictures=options.pictures,
            diffs=options.diffs,
            conversation=options.conversation,
            redactor=redactor,
        )
        return [masking, Rewrite(span=span)] if span else [masking]
    if span or ((computer or shell) and options.format in _OF_ANY_SHELLS):
        return [dataclasses.replace(narrowing, span=span)]
    return []


def _surveyed(folder: Path) -> Recording:
    recording = Recording(folder)
    with contextlib.closing(Index(recording)) as index:
        index.survey_now()
    return recording


def _subject(recording: Recording, options: Options) -> tuple[str | None, str | None]:
    """The computer and shell to export. A format that shows one shell needs it to be clear which."""
    computer, shell = options.computer, options.shell
    if computer is not None and computer not in recording.computers:
        raise unknown("computer", computer, recording.computers, otherwise="This session has no computers.")
    shells = {id: info for id, info in recording.shells.items() if computer in (None, info.computer)}
    if shell is not None:
        if shell not in shells:
            raise unknown("shell", shell, shells, otherwise="There are no shells to choose from.")
        return shells[shell].computer, shell
    if options.format in _OF_ANY_SHELLS:
        return computer, None
    if len(shells) > 1:
        listed = ", ".join(f"{id} ({info.title} on {info.computer})" for id, info in shells.items())
        raise JumpseatError(
            "invalid_argument",
            f"A {options.format} shows one shell, and there are {len(shells)}: {one_line(listed, 400)}.",
            hint="Pick one with --shell.",
        )
    for id, info in shells.items():
        return info.computer, id
    desktops = [name for name in recording.desktops if computer in (None, name)]
    if options.format == "gif" and options.pictures and len(desktops) == 1:
        return desktops[0], None
    if options.format == "gif" and options.pictures and desktops:
        message = f"A gif shows one desktop, and there are {len(desktops)}: {one_line(', '.join(desktops))}."
        raise JumpseatError("invalid_argument", message, hint="Pick one with --computer.")
    message = f"There is no shell to make a {options.format} of."
    raise JumpseatError("invalid_argument", message, hint="The formats zip, html, atif and jsonl need none.")


def _span(recording: Recording, options: Options) -> TimeSpan | None:
    if options.start is None and options.end is None:
        return None
    length = recording.end - recording.start
    start, end = options.start or 0, length if options.end is None else options.end
    if start > length:
        message = f"The session lasts {human_duration(length)}, so nothing comes after {start:g} s."
        raise JumpseatError("out_of_bounds", message, hint="--from counts from the start of the session.")
    if end < start:
        message = f"The range ends at {end:g} s, before it starts at {start:g} s."
        raise JumpseatError("invalid_argument", message)
    return recording.start + start, min(recording.start + end, recording.end)
