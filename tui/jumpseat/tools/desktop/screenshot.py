"""`computer_screenshot`: a frame of the desktop, or a closer look at a part of one."""

from __future__ import annotations

import asyncio
from typing import Literal, Self

from pydantic import Field, model_validator

from jumpseat.core.call import Call
from jumpseat.desktop.part import Desktop
from jumpseat.protocol.records import ToolResult
from jumpseat.tools.desktop import base
from jumpseat.tools.desktop.base import Pointing, desktop_tool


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
async def computer_screenshot(call: Call, params: ScreenshotParams) -> ToolResult:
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
