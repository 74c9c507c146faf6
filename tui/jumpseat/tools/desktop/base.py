"""What the `computer_*` tools share: their declaration, points in frames, and the shape of their results."""

from __future__ import annotations

import asyncio
import contextlib
import copy
import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from msgspec.structs import replace
from pydantic import AfterValidator, Field

from jumpseat.core import policy
from jumpseat.core.tool import Handler, Params, Tool, image_result, text_block
from jumpseat.desktop import keys
from jumpseat.desktop.devices import Devices, Point
from jumpseat.desktop.frames import Frame
from jumpseat.desktop.part import Desktop
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import ComputerSpec, Json, Kind, Mark, Preview, ToolResult

if TYPE_CHECKING:
    from jumpseat.core.call import Call

SANDBOXES: frozenset[Kind] = frozenset({"sandbox"})
Keys = Annotated[
    list[str], Field(max_length=keys.MAX_CHORD), AfterValidator(lambda given: [*keys.chord(given)])
]
Output = Literal["frame", "action", "wait", "position", "pointers"]
P = TypeVar("P", bound=Params)


class DesktopParams(Params):
    """A rule on `compute_computer` holds for every one of these tools too."""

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
        return self.norm_scale or spec.norm_scale if (self.space or spec.space) == "norm" else None

    def frame(self, call: Call) -> Frame:
        return call.computer.part(Desktop).frames.get(call.actor, self.frame_id)

    def on_screen(self, call: Call, points: Sequence[Sequence[float]]) -> tuple[Point, ...]:
        with nothing_applied():
            return tuple(self.frame(call).to_screen(x, y, self.grid(call)) for x, y in points)


@dataclass(frozen=True)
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


def desktop_tool(name: str, params: type[P], output: Output = "action") -> Callable[[Handler[P]], Tool]:
    def declare(handler: Handler[P]) -> Tool:
        description = " ".join((inspect.getdoc(handler) or "").split())
        return DesktopTool(name, description, params, handler, output != "action", SANDBOXES, output=output)

    return declare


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
) -> tuple[Frame, bytes]:
    """A new frame for the caller, and its picture."""
    desktop = call.computer.part(Desktop)
    shot = await desktop.look(call)
    frame = desktop.frames.add(call.actor, shot, max_width)
    image = await asyncio.to_thread(frame.encode, shot, format, quality)
    return frame, image


async def acted(call: Call, params: Acting, summary: str) -> ToolResult:
    frames = call.computer.part(Desktop).frames
    frame = frames.find(call.actor, params.frame_id if isinstance(params, Pointing) else None)
    others = frames.others_since(frame, call.actor)
    data = {"applied": "yes", "delivery": "foreground", "others_since_frame": others}
    return await answer(call, summary, data, params.screenshot)


async def answer(call: Call, summary: str, data: Json, screenshot: bool = False) -> ToolResult:
    if screenshot and (reason := await _why_not_look(call)):
        summary = f"{summary}, but {reason}"
    elif screenshot:
        try:
            if not call.tool.read_only:
                await (await call.computer.part(Desktop).start()).screen.settle(0.1, at_most=0.6)
            frame, image = await look(call)
            return pictured(f"{summary}, then took {frame.id}", {**data, "frame": frame.describe()}, image)
        except JumpseatError as error:
            summary = f"{summary}, but the screenshot failed: {error.message}"
    return ToolResult([text_block(summary)], {"summary": summary, **data})


async def _why_not_look(call: Call) -> str | None:
    """An action's picture meets the rules on screenshots. Approving the action approves it too."""
    if call.actor.role != "agent":
        return None
    looking = copy.copy(call)
    looking.tool = call.computer.tools["computer_screenshot"]
    looking.params = looking.tool.parse({})
    access = (await policy.judge(looking)).access
    if "deny" in (access, policy.tool_access(call.hub.settings, call.computer, looking.tool)[0]):
        return "the person's rules deny screenshots"
    if access == "ask" and (await policy.judge(call)).access != "ask":
        return f"a screenshot needs the person's approval: call {looking.served_name}"
    return None


def pictured(summary: str, data: Json, image: bytes, format: str = "png") -> ToolResult:
    return replace(image_result(summary, image, f"image/{format}"), structured={"summary": summary, **data})
