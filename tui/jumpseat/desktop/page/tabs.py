"""Follows the browser's tabs, their frames and their dialogs."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import msgspec

from jumpseat.desktop.devtools import DevTools, Message, Shape, TabInfo
from jumpseat.desktop.page.document import Document, View
from jumpseat.desktop.stacking import Window
from jumpseat.errors import JumpseatError
from jumpseat.protocol.page import Box, Dialog

MAX_FRAMES = 200  # that are remembered of one tab
MAX_MESSAGE = 2000  # characters of a dialog
ANSWER_SECONDS = 5.0
_SHOWING_SECONDS = 0.5  # A tab that does not show may be frozen, and answer nothing.
_BARS = 87  # pixels of tabs and address above a page
_dialog_numbers = itertools.count(1)


class _Attached(Shape, frozen=True):
    session_id: str
    target_info: TabInfo


@dataclass(eq=False, kw_only=True)
class OpenDialog:
    shown: Dialog
    answer: str  # what a prompt will return
    number: int = field(default_factory=lambda: next(_dialog_numbers))
    opened: float = field(default_factory=time.monotonic)

    def refusal(self) -> JumpseatError:
        message = f"The page waits for its dialog: {self.shown.message!r:.200}."
        return JumpseatError(
            "unsupported", message, hint='Answer it first: click the label "OK" or "Cancel".'
        )


@dataclass(eq=False, kw_only=True)
class Tab:
    id: str
    session: str
    top: Document
    frames: dict[str, Document] = field(default_factory=dict)
    dialog: OpenDialog | None = None
    view: View | None = None  # as it last showed


def page_area(tab: Tab, windows: Sequence[Window]) -> Box:
    """A page that opened a dialog at once has never said where it is."""
    if tab.view is not None:
        return tab.view.clip
    left, top, width, height = next((each.box for each in windows if each.is_browser), (0, 0, 0, _BARS))
    return left, top + _BARS, width, height - _BARS


class Tabs:
    def __init__(
        self,
        devtools: DevTools,
        spawn: Callable[[Coroutine[Any, Any, None]], object],
        heard: Callable[[Tab | None, Message], None],
    ) -> None:
        self.devtools, self._spawn, self._pass_on = devtools, spawn, heard
        self.all: dict[str, Tab] = {}  # oldest first
        self.last_shown: Tab | None = None
        self._sessions: dict[str, str] = {}  # by tab, and by frame of another site
        self._waits: set[asyncio.Timeout] = set()

    async def follow(self) -> None:
        self.devtools.listeners[""] = lambda message: self._heard(None, message)
        await self.devtools.tell("Browser.setDownloadBehavior", behavior="default", eventsEnabled=True)
        await self._attach_to_new("page", None)

    @property
    def with_dialog(self) -> Tab | None:
        """The browser shows a tab's dialog only over that tab."""
        return next((tab for tab in self.all.values() if tab.dialog), None)

    async def describe(self) -> dict[str, TabInfo]:
        found = {each.target_id: each for each in await self.devtools.tabs()}
        return {id: found[id] for id in self.all if id in found}

    def frame(self, tab: Tab, id: str, parent: Document) -> Document:
        if id not in tab.frames:
            if len(tab.frames) >= MAX_FRAMES:
                del tab.frames[next(iter(tab.frames))]
            tab.frames[id] = Document(self.devtools, id, self._sessions.get, parent)
        return tab.frames[id]

    @contextlib.asynccontextmanager
    async def answering(self, seconds: float = ANSWER_SECONDS) -> AsyncIterator[None]:
        """A page runs no script while it spins or shows a dialog. Then this raises, and waits no more."""
        try:
            async with asyncio.timeout(0 if self.with_dialog else seconds) as wait:
                self._waits.add(wait)
                try:
                    yield
                finally:
                    self._waits.discard(wait)
        except TimeoutError:
            if (tab := self.with_dialog) and tab.dialog:
                raise tab.dialog.refusal() from None
            message = f"The page did not answer within {seconds:g} s."
            raise JumpseatError(
                "timeout", message, hint="Wait and try again, or take a screenshot."
            ) from None

    async def showing(self, windows: Sequence[Window]) -> Tab | None:
        """The tab in the topmost of the browser's windows, with its `view` as it is now."""
        if tab := self.with_dialog:
            return tab
        last = self.last_shown
        if last is not None and await self._shows(last, windows):
            above = windows[: last.view.depth] if last.view else ()
            if not any(window.is_browser for window in above):
                return last
        tabs = list(self.all.values())
        shown = await asyncio.gather(*(self._shows_soon(tab, windows) for tab in tabs))
        candidates = [tab for tab, shows in zip(tabs, shown, strict=True) if shows]
        self.last_shown = min(
            reversed(candidates), key=lambda tab: tab.view.depth if tab.view else 0, default=None
        )
        return self.last_shown

    async def _shows(self, tab: Tab, windows: Sequence[Window]) -> bool:
        with contextlib.suppress(JumpseatError):
            view: View | None = await tab.top.run(View | None, "viewOfTab", windows)
            tab.view = view or tab.view
            return view is not None
        return False

    async def _shows_soon(self, tab: Tab, windows: Sequence[Window]) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_SHOWING_SECONDS if len(self.all) > 1 else None):
                return await self._shows(tab, windows)
        return False

    async def _attach_to_new(self, kind: str, session: str | None) -> None:
        """Each waits for us, so that nothing that it does at its start is missed."""
        await self.devtools.tell(
            "Target.setAutoAttach",
            session,
            autoAttach=True,
            waitForDebuggerOnStart=True,
            flatten=True,
            filter=[{"type": kind}],
        )

    async def _listen_to(self, session: str) -> None:
        for domain in ("Page", "Runtime", "Log"):
            await self.devtools.tell(f"{domain}.enable", session)
        await self.devtools.tell(
            "Network.enable", session, maxTotalBufferSize=1, maxResourceBufferSize=1, maxPostDataSize=1
        )
        await self._attach_to_new("iframe", session)
        await self.devtools.tell("Runtime.runIfWaitingForDebugger", session)

    def _heard(self, tab: Tab | None, message: Message) -> None:
        params = message.params
        if message.method == "Target.attachedToTarget":
            self._attached(tab, msgspec.convert(params, _Attached))
        elif message.method == "Target.detachedFromTarget":
            self._detached(str(params.get("sessionId")))
        elif message.method == "Page.javascriptDialogOpening" and tab is not None:
            said = {"kind": params.get("type"), "message": str(params.get("message"))[:MAX_MESSAGE]}
            shown = msgspec.convert({**said, "origin": urlsplit(str(params.get("url"))).netloc[:200]}, Dialog)
            tab.dialog = OpenDialog(shown=shown, answer=str(params.get("defaultPrompt") or ""))
            for wait in self._waits:
                if not wait.expired():
                    wait.reschedule(0)
        elif message.method == "Page.javascriptDialogClosed" and tab is not None:
            tab.dialog = None
        self._pass_on(tab, message)

    def _attached(self, within: Tab | None, attached: _Attached) -> None:
        id, session = attached.target_info.target_id, attached.session_id
        if within is None and (id in self.all or attached.target_info.type != "page"):
            return  # It is a further session, such as that of a navigation.
        self._sessions[id] = session
        tab = within or Tab(id=id, session=session, top=Document(self.devtools, id, self._sessions.get, None))
        self.all[tab.id] = tab
        self.devtools.listeners[session] = lambda message: self._heard(tab, message)
        self._spawn(self._listen_to(session))

    def _detached(self, session: str) -> None:
        for id in [id for id, each in self._sessions.items() if each == session]:
            del self._sessions[id]
            self.devtools.listeners.pop(session, None)
            if (tab := self.all.pop(id, None)) is not None:
                self.last_shown = None if self.last_shown is tab else self.last_shown
                for frame in tab.frames.keys() & self._sessions.keys():
                    self._detached(self._sessions[frame])
