"""The screenshots that actors point into, and the way from their points to the screen's."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from jumpseat.core.actors import Actor
from jumpseat.desktop.shot import Shot, encode
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json

MAX_FRAMES = 256
MAX_KEPT_PIXELS = 16 * 1280 * 800  # older frames can still be pointed into, but not cropped
Box = tuple[int, int, int, int]
_numbers = itertools.count(1)  # shared, so that an id from another computer or an earlier life is never taken


def _new_id() -> str:
    return f"f{next(_numbers)}"


@dataclass(eq=False, kw_only=True)
class AgentFrame:
    """A picture of `box`, a part of the screen, at `size`."""

    id: str = field(default_factory=_new_id)
    actor: Actor
    screen: tuple[int, int]
    box: Box
    size: tuple[int, int]
    shot: Shot | None
    captured: datetime = field(default_factory=lambda: datetime.now(UTC))
    inputs: tuple[int, int]  # how many actions there had been by then: in all, and by `actor`
    parent: str | None = None

    def describe(self) -> Json:
        return {
            "frame_id": self.id,
            "width": self.size[0],
            "height": self.size[1],
            "display": {"width": self.screen[0], "height": self.screen[1], "scale": 1.0},
            **({"parent_frame_id": self.parent} if self.parent else {}),
            "captured_at": self.captured.isoformat().replace("+00:00", "Z"),
        }

    def encode(self, shot: Shot, format: str, quality: int | None = None) -> bytes:
        if format == "png" and self.size == self.screen:
            return shot.png()
        image = shot.image().crop(self.box)
        return encode(image if image.size == self.size else image.resize(self.size), format, quality)

    def to_screen(self, x: float, y: float, grid: int | None) -> tuple[int, int]:
        """`grid` is the norm scale, or None for the picture's pixels. A point outside is refused."""
        width, height = (grid, grid) if grid else self.size
        if not (0 <= x <= width and 0 <= y <= height) or (not grid and (x == width or y == height)):
            raise self._outside(f"The point ({x:g}, {y:g})", grid)
        left, top, right, bottom = self.box
        if not grid and self.size != (right - left, bottom - top):
            x, y = math.floor(x) + 0.5, math.floor(y) + 0.5  # the middle of what one pixel stands for
        across, down = self._stretch(x, y, grid)
        return min(math.floor(across), right - 1), min(math.floor(down), bottom - 1)

    def from_screen(self, x: int, y: int) -> tuple[int, int]:
        left, top, right, bottom = self.box
        return (x - left) * self.size[0] // (right - left), (y - top) * self.size[1] // (bottom - top)

    def region(self, corners: Sequence[float], grid: int | None) -> Box:
        x0, y0, x1, y1 = corners
        width, height = (grid, grid) if grid else self.size
        if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
            raise self._outside(f"The region [{x0:g}, {y0:g}, {x1:g}, {y1:g}] is empty, or", grid)
        (left, top), (right, bottom) = self._stretch(x0, y0, grid), self._stretch(x1, y1, grid)
        left, top = min(math.floor(left), self.box[2] - 1), min(math.floor(top), self.box[3] - 1)
        return left, top, max(math.ceil(right), left + 1), max(math.ceil(bottom), top + 1)

    def _stretch(self, x: float, y: float, grid: int | None) -> tuple[float, float]:
        width, height = (grid, grid) if grid else self.size
        left, top, right, bottom = self.box
        return left + x * (right - left) / width, top + y * (bottom - top) / height

    def _outside(self, what: str, grid: int | None) -> JumpseatError:
        extent = f"0 to {grid} in norm space" if grid else f"{self.size[0]}x{self.size[1]} pixels"
        hint = (
            "That frame is a crop: give another frame_id, or take a new screenshot." if self.parent else None
        )
        return JumpseatError("out_of_bounds", f"{what} is outside the frame {self.id} ({extent}).", hint=hint)


class AgentFrames:
    def __init__(self) -> None:
        self._all: dict[str, AgentFrame] = {}
        self._latest: dict[Actor, AgentFrame] = {}
        self._actions = 0
        self._own: dict[Actor, int] = {}

    def count_action(self, actor: Actor) -> None:
        self._actions += 1
        if actor in self._own:
            self._own[actor] += 1

    def others_since(self, frame: AgentFrame | None, actor: Actor) -> int:
        """How many actions someone else has taken since a frame. Of another's frame, all of them."""
        if frame is None:
            return 0
        own = self._own.get(actor, 0) - frame.inputs[1] if frame.actor is actor else 0
        return max(self._actions - frame.inputs[0] - own, 0)

    def add(self, actor: Actor, shot: Shot, max_width: int | None = None) -> AgentFrame:
        box, inputs = (0, 0, *shot.size), (self._actions, self._own.setdefault(actor, 0))
        size = actor.client.screenshot_size(_fitted(box, max_width))
        return self._keep(
            AgentFrame(actor=actor, screen=shot.size, box=box, size=size, shot=shot, inputs=inputs)
        )

    def crop(self, actor: Actor, parent: AgentFrame, box: Box, max_width: int | None = None) -> AgentFrame:
        if parent.shot is None:
            raise _stale(f"The frame {parent.id} is too old to crop.")
        own = self._own.setdefault(actor, 0)
        inputs = parent.inputs if parent.actor is actor else (parent.inputs[0], own)
        size = actor.client.screenshot_size(_fitted(box, max_width))
        return self._keep(
            replace(parent, id=_new_id(), actor=actor, box=box, size=size, inputs=inputs, parent=parent.id)
        )

    def latest(self, actor: Actor) -> AgentFrame | None:
        return self._latest.get(actor)

    def find(self, actor: Actor, id: str | None) -> AgentFrame | None:
        frame = self.latest(actor) if id is None else self._all.get(id)
        # What a person looked at may be from a private takeover.
        return frame if frame and actor.role in (frame.actor.role, "person") else None

    def get(self, actor: Actor, id: str | None) -> AgentFrame:
        if (frame := self.find(actor, id)) is None:
            raise _stale(
                "You have no frame of this desktop." if id is None else f"There is no frame {id!r:.40}."
            )
        return frame

    def _keep(self, frame: AgentFrame) -> AgentFrame:
        self._all[frame.id] = self._latest[frame.actor] = frame
        # Each actor's latest goes last, so that one who looks often does not cost the others theirs.
        by_age = sorted(self._all.values(), key=lambda each: self._latest.get(each.actor) is each)
        for old in by_age[:-MAX_FRAMES]:
            del self._all[old.id]
            if self._latest.get(old.actor) is old:
                del self._latest[old.actor], self._own[old.actor]
        for old in by_age[: -max(MAX_KEPT_PIXELS // math.prod(frame.screen), 2)]:
            old.shot = None
        return frame


def _fitted(box: Box, max_width: int | None) -> tuple[int, int]:
    width, height = box[2] - box[0], box[3] - box[1]
    if max_width is None or width <= max_width:
        return width, height
    return max_width, max(round(height * max_width / width), 1)


def _stale(message: str) -> JumpseatError:
    return JumpseatError("stale_frame", message, hint="Take one with computer_screenshot first.")
