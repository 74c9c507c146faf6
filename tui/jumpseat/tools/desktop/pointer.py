"""The desktop tools that work the pointer."""

from __future__ import annotations

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from jumpseat.core.call import Call
from jumpseat.desktop.devices import Button, Direction, Point
from jumpseat.desktop.page.controls import Control
from jumpseat.protocol.records import Mark, ToolResult
from jumpseat.tools.desktop import naming
from jumpseat.tools.desktop.answers import acted
from jumpseat.tools.desktop.base import Acting, Keys, Pointing, acting, desktop_tool

MAX_CLICKS = 3
MAX_SCROLL = 100
MAX_PATH = 1000
MAX_DRAG_MS = 30_000
DRAG_MS = 400
Path = Annotated[
    list[Annotated[list[float], Field(min_length=2, max_length=2)]], Field(min_length=2, max_length=MAX_PATH)
]


def spell(*points: tuple[float, float] | list[float]) -> str:
    """The ends of a path, for the log."""
    return " → ".join(f"({x:g}, {y:g})" for x, y in (*points[:1], *points[1:][-1:]))


def manner(button: str, count: int) -> str:
    """How a click differs from a plain one."""
    return " ".join([button] * (button != "left") + [f"×{count}"] * (count > 1))


class AtPoint(Acting, Pointing):
    verb: ClassVar[str]
    x: float | None = Field(None, description="Without x and y: where the pointer is")
    y: float | None = None

    @model_validator(mode="after")
    def _whole_point(self) -> Self:
        if (self.x is None) != (self.y is None):
            raise ValueError("give both x and y, or neither to act where the pointer is")
        return self

    def summary(self) -> str:
        return "at the pointer" if self.x is None or self.y is None else spell((self.x, self.y))

    def mark(self, call: Call) -> Mark | None:
        if self.x is None or self.y is None:
            return None
        return Mark(self.verb, self.on_screen(call, [(self.x, self.y)]))


def _point(mark: Mark | None) -> Point | None:
    return mark.points[0] if mark else None


def _with(modifiers: list[str], text: str) -> str:
    return f"{text} with {'+'.join(modifiers)}" if modifiers else text


class ClickParams(AtPoint):
    verb = "click"
    button: Button = "left"
    count: int = Field(1, ge=1, le=MAX_CLICKS)
    modifiers: Keys = Field([], description='Keys to hold, such as ["Shift"]')

    def summary(self) -> str:
        return _with(self.modifiers, f"{manner(self.button, self.count)} {super().summary()}".strip())

    def works(self) -> Literal["pointer"]:
        return "pointer"

    def in_words(self, control: Control) -> str:
        return _with(
            self.modifiers, naming.clicking(control, manner(self.button, self.count), super().summary())
        )


@desktop_tool("computer_click", ClickParams)
async def click(call: Call, params: ClickParams) -> ToolResult:
    """Click on a point of a frame."""
    mark = params.mark(call)
    async with acting(call, params, params.modifiers) as devices:
        await devices.click(_point(mark), params.button, params.count)
        call.mark = call.mark or Mark("click", (devices.pointer,))
    return await acted(call, params, f"Clicked {params.summary()}")


class DragParams(Acting, Pointing):
    path: Path = Field(description="[[x, y], ...], from the press to the release")
    button: Button = "left"
    duration_ms: int = Field(DRAG_MS, ge=0, le=MAX_DRAG_MS)
    modifiers: Keys = []

    def summary(self) -> str:
        return _with(self.modifiers, spell(*self.path))

    def mark(self, call: Call) -> Mark:
        return Mark("drag", self.on_screen(call, self.path))

    def works(self) -> Literal["pointer"]:
        return "pointer"

    def in_words(self, control: Control) -> str | None:
        return f"drag {control.called} {self.summary()}" if control.name else None


@desktop_tool("computer_drag", DragParams)
async def drag(call: Call, params: DragParams) -> ToolResult:
    """Hold a button down while the pointer follows a path."""
    mark = params.mark(call)
    async with acting(call, params, params.modifiers) as devices:
        await devices.drag(mark.points, params.button, params.duration_ms / 1000)
    return await acted(call, params, f"Dragged {params.summary()}")


class ScrollParams(AtPoint):
    verb = "scroll"
    direction: Direction = Field(description="down brings what is further down into view")
    amount: int = Field(3, ge=1, le=MAX_SCROLL, description="Notches of the wheel")
    modifiers: Keys = []

    def summary(self) -> str:
        return _with(self.modifiers, f"{self.direction} {self.amount} {super().summary()}")


@desktop_tool("computer_scroll", ScrollParams)
async def scroll(call: Call, params: ScrollParams) -> ToolResult:
    """Turn the wheel over a point."""
    mark = params.mark(call)
    async with acting(call, params, params.modifiers) as devices:
        await devices.scroll(_point(mark), params.direction, params.amount)
    return await acted(call, params, f"Scrolled {params.summary()}")


class MoveParams(AtPoint):
    verb = "move"
    x: float
    y: float


@desktop_tool("computer_pointer_move", MoveParams)
async def pointer_move(call: Call, params: MoveParams) -> ToolResult:
    """Move the pointer without a click, for example to hover."""
    mark = params.mark(call)
    async with acting(call, params) as devices:
        devices.move(_point(mark))
        await devices.locate()
    return await acted(call, params, f"Moved the pointer to {params.summary()}")


class ButtonParams(AtPoint):
    verb = "click"
    button: Button = "left"

    def summary(self) -> str:
        return f"{self.button} {super().summary()}"

    def operations(self) -> tuple[str, ...]:
        return (*super().operations(), "computer_click", "computer_drag")

    def works(self) -> Literal["pointer"]:
        return "pointer"

    def in_words(self, control: Control) -> str | None:
        return f"{self.button} on {control.called}{control.within}" if control.name else None


async def _set_button(call: Call, params: ButtonParams, down: bool) -> ToolResult:
    mark = params.mark(call)
    async with acting(call, params) as devices:
        await devices.set_button(_point(mark), params.button, down)
    return await acted(call, params, f"{'Pressed' if down else 'Released'} {params.summary()}")


@desktop_tool("computer_pointer_down", ButtonParams)
async def pointer_down(call: Call, params: ButtonParams) -> ToolResult:
    """Hold a button down until computer_pointer_up."""
    return await _set_button(call, params, True)


@desktop_tool("computer_pointer_up", ButtonParams)
async def pointer_up(call: Call, params: ButtonParams) -> ToolResult:
    """Let go of a button that computer_pointer_down holds."""
    return await _set_button(call, params, False)


TOOLS = (click, drag, scroll, pointer_move, pointer_down, pointer_up)
