"""Where a pane's text is scrolled to, what it follows, and what is selected in it."""

from __future__ import annotations

from textual.geometry import Offset, clamp

from jumpseat.protocol.desktop import AnyInput, Chord, Frame, PointerButton, Text
from jumpseat.protocol.page import MAX_STRETCH, Box, Page
from jumpseat.ui.desktop.canvas import Canvas
from jumpseat.ui.desktop.reading.window import ZOOM_STEP, Order, View

MAX_ZOOM = 5


def target_of(frame: Frame) -> Box | None:
    """What a person who has just arrived should see first."""
    return _marked(frame) or _focus(frame) or _pointed(frame)


class Reader:
    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._anchor: Order | None = None

    @property
    def view(self) -> View:
        return self._canvas.view

    @property
    def scale(self) -> float:
        return float(ZOOM_STEP**self.view.zoom)

    def follow(self, before: Frame, frame: Frame, *, driving: bool) -> None:
        """Turns to whatever moved. Panning stops that until the next page, or the person's next field."""
        view, old, new = self.view._replace(steady=driving), _page(before), _page(frame)
        if frame.text != before.text and self._anchor is None:
            view = view._replace(selection=None)
        if (old and old.dialog) != (new and new.dialog) or not driving:
            view = view._replace(typed=None)
        if (old and old.url) != (new and new.url):
            top = (new.area[0], new.area[1], 1, 1) if new else None
            arriving = target_of(frame) if old is None else _focus(frame)
            view = view._replace(corner=None, target=arriving or top)
        elif not driving and (marked := _marked(frame)) and frame.mark != before.mark:
            view = view._replace(target=marked)
        elif (focus := _focus(frame)) and focus != _focus(before):
            only_scrolled = old and new and old.focus and old.focus_name == new.focus_name
            view = view._replace(target=focus, corner=None if driving and not only_scrolled else view.corner)
        elif not driving and frame.pointer and frame.pointer != before.pointer:
            view = view._replace(target=_pointed(frame))
        self._canvas.look(view)

    def can_pan(self, across: int, down: int) -> bool:
        window = self._canvas.window
        return window is not None and window.can_pan(across, down)

    def pan(self, across: int, down: int) -> None:
        """By cells."""
        if window := self._canvas.window:
            corner = window.shown.offset if self.view.corner is None else self.view.corner
            spare = window.sheet.size - window.shown.size
            limits = spare.width + 1, spare.height + 1
            moved = (corner.clamp(*limits) + Offset(across, down)).clamp(*limits)
            self._canvas.look(self.view._replace(corner=moved))

    def zoom(self, steps: int, around: tuple[int, int] | None = None) -> None:
        """Spreads the text over a larger picture. Back at its first size, it follows the action again."""
        view, window = self.view, self._canvas.window
        zoom = clamp(view.zoom + steps, 0, MAX_ZOOM)
        target = target_of(self._canvas.frame) or view.target
        if window and zoom and (view.corner is not None or target is None):
            target = (*window.point_at(window.shown.width // 2, window.shown.height // 2), 1, 1)
        if around is not None and view.corner is None:
            target = (*around, 1, 1)
        self._canvas.look(view._replace(zoom=zoom, corner=None, target=target, steady=False))

    def start_selecting(self, x: int, y: int) -> bool:
        """Whether there is a letter to start from."""
        letter = self._canvas.window.letter_at(x, y) if self._canvas.window else None
        self._anchor = letter.order if letter else None
        self._canvas.look(self.view._replace(selection=None))
        return letter is not None

    def select_to(self, x: int, y: int) -> None:
        letter = self._canvas.window.nearest_letter(x, y) if self._canvas.window else None
        if self._anchor and letter and (self.view.selection or letter.order != self._anchor):
            first, last = sorted((self._anchor, letter.order))
            self._canvas.look(self.view._replace(selection=(first, last)))

    def stop_selecting(self) -> str:
        """The text that a drag has just selected, if any."""
        selecting, self._anchor = self._anchor, None
        window, selection = self._canvas.window, self.view.selection
        return window.text(selection) if selecting and window and selection else ""

    def echo(self, action: AnyInput) -> None:
        """Keeps what a person types into the address or a prompt, so that they do not type blind."""
        page, typed = _page(self._canvas.frame), self.view.typed
        prompted = page is not None and page.dialog is not None and page.dialog.kind == "prompt"
        match action:
            case Chord(("Control", "l" | "t")):
                typed = ""
            case Text(text) if typed is not None or prompted:
                typed = ((typed or "") + text)[-MAX_STRETCH:]
            case Chord(("Backspace",)) if typed is not None:
                typed = typed[:-1]
            case Chord() | PointerButton():
                typed = None
        self._canvas.look(self.view._replace(typed=typed))


def _page(frame: Frame) -> Page | None:
    return frame.text.page if frame.text else None


def _focus(frame: Frame) -> Box | None:
    page = _page(frame)
    return page.focus if page else None


def _marked(frame: Frame) -> Box | None:
    mark = frame.mark
    if mark is None:
        return None
    return mark.box or ((*mark.points[-1], 1, 1) if mark.points else None)


def _pointed(frame: Frame) -> Box | None:
    return (*frame.pointer, 1, 1) if frame.pointer else None
