"""The text on a desktop. All of it is untrusted."""

from __future__ import annotations

from typing import Literal

from jumpseat.protocol.records import Record

MAX_WORDS = 5000  # stretches of text on one screen
MAX_STRETCH = 500  # characters in one
MAX_TABS = 50

Box = tuple[int, int, int, int]  # left, top, width and height, in real screen pixels
# A "field" has its value, if any, or bullets for a password. A "hint" is an empty one's placeholder.
# A "choice" is a checkbox or radio button, as "[x]" or "( )". A "list" is a closed list with what is chosen.
Role = Literal["text", "heading", "link", "button", "field", "hint", "choice", "list"]


class Words(Record, frozen=True, array_like=True, gc=False):
    """A stretch of text on one line, all of one element. A field's box is that of the whole field."""

    box: Box
    text: str
    role: Role = "text"
    colour: int | None = None  # as 0xRRGGBB


class Dialog(Record, frozen=True):
    """One of the browser's own. Enter accepts it, and Escape dismisses it."""

    kind: Literal["alert", "confirm", "prompt", "beforeunload"]
    message: str
    origin: str = ""
    # Where it and its buttons are, if that could be seen in the picture.
    box: Box | None = None
    ok: Box | None = None
    cancel: Box | None = None


class Page(Record, frozen=True):
    """The tab that the browser shows."""

    area: Box  # where it is on the screen, without the browser's own bars
    url: str
    title: str
    tabs: tuple[str, ...] = ()  # the titles of all tabs, oldest first
    tab: int = 0  # which of them this is
    focus: Box | None = None  # of the control that takes keys
    focus_name: str = ""  # as in 'textbox "Email"'
    dialog: Dialog | None = None
    covered: tuple[Box, ...] = ()  # by other windows and menus, of which the page can say nothing


class ScreenText(Record, frozen=True):
    """Only what can be seen. Stretches are in the order of the page's source, or of recognition."""

    words: tuple[Words, ...] = ()  # from the page
    page: Page | None = None
    recognised: tuple[Words, ...] = ()  # read from the picture, and so perhaps wrongly
