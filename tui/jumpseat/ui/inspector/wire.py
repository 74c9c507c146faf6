"""The wire of an attached server: JSON-RPC on both sides, what it printed in between, and its tools' use."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Container, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.screen import Screen

from jumpseat.protocol.attached import ARROWS, GetTrace, ToolUse, Traced, WireMessage
from jumpseat.protocol.source import Controls
from jumpseat.text import counted, human_duration, human_size, one_line, printable
from jumpseat.ui.calls.server_lines import server_line
from jumpseat.ui.heading import Heading
from jumpseat.ui.highlight import as_json, code
from jumpseat.ui.keybar import KeyBar
from jumpseat.ui.keys import bind
from jumpseat.ui.marks import clock, fit, justify
from jumpseat.ui.panel import set_titles
from jumpseat.ui.passage import Passage
from jumpseat.ui.rows import Rows

MAX_ITEMS = 3000
_PAUSE_SECONDS = 0.2
_FIGURES = (("CALLS", 6), ("FAILED", 7), ("MEAN", 8), ("LONGEST", 9), ("SENT", 9), ("RECEIVED", 10))


class TraceList(Rows):
    """Its cursor rides on the newest row until the person moves it."""

    class Moved(Message):
        pass

    items: Sequence[Traced] = ()

    @property
    def current(self) -> Traced | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[Traced]) -> None:
        held = self.current if self.cursor < self.count - 1 else None
        self.items = items
        self.set_count(len(items))
        later = (at for at, item in enumerate(items) if held and item.number >= held.number)
        self.set_cursor(next(later, len(items) - 1))

    def row(self, index: int, width: int) -> Content:
        item = self.items[index]
        start = Content.assemble(self.pointer(index), (f"{clock(item.time)} ", "$text-muted"))
        if item.line is not None:
            return start + server_line(item.line, 17)
        assert item.wire is not None
        return start + _message_row(item.wire, width - start.cell_length)

    def empty(self) -> Content:
        return Content.styled(" Nothing has passed since the daemon started.", "$text-muted")

    def moved(self) -> None:
        self.post_message(self.Moved())


class WireScreen(Screen[None]):
    AUTO_FOCUS = "TraceList"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (150, "-roomy")]
    DEFAULT_CSS = """
    WireScreen.-roomy > Container { layout: horizontal; }
    WireScreen #use { height: auto; max-height: 25%; padding: 0 1; }
    WireScreen #use Passage { text-wrap: nowrap; }
    WireScreen #message { padding: 0 1; }
    """
    BINDINGS = [
        bind("wire.back", "escape", "dismiss", "back", "Return to the inspector.", first=True),
        bind("wire.output", "o", "output", "only output", "Hide the messages, or show them.", show=True),
        bind("wire.copy", "y", "copy", "copy", "Copy this message or line.", show=True),
    ]

    def __init__(self, controls: Controls, computer: str) -> None:
        super().__init__()
        self._controls, self._computer = controls, computer
        self._items: list[Traced] = []
        self._tools: Sequence[ToolUse] = ()
        self._only_output = False
        self._shown: Traced | None = None
        self._heading, self._list = Heading("WIRE"), TraceList(classes="panel")
        self._table, self._text = Passage(), Passage()
        self._use = VerticalScroll(self._table, id="use", classes="panel")
        self._message = VerticalScroll(self._text, id="message", classes="panel")

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._use
        yield Container(self._list, self._message)
        yield KeyBar()

    def on_mount(self) -> None:
        set_titles(self._use, Content("Tools"))
        self.run_worker(self._follow())

    def on_resize(self) -> None:
        self._draw()

    async def _follow(self) -> None:
        request = GetTrace(self._computer)
        while True:
            trace = await self._controls.request(request)
            self._items, self._tools = [*self._items, *trace.items][-MAX_ITEMS:], trace.tools
            self._draw()
            request = GetTrace(self._computer, self._items[-1].number if self._items else 0, wait=True)
            await asyncio.sleep(_PAUSE_SECONDS)

    def _draw(self) -> None:
        lines = [item for item in self._items if item.line]
        counts = f"{counted(len(self._items) - len(lines), 'message')}, {counted(len(lines), 'line')}"
        self._heading.say(Content.styled(self._computer, "bold"), Content.styled(counts, "$text-muted"))
        self._use.display = bool(self._tools)
        self._table.update(_table(self._tools, self.size.width - 5))
        set_titles(self._list, Content("Output" if self._only_output else "Messages and output"))
        self._list.show(lines if self._only_output else self._items)
        self.on_trace_list_moved()

    def on_trace_list_moved(self) -> None:
        if (item := self._list.current) is self._shown:
            return
        self._shown, wire = item, item and item.wire
        facts = (wire and ARROWS[wire.direction], item and item.call and f"call {item.call}")
        set_titles(self._message, Content(one_line(", ".join(str(fact) for fact in facts if fact))))
        self._text.update(
            as_json(wire.message) if wire else code(item.line.text if item and item.line else "")
        )
        self._message.scroll_home(animate=False)

    def action_output(self) -> None:
        self._only_output = not self._only_output
        self._draw()

    def action_copy(self) -> None:
        if item := self._list.current:
            text = item.line.text if item.line else json.dumps(item.wire and item.wire.message)
            self.app.copy_to_clipboard(printable(text))
            self.notify(f"Copied {len(text):,} characters.")


def _message_row(wire: WireMessage, width: int) -> Content:
    took = "" if wire.duration_ms is None else f"{human_duration(wire.duration_ms / 1000)}  "
    figures = Content.styled(f"{took}{human_size(wire.size)} ", "$text-muted")
    method = "" if wire.names and wire.method in ("tools/call", wire.own_name) else f"{wire.method} "
    words = Content.assemble(
        (f"{ARROWS[wire.direction]:<17} ", "$accent" if "agent" in wire.direction else "$text-muted"),
        ("✗ " * wire.is_failure, "$error"),
        one_line(method),
        (one_line(wire.names), "$primary"),
    )
    return justify(fit(words, max(width - figures.cell_length - 1, 0)), figures, width)


def _table(tools: Sequence[ToolUse], width: int) -> Content:
    names = min(max(width - sum(size for _, size in _FIGURES), 10), 80)

    def row(served: str, own: str, *figures: object) -> Content:
        cells = (f"{figure!s:>{size}}" for figure, (_, size) in zip(figures, _FIGURES, strict=True))
        first = names * 11 // 20
        return Content.assemble(
            fit(one_line(served), first - 1), " ", fit(one_line(own), names - first), *cells
        )

    rows = [row("SERVED NAME", "OWN NAME", *(title for title, _ in _FIGURES)).stylize("bold")]
    for use in sorted(tools, key=lambda use: (-use.failures, -use.calls)):
        times = (human_duration(ms / 1000) for ms in (use.total_ms / max(use.calls, 1), use.longest_ms))
        sizes = map(human_size, (use.sent_bytes, use.received_bytes))
        line = row(use.served_name, use.own_name, use.calls, use.failures, *times, *sizes)
        rows.append(line.stylize("$error") if use.failures else line)
    return Content("\n").join(rows)
