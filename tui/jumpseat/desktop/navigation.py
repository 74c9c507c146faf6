"""Opens a URL in the browser, and waits until its page is painted."""

from __future__ import annotations

import asyncio
import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass

from jumpseat.desktop.devtools import DevTools, Message, Shape, TabInfo
from jumpseat.errors import JumpseatError
from jumpseat.text import one_line

MAX_URL = 64 * 1024
RESPONSE_SECONDS = 30.0
LOAD_SECONDS = 15.0
_LATE_PARTS_SECONDS = 3.0  # how long a page that shows already may wait for its pictures
_PAINT_SECONDS = 2.0
_SCHEMES = ("http", "https", "file", "data", "about")
_TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class _Described(Shape, frozen=True):
    target_info: TabInfo


class _Attached(Shape, frozen=True):
    session_id: str


class _Navigated(Shape, frozen=True):
    loader_id: str = ""  # empty within one document
    error_text: str = ""
    is_download: bool = False


@dataclass(frozen=True)
class Page:
    tab: str
    url: str
    title: str
    status: str  # loaded, loading, dialog or download


def check_url(url: str) -> str:
    """The URL with a scheme, as an address bar would complete it."""
    url = url.strip()
    if url.startswith("/"):
        url = f"file://{url}"
    elif re.match(r"(localhost|[\d.]+|\[[\da-f:]+\])(:\d+)?($|[/?#])", url):
        url = f"http://{url}"
    elif re.match(r"[\w-]+(\.[\w-]+)+(:\d+)?($|[/?#])", url):
        url = f"https://{url}"
    if len(url) > MAX_URL:
        raise JumpseatError("limit_exceeded", "A URL has at most 64 KiB.", hint="Write the page to a file.")
    if url.partition(":")[0].lower() not in _SCHEMES or ":" not in url:
        hint = "Give an http, https, file or data URL."
        raise JumpseatError("invalid_argument", f"{url!r:.80} is not the URL of a page.", hint=hint)
    return url


async def open_page(devtools: DevTools, url: str, tab: str | None) -> Page:
    """Uses `tab` while it exists. A page that asks not to be left stays, and the URL gets a new tab."""
    tabs = await devtools.tabs()
    visit = _Visit(devtools, next((t for t in tabs if t.target_id == tab), tabs[0])) if tabs else None
    if visit and (page := await visit.go(url)):
        return page
    fresh = await devtools.ask(TabInfo, "Target.createTarget", url="about:blank")
    if visit and visit.is_blocked:
        await visit.close_tab()
    if page := await _Visit(devtools, fresh).go(url):
        return page
    raise JumpseatError(
        "target_unavailable", "The browser would not leave its page.", hint="Take a screenshot."
    )


async def catch_up(devtools: DevTools) -> None:
    """Returns once the page that has the focus has run a script, or all have if none has it."""
    tabs, sessions = await devtools.tabs(), []
    asking: list[asyncio.Future[bool]] = []
    try:
        for tab in tabs:
            with contextlib.suppress(JumpseatError):  # It has closed.
                sessions.append(await _attach(devtools, tab.target_id))
        asking = [asyncio.ensure_future(_has_focus(devtools, session)) for session in sessions]
        for answer in asyncio.as_completed(asking):
            if await answer:
                return
    finally:
        for task in asking:
            task.cancel()
        for session in sessions:
            await devtools.tell("Target.detachFromTarget", sessionId=session)


async def _attach(devtools: DevTools, tab: str) -> str:
    return (await devtools.ask(_Attached, "Target.attachToTarget", targetId=tab, flatten=True)).session_id


async def _has_focus(devtools: DevTools, session: str) -> bool:
    with contextlib.suppress(JumpseatError, OSError):
        answer = await devtools.ask(dict, "Runtime.evaluate", session, expression="document.hasFocus()")
        return bool(answer.get("result") == {"type": "boolean", "value": True})
    return False


