"""The Changes screen: every tracked file that changed in a session, with its diffs."""

from __future__ import annotations

import asyncio

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.screen import Screen

from jumpseat.errors import JumpseatError
from jumpseat.protocol.changes import Side
from jumpseat.protocol.events import AnyEvent, FilesChanged
from jumpseat.protocol.records import LogEntry
from jumpseat.protocol.source import Source
from jumpseat.text import counted, one_line, search_pattern
from jumpseat.ui.changes.bindings import FORK, RESTORE, UNDO
from jumpseat.ui.changes.history import Change, History
from jumpseat.ui.changes.lists import FileList, LineList, lines_of_file
from jumpseat.ui.changes.rewinder import Rewinder
from jumpseat.ui.dialogs import Prompt
from jumpseat.ui.heading import Heading
from jumpseat.ui.keybar import KeyBar
from jumpseat.ui.keys import bind
from jumpseat.ui.marks import clock
from jumpseat.ui.panel import set_titles

SIDE_BY_SIDE = 130  # columns


class ChangesScreen(Screen[str]):
    """It answers with a call to go to. `moment` and `call` are what the person had chosen."""

    AUTO_FOCUS = "FileList"
    DEFAULT_CSS = """
    ChangesScreen > Container { height: 1fr; }
    ChangesScreen > Container.-wide { layout: horizontal; }
    """
    BINDINGS = [
        bind(
            "changes.back", "escape", "back", "back", "Leave the file, the search or this screen.", first=True
        ),
        bind(
            "changes.go_to_call", "enter", "go_to_call", "call", "Go to the call that wrote this.", first=True
        ),
        bind(
            "changes.file",
            "v",
            "file",
            "file",
            "Show the whole file as it was then, or its diffs.",
            first=True,
        ),
        bind(
            "changes.side",
            "x",
            "side",
            "before/after",
            "Show the file before that change, or after.",
            first=True,
        ),
        bind("changes.find", "f,slash", "find", "find", "Search the diffs and the paths.", first=True),
        bind("changes.next_hit", "n", "hit(1)", "next hit", "Go to the next hit of the search.", first=True),
        bind("changes.previous_hit", "p", "hit(-1)", "previous hit", "Go to the hit before."),
        UNDO,
        RESTORE,
        FORK,
        bind(
            "changes.since", "s", "since", "since", "List changes since the chosen call, or all.", show=True
        ),
        bind(
            "changes.left_out",
            "l",
            "left_out",
            "left out",
            "See what is not tracked, and change that.",
            show=True,
        ),
        bind("changes.untrack", "L", "untrack", "leave out", "Stop tracking this file."),
        bind("view.next_pane", "tab", "app.focus_next", "next pane", "Move to the next pane."),
    ]

    def __init__(
        self, source: Source, rewinder: Rewinder, computer: str | None, moment: float, call: str | None
    ) -> None:
        super().__init__()
        self.source, self._rewinder = source, rewinder
        self._computer, self._moment, self._call = computer, moment, call
        self.files, self.lines = FileList(), LineList()
        self._heading, self._panes = Heading("CHANGES"), Container(self.files, self.lines)
        self._history, self._updating = History(source), asyncio.Lock()
        self._since, self._text = 0.0, ""
        self._whole: tuple[Change, Side] | None = None  # while a whole file is shown

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._panes
        yield KeyBar()

    def on_mount(self) -> None:
        self.files.nothing = Content.styled(" Reading…", "$text-muted")
        self._cancel = self.source.subscribe(self._heard)
        self.run_worker(self._open())

    def on_unmount(self) -> None:
        self._cancel()

    def on_resize(self) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        width, height = self.app.size
        self._panes.set_class(is_wide := width >= SIDE_BY_SIDE, "-wide")
        self.files.styles.width = min(width // 3, 64) if is_wide else "1fr"
        self.files.styles.height = "1fr" if is_wide else min(max(self.files.count, 2) + 2, height * 2 // 5)

    async def _open(self) -> None:
        await self._update(await self.source.changes())
        for at, file in enumerate(self.files.files):
            if any(self._call in change.event.calls for change in file.changes):
                self.files.set_cursor(at)
                self._show_diffs()
                break

    def _heard(self, event: AnyEvent | None, entry: LogEntry | None) -> None:
        if isinstance(event, FilesChanged):
            self.run_worker(self._update([event]))

    async def _update(self, events: list[FilesChanged]) -> None:
        """What the person is reading stays where it is."""
        async with self._updating:
            await self._history.add(events)
            files = await asyncio.to_thread(self._history.files, self._since, self._text)
            before, from_end = self.files.file, self.lines.count - self.lines.cursor
            self.files.nothing = self._nothing()
            self.files.show(files)
            now = self.files.file
            if not (before and now and before[:2] == now[:2]):
                self._show_diffs()
            elif self._whole is None and before != now:
                is_at_top = not self.lines.cursor
                self._show_diffs()
                self.lines.set_cursor(0 if is_at_top else self.lines.count - from_end)
            self._lay_out()
            self._say()

    def _nothing(self) -> Content:
        if self._text or self._since:
            return Content.styled(" No change matches.", "$text-muted")
        text = " No tracked file has changed.\n Sandboxes track their home and mounts; others take --track."
        return Content.styled(text, "$text-muted")

    def _say(self) -> None:
        since = f"since {clock(self._since)}" if self._since else "since the start"
        found = f" with “{one_line(self._text, 30)}”" if self._text else ""
        stopped = [
            f"{info.name} is not being tracked"
            for info in self.source.state.computers.values()
            if info.tracking and info.tracking.status == "stopped"
        ]
        warning = one_line(next(iter([*stopped, *self._history.problems]), ""), self.app.size.width // 2)
        self._heading.say(
            Content(f"{counted(self.files.count, 'file')} {since}{found}"),
            Content.styled(warning, "$warning"),
        )
        set_titles(self.files, Content.styled("Files", "bold"))
        name = one_line(self.files.file.path.rpartition("/")[2], 60) if self.files.file else ""
        state = "diffs, the newest first" * bool(name)
        if self._whole is not None:
            (event, _), side = self._whole
            state = one_line(
                f"{side} {event.calls[0] if event.calls else 'the change'}, at {clock(event.time)}"
            )
        set_titles(self.lines, Content.assemble((name, "bold"), "  " * bool(name), state))
        self.refresh_bindings()

    def _show_diffs(self) -> None:
        self._whole = None
        self.lines.show_diffs(self.files.file, self.source.state.log)
        self.lines.put_in_view(next(iter(self.lines.hits()), 0))
        self._say()

    def on_file_list_moved(self) -> None:
        self._show_diffs()

    def on_line_list_moved(self) -> None:
        self.refresh_bindings()

    @property
    def _change(self) -> Change | None:
        """That of the line under the cursor, which starts on the file's newest, or on a hit."""
        return self.lines.line.change if self.lines.line else None

    @property
    def _entry(self) -> LogEntry | None:
        calls = self._change.event.calls if self._change else ()
        return self.source.state.log.get(calls[0]) if calls else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        has_file = self.files.file is not None
        return {
            **dict.fromkeys(("go_to_call", "file"), has_file),
            **self._rewinder.possible(self._entry),
            "side": self._whole is not None,
            "hit": bool(self._text) and has_file,
            "left_out": self._rewinder.is_live,
            "untrack": self._rewinder.is_live and has_file,
        }.get(action, True)

    async def action_back(self) -> None:
        if self._whole is not None:
            await self.action_file()
        elif self._text:
            await self._search("")
        else:
            self.dismiss()

    def action_go_to_call(self) -> None:
        if entry := self._entry:
            self.dismiss(entry.id)
        elif self._change is None:
            self.notify("No change that is listed wrote this line.", timeout=3)
        else:
            self.notify(f"No call wrote this. It changed by {clock(self._change.event.time)}, between calls.")

    async def action_file(self) -> None:
        if self._whole is not None:
            shown = self._whole[0]
            self._show_diffs()
            self.lines.put_in_view(
                next((at for at, line in enumerate(self.lines.lines) if line.change == shown), 0)
            )
        elif (line := self.lines.line) and line.change:
            is_gone = line.change.file.change == "deleted" or line.text.startswith("-")
            await self._show_file(
                line.change, "before" if is_gone else "after", line.old if is_gone else line.new
            )

    async def action_side(self) -> None:
        if self._whole is not None:
            change, side = self._whole
            await self._show_file(change, "before" if side == "after" else "after", self.lines.cursor + 1)

    async def _show_file(self, change: Change, side: Side, number: int) -> None:
        file = self.files.file
        data = await self.source.file(change.event.step, change.file.path, side)
        if b"\0" in data:
            raise JumpseatError("unsupported", "This file is not text.")
        if file is None or change not in file.changes:
            return
        led_to_it = file.changes[: file.changes.index(change) + (side == "after")]
        self.lines.show_file(await asyncio.to_thread(lines_of_file, data, led_to_it))
        self.lines.put_in_view(number - 1)
        self._whole = change, side
        self.set_focus(self.lines)
        self._say()

    def action_find(self) -> None:
        dialog = Prompt("Find in the diffs", "Case matters only if you type a capital.", self._text)
        self.app.push_screen(dialog, self._search)

    def search_for(self, text: str) -> None:
        self._text, self.lines.wanted = text, search_pattern(text) if text else None

    async def _search(self, text: str | None) -> None:
        if text is not None:
            self.search_for(text)
            await self._update([])
            self._show_diffs()

    def action_hit(self, by: int) -> None:
        if further := [at for at in self.lines.hits()[::by] if (at - self.lines.cursor) * by > 0]:
            self.lines.put_in_view(further[0])
        else:
            self.files.set_cursor((self.files.cursor + by) % self.files.count)
            self._show_diffs()
            self.lines.put_in_view(next(iter(self.lines.hits()[::by]), 0))
        self.refresh_bindings()

    async def action_since(self) -> None:
        self._since = 0.0 if self._since else self._moment
        await self._update([])

    def action_undo(self) -> None:
        self.run_worker(self._rewinder.undo(self._entry))

    def action_restore(self) -> None:
        self.run_worker(self._rewinder.restore(self._entry))

    def action_fork(self) -> None:
        self.run_worker(self._rewinder.fork(self._entry))

    def action_left_out(self) -> None:
        if computer := self.files.file.computer if self.files.file else self._computer:
            self.run_worker(self._rewinder.show_left_out(computer))

    def action_untrack(self) -> None:
        if file := self.files.file:
            self.run_worker(self._rewinder.untrack(file.computer, file.path))
