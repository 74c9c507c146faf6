"""What the `computer_*` tools share: their declaration, points in frames, and the shape of their results."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

from msgspec.structs import replace
from pydantic import AfterValidator, Field

from jumpseat.core.call import Call
from jumpseat.core.results import image_result
from jumpseat.core.tool import Handler, Params, Tool, tool
from jumpseat.desktop import keys
from jumpseat.desktop.devices import Devices, Point
from jumpseat.desktop.frames import AgentFrame
from jumpseat.desktop.part import Desktop
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, Mark, Preview, Subject, ToolResult
from jumpseat.providers.base import ComputerSpec

Keys = Annotated[
    list[str], Field(max_length=keys.MAX_CHORD), AfterValidator(lambda given: [*keys.chord(given)])
]
Output = Literal["frame", "action", "wait", "position", "pointers"]
P = TypeVar("P", bound=Params)


class DesktopParams(Params):
    """A rule on `compute_computer` holds for every one of these tools too."""

    def acts_on(self) -> Subject:
        return Subject(kind="desktop")

    def operations(self) -> tuple[str, ...]:
        return ("compute_computer",)

    def mark(self, call: Call) -> Mark | None:
        """Where the call lands on the screen."""
        return None

    async def preview(self, call: Call) -> Preview:
        return await preview(call, self.summary(), self.mark(call))


class Acting(DesktopParams):
    screenshot: bool = Field(False, description="Also return a new frame")


class Pointing(DesktopParams):
    frame_id: str | None = Field(None, description="The frame that points are in; default your latest")
    space: Literal["frame", "norm"] | None = Field(None, description="frame: pixels. norm: 0 to norm_scale")
    norm_scale: int | None = Field(None, ge=1, le=1_000_000)

    def grid(self, call: Call) -> int | None:
        spec = call.computer.spec
        if (self.space or spec.space) != "norm":
            return None
        return self.norm_scale or spec.norm_scale

    def frame(self, call: Call) -> AgentFrame:
        return call.computer.part(Desktop).frames.get(call.actor, self.frame_id)

    def on_screen(self, call: Call, points: Sequence[Sequence[float]]) -> tuple[Point, ...]:
        with nothing_applied():
            return tuple(self.frame(call).to_screen(x, y, self.grid(call)) for x, y in points)


@dataclass(frozen=True, kw_only=True)
class DesktopTool(Tool):
    output: Output = "action"

    def describe(self, spec: ComputerSpec | None) -> str:
        if spec is None or not issubclass(self.params, Pointing):
            return self.description
        if spec.space == "norm":
            return f"{self.description} By default points are in norm space: 0 to {spec.norm_scale} each way."
        return f"{self.description} By default points are in frame space: the pixels of the screenshot."

    def parse(self, arguments: Json, also: tuple[str, ...] = ()) -> Params:
        with nothing_applied():
            return super().parse(arguments, also)


def desktop_tool(
    name: str, params: type[P], output: Output = "action"
) -> Callable[[Handler[P, []]], Callable[[], Tool]]:
    return tool(name, params, DesktopTool, needs="desktop", read_only=output != "action", output=output)


@contextlib.contextmanager
def nothing_applied() -> Iterator[None]:
    """Marks a refusal as one that left the desktop as it was."""
    try:
        yield
    except JumpseatError as error:
        error.details.setdefault("applied", "no")
        raise


async def preview(call: Call, text: str, mark: Mark | None) -> Preview:
    observation = call.computer.observe()
    frame = await call.computer.part(Desktop).picture()
    blob = await observation.store(frame.image) if frame.image else None
    return Preview(text, picture=blob, mark=mark) if blob else Preview(text)


@contextlib.asynccontextmanager
async def acting(
    call: Call, mark: Mark | None = None, modifiers: Sequence[str] = ()
) -> AsyncIterator[Devices]:
    try:
        async with (
            call.computer.part(Desktop).acting(call, mark) as display,
            display.devices.holding(modifiers),
        ):
            yield display.devices
    except JumpseatError as error:
        error.details.setdefault("applied", "no" if error.code == "input_busy" else "unknown")
        raise


async def look(
    call: Call, format: str = "png", quality: int | None = None, max_width: int | None = None
) -> tuple[AgentFrame, bytes]:
    """A new frame for the actor, and its picture."""
    desktop = call.computer.part(Desktop)
    shot = await desktop.look(call)
    frame = desktop.frames.add(call.actor, shot, max_width)
    image = await asyncio.to_thread(frame.encode, shot, format, quality)
    return frame, image


def pictured(summary: str, data: Json, image: bytes, format: str = "png") -> ToolResult:
    return replace(image_result(summary, image, f"image/{format}"), structured={"summary": summary, **data})
