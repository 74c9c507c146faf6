"""The pane that shows one call, live while it runs."""

from __future__ import annotations

import asyncio

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content

from jumpseat.errors import JumpseatError
from jumpseat.journal.reader import calls_of
from jumpseat.protocol.entries import AWAY, WORDS, Amendment
from jumpseat.protocol.events import AnyEvent, FrameRecorded, PageAffected, ServerSpoke
from jumpseat.protocol.records import UNFINISHED, CallDetail, LogEntry
from jumpseat.protocol.requests import StopCall
from jumpseat.protocol.source import Controls, Source
from jumpseat.text import one_line
from jumpseat.ui.calls.absence import sum_up
from jumpseat.ui.calls.description import CallPicture, Description, describe, describe_as_json
from jumpseat.ui.calls.pictures import picture_row
from jumpseat.ui.changes.history import change_set
from jumpseat.ui.hits import first_hit
from jumpseat.ui.keys import bind, is_displayed
from jumpseat.ui.panel import set_titles
from jumpseat.ui.passage import Passage

POLL_SECONDS = 0.25
_LAYOUT_SECONDS = 0.05
MAX_CHANGE_SETS = 20  # The Changes screen has all of a call's.


class CallDetails(VerticalScroll):
    BINDINGS = [
        bind("details.stop", "x", "stop", "stop", "Stop this call. The agent is told.", show=True),
        bind("details.open_link", "o", "open_link", "open link", "Open the link in a browser.", show=True),
        bind("details.json", "v", "json", "JSON", "Switch to the call's exact JSON, and back.", show=True),
        bind("details.copy", "y", "copy", "copy", "Copy the link, output or JSON that is shown.", show=True),
    ]

    def __init__(self, source: Source, controls: Controls | None = None, *, bordered: bool = True) -> None:
        super().__init__(classes="panel" if bordered else None)
        self.source, self.controls = source, controls
        self.shown: str | None = None
        self._detail: CallDetail | None = None
        self._description = Description(head=Content())
        self._pictures: tuple[CallPicture, ...] = ()
        self._raw = self._composed = self._afresh = False
        self._head, self._body = Passage(classes="head"), Passage()

    def compose(self) -> ComposeResult:
        yield self._head
        yield self._body

    def show(self, id: str) -> None:
        if id != self.shown:
            self.shown = id
            self._load()

    def on_mount(self) -> None:
        self._composed = True
        self._cancel = self.source.subscribe(self._changed)
        self._load()

    def on_unmount(self) -> None:
        self._cancel()

    def _changed(self, event: AnyEvent | None, entry: LogEntry | None) -> None:
        """Pictures and their text, effects, changes, a reason and a server's lines may come after its end."""
        is_amended = isinstance(event, Amendment) and event.id == self.shown
        if is_amended or (
            isinstance(event, FrameRecorded | PageAffected | ServerSpoke) and self.shown in calls_of(event)
        ):
            self._load(afresh=False)

    def _load(self, *, afresh: bool = True) -> None:
        self._afresh |= afresh
        if self._composed:
            # Not a coroutine yet: one that the next call cancels before it starts would print a warning.
            self.run_worker(self._follow, group="details", exclusive=True)  # type: ignore[arg-type]

    async def _follow(self) -> None:
        self._detail = None
        while self.shown is not None:
            try:
                detail = await self._fetch(self.shown)
            except JumpseatError as error:
                await self._draw(Description(head=Content.styled(one_line(str(error), 1000), "$error")))
                return
            if detail != self._detail:
                first, is_running = self._afresh, self._detail is not None
                self._detail = detail
                at_end = self.is_vertical_scroll_end
                title = detail.entry.actor if detail.entry.message_kind in WORDS else detail.entry.tool
                set_titles(self, Content.styled(one_line(title), "bold"))
                await self._draw(await self._describe(detail))
                self._afresh = False
                follows_end = (first and bool(detail.output)) or (is_running and at_end)
                if follows_end and not self._description.leads_with_cause:
                    self.scroll_end(animate=False)
                elif first or follows_end:
                    self.scroll_home(animate=False)
                if first:
                    self.call_after_refresh(self._show_first_hit)
            if detail.entry.outcome not in UNFINISHED:
                return
            await asyncio.sleep(POLL_SECONDS)

    def _show_first_hit(self) -> None:
        if not (self.is_attached and is_displayed(self)) or first_hit(self._head) is not None:
            return
        if (row := first_hit(self._body)) is not None and row >= self._body.size.height:
            self.set_timer(_LAYOUT_SECONDS, self._show_first_hit)  # The new text is not laid out yet.
        elif row is not None:
            self.scroll_to(y=self._body.virtual_region.y + row - self.size.height // 2, animate=False)

    async def _fetch(self, id: str) -> CallDetail:
        entry = self.source.state.log.get(id)
        is_aside = entry is not None and entry.kind not in ("call", "message", "command")
        return CallDetail(entry) if entry and is_aside else await self.source.call(id)

    async def _describe(self, detail: CallDetail) -> Description:
        if detail.entry.kind == "notice" and detail.entry.tool == AWAY:
            return (await sum_up(self.source, detail.entry, is_live=self.controls is not None)).described()
        changes = [await change_set(self.source, blob) for blob in detail.changes[:MAX_CHANGE_SETS]]
        return await asyncio.to_thread(describe_as_json if self._raw else describe, detail, changes)

    async def _draw(self, description: Description) -> None:
        self._description = description
        self._head.update(description.head)
        self._body.update(description.body)
        self.refresh_bindings()
        if description.pictures != self._pictures:
            row = await picture_row(self.source, description.pictures) if description.pictures else None
            # No waiting from here on: the next call may cancel this at any await.
            self._pictures = description.pictures
            self.query(".pictures").remove()
            if row is not None:
                self.mount(row, after=self._head)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "stop":
            entry = self._detail.entry if self._detail else None
            return bool(self.controls and entry and entry.kind == "call" and entry.outcome == "running")
        if action == "open_link":
            return self._description.link is not None
        return bool(self._description.text) if action == "copy" else True

    async def action_stop(self) -> None:
        if self.controls and self.shown:
            await self.controls.request(StopCall(self.shown))

    def action_json(self) -> None:
        self._raw = not self._raw
        self._load()

    def action_copy(self) -> None:
        text = self._description.text
        self.app.copy_to_clipboard(text)
        self.notify("Copied the link." if self._description.link else f"Copied {len(text):,} characters.")

    def action_open_link(self) -> None:
        from jumpseat.ui.desktop.browser import offer

        if self._description.link:
            self.run_worker(offer(self, self._description.link))
