"""The list of recorded sessions, from which one is opened, named, compared or removed."""

from __future__ import annotations

import asyncio
import threading
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget

from jumpseat.journal import sessions
from jumpseat.journal.find import in_session
from jumpseat.journal.recording import Recording
from jumpseat.journal.sessions import Summary
from jumpseat.paths import Paths
from jumpseat.text import counted, human_duration, human_size, one_line
from jumpseat.ui.dialogs import Confirm, Prompt
from jumpseat.ui.heading import Heading
from jumpseat.ui.keybar import KeyBar
from jumpseat.ui.keys import bind
from jumpseat.ui.marks import fit
from jumpseat.ui.messages import quoted
from jumpseat.ui.replay.caption import day
from jumpseat.ui.rows import Rows

_ID_FROM_COLUMNS = 110


def _columns(width: int, id: str, when: str, length: str, what: Content, *numbers: Content) -> Content:
    left = Content.assemble(fit(when, 18), fit(length, 13))
    if width >= _ID_FROM_COLUMNS:
        left = Content.assemble(left, fit(id, 23, "$text-muted"))
    right = Content("").join(
        n.pad_left(size - n.cell_length) for n, size in zip(numbers, (8, 8, 10), strict=True)
    )
    return Content.assemble(left, fit(what, width - left.cell_length - right.cell_length - 1), right)


class _Titles(Widget):
    DEFAULT_CSS = "_Titles { height: 1; text-style: bold; }"

    def render(self) -> Content:
        numbers = map(Content, ("CALLS", "ERRORS", "SIZE"))
        titles = _columns(
            self.size.width - 2, "ID", "WHEN", "HOW LONG", Content("PROMPT, COMPUTERS"), *numbers
        )
        return Content(" ") + titles


class SessionList(Rows):
    DEFAULT_CSS = "SessionList { height: 1fr; }"
    DOUBLE_CLICK = "open"

    sessions: list[Summary] | None = None
    marked: str | None = None  # the first of two to compare
    hits: dict[str, int] | None = None  # by session, while a search narrows the list

    def row(self, index: int, width: int) -> Content:
        session = (self.sessions or [])[index]
        what = Content(one_line(", ".join(session.computers)))
        if session.prompt:
            what = Content.assemble(quoted(session.prompt), "  ", what.stylize("$text-muted"))
        if session.name:
            what = Content.assemble((session.name, "bold"), "  ", what)
        if self.hits is not None:
            what = Content.assemble((counted(self.hits[session.id], "hit"), "$warning"), "  ", what)
        if session.id == self.marked:
            what = Content.assemble(("◆ ", "bold $accent"), what)
        if session.problem:
            what = Content.styled(one_line(session.problem), "$error")
        elif session.live:
            what = Content.assemble(("● live ", "$error"), what)
        errors = Content.styled(f"{session.errors:,}", "bold $error" if session.errors else "$text-muted")
        when, length = day(session.started), human_duration(session.duration)
        numbers = Content(f"{session.calls:,}"), errors, Content(human_size(session.size))
        columns = _columns(self.size.width - 2, one_line(session.id), when, length, what, *numbers)
        return self.pointer(index) + columns

    def empty(self) -> Content:
        if self.hits is not None:
            return Content.styled(" No session has that text.", "$text-muted")
        text = " Nothing is recorded yet. A session appears here once an agent has worked."
        return Content.styled(" Reading…" if self.sessions is None else text, "$text-muted")


