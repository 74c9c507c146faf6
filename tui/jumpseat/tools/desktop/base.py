"""What the `computer_*` tools share: their declaration, points in frames, and the shape of their results."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

from msgspec.structs import replace
from pydantic import AfterValidator, Field, PrivateAttr

from jumpseat.core.call import Call
from jumpseat.core.results import image_result
from jumpseat.core.tool import Handler, Params, Tool, tool
from jumpseat.desktop import keys
from jumpseat.desktop.base import AnyDisplay
from jumpseat.desktop.devices import Devices, Point
from jumpseat.desktop.display import Display
from jumpseat.desktop.frames import AgentFrame
from jumpseat.desktop.page.controls import Control
from jumpseat.desktop.page.refs import Referent
from jumpseat.desktop.part import Desktop
from jumpseat.errors import JumpseatError
from jumpseat.journal import texts
from jumpseat.protocol.records import Json, Mark, Preview, Subject, ToolResult
from jumpseat.providers.base import ComputerSpec
from jumpseat.tools.desktop import naming
from jumpseat.tools.desktop.naming import Landing

Keys = Annotated[
    list[str], Field(max_length=keys.MAX_CHORD), AfterValidator(lambda given: [*keys.chord(given)])
]
Output = Literal["frame", "action", "wait", "position", "pointers"]
P = TypeVar("P", bound=Params)


class DesktopParams(Params):
    """What an action of the desktop's can say of where it lands."""

    _approved: Landing | None = PrivateAttr(None)  # what a person was shown

    def acts_on(self) -> Subject:
        return Subject(kind="desktop")

    def operations(self) -> tuple[str, ...]:
        """A rule on `compute_computer` holds for every one of these tools too."""
        return ("compute_computer",)

    def mark(self, call: Call) -> Mark | None:
        """Where the call lands on the screen."""
        return None

    def works(self) -> Literal["pointer", "keys"] | None:
        """What decides the control that it works, if it works one."""
        return None

    def in_words(self, control: Control) -> str | None:
        """Its summary, once that control is known."""
        return None

    def whole_summary(self) -> str:
        """With all that it types."""
        return self.summary()

    async def referent(self, display: Display | None) -> Referent | None:
        """The control that it names, in place of a point."""
        return None

    async def land(self, call: Call, *, is_preview: bool = False) -> Landing:
        """Finds what it would work now, and tells the log. It refuses anything else than was approved."""
        if self.works() is None:
            return Landing()
        display, mark = call.computer.part(Desktop).with_browser, self.mark(call)
        observation, approved = call.computer.observe(), None if is_preview else self._approved
        point = None
        if self.works() == "pointer" and display is not None:
            point = mark.points[0] if mark else display.devices.pointer
        try:
            where = await self.referent(display) or point
            landing = await naming.landing_at(display, where, closely=is_preview or approved is not None)
        except JumpseatError:
            if approved is not None and approved.control is not None:
                raise naming.changed_since(approved) from None
            raise
        if approved is not None and not approved.is_like(landing):
            raise naming.changed_since(approved)
        if landing.control is not None and observation.is_public:
            call.summary = self.in_words(landing.control)
        return landing

    async def preview(self, call: Call) -> Preview:
        desktop, observation = call.computer.part(Desktop), call.computer.observe()
        self._approved = Landing()  # If this fails, no control has been approved.
        landing = self._approved = await self.land(call, is_preview=True)
        lines = [call.summary or self.whole_summary(), *naming.in_words(landing)]
        if call.summary and self.whole_summary() != self.summary():
            lines.append(f"In full: {self.whole_summary()}")
        frame = await desktop.read_picture()
        if not frame.image or not (picture := await observation.store(frame.image)):
            return Preview("\n".join(lines))
        text = None
        if frame.text:
            text = await observation.store(await asyncio.to_thread(texts.encode, frame.text))
        return Preview(
            "\n".join(lines), picture=picture, mark=landing.marked(self.mark(call)), picture_text=text
        )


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


@contextlib.asynccontextmanager
async def landing(call: Call, params: DesktopParams) -> AsyncIterator[tuple[AnyDisplay, Landing]]:
    """A call's turn to give input, and the control that it is about to work."""
    desktop, mark = call.computer.part(Desktop), params.mark(call)
    try:
        async with desktop.acting(call, mark) as display:
            with nothing_applied():
                found = await params.land(call)
            if marked := found.marked(mark):
                call.mark = desktop.mark = marked
            yield display, found
    except JumpseatError as error:
        error.details.setdefault("applied", "no" if error.code == "input_busy" else "unknown")
        raise


@contextlib.asynccontextmanager
async def acting(call: Call, params: DesktopParams, modifiers: Sequence[str] = ()) -> AsyncIterator[Devices]:
    async with landing(call, params) as (display, _), display.devices.holding(modifiers):
        yield display.devices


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
