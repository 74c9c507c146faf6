"""The actions of `compute_computer` that read the browser's page, and what all its actions say of effects."""

from __future__ import annotations

import asyncio
import contextlib
import re
import time

import msgspec

from jumpseat.core.call import Call
from jumpseat.core.results import Cuttable
from jumpseat.desktop.display import Display
from jumpseat.desktop.page import aiming
from jumpseat.desktop.page.controls import quoted
from jumpseat.desktop.page.outline import Outline
from jumpseat.desktop.page.tabs import Tabs
from jumpseat.desktop.part import Desktop
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json

PAGE_CHARACTERS = 8000
WAIT_SECONDS = 20.0
_POLL_SECONDS = 0.05
_FRAME_SECONDS = 1.0
_REF = re.compile(r"\[e\d+\] ")
_MAX_STEPS = 3  # of one thing loading the next


def display_of(call: Call) -> Display:
    """Reading starts nothing."""
    if (display := call.computer.part(Desktop).display) is None:
        raise aiming.no_page()
    return display


async def read(call: Call, query: str | None, offset: int) -> Cuttable:
    outline = await aiming.outline_of(display_of(call))
    text = await asyncio.to_thread(_matching, outline, query or "")
    if offset > len(text):
        message = f"The offset {offset} is past the page's {len(text)} characters."
        raise JumpseatError("out_of_bounds", message, hint="The page may have changed: read from 0.")
    about: Json = {"url": outline.url[:500], "title": outline.title}
    if query and not text:
        about["note"] = "No line has all of those words."

    def cut(most: int) -> Json:
        page = text[offset : offset + max(most, 1)]
        if offset + len(page) == len(text):
            return {**about, "text": page}
        end = page.rfind("\n", most // 2) + 1 or page.rfind(" ", most // 2) + 1 or len(page)
        return {**about, "text": page[:end], "next_offset": offset + end}

    return Cuttable(cut, PAGE_CHARACTERS)


async def wait_for(call: Call, text: str) -> Json:
    display, seconds = display_of(call), call.within_timeout(WAIT_SECONDS)
    deadline = time.monotonic() + seconds
    while True:
        began = time.monotonic()
        with contextlib.suppress(JumpseatError):  # Between two pages there is none to read.
            outline = await aiming.outline_of(display)
            if (found := await asyncio.to_thread(_found, outline, text)) is not None:
                return {"url": outline.url[:500], "text": found}
        if (tab := aiming.tabs_of(display).with_dialog) and tab.dialog:
            raise tab.dialog.refusal()
        if time.monotonic() > deadline:
            message = f"The page did not show {quoted(text)} within {seconds:.0f} s."
            raise JumpseatError("timeout", message, hint="Read it to see what it shows.")
        await asyncio.sleep(max(_POLL_SECONDS, time.monotonic() - began))


async def settle(display: Display) -> None:
    """Waits a while for the page to deal with an action, and for what that makes it load."""
    if (tabs := display.browser.tabs) is None:
        return
    await _next_frame(display, tabs)
    for _ in range(_MAX_STEPS):
        if not await display.browser.effects.settled(lambda: tabs.with_dialog):
            return
        await _next_frame(display, tabs)


def effects(call: Call, *, without: str = "") -> Json:
    """With any of the actor's earlier calls that came too late for their own results."""
    display = call.computer.part(Desktop).display
    taken = display.browser.effects.take(call.actor) if display else []
    listed = [msgspec.to_builtins(effect) for effect in taken if effect.kind != without]
    return {"effects": listed} if listed else {}


async def _next_frame(display: Display, tabs: Tabs) -> None:
    with contextlib.suppress(JumpseatError):
        async with tabs.answering(_FRAME_SECONDS):
            await display.devices.until_read()
            tab = tabs.last_shown or await tabs.showing(await display.stacking.windows())
            if tab is not None and await tab.top.run(bool, "asksForDownload"):
                display.browser.effects.expect_download()


def _matching(outline: Outline, query: str) -> str:
    """A number in the query is not looked for in the refs."""
    words = query.casefold().split()

    def fits(line: str) -> bool:
        bare = _REF.sub("", line).casefold()
        return all(word in bare or f"[{word.strip('[]')}]" in line for word in words)

    return "\n".join(filter(fits, outline.lines) if words else outline.lines)


def _found(outline: Outline, text: str) -> str | None:
    """The text with a little of what is around it."""
    shown, wanted = " ".join(" ".join(outline.lines).split()), " ".join(text.lower().split())
    at = shown.lower().find(wanted)
    return None if at < 0 else shown[max(at - 60, 0) : at + len(wanted) + 100]
