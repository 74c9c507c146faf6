"""The parameters of `compute_computer`."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field, model_validator

from jumpseat.core.call import Call
from jumpseat.desktop.devices import Direction
from jumpseat.desktop.display import Display
from jumpseat.desktop.keys import MAX_CHORD, loose_chord
from jumpseat.desktop.navigation import check_url
from jumpseat.desktop.page import aiming
from jumpseat.desktop.page.controls import Control, quoted
from jumpseat.desktop.page.refs import Referent
from jumpseat.desktop.part import Desktop
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Mark
from jumpseat.tools.desktop import keyboard, naming, page, pointer
from jumpseat.tools.desktop.base import DesktopParams
from jumpseat.tools.desktop.naming import Landing

Action = Literal[
    "open_url",
    "read",
    "click",
    "fill",
    "wait",
    "screenshot",
    "type",
    "key",
    "hotkey",
    "scroll",
    "drag",
    "vnc_url",
]
_NEEDS = {
    "open_url": "url",
    "type": "text",
    "fill": "text",
    "wait": "text",
    "scroll": "direction",
    "drag": "path",
}
_LOOKING = ("screenshot", "vnc_url", "read", "wait")
# The tools whose rules an action meets, where that is not the one of its own name.
_SAME_AS = {
    "open_url": (),
    "hotkey": ("computer_key",),
    "fill": ("computer_type", "computer_click"),
    **dict.fromkeys(_LOOKING, ("computer_screenshot",)),
}


class ComputerParams(DesktopParams):
    action: Action
    url: str | None = None
    ref: str | None = Field(None, max_length=40, description="click, fill: from read, such as e12")
    label: str | None = Field(None, max_length=500, description="click, fill: a control's name")
    x: float | None = None
    y: float | None = None
    button: Literal["left", "middle", "right"] = "left"
    count: int = Field(1, ge=1, le=pointer.MAX_CLICKS, description="click: 2 is a double click")
    text: keyboard.Typable | None = None
    query: str | None = Field(None, max_length=500, description="read: only lines with these words")
    offset: int = Field(0, ge=0)
    key: str | None = Field(None, max_length=200, description="Such as Enter or ArrowDown")
    keys: list[str] | None = Field(None, max_length=MAX_CHORD, description='hotkey: such as ["Control", "l"]')
    direction: Direction | None = None
    amount: int = Field(3, ge=1, le=pointer.MAX_SCROLL)
    path: pointer.Path | None = Field(None, description="drag: [[x, y], ...]")
    screenshot: bool = False

    @model_validator(mode="after")
    def _fits_action(self) -> Self:
        if (needed := _NEEDS.get(self.action)) and getattr(self, needed) is None:
            raise ValueError(f"{self.action} needs {needed}")
        if self.action in ("type", "wait") and not self.text:
            raise ValueError(f"{self.action} needs text")
        if (self.x is None) != (self.y is None):
            raise ValueError("give both x and y")
        if self.action == "click" and [bool(self.ref), bool(self.named), self.x is not None].count(True) != 1:
            raise ValueError("click needs x and y, or a ref, or a label")
        if self.action == "fill" and bool(self.ref) == bool(self.named):
            raise ValueError("fill needs a ref or a label")
        if (self.ref or self.named) and self.action not in ("click", "fill"):
            raise ValueError("ref and label go with click and fill")
        if self.action in ("key", "hotkey") and not self.chord():
            raise ValueError(f"{self.action} needs {'key' if self.action == 'key' else 'keys'}")
        if self.action == "open_url":
            check_url(self.url or "")
        return self

    @property
    def named(self) -> str:
        return (self.label or "").strip()

    def chord(self) -> list[str]:
        return [*loose_chord([*(self.keys or ()), *([self.key] if self.key else ())])]

    def points(self) -> list[list[float]]:
        if self.action == "drag":
            return self.path or []
        is_placed = self.action in ("click", "scroll")
        return [[self.x, self.y]] if is_placed and self.x is not None and self.y is not None else []

    def summary(self) -> str:
        return self._said((self.text or "")[:200])

    def whole_summary(self) -> str:
        return self._said(self.text or "")

    def _said(self, text: str) -> str:
        control = self.ref or (self.named and f'"{self.named}"')
        details = {
            "open_url": self.url,
            "read": self.query and f'"{self.query}"',
            "click": control,
            "fill": f'{control} with "{text}"',
            "scroll": f"{self.direction} {self.amount}",
            **dict.fromkeys(("type", "wait"), f'"{text}"'),
            **dict.fromkeys(("key", "hotkey"), "+".join(self.chord()) if self.works() == "keys" else ""),
        }
        return " ".join(filter(None, [self.action, details.get(self.action), pointer.spell(*self.points())]))

    def in_words(self, control: Control) -> str | None:
        match self.action:
            case "click":
                how = pointer.manner(self.button, self.count)
                return naming.clicking(control, how, self.ref or pointer.spell(*self.points()))
            case "fill" if control.fills not in ("line", "lines"):
                return f"set {control.called}{control.within} to {quoted(self.text or '')}"
            case "fill" | "type":
                return naming.typing(control, self.text or "")
            case "key" | "hotkey":
                return naming.pressing(control, "+".join(self.chord()))
        return f"drag {control.called} {pointer.spell(*self.points())}" if control.name else None

    def works(self) -> Literal["pointer", "keys"] | None:
        if self.action in ("type", "key", "hotkey"):
            return "keys"
        return "pointer" if self.action in ("click", "fill", "drag") else None

    async def referent(self, display: Display | None) -> Referent | None:
        if not self.ref and not self.named:
            return None
        if display is None:
            raise aiming.no_page()
        if self.ref:
            return display.browser.refs.get(self.ref)
        return await aiming.labelled(display, self.named, is_field=self.action == "fill")

    async def land(self, call: Call, *, is_preview: bool = False) -> Landing:
        if self.ref or self.named:
            page.check_has_browser(call)
        return await super().land(call, is_preview=is_preview)

    def changes(self) -> bool:
        return self.action not in _LOOKING

    def operations(self) -> tuple[str, ...]:
        return _SAME_AS.get(self.action, (f"computer_{self.action}",))

    def for_rules(self) -> dict[str, str]:
        """Whatever could give a file field a path meets the rules on that path."""
        is_path = self.action == "fill" and (self.text or "").startswith(("/", "~/"))
        return {"path": self.text or ""} if is_path else {}

    def mark(self, call: Call) -> Mark | None:
        screen = call.computer.part(Desktop).size
        width, height = call.actor.client.screenshot_size(screen)
        for x, y in self.points():
            if not (0 <= x < width and 0 <= y < height):
                message = f"The point ({x:g}, {y:g}) is outside the {width}x{height} screen."
                raise JumpseatError("out_of_bounds", message, details={"applied": "no"})
        points = tuple(
            (_on_screen(x, width, screen[0]), _on_screen(y, height, screen[1])) for x, y in self.points()
        )
        return Mark(self.action, points) if points else None


def _on_screen(pixel: float, seen: int, real: int) -> int:
    """The middle of what one pixel of a screenshot stands for."""
    return int((int(pixel) + 0.5) * real / seen)
