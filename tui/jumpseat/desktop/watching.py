"""Follows a computer's desktop for a viewer, across the computer's lives."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncGenerator

from jumpseat.core.computer import Computer
from jumpseat.core.computers import Computers
from jumpseat.desktop.base import Keeper
from jumpseat.desktop.part import Desktop
from jumpseat.desktop.recognising import Recognition
from jumpseat.desktop.surface import Surface
from jumpseat.errors import JumpseatError
from jumpseat.protocol.desktop import Frame
from jumpseat.protocol.records import ComputerInfo


def surface_of(computer: Computer) -> Surface:
    if computer.has("desktop"):
        return computer.part(Desktop)
    if surface := computer.find(Surface):  # type: ignore[type-abstract]
        return surface
    message = f"The computer {computer.name!r} has no desktop."
    raise JumpseatError("unsupported", message, hint="A sandbox has one, and so has a computer with --vnc.")


async def watch(computers: Computers, name: str) -> AsyncGenerator[Frame, None]:
    """Each frame that differs from the one before, and is the latest when it is asked for.

    It shows a private takeover too. Anyone but a person watches through a link, which is shut then.
    """
    shown, bus = None, computers.get(name).bus
    while True:
        info = bus.state.computers.get(name)
        if info is not None and info.status == "ready" and info.desktop != "none":
            surface = surface_of(computers.get(name))
            recognition = surface.computer.part(Recognition, surface.changes)
            with recognition.watched():
                while not surface.is_closed:
                    seen, due = surface.changes.count, time.monotonic() + surface.frame_seconds
                    if (frame := await _picture(surface, recognition)) != shown:
                        yield (shown := frame)
                    await asyncio.sleep(due - time.monotonic())
                    await surface.changes.after(seen)
            continue
        if (frame := Frame.saying(_why_none(info))) != shown:
            yield (shown := frame)
        await bus.until(lambda: bus.state.computers.get(name) != info)  # noqa: B023


def _why_none(info: ComputerInfo | None) -> str:
    if info is None:
        return "This computer was removed."
    if "desktop" in info.capabilities:
        return Keeper.off
    return (
        "This computer has no desktop." if "shell" in info.capabilities else "This computer is not connected."
    )


async def _picture(surface: Surface, recognition: Recognition) -> Frame:
    observation = surface.computer.observe()
    try:
        return await recognition.shown(await surface.picture(), observation)
    except JumpseatError as error:
        return Frame.saying(error.message)
