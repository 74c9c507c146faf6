"""`compute_computer`: the whole desktop in one tool, in the pixels of its screenshots."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Literal, Self

from pydantic import Field, model_validator

from jumpseat.core.call import Call
from jumpseat.core.computer import Computer
from jumpseat.core.results import image_result
from jumpseat.core.tool import Params, tool
from jumpseat.desktop.devices import Direction
from jumpseat.desktop.keys import MAX_CHORD, loose_chord
from jumpseat.desktop.navigation import check_url
from jumpseat.desktop.part import Desktop
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, Mark, Preview, Subject, ToolResult
from jumpseat.tools.desktop import base, keyboard, pointer

ViewLink = Callable[[Computer], Awaitable[tuple[str, int]]]  # gives a URL, and the seconds that it has left
_NEEDS = {
    "open_url": ["url"],
    "click": ["x", "y"],
    "type": ["text"],
    "scroll": ["direction"],
    "drag": ["path"],
}
_SAME_AS = {"hotkey": "computer_key", "vnc_url": "computer_screenshot"}


class ComputerParams(Params):
    action: Literal["open_url", "screenshot", "click", "type", "key", "hotkey", "scroll", "drag", "vnc_url"]
    url: str | None = None
    x: float | None = None
    y: float | None = None
    button: Literal["left", "middle", "right"] = "left"
    count: int = Field(1, ge=1, le=pointer.MAX_CLICKS, description="click: 2 is a double click")
    text: keyboard.Typed | None = None
    key: str | None = Field(None, max_length=200, description="Such as Enter or ArrowDown")
    keys: list[str] | None = Field(None, max_length=MAX_CHORD, description='hotkey: such as ["Control", "l"]')
    direction: Direction | None = None
    amount: int = Field(3, ge=1, le=pointer.MAX_SCROLL)
    path: pointer.Path | None = Field(None, description="drag: [[x, y], ...]")

    @model_validator(mode="after")
    def _fits_action(self) -> Self:
        if missing := [name for name in _NEEDS.get(self.action, ()) if getattr(self, name) is None]:
            raise ValueError(f"{self.action} needs {' and '.join(missing)}")
        if (self.x is None) != (self.y is None):
            raise ValueError("give both x and y")
        if self.action in ("key", "hotkey") and not self.chord():
            raise ValueError(f"{self.action} needs {'key' if self.action == 'key' else 'keys'}")
        if self.action == "open_url":
            check_url(self.url or "")
        return self

    def chord(self) -> list[str]:
        return [*loose_chord([*(self.keys or ()), *([self.key] if self.key else ())])]

    def points(self) -> list[list[float]]:
        if self.action == "drag":
            return self.path or []
        is_placed = self.action in ("click", "scroll")
        return [[self.x, self.y]] if is_placed and self.x is not None and self.y is not None else []

    def summary(self) -> str:
        match self.action:
            case "open_url":
                detail = self.url
            case "type":
                detail = f'"{(self.text or "")[:200]}"'
            case "key" | "hotkey":
                detail = "+".join(self.chord())
            case "scroll":
                detail = f"{self.direction} {self.amount}"
            case _:
                detail = None
        return " ".join(filter(None, [self.action, detail, pointer.spell(*self.points())]))

    def acts_on(self) -> Subject:
        return Subject(kind="desktop")

    def changes(self) -> bool:
        return self.action not in ("screenshot", "vnc_url")

    def operations(self) -> tuple[str, ...]:
        return () if self.action == "open_url" else (_SAME_AS.get(self.action, f"computer_{self.action}"),)

    def mark(self, call: Call) -> Mark | None:
        screen = call.computer.spec.screen
        width, height = call.actor.client.screenshot_size(screen)
        for x, y in self.points():
            if not (0 <= x < width and 0 <= y < height):
                message = f"The point ({x:g}, {y:g}) is outside the {width}x{height} screen."
                raise JumpseatError("out_of_bounds", message, details={"applied": "no"})
        points = tuple(
            (_on_screen(x, width, screen[0]), _on_screen(y, height, screen[1])) for x, y in self.points()
        )
        return Mark(self.action, points) if points else None

    async def preview(self, call: Call) -> Preview:
        text = f'type "{self.text}"' if self.action == "type" else self.summary()
        return await base.preview(call, text, self.mark(call))


def _on_screen(pixel: float, seen: int, real: int) -> int:
    """The middle of what one pixel of a screenshot stands for."""
    return int((int(pixel) + 0.5) * real / seen)


@tool("compute_computer", ComputerParams, needs="desktop", scope="both")
async def compute_computer(call: Call, params: ComputerParams, view_link: ViewLink) -> Json | ToolResult:
    """Use a sandbox's desktop and browser. Points are pixels of the screenshot. open_url returns once the
    page shows. Programs started in that computer's shells appear here too. vnc_url gives a person a link to
    watch."""
    match params.action:
        case "screenshot":
            frame, image = await base.look(call)
            caption = f"The desktop of {call.computer.name} ({frame.size[0]}x{frame.size[1]})"
            return image_result(caption, image, "image/png")
        case "vnc_url":
            await call.computer.part(Desktop).start()
            url, seconds = await view_link(call.computer)
            return {"url": url, "expires_in_seconds": seconds}
        case "open_url":
            return await _open(call, check_url(params.url or ""))
        case "type":
            await keyboard.type_text(call, params.text or "")
        case "key" | "hotkey":
            await keyboard.press_chord(call, params.chord())
        case _:
            await _point(call, params)
    return {"success": True, "action": params.action}


async def _point(call: Call, params: ComputerParams) -> None:
    mark = params.mark(call)
    points = mark.points if mark else ()
    async with base.acting(call, mark) as devices:
        if params.action == "click":
            await devices.click(points[0], params.button, params.count)
        elif params.action == "drag":
            await devices.drag(points, params.button, pointer.DRAG_MS / 1000)
        else:
            await devices.scroll(points[0] if points else None, params.direction or "down", params.amount)


async def _open(call: Call, url: str) -> Json:
    desktop = call.computer.part(Desktop)
    async with desktop.acting(call) as display:
        desktop.mark = None
        page = await display.browser.open(url)
        await display.screen.settle(0.1, at_most=1)
    return {
        "success": True,
        "action": "open_url",
        "url": page.url,
        "title": page.title,
        "status": page.status,
    }
