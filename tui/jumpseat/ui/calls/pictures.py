"""A call's pictures with their text, each under its label."""

from __future__ import annotations

from collections.abc import Sequence

from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from jumpseat.errors import JumpseatError
from jumpseat.journal import texts
from jumpseat.protocol.page import ScreenText
from jumpseat.protocol.records import Mark
from jumpseat.protocol.source import Source
from jumpseat.text import one_line
from jumpseat.ui.calls.description import CallPicture

READABLE_COLUMNS = 70


class _ReadableRow(Horizontal):
    """Text does not shrink, so pictures that have it go one above the other where they would be narrow."""

    def on_resize(self) -> None:
        is_wide = self.size.width >= READABLE_COLUMNS * len(self.children)
        self.styles.layout = "horizontal" if is_wide else "vertical"


async def picture_row(source: Source, pictures: Sequence[CallPicture]) -> Widget:
    columns = []
    for label, blob, mark, text in pictures:
        caption = Content.styled(one_line(label.capitalize(), 40), "bold $text-muted")
        columns.append(Vertical(Static(caption), await stored_picture(source, blob, mark, text)))
    row = _ReadableRow if any(picture.text for picture in pictures) else Horizontal
    return row(*columns, classes="pictures")


async def stored_picture(source: Source, blob: str, mark: Mark | None, text: str | None) -> Widget:
    """The picture, with the text in the blob `text`; or why it cannot be shown."""
    from jumpseat.ui.desktop.picture import Picture

    try:
        return Picture(await source.blob(blob), mark=mark, text=await _text(source, text))
    except JumpseatError as error:
        return Static(Content.styled(one_line(error.message), "$warning"))


async def _text(source: Source, blob: str | None) -> ScreenText | None:
    try:
        return texts.decode(await source.blob(blob)) if blob else None
    except JumpseatError:  # The picture is still worth showing.
        return None
