"""Follows a computer's desktop for a viewer, across the computer's lives."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

from jumpseat.attached.screens.surface import Attached
from jumpseat.desktop.part import OFF, Desktop
from jumpseat.desktop.surface import Surface
from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import Frame

if TYPE_CHECKING:
    from jumpseat.core.computer import Computer
    from jumpseat.daemon.hub import Hub


def surface_of(computer: Computer) -> Surface:
    if computer.spec.kind == "sandbox":
        return computer.part(Desktop)
    if computer.spec.kind == "mcp":
        return computer.part(Attached)
    message = f"The computer {computer.name!r} has no desktop."
    raise JumpseatError(
        "unsupported", message, hint="A sandbox has one: `jumpseat computer add NAME --sandbox`."
    )


async def watch(hub: Hub, name: str) -> AsyncGenerator[Frame, None]:
    """Each frame that differs from the one before, and is the latest when it is asked for.

    It shows a private takeover too. Anyone but a person watches through a link, which is shut then.
    """
    shown = None
    while True:
        info = hub.state.computers.get(name)
        if info is not None and info.status == "ready" and info.desktop != "none":
            surface = surface_of(hub.computers.get(name))
            while not surface.is_closed:
                seen, due = surface.changes.count, time.monotonic() + surface.frame_seconds
                if (frame := await _picture(surface)) != shown:
                    yield (shown := frame)
                await asyncio.sleep(due - time.monotonic())
                await surface.changes.after(seen)
            continue
        if info is None or info.kind in ("local", "ssh"):
            notice = "This computer was removed." if info is None else "This computer has no desktop."
        else:
            notice = OFF if info.kind == "sandbox" else "This computer is not connected."
        if (frame := Frame(0, 0, b"", notice=notice)) != shown:
            yield (shown := frame)
        await hub.until(lambda: hub.state.computers.get(name) != info)  # noqa: B023


async def _picture(surface: Surface) -> Frame:
    try:
        return await surface.picture()
    except JumpseatError as error:
        return Frame(0, 0, b"", notice=error.message)