class _Visit:
    def __init__(self, devtools: DevTools, tab: TabInfo) -> None:
        self._devtools, self._tab = devtools, tab.target_id
        self._leaving: str | None = tab.url  # until the next page has begun
        # By a dialog of the page that is being left, which Chromium lets no one dismiss at that point.
        self.is_blocked = False
        self._session = ""
        self._stages: list[tuple[object, object]] = []  # of the top frame: its loader, and what happened
        self._dialog: object = None
        self._changed = asyncio.Event()

    async def go(self, url: str) -> Page | None:
        devtools = self._devtools
        if url == self._leaving:
            self._leaving = None  # Its dialogs cannot be told from the next page's.
        self._session = await _attach(devtools, self._tab)
        devtools.listeners[self._session] = self._heard
        try:
            await devtools.ask(Shape, "Target.activateTarget", targetId=self._tab)
            # Not awaited: a page that shows a dialog, or spins, answers nothing until it is left.
            await devtools.tell("Page.enable", self._session)
            await devtools.tell("Page.setLifecycleEventsEnabled", self._session, enabled=True)
            if (navigated := await self._navigate(url)) is None:
                return None
            status = "download" if navigated.is_download else await self._load(navigated.loader_id)
            if self.is_blocked:
                return None
            if navigated.error_text and not navigated.is_download:
                raise _failed(url, navigated.error_text)
            # A fresh window has the focus in its address bar.
            await devtools.ask(Shape, "Page.bringToFront", self._session)
            tab = (await devtools.ask(_Described, "Target.getTargetInfo", targetId=self._tab)).target_info
            return Page(tab=self._tab, url=tab.url[:2000], title=tab.title[:300], status=status)
        finally:
            del devtools.listeners[self._session]
            # Detaching from a blocked tab can abort Chromium. Closing that tab ends the session too.
            if not self.is_blocked:
                with contextlib.suppress(JumpseatError):
                    await devtools.tell("Target.detachFromTarget", sessionId=self._session)

    async def close_tab(self) -> None:
        await self._devtools.ask(Shape, "Target.closeTarget", targetId=self._tab)

    async def _navigate(self, url: str) -> _Navigated | None:
        going = asyncio.ensure_future(self._devtools.ask(_Navigated, "Page.navigate", self._session, url=url))
        going.add_done_callback(lambda _: self._changed.set())
        try:
            await self._until(lambda: going.done() or self._dialog == "beforeunload", RESPONSE_SECONDS)
            if going.done():
                return going.result()
            if self.is_blocked:
                return None
            if self._dialog == "beforeunload":
                await self._devtools.tell("Page.handleJavaScriptDialog", self._session, accept=False)
                return None
        except asyncio.CancelledError:
            # The page would otherwise change whenever its server answers, perhaps under a person's hands.
            going.cancel()
            with contextlib.suppress(JumpseatError, OSError):
                await self._devtools.tell("Page.stopLoading", self._session)
            raise
        finally:
            going.cancel()
        await self._devtools.tell("Page.stopLoading", self._session)
        raise JumpseatError("timeout", f"{one_line(url)} did not answer within {RESPONSE_SECONDS:.0f} s.")

    async def _load(self, loader: str) -> str:
        def reached(*names: str) -> bool:
            # A page may send the browser on to another, whose loader then follows its own.
            loaders = [stage[0] for stage in self._stages]
            since = self._stages[loaders.index(loader) :] if loader in loaders else []
            return bool(self._dialog) or any(name in names and by == loaders[-1] for by, name in since)

        if loader:
            await self._until(lambda: reached("load", "firstContentfulPaint"), LOAD_SECONDS)
            await self._until(lambda: reached("load"), _LATE_PARTS_SECONDS)
        if not self._dialog and not self.is_blocked:
            with contextlib.suppress(JumpseatError, TimeoutError):
                async with asyncio.timeout(_PAINT_SECONDS):
                    await self._devtools.ask(
                        Shape, "Runtime.evaluate", self._session, expression=_TWO_FRAMES, awaitPromise=True
                    )
        if loader:
            await self._until(lambda: reached("firstPaint", "networkIdle"), _PAINT_SECONDS)
        if self._dialog:
            return "dialog"
        return "loaded" if not loader or reached("load") else "loading"

    async def _until(self, condition: Callable[[], object], seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not (condition() or self.is_blocked or self._devtools.reading.done()):
                    self._changed.clear()
                    await self._changed.wait()

    def _heard(self, message: Message) -> None:
        if message.method == "Page.lifecycleEvent" and message.params.get("frameId") == self._tab:
            if message.params.get("name") == "init":
                self._leaving = None
            if len(self._stages) < 1000:
                self._stages.append((message.params.get("loaderId"), message.params.get("name")))
        elif message.method == "Page.javascriptDialogOpening":
            self._dialog = message.params.get("type")
            if self._dialog != "beforeunload" and message.params.get("url", "") == self._leaving:
                self.is_blocked = True
        elif message.method == "Page.javascriptDialogClosed":
            self._dialog = None
        self._changed.set()


def _failed(url: str, reason: str) -> JumpseatError:
    if "CONNECTION_REFUSED" in reason:
        hint = "Nothing listens there. Start the server on this computer first."
    elif re.search("TUNNEL|PROXY|DISCONNECTED|NAME_NOT|UNREACHABLE", reason):
        hint = "Check the address. The computer's network setting may also forbid it."
    else:
        hint = "A screenshot shows what the browser says."
    message = f"The browser could not load {one_line(url)}: {one_line(reason)}."
    return JumpseatError("target_unavailable", message, hint=hint, retryable=False)
