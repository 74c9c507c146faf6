"""Paints a window onto a desktop's text and picture. It runs off the interface's thread."""

from __future__ import annotations

from itertools import groupby, repeat

from PIL import Image, ImageDraw
from textual.geometry import Offset, Region, Size

from jumpseat.protocol.page import Box, ScreenText
from jumpseat.ui.desktop.marks import MARK_COLOUR, POINTER_COLOUR
from jumpseat.ui.desktop.painter import Decoder, Scene
from jumpseat.ui.desktop.reading.backdrop import Backdrop
from jumpseat.ui.desktop.reading.blocks import region_of
from jumpseat.ui.desktop.reading.furniture import Furniture, bar_rows
from jumpseat.ui.desktop.reading.grid import Grid, TextRow
from jumpseat.ui.desktop.reading.ink import BLACK, Ink, ink_of, legible
from jumpseat.ui.desktop.reading.sheet import Sheet
from jumpseat.ui.desktop.reading.window import ZOOM_STEP, Selection, View, Window

MAX_PATH_POINTS = 50

_MARK = Ink(colour=BLACK, paper=MARK_COLOUR, bold=True)
_POINTER = Ink(colour=BLACK, paper=POINTER_COLOUR, bold=True)
_LEAST_COLUMNS = 4


class TextPainter:
    """Paints one scene after another, doing again only what differs. One thread uses it at a time."""

    def __init__(self) -> None:
        self._decoder = Decoder()
        self._sheet: tuple[object, Sheet] | None = None
        self._backdrop: tuple[object, Backdrop] | None = None
        self._corner = Offset()
        self._rows: dict[object, TextRow] = {}

    def paint(self, scene: Scene, text: ScreenText, view: View) -> tuple[list[TextRow], Window]:
        """A row for each of the pane's. An unchanged one is the same object as before."""
        width, height = scene.viewport.cells
        screen, top = Region(0, 0, *scene.viewport.picture), bar_rows(text, width, height)
        size = Size(width, height - top)
        sheet = self._lay_out(text, screen, size, view.zoom)
        shown = self._choose(sheet, size, view)
        backdrop = self._backdrop_of(scene.image, screen, sheet)

        grid, origin = Grid(width, height), Offset(0, top) - shown.offset
        focus = region_of(text.page.focus, screen) if text.page and text.page.focus else Region()
        _write_page(grid, sheet, shown, origin, backdrop, focus)
        _sign_action(grid, sheet, origin, scene)
        dialog = text.page.dialog if text.page else None
        furniture = Furniture(grid)
        furniture.bars(text, top, None if dialog else view.typed)
        if dialog:
            buttons = furniture.dialog(dialog, top, view.typed, over=_cells_of(dialog.box, sheet, origin))
            for box, place in buttons.items():
                if scene.mark and scene.mark.box == box:
                    _sign_button(grid, place)
        if view.selection:
            _select(grid, view.selection)

        pixels = Image.new("RGB", (width, 2 * height))
        pixels.paste(backdrop.pixels(shown), (0, 2 * top))
        _draw_path(pixels, sheet, origin, scene)
        window = Window(sheet=sheet, shown=shown, top=top, letters=grid.letters, modal=dialog is not None)
        return self._encode(grid, pixels, scene), window

    def _lay_out(self, text: ScreenText, screen: Region, size: Size, zoom: int) -> Sheet:
        page = text.page
        key = (text.words, text.recognised, page and (page.area, page.covered), screen, size, zoom)
        if self._sheet is None or self._sheet[0] != key:
            width = max(size.width, _LEAST_COLUMNS)
            zoomed = Size(round(width * ZOOM_STEP**zoom), round(size.height * ZOOM_STEP**zoom))
            self._sheet = key, Sheet(text, screen, zoomed, zoomed.width)
        return self._sheet[1]

    def _backdrop_of(self, image: bytes, screen: Region, sheet: Sheet) -> Backdrop:
        if self._backdrop is None or self._backdrop[0] != (image, sheet):
            self._backdrop = (image, sheet), Backdrop(self._decoder.decode(image), screen, sheet)
        return self._backdrop[1]

    def _choose(self, sheet: Sheet, size: Size, view: View) -> Region:
        """It stays where it is for as long as the target is well in sight."""
        x, y = self._corner if view.corner is None else view.corner
        if view.corner is None and view.target and (target := sheet.find(region_of(view.target, sheet.area))):
            x = _keeping(target.column_span, x, size.width, margin=0 if view.steady else 2)
            y = _keeping(target.line_span, y, size.height, margin=0 if view.steady else size.height // 4)
        self._corner = Offset(x, y).clamp(
            sheet.size.width - size.width + 1, sheet.size.height - size.height + 1
        )
        return Region(*self._corner, *size)

    def _encode(self, grid: Grid, pixels: Image.Image, scene: Scene) -> list[TextRow]:
        graphics = scene.graphics
        if graphics.grey:
            pixels = pixels.convert("L").convert("RGB")
        rows: dict[object, TextRow] = {}
        for y, looks in enumerate(grid.looks):
            strip = pixels.crop((0, 2 * y, grid.width, 2 * y + 2))
            key = (y, graphics, strip.tobytes(), tuple(looks))
            if (row := self._rows.get(key)) is None:
                shown = tuple(look and (look[0], legible(look[1], graphics)) for look in looks)
                row = TextRow.of(strip, shown, graphics.colours)
            rows[key] = row
        self._rows = rows
        return list(rows.values())


def _keeping(span: tuple[int, int], start: int, length: int, *, margin: int) -> int:
    first, end = span
    if start + margin <= first and end <= start + length - margin:
        return start
    return min(first - 1, (first + end - length) // 2)


def _write_page(
    grid: Grid, sheet: Sheet, shown: Region, origin: Offset, backdrop: Backdrop, focus: Region
) -> None:
    for row in shown.line_range:
        for line in sheet.lines.get(row, ()):
            x = line.start + origin.x
            for stretch, same in groupby(line.letters, lambda letter: letter.stretch):
                focused = (
                    stretch.role != "text" and focus.intersection(stretch.box).area * 2 > stretch.box.area
                )
                ink, letters = ink_of(stretch, backdrop.papers[stretch], focused=focused), list(same)
                inks = [ink] * len(letters)
                if stretch.role == "link" and letters[-1].at == stretch.length:  # the space after it
                    inks[-1] = ink._replace(underline=False)
                grid.write(x, row + origin.y, letters, inks)
                x += len(letters)


def _sign_action(grid: Grid, sheet: Sheet, origin: Offset, scene: Scene) -> None:
    """Signs stand beside what was clicked and what the pointer is on, and never on a letter."""
    box = Region()
    if (mark := scene.mark) and (mark.box or mark.points):
        box = region_of(mark.box or (*mark.points[-1], 1, 1), sheet.area)
    if marked := sheet.find(box):
        place = marked.translate(origin)
        for y in range(max(place.y, 0), min(place.bottom, grid.height)):
            signed = [grid.sign(place.x - 1, y, "▸", _MARK), grid.sign(place.right, y, "◂", _MARK)]
            if not any(signed) and sheet.find_text(box):
                _mark_letters(grid, place, y)
    pointed = sheet.find(region_of((*scene.pointer, 1, 1), sheet.area)) if scene.pointer else None
    if pointed and not (marked and marked.overlaps(pointed)):
        place = pointed.translate(origin)
        if not grid.sign(place.right, place.y, "◂", _POINTER):
            grid.sign(place.x - 1, place.y, "▸", _POINTER)


def _cells_of(box: Box | None, sheet: Sheet, origin: Offset) -> Region:
    if not box or not (region := region_of(box, sheet.area)):
        return Region()
    first, last = sheet.cell_of(region.offset), sheet.cell_of(region.bottom_right_inclusive)
    return Region.from_corners(*first, last.x + 1, last.y + 1).translate(origin)


def _sign_button(grid: Grid, place: Region) -> None:
    if place.x > 0 and place.right < grid.width and place.y < grid.height:
        grid.looks[place.y][place.x - 1], grid.looks[place.y][place.right] = ("▸", _MARK), ("◂", _MARK)


def _mark_letters(grid: Grid, place: Region, y: int) -> None:
    for x in range(max(place.x, 0), min(place.right, grid.width)):
        if letter := grid.letters[y][x]:
            grid.write(x, y, [letter], repeat(_MARK))


def _draw_path(pixels: Image.Image, sheet: Sheet, origin: Offset, scene: Scene) -> None:
    if scene.mark and len(points := scene.mark.points) > 1:
        few = [*points[:: len(points) // MAX_PATH_POINTS + 1], points[-1]]
        inside = (Offset(*point).clamp(*scene.viewport.picture) for point in few)
        cells = (sheet.cell_of(point) + origin for point in inside)
        ImageDraw.Draw(pixels).line([(x, 2 * y) for x, y in cells], MARK_COLOUR)


def _select(grid: Grid, selection: Selection) -> None:
    for letters, looks in zip(grid.letters, grid.looks, strict=True):
        for x, (letter, look) in enumerate(zip(letters, looks, strict=True)):
            if letter and look and selection[0] <= letter.order <= selection[1]:
                looks[x] = look[0], look[1]._replace(reverse=True)
