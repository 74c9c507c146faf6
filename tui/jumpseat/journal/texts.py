"""A desktop's text as a blob. One that is damaged or too large costs only itself."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from jumpseat import bulk
from jumpseat.errors import JumpseatError
from jumpseat.journal import blobs
from jumpseat.protocol import events as ev
from jumpseat.protocol.page import MAX_STRETCH, MAX_TABS, MAX_WORDS, Box, Page, ScreenText, Words

MAX_BYTES = 2 << 20
MAX_FACT = 8192  # characters of an address, a title or a dialog's message
MAX_COVERED = 100
_FAR = 1 << 15  # pixels; X can place nothing further out
_decode = msgspec.json.Decoder(ScreenText).decode


def encode(text: ScreenText) -> bytes:
    """The last stretches are left out of a text that is too large."""
    text = _bounded(text)
    while len(data := msgspec.json.encode(text)) > MAX_BYTES:
        words, recognised = (found[: len(found) // 2] for found in (text.words, text.recognised))
        text = replace(text, words=words, recognised=recognised)
    return data


def decode(data: bytes) -> ScreenText:
    """A text within all limits, whatever the bytes were. Raises JumpseatError."""
    return _bounded(_parsed(data))


def get(session: Path, id: str) -> ScreenText:
    return decode(blobs.get(session, id, MAX_BYTES))


def get_unbounded(session: Path, id: str) -> ScreenText:
    """Several times as quick as `get`, for searching. It is not fit to draw."""
    return _parsed(blobs.get(session, id, MAX_BYTES))


def id_in(event: ev.Event) -> str | None:
    """The blob with the text of the event's picture."""
    if isinstance(event, ev.CallHeld):
        return event.approval.preview.picture_text
    return event.text if isinstance(event, ev.FrameRecorded) else None


def with_id(event: ev.AnyEvent, id: str | None) -> ev.AnyEvent:
    if isinstance(event, ev.CallHeld):
        preview = replace(event.approval.preview, picture_text=id)
        return replace(event, approval=replace(event.approval, preview=preview))
    return replace(event, text=id) if isinstance(event, ev.FrameRecorded) else event


def _parsed(data: bytes) -> ScreenText:
    try:
        if len(data) <= MAX_BYTES:
            return _decode(data)
    except (ValueError, RecursionError):
        pass
    raise JumpseatError("invalid_argument", "The text of a picture in this recording cannot be read.")


def _bounded(text: ScreenText) -> ScreenText:
    return ScreenText(
        words=_bounded_words(text.words),
        page=text.page and _bounded_page(text.page),
        recognised=_bounded_words(text.recognised),
    )


def _bounded_words(stretches: Sequence[Words]) -> tuple[Words, ...]:
    return tuple(
        replace(words, text=_cut(words.text, MAX_STRETCH), colour=words.colour and words.colour & 0xFFFFFF)
        for words in stretches[:MAX_WORDS]
        if _is_possible(words.box)
    )


def _bounded_page(page: Page) -> Page:
    tabs, dialog = tuple(_cut(title, MAX_STRETCH) for title in page.tabs[:MAX_TABS]), page.dialog
    return replace(
        page,
        area=page.area if _is_possible(page.area) else (0, 0, 0, 0),
        url=_cut(page.url),
        title=_cut(page.title),
        tabs=tabs,
        tab=page.tab if 0 <= page.tab < len(tabs) else 0,
        focus=page.focus if page.focus and _is_possible(page.focus) else None,
        focus_name=_cut(page.focus_name),
        dialog=dialog and replace(dialog, message=_cut(dialog.message), origin=_cut(dialog.origin)),
        covered=tuple(filter(_is_possible, page.covered[:MAX_COVERED])),
    )


def _is_possible(box: Box) -> bool:
    left, top, width, height = box
    return abs(left) < _FAR and abs(top) < _FAR and 0 <= width < _FAR and 0 <= height < _FAR


def _cut(text: str, limit: int = MAX_FACT) -> str:
    return bulk.shown(text if len(text) <= limit else text[: limit - 1] + "…")
