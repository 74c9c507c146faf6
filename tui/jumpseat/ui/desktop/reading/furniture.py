"""Draws what is the browser's own and not the page's: its tabs, its address and its dialog."""

from __future__ import annotations

from itertools import count, repeat

from textual.geometry import Region

from jumpseat.protocol.page import MAX_STRETCH, MAX_TABS, MAX_WORDS, Box, Dialog, Page, ScreenText
from jumpseat.ui.desktop.reading.grid import Grid
from jumpseat.ui.desktop.reading.ink import BLACK, WHITE, Ink
from jumpseat.ui.desktop.reading.letters import Stretch, cells_of, letters_of, shortened, wrapped

ADDRESS_CHORD = ("Control", "l")

_BAR = Ink(colour=(200, 204, 210), paper=(44, 47, 54))
_ADDRESS = _BAR._replace(colour=WHITE)
_CURRENT_TAB = Ink(colour=BLACK, paper=(222, 226, 232), bold=True)
_DIALOG = Ink(colour=WHITE, paper=(32, 35, 42))
_DIALOG_BUTTON = Ink(colour=WHITE, paper=(11, 87, 208), bold=True)

_LEAST_ROWS_FOR_A_BAR = 5
_LEAST_ROWS_FOR_TWO_BARS = 12
_ONE_BAR_FROM_COLUMNS = 120
_LEAST_TAB, _WIDEST_TAB = 8, 40
_DIALOG_COLUMNS = 64
_MAX_MESSAGE = 4000
_NUMBERED_TABS = 8  # ctrl+9 is the last tab, whichever that is


def bar_rows(text: ScreenText, width: int, height: int) -> int:
    if height < _LEAST_ROWS_FOR_A_BAR:
        return 0
    crowded = text.page is not None and len(text.page.tabs) > 1 and width < _ONE_BAR_FROM_COLUMNS
    return 2 if crowded and height >= _LEAST_ROWS_FOR_TWO_BARS else 1


class Furniture:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._orders = count(MAX_WORDS)

    def bars(self, text: ScreenText, rows: int, typed: str | None) -> None:
        """`typed` takes the address's place while a person types there."""
        if not rows:
            return
        width = self._grid.width
        for y in range(rows):
            self._grid.looks[y] = [(" ", _BAR)] * width
        if text.recognised:
            note = cells_of(" italics: recognised " if text.page else " Text recognised from the picture ")
            width = max(0, width - len(note))
            self._write(width if text.page else 0, 0, note, _BAR._replace(italic=True))
        if page := text.page:
            end = self._tabs(page, width if rows == 2 else width * 2 // 5)
            start, width = (0, self._grid.width) if rows == 2 else (end, width)
            room = width - start - 1
            address = shortened(cells_of(page.url[:MAX_STRETCH]), room)
            if typed is not None:
                address = cells_of(f"{typed}▏")[-max(1, room) :]
            self._write(start + 1, rows - 1, address, _ADDRESS, ADDRESS_CHORD)

    def _tabs(self, page: Page, width: int) -> int:
        """As many as fit around the current one. Returns where they end."""
        titles = list(page.tabs[:MAX_TABS]) or [page.title]
        current = max(0, min(page.tab, len(titles) - 1))
        titles[current] = page.title or titles[current]
        shown = max(1, min(len(titles), width // _LEAST_TAB))
        first = max(0, min(current - shown // 2, len(titles) - shown))
        each = min(width // shown, _WIDEST_TAB if shown > 1 else width)
        x = 0
        for index in range(first, first + shown):
            chord: tuple[str, ...] = ()
            if index < _NUMBERED_TABS or index == len(titles) - 1:
                chord = ("Control", str(min(index, _NUMBERED_TABS) + 1))
            number = f"{index + 1} " if len(titles) > 1 else ""
            label = [" ", *shortened(cells_of(number + titles[index][:MAX_STRETCH]), each - 2), " "]
            self._write(x, 0, label, _CURRENT_TAB if index == current else _BAR, chord)
            x += len(label)
        return x

    def dialog(self, dialog: Dialog, top: int, typed: str | None, *, over: Region) -> dict[Box, Region]:
        """It covers the cells `over`, where the real one is. Returns where its buttons are drawn."""
        grid = self._grid
        over = over.intersection(Region(0, top, grid.width, grid.height - top))
        inner = max(2, min(max(_DIALOG_COLUMNS, over.width), grid.width) - 4)
        middle = over.x + over.width // 2 if over else grid.width // 2
        left = max(0, min(middle - (inner + 4) // 2, grid.width - inner - 4))
        lines = _message(dialog, inner)
        entry = [cells_of(f"> {typed or ''}▏")[-inner:]] if dialog.kind == "prompt" else []
        room = max(1, grid.height - top - 3 - len(entry))
        if len(lines) > room:
            lines = [*lines[: room - 1], shortened([*lines[room - 1], *" " * inner], inner)]
        title = shortened(cells_of(f" {dialog.origin[:MAX_STRETCH] or 'This page'} says "), inner)
        self._write(left, top, ["┌", "─", *title, *"─" * (inner - len(title) + 1), "┐"], _DIALOG)
        blanks = max(1, over.bottom - top - 2 - len(lines) - len(entry))  # The last has the buttons.
        for y, line in enumerate([*lines, *entry, *repeat([], blanks)], top + 1):
            self._write(left, y, ["│", *" " * (inner + 2), "│"], _DIALOG)
            self._write(left + 2, y, line, _DIALOG._replace(bold=True))
        self._write(left, y + 1, ["└", *"─" * (inner + 2), "┘"], _DIALOG)
        return self._buttons(dialog, left + inner + 2, y)

    def _buttons(self, dialog: Dialog, right: int, y: int) -> dict[Box, Region]:
        accept = "Leave" if dialog.kind == "beforeunload" else "OK"
        buttons = [(accept, "Enter", dialog.ok), ("Cancel", "Escape", dialog.cancel)]
        places = {}
        for label, key, box in buttons[: 1 if dialog.kind == "alert" else 2]:
            cells = list(f"[ {label} ]")
            place = Region(right - len(cells), y, len(cells), 1)
            self._write(place.x, y, cells, _DIALOG_BUTTON if key == "Enter" else _DIALOG, (key,))
            if box:
                places[box] = place
            right = place.x - 2
        return places

    def _write(self, x: int, y: int, cells: list[str], ink: Ink, chord: tuple[str, ...] = ()) -> None:
        stretch = Stretch(order=next(self._orders), length=len(cells), chord=chord)
        self._grid.write(x, y, letters_of(cells, stretch), repeat(ink))


def _message(dialog: Dialog, width: int) -> list[list[str]]:
    message = dialog.message[:_MAX_MESSAGE]
    if dialog.kind == "beforeunload" and not message:
        message = "Leave this page? Changes that you made may not be saved."
    return [
        [letter.text for letter in line]
        for paragraph in message.split("\n")
        for line in wrapped(letters_of(cells_of(paragraph), Stretch(order=0)), width)
    ]
