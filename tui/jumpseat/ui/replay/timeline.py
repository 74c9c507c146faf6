"""The timeline: a lane for each computer, a ruler, and the moment that is shown."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import clamp
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from jumpseat.journal import overview
from jumpseat.journal.overview import Axis, Cell, Kind
from jumpseat.journal.source import ReplaySource
from jumpseat.text import one_line
from jumpseat.ui.keys import key_label
from jumpseat.ui.marks import clock, fit

MIN_VISIBLE_SECONDS = 0.05
_MAX_LABEL = 14
_TICK_COLUMNS = 12
_TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)
_HEIGHTS = "▂▃▄▅▆▇"
_BARS: tuple[Kind, ...] = ("calls", "tokens")
_SIGNS: dict[Kind, tuple[str, str]] = {
    "calls": ("▄", "calls"),
    "prompt": ("›", "prompt"),
    "tokens": ("▄", "tokens"),
    "error": ("✗", "error"),
    "nonzero": ("!", "exit≠0"),
    "takeover": ("▶", "person"),
    "bookmark": ("◆", "bookmark"),
    "gap": ("░", "not recorded"),
    "output": ("▁", "output"),
    "nothing": ("·", ""),
}


def elapsed(seconds: float, decimals: int = 0) -> str:
    """A time from the start, as in `0:07.5` or `1:02:03`."""
    whole, fraction = divmod(int(max(0, seconds) * 10**decimals + 1e-3), 10**decimals)
    minutes, rest = divmod(whole, 60)
    front = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{front}:{rest:02}" + (f".{fraction:0{decimals}}" if decimals else "")


class _Row(NamedTuple):
    name: str
    computer: str | None
    cells: list[Cell]


class Timeline(Widget):
    """Click or drag to seek, and turn the wheel to zoom."""

    ALLOW_SELECT = False
    COMPONENT_CLASSES = {f"timeline--{name}" for name in (*_SIGNS, "strong", "playing", "key")}
    DEFAULT_CSS = """
    Timeline {
        height: auto;
        & > .timeline--calls { color: $primary; }
        & > .timeline--prompt { color: $accent; text-style: bold; }
        & > .timeline--tokens { color: $text-muted; }
        & > .timeline--error { color: $error; text-style: bold; }
        & > .timeline--nonzero { color: $warning; text-style: bold; }
        & > .timeline--takeover { color: $accent; }
        & > .timeline--bookmark { color: $primary; text-style: bold; }
        & > .timeline--gap { color: $warning; }
        & > .timeline--output { color: $text-muted; }
        & > .timeline--nothing { color: $border-blurred; }
        & > .timeline--strong { text-style: bold; }
        & > .timeline--playing { color: $success; text-style: bold; }
        & > .timeline--key { color: $accent; text-style: bold; }
    }
    """

    @dataclass
    class Picked(Message):
        """The person pointed at a time, and perhaps at a lane and an entry of the log there."""

        at: float | None
        computer: str | None = None
        entry: str | None = None

    def __init__(self, source: ReplaySource) -> None:
        super().__init__()
        self.source = source
        self.computer: str | None = None
        self.lanes: list[overview.Lane] = []
        self._axis = Axis(source.recording, squeeze=False)
        self._left, self._span = 0.0, 1.0  # the part of the axis that is in view
        self._built: object = None
        self._cells: dict[str | None, list[Cell]] = {}
        self._shown: object = None
        self._styles: dict[str, Style] = {}
        self._lines: list[Strip] = []  # all but the first
        self._lines_for: object = None
        self._kinds: set[Kind] = set()
        self._top = 0
        self._dragging = False
        self.sync(None)

    def sync(self, computer: str | None) -> None:
        """Catches up with the source, and marks the lane of `computer`."""
        recording = self.source.recording
        built = (id(recording.log), len(recording.surveys), recording.end, self.source.skip_idle)
        if built != self._built:
            self._built = built
            self.lanes = overview.lanes(recording)
            self._axis = Axis(recording, squeeze=self.source.skip_idle)
            self._label = min(_MAX_LABEL, max((len(_name(lane)) for lane in self.lanes), default=0)) + 2
            self._view(self._left, self._span)
            self.refresh(layout=True)
        self.computer = computer
        position = self._axis.place(self.source.now())
        if not self._dragging and not self._left <= position <= self._left + self._span:
            self._view(position - self._span / 2, self._span)
        shown = (computer, self.source.now(), self.source.playing, self.source.speed)
        if shown != self._shown:
            self._shown = shown
            self.refresh()

    def zoom(self, factor: float, around: float | None = None) -> None:
        """Shows `factor` times less, keeping the time `around` (or the current one) where it is."""
        position = self._axis.place(self.source.now() if around is None else around)
        if factor < 1 or self._edge(self._width) - self._edge(0) > MIN_VISIBLE_SECONDS * factor:
            span = min(1.0, self._span / factor)
            share = 0.5 if around is None else (position - self._left) / self._span
            self._view(position - share * span, span)

    def _view(self, left: float, span: float) -> None:
        self._left, self._span = min(max(left, 0), 1 - span), span
        self._cells, self._lines_for = {}, None
        self.refresh()

    @property
    def _width(self) -> int:
        return max(1, self.size.width - self._label - 1)

    @property
    def _room(self) -> int:
        return min(len(self.lanes), max(2, self.app.size.height // 8))

    def _edge(self, column: float) -> float:
        return self._axis.time(self._left + self._span * column / self._width)

    def _cells_of(self, lane: overview.Lane) -> list[Cell]:
        width = self._width
        if len(self._cells.get(lane.computer, ())) != width:
            edges = [self._axis.time(self._left + self._span * column / width) for column in range(width + 1)]
            edges[-1] += 1e-3  # so that the last cell holds what happened at the very end
            self._cells[lane.computer] = [lane.cell(*edges[n : n + 2]) for n in range(width)]
        return self._cells[lane.computer]

    def _rows(self) -> list[_Row]:
        """Lanes that do not fit share the last row, so that no error is out of sight."""
        room = self._room if len(self.lanes) == self._room else self._room - 1
        at = next((n for n, lane in enumerate(self.lanes) if lane.computer == self.computer), self._top)
        showing_it = min(max(self._top, at + 1 - room), at)
        self._top = max(0, min(showing_it, len(self.lanes) - room))
        shown = self.lanes[self._top : self._top + room]
        rows = [_Row(name=_name(lane), computer=lane.computer, cells=self._cells_of(lane)) for lane in shown]
        if rest := self.lanes[: self._top] + self.lanes[self._top + room :]:
            columns = zip(*map(self._cells_of, rest), strict=True)
            cells = [overview.most_telling(column) for column in columns]
            rows.append(_Row(name=f"+{len(rest)}", computer=None, cells=cells))
        return rows

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return self._room + 2

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styles, self._lines_for = {}, None

    def _style(self, name: str) -> Style:
        if name not in self._styles:
            self._styles[name] = self.get_component_rich_style(f"timeline--{name}")
        return self._styles[name]

    def render_line(self, y: int) -> Strip:
        """Lines are made of segments directly: styled text costs ten times as much, at every frame."""
        share = (self._axis.place(self.source.now()) - self._left) / self._span
        width = self._width
        head = min(int(share * width), width - 1) if 0 <= share <= 1 + 1e-9 else -1
        if (key := (head, self.computer, width, self._room)) != self._lines_for:
            rows = self._rows()
            self._kinds = {cell.kind for row in rows for cell in row.cells}
            self._lines = [*(self._lane(row, head) for row in rows), self._ruler(head)]
            self._lines_for = key
        if y > len(self._lines):
            return Strip.blank(self.size.width, self._style("nothing"))
        line = self._transport() if y == 0 else self._lines[y - 1]
        return line.adjust_cell_length(self.size.width, self._style("nothing"))

    def _transport(self) -> Strip:
        source, recording = self.source, self.source.recording
        muted, strong = self._style("output"), self._style("strong")
        if source.playing:
            state, style = "▶ playing", self._style("playing")
        else:
            state = "■ end" if source.now() >= recording.end else "‖ paused"
            style = strong
        left = [
            Segment("─ ", self._style("nothing")),
            Segment(state.ljust(11), style + _runs("play")),
            Segment(elapsed(source.now() - recording.start, 1), strong),
            Segment(f" / {elapsed(recording.end - recording.start, 1)}  {clock(source.now())} ", muted),
        ]
        shortcuts = {"faster": f"{source.speed:g}×"}
        shortcuts["skip_idle"] = "idle skipped" if source.skip_idle else "idle shown"
        if self._span < 1:
            shortcuts["zoom_out"] = f"zoom {1 / self._span:.0f}×"
        for name, words in shortcuts.items():
            key = key_label(self, f"replay.{name}")
            left.append(Segment(f" {key}", self._style("key") + _runs(name)))
            left.append(Segment(f" {words} ", muted + _runs(name)))
        room = self.size.width - Segment.get_line_length(left)
        legend = []
        for kind, (sign, word) in _SIGNS.items():
            if word and kind in self._kinds and len(word) + 4 < room:
                legend += [Segment(f" {sign}", self._style(kind)), Segment(f" {word} ", muted)]
                room -= len(word) + 4
        return Strip([*left, Segment("─" * room, self._style("nothing")), *legend])

    def _lane(self, lane: _Row, head: int) -> Strip:
        chosen = lane.computer is not None and lane.computer == self.computer
        name = fit(lane.name, self._label - 2).plain + " "
        line = [Segment("▸" if chosen else " ", self._style("takeover"))]
        line.append(Segment(name, self._style("strong" if chosen else "output")))
        most = max(4, *(cell.amount for cell in lane.cells))
        for column, cell in enumerate(lane.cells):
            sign, style = _SIGNS[cell.kind][0], self._style(cell.kind)
            if cell.kind in _BARS:
                sign = _HEIGHTS[clamp(cell.amount * len(_HEIGHTS) // most, 0, len(_HEIGHTS) - 1)]
            elif cell.kind == "takeover" and column and lane.cells[column - 1].kind == "takeover":
                sign = "━"
            if column == head and cell.entry and cell.kind not in _BARS:
                style += Style(reverse=True)
            elif column == head:
                sign, style = "┃", self._style("strong")
            if line[-1].style is style:
                sign = line.pop().text + sign
            line.append(Segment(sign, style))
        return Strip(line)

    def _ruler(self, head: int) -> Strip:
        start, width = self.source.recording.start, self._width
        line = [" "] * width
        first, last = self._edge(0), self._edge(width)
        skipped = [(max(a, first), min(b, last)) for a, b in self._axis.idle if a < last and b > first]
        for span in skipped:
            left, right = (self._column(time, width) for time in span)
            line[left : right + 1] = "≈" * len(line[left : right + 1])
        least = max(last - first - sum(b - a for a, b in skipped), 0.001) * _TICK_COLUMNS / width
        step = next((step for step in _TICKS if step >= least), math.ceil(least / 21600) * 21600)
        decimals = max(0, -math.floor(math.log10(step)))
        edges = [first, *(time for span in skipped for time in span), last]
        for begin, end in zip(edges[::2], edges[1::2], strict=True):
            ticks = range(math.ceil((begin - start) / step - 1e-6), int((end - start) / step) + 1)
            for seconds in [tick * step for tick in ticks] or [end - start]:
                text = "╵" + elapsed(seconds, decimals)
                at = self._column(start + seconds, width)
                stop = at + len(text)
                is_free = not "".join(line[max(0, at - 1) : stop]).strip(" ≈")
                if stop <= width and is_free:
                    line[at:stop] = "╵".ljust(len(text)) if at < head < stop else text
        marks = " " * self._label + "".join(line)
        muted = self._style("output")
        if head < 0:
            return Strip([Segment(marks, muted)])
        at = self._label + head
        return Strip(
            [Segment(marks[:at], muted), Segment("▲", self._style("strong")), Segment(marks[at + 1 :], muted)]
        )

    def _column(self, time: float, width: int) -> int:
        share = (self._axis.place(time) - self._left) / self._span
        return min(max(int(share * width + 1e-6), 0), width - 1)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.y == 0 or event.button != 1:
            return
        column = min(event.x - self._label, self._width - 1)
        shown = self._rows()
        lane = shown[event.y - 1] if event.y <= len(shown) else None
        computer = lane.computer if lane else None
        if column < 0:
            self.post_message(self.Picked(at=None, computer=computer))
            return
        entry = lane.cells[column].entry if lane else None
        moment = self._edge(column + 0.5)
        self.post_message(self.Picked(at=moment, computer=computer, entry=entry.id if entry else None))
        self._dragging = True
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragging and event.delta_x:
            self.post_message(self.Picked(at=self._edge(clamp(event.x - self._label + 0.5, 0, self._width))))

    def on_mouse_up(self) -> None:
        self._dragging = False
        self.release_mouse()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.zoom(2, self._edge(max(0, event.x - self._label) + 0.5))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.zoom(0.5, self._edge(max(0, event.x - self._label) + 0.5))


@cache
def _runs(action: str) -> Style:
    """A click on text in this style runs the action."""
    return Style.from_meta({"run": f"replay.{action}"})


def _name(lane: overview.Lane) -> str:
    return "other" if lane.computer is None else one_line(lane.computer, 64)