class SessionsScreen(Screen[None]):
    AUTO_FOCUS = "SessionList"
    BINDINGS = [
        bind("sessions.open", "enter", "open", "replay", "Replay this session.", first=True),
        bind(
            "sessions.compare",
            "d",
            "compare",
            "compare",
            "Mark this one, then compare another with it.",
            show=True,
        ),
        bind(
            "sessions.find",
            "f,slash",
            "find",
            "find",
            "List only the sessions that hold some text.",
            show=True,
        ),
        bind("sessions.name", "n", "name", "name", "Give this session a name.", show=True),
        bind(
            "sessions.remove", "ctrl+d", "remove", "remove", "Delete this session, after asking.", show=True
        ),
        bind("sessions.back", "escape,R", "back", "back", "Return to the live view.", show=True),
    ]

    def __init__(self, paths: Paths) -> None:
        super().__init__()
        self._root = paths.recordings
        self._text = ""  # that is searched for
        self._hits: dict[str, int] = {}
        self._heading, self._list = Heading("SESSIONS"), SessionList()

    def compose(self) -> ComposeResult:
        yield self._heading
        yield Vertical(_Titles(), self._list, classes="panel")
        yield KeyBar()

    @property
    def _current(self) -> Summary | None:
        return self._list.sessions[self._list.cursor] if self._list.sessions else None

    def on_screen_resume(self) -> None:
        self._reload()

    def _reload(self) -> None:
        """Drops any listing under way, which could end later than this one and know less."""
        self.run_worker(self._load, group="load", exclusive=True)  # type: ignore[arg-type]

    async def _load(self) -> None:
        found = await asyncio.to_thread(sessions.list_sessions, self._root)
        if self._text:
            found = await self._with_text(found)
        self._list.hits = self._hits if self._text else None
        before = self._current
        self._list.sessions = found
        self._list.set_count(len(found))
        ids = [session.id for session in found]
        self._list.set_cursor(ids.index(before.id) if before and before.id in ids else self._list.cursor)
        size = human_size(sum(session.size for session in found))
        where = (one_line(f" with {self._text!r}" if self._text else f" in {self._root}"), "$text-muted")
        self._heading.say(Content.assemble(f"{counted(len(found), 'session')}, {size}", where))
        self.refresh_bindings()

    async def _with_text(self, found: list[Summary]) -> list[Summary]:
        stop, counts = threading.Event(), self._hits
        try:
            for number, session in enumerate(found, 1):
                if session.id not in counts:
                    self._heading.say(Content.styled(f"searching {number} of {len(found)}…", "$text-muted"))
                    _, hits = await asyncio.to_thread(in_session, Path(session.path), self._text, stop.is_set)
                    counts[session.id] = len(hits)
        finally:
            stop.set()
        return [session for session in found if counts[session.id] or session.is_named_by(self._text)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "back":
            return bool(self._text or self._list.marked) or self.app.screen_stack[0] is not self
        return self._current is not None if action in ("open", "remove", "compare", "name") else True

    def action_back(self) -> None:
        if self._text or self._list.marked:
            self._list.marked = None
            self._search("")
        else:
            self.dismiss()

    def action_find(self) -> None:
        text = "Text in a name, a conversation, a call, a diff, a terminal or a desktop."
        self.app.push_screen(Prompt("Find in all sessions", text, self._text), self._search)

    def _search(self, text: str | None) -> None:
        if text is not None:
            self._text, self._hits = text, {}
            self._reload()

    def action_name(self) -> None:
        async def ask(session: Summary) -> None:
            prompt = Prompt("Name this session", "A name works wherever an id does.", session.name or "")
            if (name := await self.app.push_screen_wait(prompt)) is not None:
                await asyncio.to_thread(sessions.give_name, Path(session.path), name.strip())
                self._reload()

        if session := self._current:
            self.run_worker(ask(session))

    def action_compare(self) -> None:
        session, marked = self._current, self._list.marked
        if session is None:
            return
        self._list.marked = session.id if marked is None else None
        self._list.refresh()
        self.refresh_bindings()
        if marked is None:
            self.notify("Now move to the session to compare it with, and press the same key.", timeout=4)
        elif marked != session.id:
            self.run_worker(self._compare(self._root / marked, Path(session.path)))

    async def _compare(self, first: Path, second: Path) -> None:
        from jumpseat.journal.compare import compare
        from jumpseat.ui.replay.compare import CompareScreen

        self.app.clear_notifications()
        self._heading.say(Content.styled("comparing…", "$text-muted"))
        comparison = await asyncio.to_thread(lambda: compare(Recording(first), Recording(second)))
        titles = sessions.title_of(first, first.name), sessions.title_of(second, second.name)
        self.app.push_screen(CompareScreen(comparison, titles, (first, second)))

    def action_open(self) -> None:
        from jumpseat.ui.replay.screen import ReplayScreen

        if session := self._current:
            self.app.push_screen(ReplayScreen(Path(session.path), find=self._text))

    def action_remove(self) -> None:
        if session := self._current:
            self.run_worker(self._remove(session))

    async def _remove(self, session: Summary) -> None:
        sessions.check_removable(Path(session.path))
        text = f"{session.id}, from {day(session.started)}, holds {counted(session.calls, 'call')}."
        if await self.app.push_screen_wait(Confirm("Remove a session", text, verb="delete it", danger=True)):
            try:
                await asyncio.to_thread(sessions.remove, Path(session.path))
            finally:
                self._reload()
