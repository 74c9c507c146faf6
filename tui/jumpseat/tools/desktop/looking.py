"""The desktop tools that only look."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from jumpseat.desktop.part import Desktop
from jumpseat.protocol.records import ToolResult
from jumpseat.tools.desktop import base
from jumpseat.tools.desktop.base import Acting, DesktopParams, Pointing, desktop_tool

if TYPE_CHECKING:
    from jumpseat.core.call import Call

MAX_WAIT_MS = 60_000


class ScreenshotParams(Pointing):
    region: list[float] | None = Field(
        None, min_length=4, max_length=4, description="[x0, y0, x1, y1] of an earlier frame, to see it closer"
    )
    format: Literal["png", "jpeg"] = "png"
    quality: int | None = Field(None, ge=1, le=95, description="For jpeg")
    max_width: int | None = Field(None, ge=16, description="Scale a wider picture down to this")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.quality is not None and self.format != "jpeg":
            raise ValueError("quality goes with format jpeg")
        if self.frame_id is not None and self.region is None:
            raise ValueError("frame_id names the frame to crop, so it needs a region")
        return self

    def summary(self) -> str:
        return f"region [{', '.join(f'{edge:g}' for edge in self.region)}]" if self.region else ""


@desktop_tool("computer_screenshot", ScreenshotParams, "frame")
async def screenshot(call: Call, params: ScreenshotParams) -> ToolResult:
    """Look at the desktop. The picture is a frame, which later calls point into. With region it is a crop
    of an earlier frame, and a frame itself."""
    if params.region is None:
        frame, image = await base.look(call, params.format, params.quality, params.max_width)
        origin = f"the {frame.screen[0]}x{frame.screen[1]} screen"
    else:
        with base.nothing_applied():
            parent = params.frame(call)
            box = parent.region(params.region, params.grid(call))
            frame = call.computer.part(Desktop).frames.crop(call.actor, parent, box, params.max_width)
        assert frame.shot is not None
        image = await asyncio.to_thread(frame.encode, frame.shot, params.format, params.quality)
        origin = f"a part of {parent.id}"
    summary = f"Frame {frame.id}, {frame.size[0]}x{frame.size[1]}, shows {origin}"
    return base.pictured(summary, frame.describe(), image, params.format)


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
    return await base.answer(call, f"Waited {params.ms} ms", {"waited_ms": params.ms}, params.screenshot)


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
        return await base.answer(call, summary, data)
    with base.nothing_applied():
        frame = desktop.frames.get(call.actor, params.frame_id)
    x, y = frame.from_screen(x, y)
    inside = 0 <= x < frame.size[0] and 0 <= y < frame.size[1]
    summary += f", and at ({x}, {y}) in {frame.id}" if inside else f", outside {frame.id}"
    return await base.answer(
        call, summary, {**data, "frame_id": frame.id, "x": x, "y": y, "inside_frame": inside}
    )


@desktop_tool("computer_pointer_list", DesktopParams, "pointers")
async def pointer_list(call: Call, params: DesktopParams) -> ToolResult:
    """The pointers that you can use. This desktop has one."""
    pointer = {"id": "default", "kind": "foreground", "label": "The desktop's only pointer", "default": True}
    return await base.answer(call, "There is one pointer, named default", {"pointers": [pointer]})


TOOLS = (screenshot, wait, pointer_position, pointer_list)
