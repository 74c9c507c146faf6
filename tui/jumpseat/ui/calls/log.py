"""The list of calls: one sentence each, newest last."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from textual.content import Content
from textual.message import Message

from jumpseat.protocol.endings import ending_words
from jumpseat.protocol.entries import AWAY, WORDS
from jumpseat.protocol.records import UNFINISHED, LogEntry
from jumpseat.protocol.source import Source
from jumpseat.text import human_duration, one_line
from jumpseat.ui.calls.columns import Columns
from jumpseat.ui.calls.index import LogIndex
from jumpseat.ui.keys import bind, shortcut
from jumpseat.ui.marks import clock, fit, reason_of, sign_of
from jumpseat.ui.messages import quoted
from jumpseat.ui.rows import Rows


@dataclass
class CallSelected(Message):
    """The person moved to an entry of the log."""

    id: str


class CallLog(Rows):
    """Its cursor rides on the newest entry until the person puts it somewhere."""

    class Opened(Message):
        """The person wants the details of the cursor's entry."""

    BINDINGS = [bind("calls.details", "enter", "open", "details", "Show what this call did.", show=True)]

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self.index = LogIndex()
        self.pinned: str | None = None
        self._columns = Columns()
        self._settled_at = 0
        self._looks: Hashable = None
        self._opened_newest: str | None = None

    @property
    def entry(self) -> LogEntry | None:
        return self.index.entry(self.cursor)

    @property
    def failure(self) -> LogEntry | None:
        """The call under the cursor, if it failed or was refused."""
        entry = self.entry
        return entry if entry and entry.kind == "call" and entry.outcome in ("error", "refused") else None

    def sync(self) -> None:
        """Catches up with the index."""
        index, state, now = self.index, self.source.state, self.source.now()
        count = len(index.ids)
        seconds = int(now) if state.in_flight or state.running else None
        listed = (count, index.text, index.computer, index.only_messages, index.complete)
        looks = (state.session, state.seq, listed, self.pinned, now if self._replaying else seconds)
        if looks == self._looks:
            return
        self._looks, self._columns = looks, self._columns.with_room_for(state)
        # Scrolling away with the wheel leaves the cursor behind, as it does in a terminal.
        if self.pinned is None and self.scroll_offset.y < min(self._settled_at, self.max_scroll_y):
            self.pinned = self.entry.id if self.entry else None
        at = None if self.pinned is None else self.index.position(self.pinned)
        self.set_count(count)
        if at is None:
            if index.complete:
                self.pinned = None
            begun = index.until(self.source.now()) if self._replaying else count
            self.set_cursor(begun - 1)
        elif at != self.cursor:
            self.set_cursor(at)

    def set_cursor(self, index: int) -> None:
        super().set_cursor(index)
        self._settled_at = self.scroll_offset.y

    @property
    def _replaying(self) -> bool:
        """Whether the log reaches past what has happened so far."""
        last = self.index.entry(len(self.index.ids) - 1)
        return last is not None and last.time > max(self.source.now(), self.source.state.time)

    def pin(self, id: str | None) -> None:
        self.pinned = id
        self._settled_at = 0
        self._looks = None
        self.sync()

    def moved(self) -> None:
        if entry := self.entry:
            self.pinned = entry.id
            self.post_message(CallSelected(entry.id))

    def chosen(self) -> None:
        self.action_open()

    def action_move(self, by: int) -> None:
        if self.cursor + by >= self.count:
            self.action_last()
        else:
            super().action_move(by)

    def action_last(self) -> None:
        super().action_last()
        self.pinned = None

    def action_open(self) -> None:
        if entry := self.entry:
            self._opened_newest = entry.id if self.pinned is None else None
            self.pinned = entry.id
            self.post_message(self.Opened())

    def details_closed(self) -> None:
        """A look at the newest call holds the log still only for as long as it lasts."""
        if self.pinned == self._opened_newest:
            self.pin(None)

    def empty(self) -> Content:
        if not self.index.complete:
            return Content.styled(" Looking…", "$text-muted")
        if self.index.text:
            show_all = shortcut(self, "view.back", "shows all")
            return Content.assemble((" No call matches. ", "$text-muted"), show_all)
        if self.index.only_messages:
            return Content.styled(
                " No conversation is recorded. `jumpseat launch` records one.", "$text-muted"
            )
        if self.index.computer:
            text = f" No calls on {one_line(self.index.computer)} yet. "
            show_all = shortcut(self, "calls.scope", "shows all computers")
            return Content.assemble((text, "$text-muted"), show_all)
        return Content.styled(" No calls yet. Each one appears here as an agent makes it.", "$text-muted")

    def row_key(self, index: int) -> Hashable:
        entry, state = self.index.entry(index), self.source.state
        if entry is None or entry.id in state.in_flight or entry.id in state.running:
            return None
        return entry, self._columns, entry.time > max(self.source.now(), state.time)

    def row(self, index: int, width: int) -> Content:
        entry = self.index.entry(index)
        if entry is None:
            return Content()
        state, now = self.source.state, self.source.now()
        entry = state.in_flight.get(entry.id) or state.running.get(entry.id) or entry
        sign, style = sign_of(entry)
        start = Content.assemble(
            self.pointer(index), (clock(entry.time), "$text-muted"), " ", (sign, style), " "
        )
        room = width - start.cell_length
        if entry.message_kind in WORDS:
            line = start + self._words(entry, room, width)
        elif entry.kind == "notice" and entry.tool == AWAY:
            line = start + Content.styled(f"{one_line(entry.summary)} ".ljust(room - 1, "─"), "$accent")
        else:
            line = start + self._deed(entry, room, width)
        if entry.time > max(now, state.time):
            return Content.styled(line.plain, "$text-muted")
        return line

    def _words(self, entry: LogEntry, room: int, width: int) -> Content:
        who = self._columns.speaker(entry, width)
        used = f" {entry.tokens.words} " if entry.tokens else ""
        if entry.message_kind == "prompt":
            words = Content.styled(one_line(entry.summary, width), "bold")
        else:
            words = quoted(entry.summary, "italic" if entry.message_kind == "text" else "italic $text-muted")
        return Content.assemble(who, fit(words, room - who.cell_length - len(used)), (used, "$text-muted"))

    def _deed(self, entry: LogEntry, room: int, width: int) -> Content:
        style = sign_of(entry)[1]
        who = Content() if entry.kind == "notice" and not entry.computer else self._columns.doer(entry, width)
        ending = _ending(entry, self.source.now())
        changed = f" {entry.changed.words} " if entry.changed else ""
        room -= who.cell_length + len(ending) + len(changed)
        summary = Content("$ " * (entry.kind == "command") + one_line(entry.summary, width))
        if reason := Content.styled(one_line(reason_of(entry), width), style):
            # Where both do not fit, why it failed matters more than what it was asked.
            kept = min(summary.cell_length, max(room // 4, room - reason.cell_length - 2))
            legible = kept >= min(summary.cell_length, 12)
            summary = Content("  ").join([fit(summary, kept), reason] if kept and legible else [reason])
        elif entry.why and not entry.led_by:  # Otherwise those words have a row of their own.
            summary = Content("  ").join([summary, quoted(entry.why, "italic $text-muted")])
        plain = entry.outcome in ("ok", "error") and not ending_words(entry)
        return Content.assemble(
            who, fit(summary, room), (changed, "$accent"), (ending, "$text-muted" if plain else style)
        )


def _ending(entry: LogEntry, now: float) -> str:
    if entry.outcome in UNFINISHED:
        return f" {entry.outcome} {max(0, now - entry.time):.0f} s "
    took = "" if entry.duration_ms is None else f" {human_duration(entry.duration_ms / 1000)} "
    if words := ending_words(entry):
        return f" {words},{took}" if entry.kind == "command" else f" {words} "
    return took if entry.outcome in ("ok", "error") else f" {entry.outcome} "
