"""The timeline: a lane for each computer, a ruler, and the place that is shown."""

from __future__ import annotations

import math
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from jumpseat.journal import overview
from jumpseat.journal.overview import Axis, Cell, Kind
from jumpseat.journal.source import ReplaySource
from jumpseat.text import one_line
from jumpseat.ui.keys import offer
from jumpseat.ui.marks import clock, fit

MIN_VISIBLE_SECONDS = 0.05
_MAX_LABEL = 14
_HEIGHTS = "▂▃▄▅▆▇"
_LOOKS: dict[Kind, tuple[str, str, str]] = {
    "calls": ("▄", "$primary", "calls"),
    "error": ("✗", "bold $error", "error"),
    "nonzero": ("!", "bold $warning", "exit≠0"),
    "takeover": ("▶", "$accent", "person"),
    "bookmark": ("◆", "bold $primary", "bookmark"),
    "gap": ("░", "$warning", "not recorded"),
    "output": ("▁", "$text-muted", "output"),
    "nothing": ("·", "$border-blurred", ""),
}


def elapsed(seconds: float, decimals: int = 0) -> str:
    """A time from the start, as in `0:07.5` or `1:02:03`."""
    whole, fraction = divmod(int(max(0, seconds) * 10**decimals + 1e-3), 10**decimals)
    minutes, rest = divmod(whole, 60)
    front = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{front}:{rest:02}" + (f".{fraction:0{decimals}}" if decimals else "")


