"""What follows from a call in the browser: where it leads, what it fetches and what goes wrong."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import msgspec

from jumpseat.core.actors import Actor
from jumpseat.core.call import Call
from jumpseat.core.control import Observation
from jumpseat.desktop.devtools import Message
from jumpseat.desktop.page.tabs import Tab
from jumpseat.desktop.pulse import Pulse
from jumpseat.protocol.events import PageAffected
from jumpseat.protocol.records import Json, PageEffect

MAX_OF_A_KIND = 10  # for one call
MAX_TEXT = 500
MAX_REQUESTS = 1000  # that are followed for one call
MAX_DOWNLOADS = 100
CAUSED_SECONDS = 5.0  # What begins later than this after an action is put down to no call.
REQUEST_SECONDS = 1.5
LOAD_SECONDS = 10.0
_WORTH_WAITING_FOR = ("Document", "Fetch", "XHR", "Script", "Stylesheet")
_A_DOWNLOAD = "download"  # Among what is fetched: one that the browser is about to announce.
_UNFINISHED = "It has not finished. The browser may be checking it, or ask whether to keep it."


@dataclass(eq=False, kw_only=True)
class _Cause:
    call: str
    computer: str
    actor: Actor
    observation: Observation
    until: float = float("inf")
    effects: list[PageEffect] = field(default_factory=list)
    urls: dict[str, str] = field(default_factory=dict)  # by request
    file_names: dict[str, str] = field(default_factory=dict)  # by download
    answered: set[str] = field(default_factory=set)  # requests for a page, which may turn out to be a file
    fetching: set[str] = field(default_factory=set)
    loading: set[str] = field(default_factory=set)  # tabs and downloads
    new_tabs: set[str] = field(default_factory=set)  # that have shown no page yet


class EffectLog:
    """It keeps nothing of what a person does in a takeover."""

    def __init__(self) -> None:
        self._cause: _Cause | None = None
        self._downloads: dict[str, _Cause] = {}
        self._untold: WeakKeyDictionary[Actor, list[PageEffect]] = WeakKeyDictionary()
        self._changes = Pulse()

    def begin(self, call: Call) -> None:
        computer = call.computer
        self._cause = _Cause(
            call=call.id, computer=computer.name, actor=call.actor, observation=computer.observe()
        )

    def end(self) -> None:
        """The call's input is through."""
        if self._cause is not None:
            self._cause.until = time.monotonic() + CAUSED_SECONDS

    def stop(self) -> None:
        self._cause = None
        self._changes.beat()

    def expect_download(self) -> None:
        if (cause := self._cause) and not cause.file_names:
            cause.fetching.add(_A_DOWNLOAD)

    def take(self, actor: Actor) -> list[PageEffect]:
        """Those of an actor's calls that it has not been given."""
        return self._untold.pop(actor, [])

    async def settled(self, is_blocked: Callable[[], object]) -> bool:
        """Waits a while for what the last call began to load. Returns whether there was any."""
        cause, began = self._cause, time.monotonic()
        if cause is None or not (cause.fetching or cause.loading):
            return False
        while (cause.fetching or cause.loading) and cause is self._cause and not is_blocked():
            left = began + (LOAD_SECONDS if cause.loading else REQUEST_SECONDS) - time.monotonic()
            try:
                async with asyncio.timeout(left):
                    await self._changes.after(self._changes.count)
            except TimeoutError:
                if cause.new_tabs:
                    self._add(cause, "tab", "about:blank")
                for id in cause.loading & cause.file_names.keys():
                    self._add(cause, "download", cause.file_names[id], _UNFINISHED)
                cause.fetching.clear()
                cause.loading.clear()
        return True

    def heard(self, tab: Tab | None, message: Message) -> None:
        domain, _, event = message.method.partition(".")
        with contextlib.suppress(LookupError, TypeError, AttributeError):  # What it sends is not trusted.
            if event == "downloadProgress" and domain == "Browser":
                self._downloaded(message.params)
            elif (cause := self._cause) is None:
                return
            elif domain == "Network":
                self._of_request(cause, event, message.params)
            elif domain in ("Runtime", "Log"):
                self._of_console(cause, event, message.params)
            else:
                self._of_tab(cause, tab, message.method, message.params)
        self._changes.beat()

    def _of_tab(self, cause: _Cause, tab: Tab | None, method: str, params: Json) -> None:
        frame = params.get("frameId") or params.get("frame", {}).get("id")
        if (
            method in ("Page.domContentEventFired", "Page.frameStoppedLoading")
            and tab
            and frame in (None, tab.id)
        ):
            cause.loading.discard(tab.id)
        elif method == "Target.detachedFromTarget":
            for waited_for in (cause.loading, cause.fetching, cause.new_tabs):
                waited_for.discard(params.get("targetId", ""))
        elif time.monotonic() > cause.until and not cause.loading:
            return
        elif method == "Target.attachedToTarget" and tab is None and params["waitingForDebugger"]:
            cause.new_tabs.add(params["targetInfo"]["targetId"])
            cause.fetching.add(params["targetInfo"]["targetId"])  # It may stay blank.
        elif method == "Browser.downloadWillBegin" and len(self._downloads) < MAX_DOWNLOADS:
            self._downloads[params["guid"]] = cause
            cause.file_names[params["guid"]] = params["suggestedFilename"]
            cause.loading.add(params["guid"])
            cause.loading.discard(params["frameId"])
            cause.fetching.discard(_A_DOWNLOAD)
        elif method == "Page.javascriptDialogOpening" and tab and tab.dialog:
            self._add(cause, "dialog", tab.dialog.shown.message, tab.dialog.shown.kind)
        elif tab is None or frame != tab.id:
            return
        elif method == "Page.frameStartedLoading":
            cause.loading.add(tab.id)
        elif method == "Page.navigatedWithinDocument":
            self._add(cause, "navigation", params["url"])
        elif method == "Page.frameNavigated":
            shown = params["frame"]
            url = shown.get("unreachableUrl") or shown["url"] + shown.get("urlFragment", "")
            self._add(cause, "tab" if tab.id in cause.new_tabs else "navigation", url)
            cause.new_tabs.discard(tab.id)
            cause.fetching.discard(tab.id)

    def _of_request(self, cause: _Cause, event: str, params: Json) -> None:
        id = params["requestId"]
        if event == "requestWillBeSent":
            request = params["request"]
            is_caused = time.monotonic() <= cause.until or cause.loading
            if is_caused and len(cause.urls) < MAX_REQUESTS and not request["url"].endswith("/favicon.ico"):
                cause.urls[id] = f"{request['method']} {request['url'][:MAX_TEXT]}"
                if params.get("type") in _WORTH_WAITING_FOR:
                    cause.fetching.add(id)
        elif id not in cause.urls:
            return
        elif event == "responseReceived" and (response := params["response"])["status"] >= 400:
            why = f"{response['status']} {response['statusText']}".strip()
            self._add(cause, "failed_request", cause.urls.pop(id), why)
            cause.fetching.discard(id)
        elif event == "responseReceived" and params["type"] == "Document" and response["status"] == 200:
            cause.answered.add(id)
        elif event in ("loadingFinished", "loadingFailed"):
            request = cause.urls.pop(id)
            cause.fetching.discard(id)
            if params.get("canceled") and id in cause.answered:
                self.expect_download()
            elif event == "loadingFailed" and not params.get("canceled"):
                self._add(cause, "failed_request", request, params["errorText"] or params["blockedReason"])

    def _of_console(self, cause: _Cause, event: str, params: Json) -> None:
        if time.monotonic() > cause.until and not cause.loading:
            return
        if event == "consoleAPICalled" and params["type"] in ("error", "assert"):
            frames = params.get("stackTrace", {}).get("callFrames", [{}])
            self._add(cause, "console_error", " ".join(map(_in_words, params["args"])), _source(frames[0]))
        elif event == "exceptionThrown":
            thrown = params["exceptionDetails"]
            said = f"{thrown['text']} {_in_words(thrown.get('exception', {}))}"
            self._add(cause, "console_error", said.strip(), _source(thrown))
        elif event == "entryAdded":
            entry = params["entry"]
            if entry["level"] == "error" and entry["source"] != "network":  # Those are failed requests.
                self._add(cause, "console_error", entry["text"], _source(entry))

    def _downloaded(self, params: Json) -> None:
        if params["state"] != "inProgress" and (cause := self._downloads.pop(params["guid"], None)):
            cause.loading.discard(params["guid"])
            if params["state"] == "completed":
                self._add(cause, "download", params.get("filePath") or "~/Downloads")
            else:
                self._add(cause, "failed_request", "a download", "It was cancelled.")

    def _add(self, cause: _Cause, kind: str, text: str, detail: str = "") -> None:
        effect = msgspec.convert(
            {"kind": kind, "text": text[:MAX_TEXT], "detail": detail[:MAX_TEXT]}, PageEffect
        )
        is_full = sum(each.kind == kind for each in cause.effects) >= MAX_OF_A_KIND
        if is_full or effect in cause.effects or not cause.observation.is_public:
            return
        cause.effects.append(effect)
        cause.observation.publish(PageAffected(id=cause.call, computer=cause.computer, effects=(effect,)))
        untold = self._untold.setdefault(cause.actor, [])
        untold[:] = [*untold, effect][-2 * MAX_OF_A_KIND :]


def _in_words(value: Json) -> str:
    """An error's description goes on with its stack."""
    return str(value.get("value", value.get("description", ""))).partition("\n    at ")[0]


def _source(where: Json) -> str:
    return f"{where['url'][:200]}:{where.get('lineNumber', 0) + 1}" if where.get("url") else ""
