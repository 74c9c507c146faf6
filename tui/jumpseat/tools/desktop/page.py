"""The actions of `compute_computer` that read the browser's page, and what all its actions say of effects."""

from __future__ import annotations

import asyncio
import contextlib
import re
import time
from collections.abc import Sequence
from functools import partial

import msgspec

from jumpseat.core.call import Call
from jumpseat.core.results import Cuttable
from jumpseat.desktop.display import Display
from jumpseat.desktop.page import aiming
from jumpseat.desktop.page.controls import quoted
from jumpseat.desktop.page.tabs import Tabs
from jumpseat.desktop.part import Desktop
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json
from jumpseat.tools.desktop import recognised

PAGE_CHARACTERS = 8000
WAIT_SECONDS = 20.0
_POLL_SECONDS = 0.05
_FRAME_SECONDS = 1.0
_REF = re.compile(r"\[e\d+\] ")
_MAX_STEPS = 3  # of one thing loading the next


def check_has_browser(call: Call) -> None:
    if call.computer.spec.vnc:
        message = "On a VNC desktop Jumpseat has no browser of its own, so no open_url, fill, ref or label."
        hint = "Use read or screenshot, then click by x and y, type and key."
        raise JumpseatError("unsupported", message, hint=hint, details={"applied": "no"})


def display_of(call: Call) -> Display:
    """Reading starts nothing."""
    check_has_browser(call)
    if (display := call.computer.part(Desktop).with_browser) is None:
        raise aiming.no_page()
    return display


async def read(call: Call, query: str | None, offset: int) -> Cuttable:
    lines: Sequence[str]
    if call.computer.spec.vnc:
        lines, about = await recognised.Reader(call).lines(), {"note": recognised.NOTE}
    else:
        outline = await aiming.outline_of(display_of(call))
        lines, about = outline.lines, {"url": outline.url[:500], "title": outline.title}
    text = await asyncio.to_thread(_matching, lines, query or "")
    if offset > len(text):
        message = f"The offset {offset} is past the page's {len(text)} characters."
        raise JumpseatError("out_of_bounds", message, hint="The page may have changed: read from 0.")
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
    if call.computer.spec.vnc:
        what, look = "desktop", partial(_on_screen, recognised.Reader(call), text)
    else:
        what, look = "page", partial(_on_page, display_of(call), text)
    seconds = call.within_timeout(WAIT_SECONDS)
    deadline = time.monotonic() + seconds
    while True:
        began = time.monotonic()
        if found := await look():
            return found
        if time.monotonic() > deadline:
            message = f"The {what} did not show {quoted(text)} within {seconds:.0f} s."
            raise JumpseatError("timeout", message, hint="Read it to see what it shows.")
        await asyncio.sleep(max(_POLL_SECONDS, time.monotonic() - began))


async def _on_page(display: Display, text: str) -> Json | None:
    with contextlib.suppress(JumpseatError):  # Between two pages there is none to read.
        outline = await aiming.outline_of(display)
        if (found := await asyncio.to_thread(_found, outline.lines, text)) is not None:
            return {"url": outline.url[:500], "text": found}
    if (tab := aiming.tabs_of(display).with_dialog) and tab.dialog:
        raise tab.dialog.refusal()
    return None


async def _on_screen(reader: recognised.Reader, text: str) -> Json | None:
    found = _found(await reader.lines(), text)
    return None if found is None else {"text": found}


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
    display = call.computer.part(Desktop).with_browser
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


def _matching(lines: Sequence[str], query: str) -> str:
    """A number in the query is not looked for in the refs."""
    words = query.casefold().split()

    def fits(line: str) -> bool:
        bare = _REF.sub("", line).casefold()
        return all(word in bare or f"[{word.strip('[]')}]" in line for word in words)

    return "\n".join(filter(fits, lines) if words else lines)


def _found(lines: Sequence[str], text: str) -> str | None:
    """The text with a little of what is around it."""
    shown, wanted = " ".join(" ".join(lines).split()), " ".join(text.lower().split())
    at = shown.lower().find(wanted)
    return None if at < 0 else shown[max(at - 60, 0) : at + len(wanted) + 100]
