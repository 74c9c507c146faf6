"""Carries out a person's input on an X display."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable

from jumpseat.desktop.display import Display
from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import AnyInput, Chord, Insert, PointerButton, PointerMove, Text, Wheel

FETCH_SECONDS = 1.0  # that later input waits for a paste, which no program may want
FINISH_SECONDS = 2.0  # for a program to be done with a paste, before the text is taken away
_PASTE = ("Shift", "Insert")  # Browsers, toolkits and terminals all take it, which is not so of ctrl+v.


async def perform(display: Display, action: AnyInput) -> None:
    devices, (width, height) = display.devices, display.x.size
    if isinstance(action, PointerMove | PointerButton | Wheel):
        devices.move((min(max(action.x, 0), width - 1), min(max(action.y, 0), height - 1)))
    match action:
        case PointerMove():
            await devices.locate()
        case PointerButton(down=True):
            await devices.press(action.modifiers)
            await devices.set_button(None, action.button, True)
        case PointerButton():
            await devices.set_button(None, action.button, False)
            devices.release_keys()
        case Wheel():
            async with devices.holding(action.modifiers):
                await devices.scroll(None, action.direction)
        case Chord(keys):
            await devices.chord(keys)
        case Text(text) if text:
            await devices.type(text)
        case Insert(text) if text:
            await _insert(display, text)


async def let_go(display: Display) -> None:
    """Releases what the person left down, and takes their paste off the clipboard."""
    display.devices.release_all()
    await _end_paste(display)


async def _insert(display: Display, text: str) -> None:
    await _end_paste(display)
    # A key before it may move the focus, as ctrl+l does, but only once the page has declined that key.
    await _at_most(FETCH_SECONDS, display.devices.catch_up())
    fetched = display.clipboard.offer(text)
    await display.devices.chord(_PASTE)
    # Programs go on reading keys while they fetch the text, so an Enter would overtake it.
    await _at_most(FETCH_SECONDS, fetched.wait())
    if fetched.is_set():
        await _at_most(FETCH_SECONDS, _fetching_ends(display, fetched))


async def _fetching_ends(display: Display, fetched: asyncio.Event) -> None:
    """Chromium fetches the text several times for one paste."""
    while fetched.is_set():
        fetched.clear()
        await display.devices.catch_up()


async def _end_paste(display: Display) -> None:
    """A page that is busy may not have fetched the text yet."""
    if display.clipboard.is_offering:
        try:
            await _at_most(FINISH_SECONDS, display.devices.catch_up())
        finally:
            display.clipboard.withdraw()


async def _at_most(seconds: float, waiting: Awaitable[object]) -> None:
    with contextlib.suppress(TimeoutError, JumpseatError):
        async with asyncio.timeout(seconds):
            await waiting
