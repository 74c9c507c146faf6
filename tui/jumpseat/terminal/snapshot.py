"""A terminal's whole state as bytes."""

from __future__ import annotations

import zlib
from typing import Annotated, Literal

import msgspec
from pyte.screens import Margins

from jumpseat.errors import JumpseatError
from jumpseat.protocol.screen import Row
from jumpseat.terminal.flood import lay_out
from jumpseat.terminal.history import REACH, History, Page
from jumpseat.terminal.screen import Place, Screen

Count = Annotated[int, msgspec.Meta(ge=0)]


class _State(msgspec.Struct, array_like=True):
    version: Literal[1]
    columns: Count
    rows: list[Row]
    main: list[Row] | None
    cursor: Place
    saved: Place
    main_place: Place
    margins: tuple[Count, Count]
    modes: list[int]
    tab_stops: list[int]
    titles: list[str]  # the saved ones, then the present one
    unfinished: bytes
    limit: Count
    end: Count
    floor: int
    pages: list[Page]


def dump(screen: Screen, unfinished: str, *, scrollback: bool) -> bytes:
    history = screen.history
    if scrollback:
        history.seal()
        pages = list(history.pages)
    else:
        rows = list(history.rows(max(history.oldest, history.end - REACH - 1), history.end))
        left_out = history.end - history.oldest - len(rows)
        pages = [Page(left_out, None), Page.of(rows)]
    state = _State(
        version=1,
        columns=screen.columns,
        rows=screen.frozen(),
        main=screen.main,
        cursor=screen.place(),
        saved=screen.saved,
        main_place=screen.main_place,
        margins=screen.margins,
        modes=sorted(screen.mode),
        tab_stops=sorted(screen.tabstops),
        titles=[*screen.titles, screen.title],
        unfinished=unfinished.encode(errors="replace"),
        limit=history.limit,
        end=history.end,
        floor=history.floor,
        pages=pages,
    )
    # Compression brings a checksum, which is what tells a damaged snapshot from a sound one.
    return zlib.compress(msgspec.msgpack.encode(state), 1)


def load(data: bytes) -> tuple[Screen, str]:
    """The screen and the unfinished sequence that `dump` was given."""
    try:
        state = msgspec.msgpack.decode(zlib.decompress(data), type=_State)
    except (zlib.error, msgspec.DecodeError) as error:
        raise JumpseatError(
            "invalid_argument",
            f"This terminal snapshot is damaged or from another version ({error}).",
            hint="Rebuild it from the recording.",
        ) from error
    history = History(state.limit, lay_out)
    history.clear(state.end - sum(page.count for page in state.pages))
    for page in state.pages:
        history.add(page)
    history.floor = state.floor
    screen = Screen(state.columns, len(state.rows), history)
    screen.grid, screen.main = list(state.rows), state.main
    screen.saved, screen.main_place = state.saved, state.main_place
    screen.margins = Margins(*state.margins)
    screen.mode, screen.tabstops = set(state.modes), set(state.tab_stops)
    *screen.titles, screen.title = state.titles
    screen.return_to(state.cursor)
    return screen, state.unfinished.decode()
