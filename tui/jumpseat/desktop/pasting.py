"""Pastes a person's text on an X display."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable

from jumpseat.desktop.clipboard import Clipboard
from jumpseat.desktop.keys import PASTE
from jumpseat.desktop.xtest import XDevices
from jumpseat.errors import JumpseatError

FETCH_SECONDS = 1.0  # that later input waits for a paste, which no program may want
FINISH_SECONDS = 2.0  # for a program to be done with a paste, before the text is taken away


async def insert(devices: XDevices, clipboard: Clipboard, text: str) -> None:
    await end(devices, clipboard)
    # A key before it may move the focus, as ctrl+l does, but only once the page has declined that key.
    await _at_most(FETCH_SECONDS, devices.catch_up())
    fetched = clipboard.offer(text)
    await devices.chord(PASTE)
    # Programs go on reading keys while they fetch the text, so an Enter would overtake it.
    await _at_most(FETCH_SECONDS, fetched.wait())
    if fetched.is_set():
        await _at_most(FETCH_SECONDS, _fetching_ends(devices, fetched))


async def _fetching_ends(devices: XDevices, fetched: asyncio.Event) -> None:
    """Chromium fetches the text several times for one paste."""
    while fetched.is_set():
        fetched.clear()
        await devices.catch_up()


async def end(devices: XDevices, clipboard: Clipboard) -> None:
    """A page that is busy may not have fetched the text yet."""
    if clipboard.is_offering:
        try:
            await _at_most(FINISH_SECONDS, devices.catch_up())
        finally:
            clipboard.withdraw()


async def _at_most(seconds: float, waiting: Awaitable[object]) -> None:
    with contextlib.suppress(TimeoutError, JumpseatError):
        async with asyncio.timeout(seconds):
            await waiting
