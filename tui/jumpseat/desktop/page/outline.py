"""The page as text for an agent, with a ref for each control."""

from __future__ import annotations

import asyncio
import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jumpseat.desktop.devtools import Shape
from jumpseat.desktop.page.controls import MAX_DEPTH, quoted
from jumpseat.desktop.page.document import Document
from jumpseat.desktop.page.refs import DialogControl, Element, Referent, Refs
from jumpseat.desktop.page.tabs import OpenDialog, Tab, Tabs
from jumpseat.desktop.stacking import Window
from jumpseat.errors import JumpseatError

MAX_FRAMES = 50
MAX_CHARACTERS = 1_000_000
READ_SECONDS = 15.0
_FRAME_SECONDS = 3.0
_CONTROLS_A_TURN = 2000  # of the event loop
_MARK = re.compile("\0(\\d+)\0")  # where outline.js has a control
_LOOKS_LIKE_A_REF = re.compile(r"\[(e\d+)\]")


class Listed(NamedTuple):
    ref: str
    role: str
    name: str
    shown: str = ""


class _Read(Shape, frozen=True):
    page: str
    lines: list[str | tuple[str]]  # text, or a frame's id
    controls: list[tuple[int, str, str, str]]


@dataclass(kw_only=True)
class Outline:
    url: str
    title: str
    lines: list[str] = field(default_factory=list)
    controls: list[Listed] = field(default_factory=list)


async def read_outline(tabs: Tabs, windows: Sequence[Window], refs: Refs) -> Outline:
    """Of the tab that shows, whole, and not only what is in view."""
    try:
        async with tabs.answering(READ_SECONDS):
            return await _Reader(tabs, refs).read(windows)
    except JumpseatError:
        if tabs.with_dialog is None:
            raise
    return await _Reader(tabs, refs).read(windows)


class _Reader:
    def __init__(self, tabs: Tabs, refs: Refs) -> None:
        self._tabs, self._refs = tabs, refs
        self._outline = Outline(url="", title="")
        self._frames = self._size = 0

    async def read(self, windows: Sequence[Window]) -> Outline:
        tab, described = await self._tabs.showing(windows), await self._tabs.describe()
        if tab is None or tab.id not in described:
            hint = "Open one with open_url, or take a screenshot."
            raise JumpseatError("unsupported", "The browser shows no page that can be read.", hint=hint)
        outline = self._outline
        outline.url, outline.title = described[tab.id].url[:2000], described[tab.id].title[:300]
        others = [each for each in self._tabs.all.values() if each is not tab and each.id in described]
        if tab.dialog is not None:
            self._add_dialog(tab, tab.dialog)
            return outline
        if others:
            said = [self._control(each, "tab", described[each.id].title[:80]) for each in others[-20:]]
            outline.lines.append(f"Other tabs: {' '.join(said)}")
        await self._add_document(tab, tab.top, depth=0)
        return outline

    def _control(self, referent: Referent, role: str, name: str) -> str:
        ref = self._refs.of(referent)
        self._outline.controls.append(Listed(ref=ref, role=role, name=name))
        return f"[{ref}] {role} {_disarmed(quoted(name))}"

    def _add_dialog(self, tab: Tab, dialog: OpenDialog) -> None:
        lines, kind = self._outline.lines, dialog.shown.kind
        message = dialog.shown.message or ("Leave this page?" if kind == "beforeunload" else "")
        lines.append(f"The page waits for this dialog ({kind}): {_disarmed(quoted(message, 2000))}")
        if kind == "prompt":
            field = self._control(DialogControl(tab=tab, dialog=dialog, name="Answer"), "textbox", "Answer")
            lines.append(f"{field} = {_disarmed(quoted(dialog.answer))}")
        lines.append(self._control(DialogControl(tab=tab, dialog=dialog, name="OK"), "button", "OK"))
        if kind != "alert":
            lines.append(
                self._control(DialogControl(tab=tab, dialog=dialog, name="Cancel"), "button", "Cancel")
            )

    async def _add_document(self, tab: Tab, document: Document, depth: int) -> None:
        read = await document.run(_Read, "outline")
        refs = {}
        for count, (number, role, name, shown) in enumerate(read.controls, 1):
            ref = self._refs.of(Element(tab=tab, document=document, key=(read.page, number)))
            refs[str(number)] = f"[{ref}]"
            self._outline.controls.append(Listed(ref=ref, role=role, name=name, shown=shown))
            if count % _CONTROLS_A_TURN == 0:
                await asyncio.sleep(0)
        for line in await asyncio.to_thread(_with_refs, read.lines, refs):
            if self._size > MAX_CHARACTERS:
                self._outline.lines.append("[The page goes on, but this is as much as can be read.]")
                return
            if isinstance(line, str):
                self._outline.lines.append(line)
                self._size += len(line)
            elif depth < MAX_DEPTH and self._frames < MAX_FRAMES:
                await self._add_frame(tab, self._tabs.frame(tab, line[0], document), depth + 1)

    async def _add_frame(self, tab: Tab, document: Document, depth: int) -> None:
        self._frames += 1
        with contextlib.suppress(JumpseatError, TimeoutError):
            async with asyncio.timeout(_FRAME_SECONDS):
                return await self._add_document(tab, document, depth)
        return self._outline.lines.append("[A frame here did not answer.]")


def _with_refs(lines: list[str | tuple[str]], refs: dict[str, str]) -> list[str | tuple[str]]:
    def marked(line: str) -> str:
        return _MARK.sub(lambda found: refs.get(found[1], ""), _disarmed(line))

    return [marked(line) if isinstance(line, str) else line for line in lines]


def _disarmed(text: str) -> str:
    """A page's own text must not pass for a ref."""
    return _LOOKS_LIKE_A_REF.sub(r"(\1)", text)