class Timeline(Widget):
    """Click or drag to seek, and turn the wheel to zoom."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Timeline { height: auto; text-wrap: nowrap; }"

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
        self._drawn: tuple[object, list[Content]] = (None, [])
        self._top = 0
        self._dragging = False
        self.sync(None)

    def sync(self, computer: str | None) -> None:
        """Catches up with the source, and marks the lane of `computer`."""
        recording = self.source.recording
        built = (id(recording.log), len(recording.surveys), recording.end, self.source.skip_idle)
        if built != self._built:
            self._built, self.lanes = built, overview.lanes(recording)
            self._axis = Axis(recording, squeeze=self.source.skip_idle)
            self._cells = {}
            self.refresh(layout=True)
        self.computer = computer
        place = self._axis.place(self.source.now())
        if not self._dragging and not self._left <= place <= self._left + self._span:
            self._view(place - self._span / 2, self._span)
        self.refresh()

    def zoom(self, factor: float, around: float | None = None) -> None:
        """Shows `factor` times less, keeping the time `around` (or the current one) where it is."""
        place = self._axis.place(self.source.now() if around is None else around)
        if factor < 1 or self._edge(self._width) - self._edge(0) > MIN_VISIBLE_SECONDS * factor:
            span = min(1.0, self._span / factor)
            share = 0.5 if around is None else (place - self._left) / self._span
            self._view(place - share * span, span)
            self.refresh()

    def _view(self, left: float, span: float) -> None:
        self._left, self._span = min(max(left, 0), 1 - span), span
        self._cells = {}

    @property
    def _label(self) -> int:
        return min(_MAX_LABEL, max((len(_name(lane)) for lane in self.lanes), default=0)) + 2

    @property
    def _width(self) -> int:
        return max(1, self.size.width - self._label - 1)

    @property
    def _room(self) -> int:
        return min(len(self.lanes), max(1, self.app.size.height // 7))

    def _edge(self, column: float) -> float:
        return self._axis.time(self._left + self._span * column / self._width)

    def _cells_of(self, lane: overview.Lane) -> list[Cell]:
        if len(self._cells.get(lane.computer, ())) != self._width:
            edges = [self._edge(column) for column in range(self._width + 1)]
            edges[-1] = math.nextafter(edges[-1], math.inf) + 1e-6
            self._cells[lane.computer] = [lane.cell(*edges[n : n + 2]) for n in range(self._width)]
            self._drawn = (None, [])
        return self._cells[lane.computer]

    def _shown(self) -> list[overview.Lane]:
        at = next((n for n, lane in enumerate(self.lanes) if lane.computer == self.computer), self._top)
        self._top = max(0, min(max(self._top, at + 1 - self._room), at, len(self.lanes) - self._room))
        return self.lanes[self._top : self._top + self._room]

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return self._room + 2

    def render(self) -> Content:
        share = (self._axis.place(self.source.now()) - self._left) / self._span
        head = min(int(share * self._width), self._width - 1) if 0 <= share <= 1 + 1e-9 else -1
        shown = self._shown()
        cells = [self._cells_of(lane) for lane in shown]
        key = (head, self.computer, self._top, self._room)
        if self._drawn[0] != key:
            rows = [self._lane(lane, row, head) for lane, row in zip(shown, cells, strict=True)]
            self._drawn = key, [*rows, self._ruler(head, len(self.lanes) - len(shown))]
        return Content("\n").join([self._transport({c.kind for row in cells for c in row}), *self._drawn[1]])

    def _transport(self, kinds: set[Kind]) -> Content:
        source, recording = self.source, self.source.recording
        state = "▶ playing" if source.playing else "■ end" if source.now() >= recording.end else "‖ paused"
        parts = [
            Content.styled(state.ljust(9), "bold $success" if source.playing else "bold"),
            Content.assemble(
                (elapsed(source.now() - recording.start, 1), "bold"),
                (f" / {elapsed(recording.end - recording.start, 1)}  {clock(source.now())}", "$text-muted"),
            ),
            offer(self, "replay.faster", f"{source.speed:g}×"),
            offer(self, "replay.skip_idle", "idle skipped" if source.skip_idle else "idle shown"),
        ]
        if self._span < 1:
            parts.append(offer(self, "replay.zoom_out", f"zoom {1 / self._span:.0f}×"))
        left = Content.assemble(("─ ", "$border-blurred"), Content("  ").join(parts), " ")
        legend = Content()
        for kind, (sign, style, word) in _LOOKS.items():
            item = Content.assemble(" ", (sign, style), (f" {word} ", "$text-muted"))
            if word and kind in kinds and (left + legend + item).cell_length < self.size.width:
                legend += item
        rule = "─" * max(0, self.size.width - left.cell_length - legend.cell_length)
        return Content.assemble(left, (rule, "$border-blurred"), legend)

    def _lane(self, lane: overview.Lane, cells: list[Cell], head: int) -> Content:
        most = max(4, *(cell.calls for cell in cells))
        runs: list[tuple[str, str]] = []
        for column, cell in enumerate(cells):
            sign, style, _ = _LOOKS[cell.kind]
            if cell.kind == "calls":
                sign = _HEIGHTS[min(len(_HEIGHTS) - 1, cell.calls * len(_HEIGHTS) // most)]
            elif cell.kind == "takeover" and column and cells[column - 1].kind == "takeover":
                sign = "━"
            if column == head:
                sign, style = (sign, f"{style} reverse") if cell.entry and not cell.calls else ("┃", "bold")
            if runs and runs[-1][1] == style:
                runs[-1] = runs[-1][0] + sign, style
            else:
                runs.append((sign, style))
        chosen = lane.computer is not None and lane.computer == self.computer
        name = fit(_name(lane), self._label - 2, "bold" if chosen else "$text-muted")
        return Content.assemble(("▸" if chosen else " ", "$accent"), name, " ", *runs)

    def _ruler(self, head: int, hidden: int) -> Content:
        start, width = self.source.recording.start, self._width
        line = [" "] * width
        first, last = self._edge(0), self._edge(width)
        skipped = [(max(a, first), min(b, last)) for a, b in self._axis.idle if a < last and b > first]
        for span in skipped:
            left, right = (self._column(time) for time in span)
            line[left : right + 1] = "≈" * len(line[left : right + 1])
        seen = max(last - first - sum(b - a for a, b in skipped), 0.001)
        steps = (
            0.01,
            0.02,
            0.05,
            0.1,
            0.2,
            0.5,
            1,
            2,
            5,
            10,
            15,
            30,
            60,
            120,
            300,
            600,
            900,
            1800,
            3600,
            7200,
        )
        least = seen * 12 / width
        step = next((step for step in steps if step >= least), math.ceil(least / 21600) * 21600)
        decimals = 2 if step < 0.1 else 1 if step < 1 else 0
        edges = [first, *(time for span in skipped for time in span), last]
        for begin, end in zip(edges[::2], edges[1::2], strict=True):
            ticks = range(math.ceil((begin - start) / step - 1e-6), int((end - start) / step) + 1)
            for seconds in [tick * step for tick in ticks] or [end - start]:
                text, at = "╵" + elapsed(seconds, decimals), self._column(start + seconds)
                if at + len(text) <= width and not "".join(line[max(0, at - 1) : at + len(text)]).strip(" ≈"):
                    line[at : at + len(text)] = text
        marks = "".join(line)
        ruler = Content.styled(marks, "$text-muted")
        if head >= 0:
            ruler = Content.assemble(ruler[:head], ("▲", "bold"), ruler[head + 1 :])
        return Content.assemble(fit(f" +{hidden}" if hidden else "", self._label, "$text-muted"), ruler)

    def _column(self, time: float) -> int:
        share = (self._axis.place(time) - self._left) / self._span
        return min(max(int(share * self._width + 1e-6), 0), self._width - 1)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.y == 0 or event.button != 1:
            return
        column, shown = min(event.x - self._label, self._width - 1), self._shown()
        lane = shown[event.y - 1] if event.y <= len(shown) else None
        computer = lane.computer if lane else None
        if column < 0:
            self.post_message(self.Picked(None, computer))
            return
        entry = self._cells_of(lane)[column].entry if lane else None
        self.post_message(self.Picked(self._edge(column + 0.5), computer, entry.id if entry else None))
        self._dragging = True
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragging and event.delta_x:
            self.post_message(self.Picked(self._edge(min(max(event.x - self._label + 0.5, 0), self._width))))

    def on_mouse_up(self) -> None:
        self._dragging = False
        self.release_mouse()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.zoom(2, self._edge(max(0, event.x - self._label) + 0.5))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.zoom(0.5, self._edge(max(0, event.x - self._label) + 0.5))


def _name(lane: overview.Lane) -> str:
    return "other" if lane.computer is None else one_line(lane.computer, 64)
