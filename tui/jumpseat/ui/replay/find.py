"""The dialog that searches a whole session, and lists the hits as they are found."""

from __future__ import annotations

import asyncio
import threading
from dataclasses import dataclass, field

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Input

from jumpseat.journal.find import MAX_HITS, Finder, Found
from jumpseat.journal.recording import Recording
from jumpseat.text import counted, one_line
from jumpseat.ui.dialogs import Dialog, Field
from jumpseat.ui.keys import bind
from jumpseat.ui.marks import fit
from jumpseat.ui.passage import Passage
from jumpseat.ui.replay.timeline import elapsed
from jumpseat.ui.rows import Rows

TYPING_PAUSE = 0.15
_REFRESH_SECONDS = 0.1


@dataclass
class Search:
    """It outlasts the dialog, so that one key goes on to the next hit."""

    text: str = ""
    hits: list[Found] = field(default_factory=list)  # in the order of time
    index: int = 0
    done: bool = False
    is_partial: bool = False  # There are more hits than these.

    @property
    def words(self) -> str:
        return f"hit {self.index + 1} of {len(self.hits):,}{'+' * self.is_partial}"


class _Hits(Rows, can_focus=False):
    DOUBLE_CLICK = "accept"

    def __init__(self, recording: Recording, search: Search) -> None:
        super().__init__(classes="page")
        self._recording, self._search = recording, search

    def row(self, index: int, width: int) -> Content:
        recording, hit = self._recording, self._search.hits[index]
        before = hit.before if len(hit.before) <= width // 5 else "…" + hit.before[-(width // 5) :]
        return Content.assemble(
            (elapsed(hit.time - recording.start, 1).rjust(9), "$text-muted"),
            "  ",
            fit(one_line(hit.place(recording)), min(26, width // 4), "$primary" if hit.entry else "$accent"),
            f" {before}",
            (hit.match, "bold underline $warning"),
            hit.after,
        )


class FindDialog(Dialog[Found]):
    AUTO_FOCUS = "Input"
    BINDINGS = [
        bind("find.accept", "enter", "accept", "go there", "Show the session at this hit.", first=True),
        bind("find.up", "up", "move(-1)", "hit above", "Move to the hit above."),
        bind("find.down", "down", "move(1)", "hit below", "Move to the hit below."),
        bind("find.page_up", "pageup", "move(-10)", "ten hits up", "Move up by ten hits."),
        bind("find.page_down", "pagedown", "move(10)", "ten hits down", "Move down by ten hits."),
    ]

    def __init__(self, recording: Recording, search: Search) -> None:
        super().__init__("Find in this session", classes="-wide -tall")
        self.recording, self.search = recording, search
        self._field = Field(search.text, placeholder="Text in a call, a diff, a terminal or a desktop")
        self._hits, self._status = _Hits(recording, search), Passage()
        self._wanted = False  # enter came before the first hit

    def body(self) -> ComposeResult:
        yield self._field
        yield self._status
        yield self._hits

    def on_mount(self) -> None:
        self._field.select_all()
        self._show("Case matters only if you type a capital." if not self.search.text else None)
        self._hits.set_cursor(self.search.index)
        if self.search.text and not self.search.done:
            self._look()

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._start()

    def _start(self) -> None:
        if self._field.value != self.search.text:
            self._look()

    def _look(self) -> None:
        search = self.search
        search.text, search.hits, search.done = self._field.value, [], False
        self._show("Searching…" if search.text else "Case matters only if you type a capital.")
        self.run_worker(self._find(search.text), group="find", exclusive=True)

    def action_move(self, by: int) -> None:
        self._hits.action_move(by)

    def action_accept(self) -> None:
        if self._field.value != self.search.text:
            self._start()
        self._wanted = not self.search.hits and not self.search.done
        if self.search.hits:
            self.search.index = self._hits.cursor
            self.answer(self.search.hits[self.search.index])

    async def _find(self, text: str) -> None:
        if not text:
            return
        await asyncio.sleep(TYPING_PAUSE)
        stop = threading.Event()
        found: list[Found] = []
        finder = Finder(self.recording, text, stop.is_set)

        def collect() -> None:
            for hit in finder:
                found.append(hit)  # one by one, since the list is read meanwhile

        work = asyncio.ensure_future(asyncio.to_thread(collect))
        try:
            while not self.search.done:
                await asyncio.wait([work], timeout=_REFRESH_SECONDS)
                self.search.done, self.search.is_partial = work.done(), finder.truncated or not work.done()
                current = self.search.hits[self._hits.cursor] if self._hits.cursor else None
                self.search.hits = sorted(found, key=lambda hit: hit.time)
                more = f"; only the first {MAX_HITS} in each place" if finder.truncated else ""
                self._show(None, more if self.search.done else f", searching… {finder.progress:.0%}")
                if current:
                    self._hits.set_cursor(self.search.hits.index(current))
            work.result()
        finally:
            stop.set()
        if self._wanted:
            self.action_accept()

    def _show(self, words: str | None, ending: str = "") -> None:
        self._hits.set_count(len(self.search.hits))
        text = words or counted(len(self.search.hits), "hit") + ending
        self._status.update(Content.styled(text, "$text-muted"))
