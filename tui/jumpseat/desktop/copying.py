"""Fetches text from a desktop for the clipboard of the person who drives it."""

from __future__ import annotations

import asyncio
import contextlib

from jumpseat.desktop import keys
from jumpseat.desktop.base import AnyDisplay
from jumpseat.desktop.part import Desktop
from jumpseat.desktop.surface import Surface
from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import Chord

COPY_SECONDS = 0.5  # for a program to take the clipboard, once it has the keys


def copy(surface: Surface, chord: Chord | None) -> asyncio.Task[str]:
    """Queues `chord` at once, in order with the person's other input, and finds the text that it copied.

    If it copied nothing the text is empty, whatever a page has put on the clipboard by itself.
    Without a chord, the text is what was selected or copied last.
    """
    surface.computer.control.require_person()
    display = surface.display if isinstance(surface, Desktop) else None
    before = display.clipboard.copies.count if display else 0
    if chord is not None:
        surface.give(chord)
    return surface.computer.spawn(_fetch(surface, display, before if chord else None))


async def _fetch(surface: Surface, display: AnyDisplay | None, copies_before: int | None) -> str:
    if display is None:
        message = "Text can be copied out only from a sandbox's or VNC desktop that is running."
        raise JumpseatError("unsupported", message)
    await surface.caught_up()
    if copies_before is None:
        await display.catch_up()
        return keys.typable(await display.clipboard.latest())
    if not await _has_copied(display, copies_before):
        await display.catch_up()  # A busy page may not have had the keys yet.
        if not await _has_copied(display, copies_before):
            return ""
    return keys.typable(await display.clipboard.copied())


async def _has_copied(display: AnyDisplay, before: int) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(COPY_SECONDS):
            await display.clipboard.copies.after(before)
    return display.clipboard.copies.count != before
