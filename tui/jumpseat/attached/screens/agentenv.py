"""An AgentEnv driver's desktop. Its callers share one latest frame and a short list of earlier ones.

A viewer's screenshots would replace the first and flush the second. So an agent's call is pinned to that
agent's own frame, and a frame that is about to be dropped is renewed by cropping it whole.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import msgspec
from msgspec.structs import replace

from jumpseat.attached.screens.dialects import Ask, Dialect, Run, Sent
from jumpseat.core.actors import Actor
from jumpseat.desktop.devices import Point
from jumpseat.errors import JumpseatError
from jumpseat.protocol.records import Json, ToolResult

MAX_KEPT = 8  # of the frames that agents took
RENEW_AFTER = 40  # newer frames; the reference driver keeps 64


class _Described(msgspec.Struct):
    frame_id: str
    width: int
    height: int
    parent_frame_id: str | None = None


@dataclass
class _Kept:
    frame: _Described
    id: str  # what the driver calls it now
    number: int  # how many frames had been made when it got that id


class AgentEnv(Dialect):
    NEEDS = tuple(f"computer_{name}" for name in ("screenshot", "click", "drag", "scroll", "type", "key"))

    def __init__(self, ask: Ask, prefix: str, tools: Collection[str]) -> None:
        super().__init__(ask, tools)
        self._family = f"{prefix}computer_"
        self.can_cancel = all(f"{self._family}pointer_{name}" in tools for name in ("position", "move"))
        self._unanswered = 0  # actions
        self._made = self._viewed_at = 0
        self._viewed: _Described | None = None
        self._kept: dict[str, _Kept] = {}  # by the id that the agent knows
        self._latest: WeakKeyDictionary[Actor, str] = WeakKeyDictionary()
        self._down: dict[str, Json] = {}  # the calls that would release what agents hold

    async def look(self) -> ToolResult:
        for kept in list(self._kept.values()):
            if self._made - kept.number >= RENEW_AFTER:
                await self._renew(kept)
        result = await self._must(f"{self._family}screenshot", {"format": "jpeg"})
        self._viewed, self._viewed_at = self._frame_in(result), self._made
        return result

    async def move(self, point: Point) -> None:
        if f"{self._family}pointer_move" in self._tools:
            await self._point("pointer_move", x=point[0], y=point[1])

    async def click(self, point: Point, button: str, modifiers: Sequence[str]) -> None:
        await self._point("click", x=point[0], y=point[1], button=button, modifiers=list(modifiers))

    async def drag(self, path: Sequence[Point], button: str, modifiers: Sequence[str]) -> None:
        ends = [list(path[0]), list(path[-1])]  # All drivers take two points.
        await self._point("drag", path=ends, button=button, modifiers=list(modifiers), duration_ms=200)

    async def scroll(self, point: Point, direction: str, modifiers: Sequence[str]) -> None:
        await self._point(
            "scroll", x=point[0], y=point[1], direction=direction, amount=1, modifiers=list(modifiers)
        )

    async def chord(self, keys: Sequence[str]) -> None:
        await self._must(f"{self._family}key", {"keys": list(keys)})

    async def type(self, text: str) -> None:
        await self._must(f"{self._family}type", {"text": text})

    async def settle(self) -> None:
        """A driver takes actions in turn, so one that moves the pointer nowhere ends after all the others."""
        if self.can_cancel and self._unanswered:
            viewed = await self._viewed_frame()
            found = await self._must(f"{self._family}pointer_position", {"frame_id": viewed.frame_id})
            await self._point("pointer_move", **{axis: (found.structured or {}).get(axis) for axis in "xy"})
            self._unanswered = 0

    async def release(self) -> None:
        held, self._down = self._down, {}
        for tool, arguments in held.items():
            await self._ask(tool, arguments)

    def is_screenshot(self, sent: Sent) -> bool:
        return sent.tool.name.startswith(self._family) and not sent.arguments.get("region")

    def points(self, sent: Sent) -> object:
        given, kept = sent.arguments, self._meant(sent)
        if kept is None or kept.frame.parent_frame_id or given.get("space") == "norm":
            return None
        return given.get("path") or [[given.get("x"), given.get("y")]]

    async def forward(self, sent: Sent, run: Run) -> ToolResult:
        name, kept = sent.tool.name.removeprefix(self._family), self._meant(sent)
        if name in ("pointer_down", "keyboard_down"):
            button = {key: value for key, value in sent.arguments.items() if key == "button"}
            self._down[sent.tool.name.removesuffix("down") + "up"] = button
        elif name in ("pointer_up", "keyboard_up") and not sent.arguments.get("keys"):
            self._down.pop(sent.tool.name, None)
        pinned = kept.id if kept else None
        acts = int(not sent.tool.read_only)
        self._unanswered += acts
        result = await run({**sent.arguments, "frame_id": pinned} if pinned else sent.arguments)
        self._unanswered = max(self._unanswered - acts, 0)
        if kept is not None and result.structured and pinned != kept.frame.frame_id:
            ids = [key for key in ("frame_id", "parent_frame_id") if result.structured.get(key) == pinned]
            result = replace(result, structured=result.structured | dict.fromkeys(ids, kept.frame.frame_id))
        if frame := self._frame_in(result):
            self._latest[sent.call.actor] = frame.frame_id
            self._kept[frame.frame_id] = _Kept(frame=frame, id=frame.frame_id, number=self._made)
            latest = set(self._latest.values())
            for old in sorted(self._kept, key=lambda id: id in latest)[:-MAX_KEPT]:
                del self._kept[old]
        return result

    def _meant(self, sent: Sent) -> _Kept | None:
        """The frame that a call points into."""
        given = sent.arguments
        has_points = any(given.get(name) is not None for name in ("x", "path", "region"))
        if not sent.tool.name.startswith(self._family) or "frame_id" not in sent.tool.properties:
            return None
        if not has_points and not sent.tool.name.endswith("pointer_position"):
            return None
        return self._kept.get(str(given.get("frame_id") or self._latest.get(sent.call.actor)))

    async def _renew(self, kept: _Kept) -> None:
        size = (kept.frame.width, kept.frame.height)
        whole = {
            "frame_id": kept.id,
            "region": [0, 0, *size],
            "space": "frame",
            "format": "jpeg",
            "quality": 1,
        }
        copy = self._frame_in(await self._ask(f"{self._family}screenshot", whole))
        # A driver may have dropped the pixels. Any picture of the whole screen still has the same points.
        if copy is None and self._viewed and (self._viewed.width, self._viewed.height) == size:
            copy = self._viewed
        kept.id, kept.number = copy.frame_id if copy else kept.id, self._made

    async def _point(self, name: str, **arguments: object) -> None:
        viewed = await self._viewed_frame()
        await self._must(self._family + name, {**arguments, "frame_id": viewed.frame_id, "space": "frame"})

    async def _viewed_frame(self) -> _Described:
        if self._viewed is None or self._made - self._viewed_at > RENEW_AFTER:
            await self.look()
        if self._viewed is None:
            raise JumpseatError("unsupported", "The driver's screenshot names no frame to point into.")
        return self._viewed

    def _frame_in(self, result: ToolResult) -> _Described | None:
        data = result.structured or {}
        with contextlib.suppress(msgspec.ValidationError):
            frame = msgspec.convert(data.get("frame") or data, _Described)
            self._made += 1
            return frame
        return None
