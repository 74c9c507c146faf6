"""The desktop of an attached server: a driver's live screen, or the last picture that a tool returned."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import math
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from jumpseat.desktop.devices import Point
from jumpseat.desktop.drivers.dialects import Dialect
from jumpseat.desktop.recorder import AFTER_SECONDS, Recorder
from jumpseat.desktop.surface import Surface
from jumpseat.errors import JumpseatError
from jumpseat.pictures import open_image
from jumpseat.protocol.desktop import AnyInput, Chord, Frame, PointerButton, PointerMove, Text, Wheel
from jumpseat.protocol.records import Json, Mark, Takeover, ToolResult

if TYPE_CHECKING:
    from jumpseat.daemon.calls import Call
    from jumpseat.daemon.computer import Computer

MAX_IMAGE = 12 * 1024 * 1024
BUSY_SECONDS = 0.2  # between looks, while the picture changes or someone drives
STILL_SECONDS = 1.0
LOOK_SECONDS = 20.0
_DRAG_PIXELS = 4
_NOTHING_YET = Frame(0, 0, b"", notice="No tool of this server has returned a picture yet.")


class Attached(Surface):
    """A driver is asked for its screen only while someone watches, and once after each call that acts."""

    def __init__(self, computer: Computer) -> None:
        super().__init__(computer)
        self.dialect: Dialect | None = None
        self._frame = _NOTHING_YET
        self._recorder = Recorder(self, self._freeze)
        self._recording = computer.hub.spawn(self._recorder.follow())
        self._looking: asyncio.Task[None] | None = None
        self._due = self._changed_at = 0.0
        self._tick: asyncio.TimerHandle | None = None
        self._acted: list[str] = []  # calls that wait for a look
        self._following: asyncio.Task[None] | None = None
        self._pressed: list[Point] = []
        self._is_private = computer.is_private
        self._spell = 0  # it changes when privacy begins or ends, which voids a picture that is on its way

    async def picture(self) -> Frame:
        if self.dialect is not None:
            if time.monotonic() >= self._due:
                await self._look()
            if self._tick is not None:
                self._tick.cancel()
            self._tick = asyncio.get_running_loop().call_later(
                self._due - time.monotonic(), self.changes.beat
            )
        return replace(self._frame, mark=self.mark)

    async def through(self, call: Call, run: Callable[[Json], Awaitable[ToolResult]]) -> ToolResult:
        if (dialect := self.dialect) is None:
            spell, result = self._spell, await run(call.arguments)
            if (frame := await asyncio.to_thread(_frame_of, result)) and spell == self._spell:
                self._show(frame)
                self._recorder.now()
            return result
        if call.tool.read_only:
            return await dialect.forward(call, run)
        self._recorder.before(call.id)
        call.mark = _mark(call.tool.name, dialect.points(call))
        if not self.computer.is_private:
            self.mark = call.mark or self.mark
        try:
            return await dialect.forward(call, run)
        finally:
            self._acted.append(call.id)
            if self._following is None or self._following.done():
                self._following = self.computer.hub.spawn(self._follow_calls())

    def give(self, action: AnyInput) -> None:
        if self.dialect is None:
            message = (
                f"{self.computer.name!r} shows only the pictures that its tools return, and takes no input."
            )
            raise JumpseatError("unsupported", message, hint="Call its tools from the inspector.")
        super().give(action)

    async def perform(self, action: AnyInput | None) -> None:
        """A press and its release reach the driver as one click or drag, so no button stays down."""
        if action is None or (dialect := self.dialect) is None:
            self._pressed = []
            return
        match action:
            case PointerMove(x, y):
                if not self._pressed and not self._queue:
                    await dialect.move((x, y))
            case PointerButton(x, y, True):
                self._pressed = [(x, y)]
            case PointerButton(x, y, False, button, modifiers) if self._pressed:
                start = self._pressed.pop()
                if math.dist(start, (x, y)) < _DRAG_PIXELS:
                    await dialect.click(start, button, modifiers)
                else:
                    await dialect.drag([start, (x, y)], button, modifiers)
            case Wheel(x, y, direction, modifiers):
                await dialect.scroll((x, y), direction, modifiers)
            case Chord(keys) if keys:
                await dialect.chord(keys)
            case Text(text) if text:
                await dialect.type(text)
        self.mark = None
        self._hurry()

    def taken_over(self, takeover: Takeover) -> None:
        self._spell += takeover.private
        self._is_private = takeover.private
        if self.dialect is not None:
            self.computer.hub.spawn(self.dialect.release())
        self.changes.beat()

    def handed_back(self) -> None:
        if self._is_private:
            self._is_private, self._spell, self._due = False, self._spell + 1, 0
            self._frame = Frame(0, 0, b"", notice="There is no picture since the private takeover.")
        super().handed_back()

    async def close(self) -> None:
        await super().close()
        for work in (self._recording, self._looking, self._following, self._tick):
            if work is not None:
                work.cancel()
        await self._recorder.close()

    def _hurry(self) -> None:
        self._changed_at = time.monotonic()
        self._due = min(self._due, self._changed_at + BUSY_SECONDS / 2)
        self.changes.beat()

    def _freeze(self) -> Callable[[], Awaitable[Frame]]:
        frame = replace(self._frame, mark=self.mark)
        return lambda: asyncio.sleep(0, frame)

    def _show(self, frame: Frame) -> None:
        if frame != self._frame:
            self._frame, self._changed_at = frame, time.monotonic()
            self.changes.beat()

    async def _follow_calls(self) -> None:
        while self._acted:
            await asyncio.sleep(AFTER_SECONDS)
            ended, self._acted = self._acted, []
            if not self.computer.is_private:
                await self._look()
                for id in ended:
                    self._recorder.after(id)
                self._recorder.now()

    async def _look(self) -> None:
        if self._looking is None or self._looking.done():
            self._looking = self.computer.hub.spawn(self._ask_for_screen())
        await asyncio.wait([self._looking])

    async def _ask_for_screen(self) -> None:
        assert self.dialect is not None
        began, spell = time.monotonic(), self._spell
        try:
            async with asyncio.timeout(LOOK_SECONDS):
                result = await self.dialect.look()
            frame = await asyncio.to_thread(_frame_of, result)
            frame = frame or Frame(
                0, 0, b"", notice="The driver's screenshot holds no picture that can be shown."
            )
        except JumpseatError as error:
            frame = Frame(0, 0, b"", notice=error.message)
        except TimeoutError:
            frame = Frame(0, 0, b"", notice="The driver does not answer.")
        if spell == self._spell:
            self._show(frame)
        now = time.monotonic()
        # The driver spends at most half of its time on the viewer.
        self._due = now + max(BUSY_SECONDS if now - self._changed_at < 3 else STILL_SECONDS, now - began)


def _mark(tool: str, points: object) -> Mark | None:
    with contextlib.suppress(msgspec.ValidationError, ValueError, OverflowError):
        places = msgspec.convert(points, list[tuple[float, float]])[:1000]
        if places and all(0 <= value < 100_000 for place in places for value in place):
            return Mark(tool.rpartition("_")[2], tuple((int(x), int(y)) for x, y in places))
    return None


def _frame_of(result: ToolResult) -> Frame | None:
    """The last picture in a result, of which no more than the header is read."""
    blocks = [block for block in result.content if block.get("type") == "image"]
    data = blocks[-1].get("data") if blocks else None
    if not isinstance(data, str) or len(data) > MAX_IMAGE * 4 // 3:
        return None
    with contextlib.suppress(ValueError, JumpseatError):
        image = base64.b64decode(data)
        return Frame(*open_image(image).size, image)
    return None
