"""The desktop tools that wait, or say where the pointer is."""

from __future__ import annotations

import asyncio

from pydantic import Field

from jumpseat.core.call import Call
from jumpseat.desktop.part import Desktop
from jumpseat.protocol.records import ToolResult
from jumpseat.tools.desktop import base
from jumpseat.tools.desktop.answers import answer
from jumpseat.tools.desktop.base import Acting, DesktopParams, desktop_tool

MAX_WAIT_MS = 60_000


class WaitParams(Acting):
    ms: int = Field(1000, ge=0, le=MAX_WAIT_MS)

    def summary(self) -> str:
        return f"{self.ms} ms"


@desktop_tool("computer_wait", WaitParams, "wait")
async def wait(call: Call, params: WaitParams) -> ToolResult:
    """Give the desktop time, for example to load a page."""
    recorder = call.computer.part(Desktop).recorder
    recorder.before(call.id)
    await asyncio.sleep(params.ms / 1000)
    recorder.after(call.id)
    return await answer(call, f"Waited {params.ms} ms", {"waited_ms": params.ms}, params.screenshot)


class PositionParams(DesktopParams):
    frame_id: str | None = Field(None, description="Default your latest")


@desktop_tool("computer_pointer_position", PositionParams, "position")
async def pointer_position(call: Call, params: PositionParams) -> ToolResult:
    """Where the pointer is, on the screen and in a frame's pixels."""
    desktop = call.computer.part(Desktop)
    devices = (await desktop.start()).devices
    await devices.deliver()
    x, y = devices.pointer
    summary, data = f"The pointer is at ({x}, {y}) on the screen", {"screen": {"x": x, "y": y}}
    if params.frame_id is None and desktop.frames.latest(call.actor) is None:
        return await answer(call, summary, data)
    with base.nothing_applied():
        frame = desktop.frames.get(call.actor, params.frame_id)
    x, y = frame.from_screen(x, y)
    inside = 0 <= x < frame.size[0] and 0 <= y < frame.size[1]
    summary += f", and at ({x}, {y}) in {frame.id}" if inside else f", outside {frame.id}"
    return await answer(call, summary, {**data, "frame_id": frame.id, "x": x, "y": y, "inside_frame": inside})


@desktop_tool("computer_pointer_list", DesktopParams, "pointers")
async def pointer_list(call: Call, params: DesktopParams) -> ToolResult:
    """The pointers that you can use. This desktop has one."""
    pointer = {"id": "default", "kind": "foreground", "label": "The desktop's only pointer", "default": True}
    return await answer(call, "There is one pointer, named default", {"pointers": [pointer]})


TOOLS = (wait, pointer_position, pointer_list)
