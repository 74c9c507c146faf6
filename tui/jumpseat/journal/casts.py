"""The files of a shell's recording: their headers, and their events in order."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from jumpseat.errors import JumpseatError
from jumpseat.journal import layout, reader

DAMAGED = "!"  # the code given to a line that cannot be read
DEFAULT_SCROLLBACK = 10_000
_MAX_INTERVAL = 1e9
_MAX_CLOCK = int(layout.MAX_TIME * 1e6)
_INTERVAL = re.compile(rb"\[([0-9]{1,9}(?:\.[0-9]{1,20})?),")
_SIZE = re.compile(r"\s*([0-9]{1,9})x([0-9]{1,9})\s*")
_decode = msgspec.json.Decoder(tuple[Annotated[float, Meta(ge=0, le=_MAX_INTERVAL)], str, str]).decode


class Term(msgspec.Struct, frozen=True):
    cols: Annotated[int, Meta(ge=1, le=layout.MAX_COLS)]
    rows: Annotated[int, Meta(ge=1, le=layout.MAX_ROWS)]
    type: str = "xterm-256color"


class Own(msgspec.Struct, frozen=True, omit_defaults=True):
    """What Jumpseat adds to an asciicast header."""

    time: Annotated[float, Meta(ge=0, le=layout.MAX_TIME)]
    scrollback: Annotated[int, Meta(ge=0, le=layout.MAX_SCROLLBACK)]
    screen: str = ""  # output that draws the screen as it was when the cast began
    gap: str | None = None  # why output just before this cast was never written


class CastHeader(msgspec.Struct, frozen=True):
    version: int
    term: Term
    timestamp: int
    title: str
    jumpseat: Own


def make_header(size: tuple[int, int], title: str, own: Own) -> CastHeader:
    return CastHeader(version=3, term=Term(*size), timestamp=int(own.time), title=title, jumpseat=own)


class Place(NamedTuple):
    """A point between two events of a shell. It sorts in the order of the recording."""

    offset: int  # how many events come before it
    cast: int  # the offset at which its file starts
    position: int  # in that file
    clock: int  # when the event before it happened, in microseconds since the epoch


class Reach(NamedTuple):
    """How far a shell had got: surely to offset `least`, at most to `most`, and between those to `time`."""

    least: int
    most: float
    time: float

    def admits(self, place: Place) -> bool:
        return place.offset <= self.least or (place.offset <= self.most and place.clock / 1e6 <= self.time)


class Cast(NamedTuple):
    path: Path
    start: Place
    header: CastHeader
    damaged: bool = False  # its header could not be read, so its size and time are guesses


class Step(NamedTuple):
    """An event and the place after it. With `fresh`, a new screen begins: at the start, or after a gap."""

    place: Place
    code: str
    data: str
    fresh: Cast | None = None


def find_casts(session: Path, shell: str, fallback: CastHeader | None = None) -> list[Cast]:
    """A shell's files, in order. `fallback` stands in for a header that is damaged."""
    paths: list[Path] = []
    with contextlib.suppress(OSError, JumpseatError):
        paths = sorted(layout.shell_folder(session, shell).iterdir())
    casts: list[Cast] = []
    for path in paths:
        if not (name := layout.CAST_NAME.fullmatch(path.name)) or not path.is_file():
            continue
        try:
            with path.open("rb") as file:
                line = file.readline(layout.MAX_LINE)
        except OSError:
            continue  # the cap has just removed it
        damaged = False
        try:
            header = msgspec.json.decode(line, type=CastHeader)
        except (ValueError, RecursionError):
            guess = casts[-1].header if casts else fallback
            if guess is None or not line.endswith(b"\n"):
                continue
            own = Own(time=guess.jumpseat.time, scrollback=guess.jumpseat.scrollback)
            header, damaged = msgspec.structs.replace(guess, jumpseat=own), True
        offset = int(name[1])
        clock = round(header.jumpseat.time * 1e6)
        start = Place(offset=offset, cast=offset, position=len(line), clock=clock)
        casts.append(Cast(path=path, start=start, header=header, damaged=damaged))
    return casts


def steps(casts: list[Cast], after: Place | None = None) -> Iterator[Step]:
    """What follows the place `after`, or everything."""
    place = after
    for cast in casts:
        if place is not None and cast.start.cast < place.cast:
            continue
        if place is None or cast.start.cast > place.cast:
            if place is None or place.offset != cast.start.offset or cast.header.jumpseat.gap:
                yield Step(place=cast.start, code="o", data=cast.header.jumpseat.screen, fresh=cast)
            place = cast.start._replace(clock=max(cast.start.clock, place.clock if place else 0))
        offset, first, position, clock = place
        with contextlib.suppress(OSError), cast.path.open("rb") as file:
            file.seek(position)
            for line, size in reader.lines_of(file):
                position += size
                try:
                    interval, code, data = _decode(line)
                except (ValueError, RecursionError):
                    if line.startswith(b"#") or (size == len(line) and not line.strip()):
                        continue
                    found = _INTERVAL.match(line)
                    interval = float(found[1]) if found else 0
                    is_torn = size == len(line) and not line.endswith(b"\n")
                    code, data = DAMAGED, "torn" if is_torn else ""
                offset += 1
                clock = min(clock + round(interval * 1e6), _MAX_CLOCK)
                place = Place(offset, first, position, clock)
                yield Step(place, code, data)


def parse_size(data: str) -> tuple[int, int] | None:
    """The columns and rows of a resize event, unless they are absurd."""
    if found := _SIZE.fullmatch(data):
        cols, rows = int(found[1]), int(found[2])
        if 1 <= cols <= layout.MAX_COLS and 1 <= rows <= layout.MAX_ROWS:
            return cols, rows
    return None
